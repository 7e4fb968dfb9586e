import type { Store } from "../region.js";

/** Hands out the blocks of one memory space. Its `Space` keeps the budget. No method waits for a device. */
export interface Pool<S extends Store = Store> {
  /** Bytes of real memory that are kept for reuse. */
  readonly cached: number;
  /** Whether the cache stays strictly within the budget, and so counts towards the peak. */
  readonly cacheCounts: boolean;
  /** The budget that a block for `bytes` takes: rounded up for reuse, or as little as possible when `exact`. */
  sizeFor(bytes: number, exact: boolean): number;
  /** A block from the cache, if there is one. */
  reuse(size: number): S | undefined;
  /** A block of new memory. Throws if the system refuses. */
  create(size: number): S;
  /** For a pool that can move blocks: it must leave this one where it is while the holder has pins. */
  noteHolder?(block: S, holder: { readonly pins: number }): void;
  /** A block that is not `reusable` is given back rather than cached. */
  free(block: S, reusable: boolean): void;
  /** Gives cached memory back until at most `keep` bytes are left, as far as it can. */
  trim(keep: number): void;
}
