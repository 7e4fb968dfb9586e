import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { formatBytes, messageOf, OPENING_LENGTH, wrongFormat } from "@millrace/base";
import { InputError } from "../input-error.js";
import { LIMITS } from "./limits.js";

const NOT_TEXT = "it is binary, or neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8";

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  ENOTDIR: "a part of the path is not a folder",
  EEXIST: "a file of that name is in the way",
  ENOSPC: "the disk is full",
};

/** Why a call to the file system failed, in words. */
export function reasonOf(error: unknown): string {
  return REASONS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
}

/** Reads UTF-8, or UTF-16 that starts with a byte-order mark. With `format`, a file of a well-known other one is refused. */
export function readTextFile(path: string, format?: "JSON"): string {
  try {
    const bytes = readBounded(path);
    const text = legacyHookDecode(bytes);
    const mismatch =
      format && (wrongFormat(bytes.toString("latin1", 0, OPENING_LENGTH), format) ?? wrongFormat(text, format));
    if (mismatch) throw new Error(mismatch);
    // Without this, the user would be shown a syntax error at a character that no editor displays.
    if (text.slice(0, OPENING_LENGTH).includes("\0")) throw new Error(NOT_TEXT);
    // Some tools add a second mark, and appending a line end to UTF-16 from a shell leaves half a character.
    return text.replace(/^\ufeff+/, "").replace(/\ufffd$/, "");
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

/** Counts the bytes as it reads, because the file may be a pipe, whose size is not known beforehand. */
function readBounded(path: string): Buffer {
  const descriptor = openSync(path, "r");
  try {
    const { size } = fstatSync(descriptor);
    const chunks: Buffer[] = [];
    for (let total = 0; Math.max(size, total) <= LIMITS.fileBytes;) {
      const chunk = Buffer.allocUnsafe(Math.max(size - total, 1 << 16));
      const count = readSync(descriptor, chunk);
      if (count === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, count));
      total += count;
    }
    throw new Error(`it is over the limit of ${formatBytes(LIMITS.fileBytes)}`);
  } finally {
    closeSync(descriptor);
  }
}
