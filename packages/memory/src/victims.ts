import { DEAD, Replica } from "./handle.js";
import type { Space } from "./space.js";

export type EvictionOrder = "planned" | "lru";

/** Each sort is reused for this share of a space's replicas, so that sorting costs O(log n) for each eviction. */
const REUSED_SHARE = 1 / 16;

interface Candidate {
  readonly replica: Replica;
  readonly nextUse: number;
  readonly lastUsed: number;
  readonly dirty: boolean;
}

function planned(a: Candidate, b: Candidate): number {
  if (a.nextUse === b.nextUse) return Number(a.dirty) - Number(b.dirty) || a.lastUsed - b.lastUsed;
  if (a.nextUse === DEAD || b.nextUse === DEAD) return a.nextUse - b.nextUse;
  return b.nextUse - a.nextUse;
}

function leastRecentlyUsed(a: Candidate, b: Candidate): number {
  return a.lastUsed - b.lastUsed;
}

function isEvictable(replica: Replica): boolean {
  return replica.pins === 0 && replica.state === "valid";
}

/**
 * Orders a space's replicas for eviction: dead values first, then those with no known use, then those that are needed
 * last. Among equals, clean replicas go before dirty ones. The pool's cached blocks hold no value, so they go before any.
 */
export class Victims {
  /** What is left of the last ranking, best victim last. */
  #remaining: Candidate[] = [];

  constructor(
    private readonly space: Space,
    private readonly order: EvictionOrder,
    private readonly isClean: (replica: Replica) => boolean,
  ) {}

  /** Every replica that can be evicted, best victim first. */
  *[Symbol.iterator](): Generator<Replica> {
    for (let candidate; (candidate = this.#remaining.pop());) {
      const { replica, lastUsed, nextUse } = candidate;
      if (isEvictable(replica) && replica.lastUsed === lastUsed && replica.handle.nextUse === nextUse) yield replica;
    }
    const ranked = this.#rank();
    this.#remaining = ranked.slice(1, Math.floor(ranked.length * REUSED_SHARE)).toReversed();
    for (const { replica } of ranked) if (isEvictable(replica)) yield replica;
  }

  #rank(): Candidate[] {
    const candidates: Candidate[] = [];
    for (const replica of Replica.allIn(this.space)) {
      if (!isEvictable(replica)) continue;
      const { handle, lastUsed } = replica;
      candidates.push({ replica, nextUse: handle.nextUse, lastUsed, dirty: !this.isClean(replica) });
    }
    return candidates.toSorted(this.order === "lru" ? leastRecentlyUsed : planned);
  }
}
