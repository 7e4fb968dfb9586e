import { ChurnSet, formatBytes, type MillraceError } from "@millrace/base";
import type { Pool } from "./pools/pool.js";
import type { Store } from "./region.js";
import type { SpaceStats } from "./space-stats.js";

/** A pool may always keep this much; beyond it, inUse + cached stays within twice the most that was ever in use. */
const CACHE_FLOOR = 64 * 2 ** 20;
/** The cache may pass the budget by this share of it, so that giving memory back is done in bulk. */
const CACHE_SLACK = 1 / 16;

const HOLDERS_SHOWN = 5;

/** What can be done with a space's blocks. */
export interface SpaceTraits {
  /** A processor can address it. So kernels can work on part of a block, and routes can pass through it. */
  readonly isAddressable: boolean;
  /** A transfer can read or write part of a block, so tiles can be cut from it and gathered into it. */
  readonly isStrided: boolean;
  /** Its blocks are files. Every link of its host reads and writes them directly, without taking room on the host. */
  readonly isFiles: boolean;
  /** A block gets its memory at first use. So after a failed transfer into it, it may have none. */
  readonly allocatesLazily: boolean;
}

const NONE: SpaceTraits = { isAddressable: false, isStrided: false, isFiles: false, allocatesLazily: false };
export const HOST_MEMORY: SpaceTraits = { ...NONE, isAddressable: true, isStrided: true };
export const DISK: SpaceTraits = { ...NONE, isStrided: true, isFiles: true };
export const DEVICE_MEMORY: SpaceTraits = { ...NONE, allocatesLazily: true };

export interface SpaceSpec {
  /** What events and errors call it. */
  readonly id: string;
  /** What stored costs call it. Spaces of one model share what is learnt of their links. By default the id. */
  readonly model?: string;
  readonly pool: Pool;
  readonly budget: number;
}

/** A block that is in use. */
export interface Allocation {
  readonly name: string;
  readonly store: Store;
  readonly size: number;
  readonly pins: number;
}

/** A host's memory, a disk or a GPU's memory: a pool, and the accounts that keep it to a budget. */
export class Space {
  readonly id: string;
  readonly model: string;
  readonly pool: Pool;
  readonly fullBudget: number;
  /** `inUse` never passes it. It starts at `fullBudget`, and falls when a real allocation fails. */
  budget: number;
  inUse = 0;
  /** The part of `inUse` that cannot be evicted now. */
  pinned = 0;
  /** The part of `pinned` that is being written back to make room. */
  leaving = 0;
  /** How many transfers are under way from it to another host's memory. */
  sending = 0;
  /** The sum of all its allocations so far. */
  allocated = 0;
  /** Counts the uses of its blocks, so that they can be ordered by their last use. */
  clock = 0;
  lost = false;
  /** Why this disk cannot be written. It is cleared once a task has failed with it, so that the disk is tried again. */
  writeError: MillraceError | undefined;
  /** Called when `inUse` changes. */
  onChange: (() => void) | undefined;
  readonly allocations = new ChurnSet<Allocation>();
  readonly counters = { peak: 0, hits: 0, misses: 0, evictions: 0, bytesIn: 0, bytesOut: 0, spilled: 0, recomputed: 0 };
  #peakInUse = 0;

  constructor(
    { id, model = id, pool, budget }: SpaceSpec,
    readonly traits: SpaceTraits,
    /** Its index in `Topology.spaces`. */
    readonly index: number,
  ) {
    this.id = id;
    this.model = model;
    this.pool = pool;
    this.budget = this.fullBudget = budget;
  }

  get room(): number {
    return this.budget - this.inUse;
  }

  /** Takes a block from the pool. The caller must then call `add`. Throws if the system refuses the memory. */
  takeBlock(size: number): Store {
    const { pool, counters } = this;
    let store = pool.reuse(size);
    if (store) counters.hits++;
    else {
      const ceiling = Math.min(this.budget, Math.max(CACHE_FLOOR, 2 * this.#peakInUse));
      pool.trim(Math.max(0, ceiling - this.inUse - size));
      store = pool.create(size);
      counters.misses++;
    }
    return store;
  }

  add(allocation: Allocation): void {
    const { pool, counters } = this;
    pool.noteHolder?.(allocation.store, allocation);
    this.allocations.add(allocation);
    this.inUse += allocation.size;
    this.allocated += allocation.size;
    // A cached block may have had its pages given back, so even reusing one can take the pool over the budget.
    if (pool.cached > this.room + CACHE_SLACK * this.budget) pool.trim(this.room);
    this.#peakInUse = Math.max(this.#peakInUse, this.inUse);
    counters.peak = Math.max(counters.peak, this.inUse + (pool.cacheCounts ? pool.cached : 0));
    this.onChange?.();
  }

  remove(allocation: Allocation, isReusable: boolean): void {
    this.allocations.delete(allocation);
    this.inUse -= allocation.size;
    this.pool.free(allocation.store, isReusable && !this.lost);
    this.onChange?.();
  }

  /** Lowers the budget after the system refused a block of `size`, which would have brought its bytes to `total`. */
  shrink(total: number, size: number): void {
    // The budget falls by a quarter at most, so that one refusal cannot make the space useless. Further refusals lower
    // it again.
    this.budget = Math.min(this.budget, Math.floor(Math.max(total - size, total * 0.75)));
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
    const largest = [...this.allocations].toSorted((a, b) => b.size - a.size);
    const names = largest.slice(0, HOLDERS_SHOWN).map(({ name, size }) => `"${name}" (${formatBytes(size)})`);
    if (largest.length > HOLDERS_SHOWN) names.push(`${largest.length - HOLDERS_SHOWN} more`);
    const holders = names.length > 0 ? `, of which ${formatBytes(this.inUse)} is held by ${names.join(", ")}` : "";
    return `${this.id} has a budget of ${formatBytes(this.budget)}${holders}`;
  }
}
