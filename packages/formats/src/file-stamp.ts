import { MillraceError } from "@millrace/base";

/** What tells one state of a file from another. The change time catches a writer that puts the old times back. */
export interface FileStamp {
  readonly ino: number;
  readonly size: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
}

export function stampOf({ ino, size, mtimeMs, ctimeMs }: FileStamp): FileStamp {
  return { ino, size, mtimeMs, ctimeMs };
}

/** Throws if the file has changed. A reader calls it before it starts and again when it has finished. */
export function checkUnchanged(path: string, was: FileStamp, is: FileStamp): void {
  if (is.ino === was.ino && is.size === was.size && is.mtimeMs === was.mtimeMs && is.ctimeMs === was.ctimeMs) return;
  throw new MillraceError("FILE_INVALID", `cannot read ${path}: it has changed since its header was read`);
}
