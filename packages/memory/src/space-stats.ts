/** Counters of one memory space. Sizes are in bytes. */
export interface SpaceStats {
  readonly budget: number;
  readonly inUse: number;
  /** Held by the pool for reuse. */
  readonly cached: number;
  readonly peak: number;
  /** Allocations that the pool served from memory it already had, and those it could not. */
  readonly hits: number;
  readonly misses: number;
  readonly evictions: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
  /** Written out to make room. */
  readonly spilled: number;
  /** Dropped in favour of running a task again. */
  readonly recomputed: number;
}
