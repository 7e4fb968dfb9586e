import { setImmediate as nextTurn } from "node:timers/promises";
import { ARRAY_TYPES, type ArrayOf, type Box, type ElementType, type Shape, wholeBox } from "@millrace/base";
import type { ArrayFile } from "./array-file.js";
import { SLAB_ELEMENTS } from "./binary-array.js";
import type { ByteSource } from "./byte-source.js";
import { convert, misfit } from "./conversion.js";
import { FileMemo } from "./file-memo.js";
import type { FileStamp } from "./file-stamp.js";
import { checkExpansion } from "./inflate.js";
import { refuseKey } from "./keys.js";
import type { Entries } from "./matrix-market-entries.js";
import { UNPACK_FIRST } from "./matrix-market-gzip.js";
import { defaultTypeOf, readMatrixMarketHeader } from "./matrix-market-syntax.js";
import type { SourceFile } from "./source-file.js";
import { mostEntriesOf, readSparseMatrix, SPARSE_ENTRY_BYTES } from "./sparse-matrix.js";
import { slabsOf } from "./strided.js";
import type { TextPages } from "./text-pages.js";

const KEYS = ["indptr", "indices", "data"] as const;
/** Offsets into `indices` and `data` are kept in 32 bits. */
const MAX_ENTRIES = 2 ** 31 - 1;

/** A matrix may be large, so few are remembered. */
const matrices = new FileMemo<Entries>(2);

/**
 * One of the three arrays of a Matrix Market file in compressed sparse row form. Their length depends on how many
 * entries repeat a place or lie on the diagonal, so the whole file is parsed when it is opened.
 */
export class CsrArray implements ArrayFile {
  readonly path: string;
  readonly stamp: FileStamp;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly rawOffset = undefined;
  readonly #file: SourceFile;
  readonly #key: (typeof KEYS)[number];
  readonly #parse: () => Entries;
  #matrix: Entries | undefined;

  /** `text` is the file itself, or what it expands to. */
  constructor(file: SourceFile, text: ByteSource, pages: TextPages, type: ElementType | undefined, key: string) {
    this.#key = KEYS.find((known) => known === key) ?? refuseKey(file, key, KEYS);
    const header = readMatrixMarketHeader(text, pages);
    const most = mostEntriesOf(header);
    if (most > MAX_ENTRIES) file.refuse(`it has up to ${most} entries, and the limit for CSR is ${MAX_ENTRIES}`);
    checkExpansion(file, most * SPARSE_ENTRY_BYTES, UNPACK_FIRST);
    this.#file = file;
    this.#parse = () => matrices.get(file, () => readSparseMatrix(text, pages, header));
    this.#matrix = this.#parse();
    this.path = file.path;
    this.stamp = file.stamp;
    this.type = type ?? (key === "data" ? defaultTypeOf(header) : "i32");
    this.shape = [key === "indptr" ? header.rows + 1 : this.#matrix.values.length];
  }

  read(box: Box, target: Uint8Array): Promise<void> {
    return this.#decode(box, new ARRAY_TYPES[this.type](target.buffer, target.byteOffset, box.shape[0]));
  }

  verify(): Promise<void> {
    return this.#decode(wholeBox(this.shape));
  }

  release(): void {
    this.#matrix = undefined;
  }

  #decode(box: Box, target?: ArrayOf): Promise<void> {
    // Nothing is read from the file, but one that has changed must fail as it does in every other format.
    return this.#file.use(async () => {
      const matrix = (this.#matrix ??= this.#parse());
      for (const {
        start: [start],
        shape: [length],
      } of slabsOf(box, SLAB_ELEMENTS)) {
        const values =
          this.#key === "indptr"
            ? rowStarts(matrix.rows, start, length)
            : matrix[this.#key === "data" ? "values" : "columns"].subarray(start, start + length);
        const converted = convert(values, this.type, (at) => {
          const place =
            this.#key === "data"
              ? `row ${matrix.rows[start + at] + 1}, column ${matrix.columns[start + at] + 1}`
              : `${this.#key}[${start + at}]`;
          return this.#file.refuse(`the value ${values[at]} at ${place} ${misfit(this.type)}`);
        });
        target?.set(converted, start - box.start[0]);
        await nextTurn();
      }
    });
  }
}

/** For each of some consecutive rows, how many entries come before it. `rows` is sorted. */
function rowStarts(rows: Int32Array, first: number, count: number): Int32Array {
  let before = 0;
  for (let high = rows.length; before < high;) {
    const middle = (before + high) >>> 1;
    if (rows[middle] < first) before = middle + 1;
    else high = middle;
  }
  const starts = new Int32Array(count);
  for (let i = 0; i < count; i++) {
    while (before < rows.length && rows[before] < first + i) before++;
    starts[i] = before;
  }
  return starts;
}
