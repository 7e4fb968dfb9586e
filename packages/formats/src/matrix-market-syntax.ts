import type { ElementType } from "@millrace/base";
import type { ByteSource } from "./byte-source.js";
import { excerpt } from "./source-file.js";
import type { TextPages } from "./text-pages.js";

export const MATRIX_MARKET_BANNER = /^\s*%%?\s*MatrixMarket/i;

const FORMATS = ["coordinate", "array"] as const;
const FIELDS = ["real", "double", "integer", "unsigned-integer", "pattern"] as const;
const SYMMETRIES = ["general", "symmetric", "skew-symmetric", "hermitian"] as const;
/** Indices are kept in 32 bits. */
const MAX_EXTENT = 2 ** 31 - 1;

export interface MatrixMarketHeader {
  readonly format: (typeof FORMATS)[number];
  readonly field: (typeof FIELDS)[number];
  /** What an entry is multiplied by to give its mirror image, or 0 if the file lists both triangles. */
  readonly mirror: 0 | 1 | -1;
  readonly rows: number;
  readonly columns: number;
  /** How many entries the file lists. */
  readonly entries: number;
  /** The parts of one entry. */
  readonly parts: readonly string[];
  /** The number of the line that gives the size. Entries follow it. */
  readonly sizeLine: number;
}

type Banner = Pick<MatrixMarketHeader, "format" | "field" | "mirror">;

/** Text has no precision of its own, and f32 is the float that every device and every built-in kernel takes. */
export function defaultTypeOf({ field }: MatrixMarketHeader): ElementType {
  return field === "integer" ? "i32" : field === "unsigned-integer" ? "u32" : "f32";
}

/** The shortest text that could hold the entries: each part takes at least a digit and a separator. */
export function leastBytesOf({ entries, parts }: MatrixMarketHeader): number {
  return entries * parts.length * 2;
}

/** The words of a line, without its comment. */
export function wordsOf(line: string): string[] {
  const comment = line.indexOf("%");
  return (comment < 0 ? line : line.slice(0, comment)).match(/\S+/g) ?? [];
}

/** A decimal number as C or Fortran prints it, or undefined. */
export function parseNumber(word: string): number | undefined {
  if (/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][+-]?\d+)?$/i.test(word)) {
    const value = Number(word);
    return Number.isNaN(value) ? Number(word.replace(/d/i, "e")) : value;
  }
  if (/^[+-]?inf(?:inity)?$/i.test(word)) return word[0] === "-" ? -Infinity : Infinity;
  return /^[+-]?nan$/i.test(word) ? NaN : undefined;
}

export function readMatrixMarketHeader(file: ByteSource, pages: TextPages): MatrixMarketHeader {
  let banner: Banner | undefined;
  for (let position = pages.start; !pages.isEnd(position);) {
    const { lines, next } = pages.readSync(position);
    for (const [index, line] of lines.entries()) {
      if (banner && wordsOf(line).length > 0) return parseSize(file, banner, line, position.line + index);
      if (!banner && line.trim() !== "") banner = parseBanner(file, line);
    }
    position = next;
  }
  return file.refuse("it is truncated: the line that gives the matrix's size is missing");
}

function parseBanner(file: ByteSource, line: string): Banner {
  const words = wordsOf(line.replace(MATRIX_MARKET_BANNER, "").toLowerCase());
  const choose = <T extends string>(index: number, what: string, choices: readonly T[]): T =>
    choices.find((choice) => choice === words[index]) ??
    file.refuse(
      `its banner ${index < words.length ? `gives the ${what} ${excerpt(words[index])}` : `has no ${what}`}; ` +
        `supported: ${choices.join(", ")}`,
    );
  choose(0, "object", ["matrix"]);
  const format = choose(1, "format", FORMATS);
  const field = choose(2, "field", FIELDS);
  const symmetry = choose(3, "symmetry", SYMMETRIES);
  if (format === "array" && field === "pattern") file.refuse("a pattern must be in coordinate form, not array form");
  return { format, field, mirror: symmetry === "general" ? 0 : symmetry === "skew-symmetric" ? -1 : 1 };
}

function parseSize(file: ByteSource, banner: Banner, line: string, sizeLine: number): MatrixMarketHeader {
  const { format, field, mirror } = banner;
  const words = wordsOf(line);
  const expected = format === "array" ? ["rows", "columns"] : ["rows", "columns", "entries"];
  if (words.length !== expected.length || !words.every((word) => /^\d+$/.test(word))) {
    file.refuse(`line ${sizeLine} should give the size as "${expected.join(" ")}", but is ${excerpt(line)}`);
  }
  const [rows, columns, listed] = words.map(Number);
  if (Math.max(rows, columns) > MAX_EXTENT) {
    file.refuse(`its size, ${rows} by ${columns}, is too large: the limit for each is ${MAX_EXTENT}`);
  }
  if (mirror !== 0 && rows !== columns) file.refuse(`it is symmetric but not square: ${rows} by ${columns}`);

  const entries = listed ?? (mirror === 0 ? rows * columns : (rows * (rows + mirror)) / 2);
  const parts = [...(format === "array" ? [] : ["row", "column"]), ...(field === "pattern" ? [] : ["value"])];
  const header = { ...banner, rows, columns, entries, parts, sizeLine };
  if (leastBytesOf(header) > file.size) {
    file.refuse(`it is truncated: ${file.size} bytes cannot hold the ${entries} entries that it declares`);
  }
  return header;
}
