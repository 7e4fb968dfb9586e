import { close, closeSync, fstat, open, openSync, read, readSync, statSync, type Stats } from "node:fs";
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { messageOf, MillraceError } from "@millrace/base";
import type { ByteSource, ReadRuns } from "./byte-source.js";
import { checkUnchanged, type FileStamp, stampOf } from "./file-stamp.js";

const openAsync = promisify(open);
const closeAsync = promisify(close);
const statAsync = promisify(fstat);
const readAsync = promisify(read);

/** Shorter reads are done synchronously, in time slices, because handing one to the thread pool costs more than it saves. */
const MIN_ASYNC_BYTES = 32 << 10;
const SLICE_MS = 0.5;

const NOT_READABLE: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EACCES: "there is no permission to read it",
  ENAMETOOLONG: "the name is too long",
  ELOOP: "it is a loop of symbolic links",
  ERR_INVALID_ARG_VALUE: "it is not a valid path",
};

/** A file as it was when first seen. It holds no descriptor between reads, so a graph may name thousands. */
export class SourceFile implements ByteSource {
  readonly path: string;
  readonly size: number;
  readonly stamp: FileStamp;
  readonly rawOffset = 0;

  constructor(path: string) {
    this.path = resolve(path);
    const seen = this.#stat();
    // Only regular files are read, because opening a pipe would block.
    if (!seen.isFile()) this.refuse(seen.isDirectory() ? "it is a folder" : "it is not a regular file");
    this.size = seen.size;
    this.stamp = stampOf(seen);
  }

  refuse(problem: string): never {
    throw this.#invalid(problem);
  }

  /** For a reader that has relied on `peek` alone. */
  checkUnchanged(): void {
    checkUnchanged(this.path, this.stamp, this.#stat());
  }

  peek(position: number, length: number): Buffer {
    const bytes = Buffer.alloc(Math.max(0, Math.min(length, this.size - position)));
    if (bytes.length === 0) return bytes;
    try {
      const descriptor = openSync(this.path, "r");
      try {
        return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, position));
      } finally {
        closeSync(descriptor);
      }
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** Keeps the file open while `work` runs. */
  async use<T>(work: (read: ReadRuns) => Promise<T>): Promise<T> {
    const fail = (error: unknown): never => {
      throw this.#explain(error);
    };
    const descriptor = await openAsync(this.path, "r").catch(fail);
    const check = async (): Promise<void> =>
      checkUnchanged(this.path, this.stamp, await statAsync(descriptor).catch(fail));
    try {
      await check();
      // The second check runs after a failure too: if the file changed, that explains a bad value better than its own error.
      return await work((target, positions) => this.#readRuns(descriptor, target, positions).catch(fail)).finally(
        check,
      );
    } finally {
      await closeAsync(descriptor);
    }
  }

  async #readRuns(descriptor: number, target: Uint8Array, positions: ArrayLike<number>): Promise<void> {
    const runBytes = target.length / positions.length;
    let sliceEnd = performance.now() + SLICE_MS;
    for (let filled = 0; filled < target.length;) {
      const within = filled % runBytes;
      const position = positions[(filled - within) / runBytes] + within;
      const count =
        runBytes < MIN_ASYNC_BYTES
          ? readSync(descriptor, target, filled, runBytes - within, position)
          : (await readAsync(descriptor, target, filled, runBytes - within, position)).bytesRead;
      if (count === 0) this.refuse("it was truncated while it was being read");
      filled += count;
      if (performance.now() < sliceEnd) continue;
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
    // Short reads are synchronous, so a series of small blocks would otherwise never let the event loop turn.
    if (runBytes < MIN_ASYNC_BYTES) await nextTurn();
  }

  #stat(): Stats {
    try {
      return statSync(this.path);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  #invalid(problem: string): MillraceError {
    return new MillraceError("FILE_INVALID", `cannot read ${this.path}: ${problem}`);
  }

  #explain(error: unknown): MillraceError {
    if (error instanceof MillraceError) return error;
    const problem = NOT_READABLE[(error as NodeJS.ErrnoException).code ?? ""];
    if (problem) return this.#invalid(problem);
    return new MillraceError("IO_FAILED", `cannot read ${this.path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Text from a file, made short and harmless for a message. */
export function excerpt(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}...` : text).replaceAll(/[^ -~]/g, "?");
}
