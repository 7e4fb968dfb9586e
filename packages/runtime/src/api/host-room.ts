import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { Queue } from "@millrace/base";
import type { Residency } from "@millrace/memory";
import { committedBytes, type Graph } from "@millrace/scheduler";

/**
 * A producer is a loop that awaits `ready` and then creates buffers, and a turn is what it does between two such calls.
 * The next turn is expected to need the most that a recent one did. Between this many turns and twice as many count as
 * recent.
 */
const TURNS_REMEMBERED = 8;
/** Measuring walks the whole graph, so each measurement is followed by a pause of this many times its length. */
const REST_AFTER_MEASURING = 8;

/** A grant expires after this long, because its producer may never use it. */
const GRANT_MS = 1000;
/** While any grant is open, requests may fill only this share of the budget. */
const GRANTABLE_SHARE = 3 / 4;

/** Room that was asked for by size, and is kept while its producer reads or computes what to put there. */
interface Grant {
  readonly scope: object;
  readonly bytes: number;
  readonly expiresAt: number;
  /** Whether its producer's `ready` has resolved. */
  isDelivered: boolean;
}

interface Waiter {
  readonly scope: object;
  readonly bytes: number;
  readonly isExplicit: boolean;
  readonly resolve: () => void;
  /** The work that was pending when it came to the front. */
  awaited?: { isOver: boolean };
}

/**
 * Makes `ready` wait, first come first served, while pending work leaves too little of the program's memory for a
 * producer's next buffers.
 */
export class HostRoom {
  readonly #waiters = new Queue<Waiter>();
  readonly #withdrawn = new WeakSet<object>();
  /** Oldest first. */
  readonly #grants = new Set<Grant>();
  #granted = 0;
  /**
   * The committed bytes at the last measurement, plus what has been promised since, minus the memory's `allocated` at
   * that measurement. Adding the current `allocated` gives an upper bound on the committed bytes without measuring.
   */
  #committedBeyondAllocated = 0;
  #isCheckDue = false;
  #restsUntil = 0;
  #expiry: NodeJS.Timeout | undefined;
  #turns = 0;
  /** The bytes of the buffers that have been made since the last request. */
  readonly #turn = { copied: 0, promised: 0 };
  /** The most that a turn has needed, in this run of turns and in the one before. */
  readonly #need = { lately: 0, earlier: 0 };

  constructor(
    private readonly graph: Graph,
    private readonly residency: Residency,
    private readonly whenSettled: () => Promise<void>,
  ) {}

  noteCopiedIn(bytes: number): void {
    this.#turn.copied += bytes;
    this.#endGrant(() => true);
  }

  /** For a buffer that takes no memory until a task needs it. */
  notePromised(bytes: number): void {
    this.#turn.promised += bytes;
    this.#committedBeyondAllocated += bytes;
  }

  /** Undefined if there is room now. Without `bytes`, it goes by the producer's last turns. */
  request(scope: object, bytes: number | undefined): Promise<void> | undefined {
    // A producer that asks again without having copied anything in has not used its last grant, so that grant ends.
    if (this.#turn.copied === 0) this.#endGrant((each) => each.scope === scope && each.isDelivered);
    const expected = this.#endTurn();
    if ((bytes ?? expected) === 0) return undefined;
    const request = { scope, bytes: bytes ?? expected, isExplicit: bytes !== undefined };
    if (this.#waiters.length === 0 && this.#hasRoomFor(request.bytes)) return this.#grant(request);
    return new Promise((resolve) => {
      this.#waiters.push({ ...request, resolve });
      this.recheck();
    });
  }

  /** For a scope that will make no more buffers. */
  withdraw(scope: object): void {
    this.#withdrawn.add(scope);
    while (this.#endGrant((each) => each.scope === scope));
    this.recheck();
  }

  /** To be called when memory may have been given up. The check waits until the core and the program have reacted. */
  readonly recheck = (): void => {
    if (this.#waiters.length === 0 || this.#isCheckDue) return;
    this.#isCheckDue = true;
    const restMs = this.#restsUntil - performance.now();
    if (restMs >= 1) setTimeout(this.#check, restMs);
    else setImmediate(this.#check);
  };

  /**
   * Ends a turn, and returns the bytes that the next is expected to need. A turn that copied nothing in is ignored,
   * because its buffers take no memory until their tasks run.
   */
  #endTurn(): number {
    const [turn, need] = [this.#turn, this.#need];
    if (++this.#turns % TURNS_REMEMBERED === 0) [need.earlier, need.lately] = [need.lately, 0];
    if (turn.copied > 0) need.lately = Math.max(need.lately, turn.copied + turn.promised);
    turn.copied = turn.promised = 0;
    return Math.max(need.lately, need.earlier);
  }

  #hasRoomFor(bytes: number): boolean {
    const { budget, allocated } = this.residency.programHost.memory;
    // The tasks of producers that hold grants are still unknown, and will need some room of their own.
    const limit = this.#granted > 0 ? GRANTABLE_SHARE * budget : budget;
    return this.#committedBeyondAllocated + allocated + this.#granted + bytes <= limit;
  }

  #grant({ scope, bytes, isExplicit }: Omit<Waiter, "resolve">): undefined {
    if (!isExplicit) return void (this.#committedBeyondAllocated += bytes);
    const grant = { scope, bytes, expiresAt: performance.now() + GRANT_MS, isDelivered: false };
    this.#grants.add(grant);
    this.#granted += bytes;
    queueMicrotask(() => (grant.isDelivered = true));
    return undefined;
  }

  /** Ends the oldest that matches. False if none does. */
  #endGrant(matches: (grant: Grant) => boolean): boolean {
    if (this.#granted === 0) return false;
    for (const grant of this.#grants) {
      if (!matches(grant)) continue;
      this.#granted -= grant.bytes;
      this.recheck();
      return this.#grants.delete(grant);
    }
    return false;
  }

  readonly #check = (): void => {
    const waiters = this.#waiters;
    const startedAt = performance.now();
    this.#committedBeyondAllocated =
      committedBytes(this.graph, this.residency) - this.residency.programHost.memory.allocated;
    this.#restsUntil = startedAt + REST_AFTER_MEASURING * (performance.now() - startedAt);
    while (this.#endGrant(({ expiresAt }) => expiresAt <= startedAt));
    this.#isCheckDue = false;
    clearTimeout(this.#expiry);
    const before = waiters.length;
    for (let first; (first = waiters.first); waiters.shift()?.resolve()) {
      if (this.#withdrawn.has(first.scope)) continue;
      // The work that the waiter found pending is over, and more waiting might never make room. So it is let through,
      // and its buffer goes to disk or is refused with the reason.
      const hasWaitedEnough = first.awaited?.isOver === true && this.#granted === 0;
      if (!hasWaitedEnough && !this.#hasRoomFor(first.bytes)) break;
      this.#grant(first);
    }
    // Producers that were just let through submit their work first, so that the next waiter's `awaited` includes it.
    if (waiters.length < before) return this.recheck();
    if (waiters.first) this.#keepWaiting(waiters.first);
  };

  #keepWaiting(waiter: Waiter): void {
    if (this.#granted > 0) {
      // Producers that hold grants have yet to submit the work that this waiter must wait for.
      waiter.awaited = undefined;
      this.#expiry = setTimeout(this.recheck, GRANT_MS);
    } else if (waiter.awaited === undefined) {
      const awaited = { isOver: false };
      waiter.awaited = awaited;
      void this.whenSettled().then(() => {
        awaited.isOver = true;
        this.recheck();
      });
    }
  }
}
