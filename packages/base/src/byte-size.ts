import { MillraceError } from "./errors.js";

/** A number of bytes, or text such as `"64MiB"` or `"1.5 GB"`. */
export type ByteSize = number | string;

const PREFIXES = "kmgt";

export function parseByteSize(size: ByteSize, what: string): number {
  const match = /^\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?(b?)\s*$/i.exec(String(size));
  if (match === null) {
    throw new MillraceError(
      "INVALID_ARGUMENT",
      `${what} must be a number of bytes or a size such as "64MiB" or "2GB", not ${JSON.stringify(size)}`,
    );
  }
  const [, digits, prefix, binary, unit] = match;
  const base = unit && !binary ? 1000 : 1024;
  return Math.floor(Number(digits) * (prefix ? base ** (PREFIXES.indexOf(prefix.toLowerCase()) + 1) : 1));
}

export function formatBytes(bytes: number): string {
  const power = Math.min(PREFIXES.length, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  if (power === 0) return `${bytes} B`;
  return `${Number((bytes / 1024 ** power).toFixed(2))} ${PREFIXES[power - 1].toUpperCase()}iB`;
}
