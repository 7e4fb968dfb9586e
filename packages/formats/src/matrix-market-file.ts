import { setImmediate as nextTurn } from "node:timers/promises";
import {
  ARRAY_TYPES,
  type ArrayOf,
  type Box,
  type ElementType,
  fromHalfBits,
  overlaps,
  type Shape,
  toHalfBits,
  volume,
} from "@millrace/base";
import { LRUCache } from "lru-cache";
import type { ArrayFile } from "./array-file.js";
import type { ByteSource, ReadRuns } from "./byte-source.js";
import { fitTest, misfit } from "./conversion.js";
import type { FileStamp } from "./file-stamp.js";
import { boundsOf, type ParserState, type Entries, EntryParser } from "./matrix-market-entries.js";
import { defaultTypeOf, type MatrixMarketHeader, readMatrixMarketHeader } from "./matrix-market-syntax.js";
import type { TextPages, PageStart } from "./text-pages.js";

const CLEAR_ELEMENTS = 1 << 19;

/** What is remembered of a page: enough to parse it again, and to know whether a block needs it. */
interface IndexedPage {
  readonly position: PageStart;
  readonly state: Readonly<ParserState>;
  readonly bounds: Box;
}

/** All files share this cache, so that its size limit holds however many are open. */
const parsedPages = new LRUCache<IndexedPage, Entries>({
  maxSize: 64 << 20,
  sizeCalculation: ({ values }) => 2 * values.buffer.byteLength + 1024,
});

/**
 * A Matrix Market file, read as dense. Entries may come in any order, so the first read checks the whole file and
 * notes which part of the matrix each page touches. A block then takes only the pages that reach into it.
 */
export class MatrixMarketFile implements ArrayFile {
  readonly path: string;
  readonly stamp: FileStamp;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly rawOffset = undefined;
  readonly #file: ByteSource;
  readonly #pages: TextPages;
  readonly #header: MatrixMarketHeader;
  readonly #parser: EntryParser;
  #index: Promise<IndexedPage[]> | undefined;

  constructor(file: ByteSource, pages: TextPages, type?: ElementType) {
    const header = readMatrixMarketHeader(file, pages);
    if (!Number.isSafeInteger(header.rows * header.columns * 8)) {
      file.refuse(
        `its size, ${header.rows} by ${header.columns}, is too large for a dense matrix; give a "key" to read it as CSR`,
      );
    }
    this.path = file.path;
    this.stamp = file.stamp;
    this.type = type ?? defaultTypeOf(header);
    this.shape = [header.rows, header.columns];
    this.#file = file;
    this.#pages = pages;
    this.#header = header;
    this.#parser = new EntryParser(file, header, this.type);
  }

  async verify(): Promise<void> {
    await this.#indexed().finally(() => this.release());
  }

  release(): void {
    this.#file.release?.();
  }

  async read(box: Box, target: Uint8Array): Promise<void> {
    const index = await this.#indexed();
    const values = new ARRAY_TYPES[this.type](target.buffer, target.byteOffset, volume(box.shape));
    for (let at = 0; at < values.length; at += CLEAR_ELEMENTS) {
      values.fill(0, at, at + CLEAR_ELEMENTS);
      await nextTurn();
    }
    const { mirror } = this.#header;
    const reflection = { start: box.start.toReversed(), shape: box.shape.toReversed() };
    await this.#file.use(async (read) => {
      for (const page of index) {
        const direct = overlaps(page.bounds, box);
        const mirrored = mirror !== 0 && overlaps(page.bounds, reflection);
        if (!direct && !mirrored) continue;
        const entries = await this.#entriesOf(page, read);
        if (direct) this.#scatter(entries, false, box, values);
        if (mirrored) this.#scatter(entries, true, box, values);
      }
    });
  }

  #indexed(): Promise<IndexedPage[]> {
    return (this.#index ??= this.#file
      .use((read) => this.#scan(read))
      .catch((error: unknown) => {
        // The next read tries again, because the cause may be temporary, such as a shortage of file descriptors.
        this.#index = undefined;
        throw error;
      }));
  }

  async #scan(read: ReadRuns): Promise<IndexedPage[]> {
    const index: IndexedPage[] = [];
    const state = this.#parser.start();
    for (let position = this.#pages.start; !this.#pages.isEnd(position);) {
      const { lines, next } = await this.#pages.read(position, read);
      const before = { ...state };
      const entries = this.#parser.parse(lines, position.line, state);
      if (entries.values.length > 0) {
        const page = { position, state: before, bounds: boundsOf(entries) };
        index.push(page);
        parsedPages.set(page, entries);
      }
      position = next;
    }
    this.#parser.finish(state);
    return index;
  }

  async #entriesOf(page: IndexedPage, read: ReadRuns): Promise<Entries> {
    const cached = parsedPages.get(page);
    if (cached) return nextTurn(cached);
    const { lines } = await this.#pages.read(page.position, read);
    const entries = this.#parser.parse(lines, page.position.line, { ...page.state });
    parsedPages.set(page, entries);
    return entries;
  }

  /** Entries that repeat a place add up, as they do in an assembled sparse matrix. */
  #scatter(entries: Entries, mirrored: boolean, box: Box, target: ArrayOf): void {
    const [rows, columns] = mirrored ? [entries.columns, entries.rows] : [entries.rows, entries.columns];
    const [[top, left], [height, width]] = [box.start, box.shape];
    const factor = mirrored ? this.#header.mirror : 1;
    const half = this.type === "f16";
    const fits = fitTest(this.type);
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i] - top;
      const column = columns[i] - left;
      if (row < 0 || row >= height || column < 0 || column >= width || (mirrored && rows[i] === columns[i])) continue;
      const at = row * width + column;
      let value = factor * entries.values[i];
      if (target[at] !== 0) {
        value += half ? fromHalfBits(target[at]) : target[at];
        if (!fits(value)) {
          this.#file.refuse(
            `the sum of the entries at row ${rows[i] + 1}, column ${columns[i] + 1} ${misfit(this.type)}`,
          );
        }
      }
      target[at] = half ? toHalfBits(value) : value;
    }
  }
}
