import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { formatBytes, messageOf } from "@millrace/base";
import { InputError } from "../input-error.js";
import { LIMITS } from "./limits.js";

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

/** Reads UTF-8, or UTF-16 in either byte order, with or without a byte-order mark. */
export function readTextFile(path: string): string {
  try {
    return decode(readBounded(path));
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

/** The file may be a pipe, whose size is not known beforehand. */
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

function decode(bytes: Buffer): string {
  // Without a mark, the zero half of the first character gives the byte order: JSON and WGSL start in ASCII.
  const [first, second] = bytes;
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  if (bytes.length >= 4 && (bytes.readUInt16LE(0) === 0 || bytes.readUInt16LE(2) === 0)) {
    throw new Error("it is not text in UTF-8 or UTF-16");
  }
  if (littleEndian || bigEndian) {
    const units = bytes.subarray(0, bytes.length & ~1);
    return (bigEndian ? units.swap16() : units).toString("utf16le").replace(/^\ufeff/, "");
  }
  return bytes.toString("utf8").replace(/^\ufeff+/, "");
}
