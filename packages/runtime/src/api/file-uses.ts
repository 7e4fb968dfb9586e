import { invalid } from "@millrace/base";
import type { ArrayFile, FileStamp } from "@millrace/formats";
import type { Operand } from "@millrace/scheduler";
import type { FileSystem } from "./file-system.js";

/** A buffer that may still read a file. */
export interface Reader {
  readonly operand: Operand;
  readonly file: ArrayFile;
  /** Resolves once it has been disposed, and has given the file back. */
  readonly returned: Promise<void>;
}

function keyOf({ ino, size, mtimeMs, ctimeMs }: FileStamp): string {
  return [ino, size, mtimeMs, ctimeMs].join();
}

/**
 * Tracks which buffers read each file, and which saves will replace it. Buffers read their files lazily, so a save must
 * not replace a file that one still needs.
 */
export class FileUses {
  /** By file stamp, which is the same for every path to a file, and matches nothing once the file has changed. */
  readonly #readers = new Map<string, Set<Reader>>();
  /** The last unfinished save of each file. It never rejects. */
  readonly #saves = new Map<string, Promise<unknown>>();

  constructor(readonly system: FileSystem) {}

  get isSaving(): boolean {
    return this.#saves.size > 0;
  }

  checkNotSaving(path: string): void {
    if (this.#saves.size > 0 && this.#saves.has(this.system.identityOf(path)))
      throw invalid(`${path} is about to be replaced; await its save before loading it`);
  }

  /** Returns the function to call when the buffer has given the file back. */
  addReader(file: ArrayFile, operand: Operand): () => void {
    const key = keyOf(file.stamp);
    let resolve!: () => void;
    const reader = { operand, file, returned: new Promise<void>((done) => (resolve = done)) };
    const readers = this.#readers.get(key) ?? new Set();
    this.#readers.set(key, readers.add(reader));
    return () => {
      file.release?.();
      readers.delete(reader);
      if (readers.size === 0) this.#readers.delete(key);
      resolve();
    };
  }

  /** Frees what was unpacked for the buffers that were never disposed. Call it once nothing can read them. */
  close(): void {
    for (const readers of this.#readers.values()) for (const { file } of readers) file.release?.();
  }

  readersOf(path: string): Reader[] {
    const stamp = this.#readers.size > 0 ? this.system.stampOf(path) : undefined;
    return [...((stamp && this.#readers.get(keyOf(stamp))) ?? [])];
  }

  /** Calls `save` at once, with the save that must replace the file first, if any. */
  replace(path: string, save: (earlier?: Promise<unknown>) => Promise<void>): Promise<void> {
    const file = this.system.identityOf(path);
    const saving = save(this.#saves.get(file)).finally(() => {
      if (this.#saves.get(file) === over) this.#saves.delete(file);
    });
    const over = saving.catch(() => {});
    this.#saves.set(file, over);
    return saving;
  }
}
