import { LRUCache } from "lru-cache";
import type { SourceFile } from "./source-file.js";

/** How far apart two writes may be and still get the same time: where times have fractions, and where they do not. */
const FINE_TICK_MS = 20;
const COARSE_TICK_MS = 2000;

/**
 * Remembers what was parsed from a file, so that opening each of its keys in turn parses it once. It holds results
 * weakly, and so keeps no memory of its own.
 */
export class FileMemo<T extends object> {
  /**
   * JavaScript keeps a `WeakRef`'s target alive until the event loop turns, and a graph opens all of its files before
   * that. So the target is a box, which is emptied when it leaves the cache.
   */
  readonly #results: LRUCache<string, WeakRef<T[]>>;

  constructor(maxFiles = 64) {
    this.#results = new LRUCache({ max: maxFiles, dispose: (box) => box.deref()?.pop() });
  }

  get(file: SourceFile, parse: () => T): T {
    const { ino, size, mtimeMs, ctimeMs } = file.stamp;
    const key = [file.path, ino, size, mtimeMs, ctimeMs].join();
    const known = this.#results.get(key)?.deref()?.[0];
    if (known) return known;
    // A file that was written within this tick of the file system's clock could be written again with the same stamp.
    const isSettled = Date.now() - ctimeMs > (ctimeMs % 10 === 0 ? COARSE_TICK_MS : FINE_TICK_MS);
    let result: T;
    try {
      result = parse();
    } finally {
      file.checkUnchanged();
    }
    if (isSettled) this.#results.set(key, new WeakRef([result]));
    return result;
  }
}
