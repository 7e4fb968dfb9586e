import type { Box, ElementType } from "@millrace/base";
import type { ByteSource } from "./byte-source.js";
import { fitTest, misfit } from "./conversion.js";
import { type MatrixMarketHeader, parseNumber, wordsOf } from "./matrix-market-syntax.js";
import { excerpt } from "./source-file.js";

/** What parsing must know of the entries before a page. */
export interface ParserState {
  count: number;
  /** The place of the next value, in array form. */
  row: number;
  column: number;
  /** 1 once a symmetric file has listed an entry below the diagonal, and -1 for one above. */
  triangle: number;
}

/** The entries of one page, with indices from 0. */
export interface Entries {
  readonly rows: Int32Array;
  readonly columns: Int32Array;
  readonly values: Float64Array;
}

/** The smallest box around some entries. */
export function boundsOf({ rows, columns }: Entries): Box {
  const start = [rows, columns].map((indices) => indices.reduce((a, b) => Math.min(a, b)));
  const last = [rows, columns].map((indices) => indices.reduce((a, b) => Math.max(a, b)));
  return { start, shape: last.map((index, axis) => index - start[axis] + 1) };
}

/** Turns lines into entries, and refuses whatever the header does not allow. */
export class EntryParser {
  readonly #file: ByteSource;
  readonly #header: MatrixMarketHeader;
  readonly #type: ElementType;
  readonly #fits: (value: number) => boolean;
  #line = 0;

  constructor(file: ByteSource, header: MatrixMarketHeader, type: ElementType) {
    this.#file = file;
    this.#header = header;
    this.#type = type;
    this.#fits = fitTest(type);
  }

  start(): ParserState {
    return { count: 0, row: this.#firstRow(0), column: 0, triangle: 0 };
  }

  /** Moves `state` past the entries. */
  parse(lines: readonly string[], firstLine: number, state: ParserState): Entries {
    const header = this.#header;
    const [rows, columns] = [new Int32Array(lines.length), new Int32Array(lines.length)];
    const values = new Float64Array(lines.length);
    let count = 0;
    for (let index = Math.max(0, header.sizeLine + 1 - firstLine); index < lines.length; index++) {
      const words = wordsOf(lines[index]);
      if (words.length === 0) continue;
      this.#line = firstLine + index;
      if (++state.count > header.entries) this.#refuse(`there are more than the ${header.entries} entries declared`);
      if (words.length !== header.parts.length) {
        const cut = words.length < header.parts.length ? "the entry is truncated: " : "";
        this.#refuse(`${cut}expected "${header.parts.join(" ")}", but found ${excerpt(lines[index])}`);
      }
      const row = header.format === "array" ? state.row : this.#index(words[0], "row", header.rows);
      const column = header.format === "array" ? state.column : this.#index(words[1], "column", header.columns);
      const value = header.field === "pattern" ? 1 : this.#value(words[words.length - 1]);
      if (header.mirror !== 0) this.#checkMirror(Math.sign(row - column), value, state);
      if (++state.row === header.rows) state.row = this.#firstRow(++state.column);
      rows[count] = row;
      columns[count] = column;
      values[count++] = value;
    }
    return { rows: rows.subarray(0, count), columns: columns.subarray(0, count), values: values.subarray(0, count) };
  }

  /** Refuses a file that has ended before all of its entries. */
  finish({ count }: ParserState): void {
    const { entries } = this.#header;
    if (count < entries) this.#file.refuse(`it is truncated: it declares ${entries} entries, and has ${count}`);
  }

  /** Array form goes down each column, and lists only the lower triangle of a symmetric matrix. */
  #firstRow(column: number): number {
    const { mirror } = this.#header;
    return mirror === 0 ? 0 : mirror === 1 ? column : column + 1;
  }

  #index(word: string, what: string, extent: number): number {
    const index = parseNumber(word) ?? NaN;
    if (!Number.isInteger(index) || index < 1 || index > extent) {
      this.#refuse(`the ${what} index ${excerpt(word)} is not a whole number from 1 to ${extent}`);
    }
    return index - 1;
  }

  #value(word: string): number {
    const value =
      parseNumber(word) ??
      this.#refuse(`${excerpt(word)} is not a number${word.includes(",") ? "; use a decimal point, not a comma" : ""}`);
    if (this.#header.field.endsWith("integer") && !Number.isInteger(value)) {
      this.#refuse(`${excerpt(word)} is not an integer, as the banner says that values are`);
    }
    const overflowed = !Number.isFinite(value) && /\d/.test(word);
    if (overflowed || !this.#fits(value)) this.#refuse(`the value ${excerpt(word)} ${misfit(this.#type)}`);
    return value;
  }

  #checkMirror(triangle: number, value: number, state: ParserState): void {
    if (this.#header.mirror < 0) {
      if (triangle === 0 && value !== 0) this.#refuse("a skew-symmetric matrix has only zeros on its diagonal");
      if (!this.#fits(-value)) this.#refuse(`the mirrored value ${-value} ${misfit(this.#type)}`);
    }
    // Mirroring a file that lists both triangles would double its values.
    if (triangle * state.triangle < 0) {
      this.#refuse(
        'a symmetric file lists one triangle, and this has entries in both; should its banner say "general"?',
      );
    }
    state.triangle ||= triangle;
  }

  #refuse(problem: string): never {
    return this.#file.refuse(`line ${this.#line}: ${problem}`);
  }
}
