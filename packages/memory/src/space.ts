import { ChurnSet, formatBytes } from "@millrace/base";
import { type Datum, Replica } from "./datum.js";
import type { Pool } from "./pools/pool.js";
import type { SpaceStats } from "./space-stats.js";

/** A pool may always keep this much; beyond it, inUse + cached stays within twice the most that was ever in use. */
const CACHE_FLOOR = 64 * 2 ** 20;
/** The cache may pass the budget by this share of it, so that giving memory back is done in bulk. */
const CACHE_SLACK = 1 / 16;
const HOLDERS_SHOWN = 5;

/** The host, the disk or one GPU: a pool, its budget, and the replicas that live in it. */
export class Space {
  /** `inUse` never passes it. It starts at `fullBudget`, and falls when a real allocation fails. */
  budget: number;
  inUse = 0;
  /** The part of `inUse` that cannot be evicted now. */
  pinned = 0;
  /** The part of `pinned` that is being written back to make room. */
  leaving = 0;
  /** The sum of all its allocations so far. */
  allocated = 0;
  lost = false;
  /** Called when `inUse` changes. */
  onChange: (() => void) | undefined;
  readonly replicas = new ChurnSet<Replica>();
  readonly counters = { peak: 0, hits: 0, misses: 0, evictions: 0, bytesIn: 0, bytesOut: 0, spilled: 0, recomputed: 0 };
  #peakInUse = 0;
  #clock = 0;

  constructor(
    readonly id: string,
    readonly index: number,
    readonly kind: "host" | "disk" | "gpu",
    readonly pool: Pool,
    readonly fullBudget: number,
  ) {
    this.budget = fullBudget;
  }

  get room(): number {
    return this.budget - this.inUse;
  }

  /** Gives the datum a blank replica of `size`, which must fit. Throws if the system refuses the memory. */
  allocate(datum: Datum, size: number): Replica {
    const { pool, counters } = this;
    let store = pool.reuse(size);
    if (store) counters.hits++;
    else {
      const ceiling = Math.min(this.budget, Math.max(CACHE_FLOOR, 2 * this.#peakInUse));
      pool.trim(Math.max(0, ceiling - this.inUse - size));
      store = pool.create(size);
      counters.misses++;
    }
    const replica = new Replica(datum, this, store, size);
    pool.noteHolder?.(store, replica);
    datum.replicas[this.index] = replica;
    this.replicas.add(replica);
    this.inUse += size;
    this.allocated += size;
    // A block from the cache may be memory that had been given back, or never touched.
    if (pool.cached > this.room + CACHE_SLACK * this.budget) pool.trim(this.room);
    this.#peakInUse = Math.max(this.#peakInUse, this.inUse);
    counters.peak = Math.max(counters.peak, this.inUse + (pool.cacheCounts ? pool.cached : 0));
    this.touch(replica);
    this.onChange?.();
    return replica;
  }

  touch(replica: Replica): void {
    replica.lastUsed = ++this.#clock;
  }

  pin(replica: Replica): void {
    if (replica.pins++ === 0) this.pinned += replica.size;
  }

  unpin(replica: Replica): void {
    if (--replica.pins > 0) return;
    this.pinned -= replica.size;
    if (replica.state !== "valid") this.#free(replica);
  }

  /** Declares a replica's bytes useless. Its block goes back to the pool once nothing pins it. */
  invalidate(replica: Replica): void {
    if (replica.state === "arriving") replica.state = "outdated";
    if (replica.state === "valid") replica.state = "blank";
    if (replica.pins === 0) this.#free(replica);
  }

  /** Reacts to a real allocation of `size`, already counted in `inUse` or not, that the system refused. */
  shrink(held: number, size: number): void {
    // Falling by a quarter at most keeps one refusal from making the space useless; repeats still converge.
    this.budget = Math.min(this.budget, Math.floor(Math.max(held - size, held * 0.75)));
    this.pool.trim(0);
  }

  /** Gives the cache back, and forgets that allocations have failed. */
  trim(): void {
    this.pool.trim(0);
    this.budget = this.fullBudget;
    this.#peakInUse = this.inUse;
  }

  stats(): SpaceStats {
    return { budget: this.budget, inUse: this.inUse, cached: this.pool.cached, ...this.counters };
  }

  /** The budget and its largest holders, for an error message. */
  describe(): string {
    const largest = [...this.replicas].toSorted((a, b) => b.size - a.size);
    const names = largest.slice(0, HOLDERS_SHOWN).map(({ datum, size }) => `"${datum.name}" (${formatBytes(size)})`);
    if (largest.length > HOLDERS_SHOWN) names.push(`${largest.length - HOLDERS_SHOWN} more`);
    const holders = names.length > 0 ? `, of which ${formatBytes(this.inUse)} is held by ${names.join(", ")}` : "";
    return `${this.id} has a budget of ${formatBytes(this.budget)}${holders}`;
  }

  #free(replica: Replica): void {
    if (!this.replicas.delete(replica)) return;
    replica.datum.replicas[this.index] = undefined;
    this.inUse -= replica.size;
    this.pool.free(replica.store, replica.state !== "broken" && !this.lost);
    this.onChange?.();
  }
}
