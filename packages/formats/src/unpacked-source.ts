import { mkdirSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf, MillraceError } from "@millrace/base";
import { LRUCache } from "lru-cache";
import type { ByteSource, ReadRuns } from "./byte-source.js";
import type { FileStamp } from "./file-stamp.js";
import { PrivateFolder } from "./private-folder.js";
import { defaultScratchFolder } from "./scratch-folder.js";
import { SourceFile } from "./source-file.js";

/** Up to this size, unpacked bytes are kept in memory. Larger ones go to a scratch file. */
export const IN_MEMORY_BYTES = 16 << 20;
const LABEL = "millrace-unpacked";

/** All sources share this cache, so that its size limit holds however many are open. */
const inMemory = new LRUCache<UnpackedSource, Buffer>({
  maxSize: 4 * IN_MEMORY_BYTES,
  sizeCalculation: (bytes) => bytes.length + 1024,
});

/** How far `peek` has come: `window` holds the bytes from `start` on, and `chunks` gives those after them. */
interface Cursor {
  readonly chunks: Generator<Buffer>;
  start: number;
  window: Buffer;
}

/**
 * Random access to bytes that can only be produced from their start, such as deflated ones. `peek` goes only as far as
 * it must. The first `use` unpacks everything, so the checksum has been compared before any value is given out, and
 * tiles in any order cost one pass in all.
 */
export class UnpackedSource implements ByteSource {
  readonly path: string;
  readonly stamp: FileStamp;
  readonly rawOffset = undefined;
  #cursor: Cursor | undefined;
  /** Kept while unpacking is under way, and afterwards if it found damage. */
  #unpacking: Promise<Buffer | SourceFile> | undefined;
  #folder: PrivateFolder | undefined;
  /** Set once it is complete. */
  #scratchFile: SourceFile | undefined;

  constructor(
    private readonly packed: ByteSource,
    /** Gives the bytes, and throws if they are damaged or too many. */
    private readonly unpack: () => Generator<Buffer>,
    public size: number,
    private readonly scratchFolder: string | undefined,
  ) {
    this.path = packed.path;
    this.stamp = packed.stamp;
  }

  refuse(problem: string): never {
    return this.packed.refuse(problem);
  }

  peek(position: number, length: number): Buffer {
    if (!this.#cursor || position < this.#cursor.start) {
      this.#cursor?.chunks.return(undefined);
      this.#cursor = { chunks: this.unpack(), start: 0, window: Buffer.alloc(0) };
    }
    const cursor = this.#cursor;
    // A generator that has thrown would look finished, so the cursor is put back only on success.
    this.#cursor = undefined;
    const parts = [cursor.window];
    // It looks one byte further than asked, so that `size` is exact by the time that the last byte is given out.
    for (let end = cursor.start + cursor.window.length; end <= position + length;) {
      const { done, value } = cursor.chunks.next();
      if (done) {
        this.size = end;
        break;
      }
      parts.push(value);
      end += value.length;
    }
    const passed = Math.min(position, this.size) - cursor.start;
    cursor.window = Buffer.concat(parts).subarray(passed);
    cursor.start += passed;
    this.#cursor = cursor;
    return cursor.window.subarray(0, length);
  }

  use<T>(work: (read: ReadRuns) => Promise<T>): Promise<T> {
    return this.packed.use(async () => {
      this.#forgetLostCopy();
      const copy = this.#scratchFile ?? inMemory.get(this) ?? (await this.#unpacked());
      return copy instanceof SourceFile
        ? copy.use(work)
        : work((target, positions) => copyRuns(copy, target, positions));
    });
  }

  async verify(): Promise<void> {
    await this.use(async () => {});
  }

  release(): void {
    this.#cursor?.chunks.return(undefined);
    this.#folder?.remove();
    this.#cursor = this.#folder = this.#scratchFile = this.#unpacking = undefined;
    inMemory.delete(this);
  }

  /** A cleaner of temporary files may remove the copy during a long run. The user's file still has the values. */
  #forgetLostCopy(): void {
    try {
      this.#scratchFile?.checkUnchanged();
    } catch {
      this.release();
    }
  }

  #unpacked(): Promise<Buffer | SourceFile> {
    return (this.#unpacking ??= this.#makeCopy().then(
      (copy) => {
        if (copy instanceof SourceFile) this.#scratchFile = copy;
        else inMemory.set(this, copy);
        this.#unpacking = undefined;
        return copy;
      },
      (error: unknown) => {
        const failed = this.#unpacking;
        this.release();
        // Damage would be found again for every tile. Any other cause, such as a full disk, may be temporary.
        if (error instanceof MillraceError && error.code === "FILE_INVALID") this.#unpacking = failed;
        throw error;
      },
    ));
  }

  async #makeCopy(): Promise<Buffer | SourceFile> {
    const chunks: Buffer[] = [];
    let [size, written] = [0, 0];
    for (const chunk of this.unpack()) {
      chunks.push(chunk);
      size += chunk.length;
      if (size - written > IN_MEMORY_BYTES) {
        await this.#append(chunks.splice(0));
        written = size;
      } else await nextTurn();
    }
    this.size = size;
    return written === 0 ? Buffer.concat(chunks) : new SourceFile(await this.#append(chunks));
  }

  /** Adds to the scratch file, and gives its path. */
  async #append(chunks: readonly Buffer[]): Promise<string> {
    const parent = resolve(this.scratchFolder ?? defaultScratchFolder());
    try {
      if (!this.#folder) {
        mkdirSync(parent, { recursive: true });
        PrivateFolder.sweep(parent, LABEL);
        this.#folder = new PrivateFolder(parent, LABEL);
      }
      const path = join(this.#folder.path, "bytes");
      await appendFile(path, Buffer.concat(chunks));
      return path;
    } catch (cause) {
      throw new MillraceError("IO_FAILED", `cannot unpack ${this.path} into ${parent}: ${messageOf(cause)}`, { cause });
    }
  }
}

async function copyRuns(bytes: Buffer, target: Uint8Array, positions: ArrayLike<number>): Promise<void> {
  const runBytes = target.length / positions.length;
  for (let run = 0; run < positions.length; run++) {
    bytes.copy(target, run * runBytes, positions[run], positions[run] + runBytes);
  }
  // A series of blocks would otherwise never let the event loop turn.
  await nextTurn();
}
