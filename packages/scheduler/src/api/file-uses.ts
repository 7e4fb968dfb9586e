import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { invalid } from "../checks.js";
import type { BufferHandle } from "./buffer-handle.js";

/** One name for a file, however it is reached, and whether or not it exists yet. */
function identityOf(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return dirname(path) === path ? path : join(identityOf(dirname(path)), basename(path));
  }
}

/** Buffers read their files lazily, so a file must not be replaced behind their backs. This keeps track of who uses which. */
export class FileUses {
  /** The buffers that may still read each file. A disposed one stays until its last task has run. */
  readonly #readers = new Map<string, Set<BufferHandle>>();
  /** The last unfinished save of each file. It never rejects. */
  readonly #saves = new Map<string, Promise<unknown>>();

  checkNotSaving(path: string): void {
    if (this.#saves.size > 0 && this.#saves.has(identityOf(path)))
      throw invalid(`${path} is about to be replaced; await its save before loading it`);
  }

  /** Returns the function to call when the buffer has been freed. */
  addReader(path: string, buffer: BufferHandle): () => void {
    const file = identityOf(path);
    const readers = this.#readers.get(file) ?? new Set();
    this.#readers.set(file, readers.add(buffer));
    return () => {
      readers.delete(buffer);
      if (readers.size === 0) this.#readers.delete(file);
    };
  }

  /** Calls `save` at once, with the file's readers and with the save that must replace the file first, if any. */
  replace(path: string, save: (readers: BufferHandle[], earlier?: Promise<unknown>) => Promise<void>): Promise<void> {
    const file = identityOf(path);
    const saving = save([...(this.#readers.get(file) ?? [])], this.#saves.get(file)).finally(() => {
      if (this.#saves.get(file) === over) this.#saves.delete(file);
    });
    const over = saving.catch(() => {});
    this.#saves.set(file, over);
    return saving;
  }
}
