import { setImmediate, setTimeout } from "node:timers";
import type { Datum } from "@millrace/memory";
import type { Core } from "../core/core.js";
import { Queue } from "../core/queue.js";
import { DORMANT } from "../core/task.js";

/** A producer is expected to need as much as it did in any of its last turns: this many, or up to twice as many. */
const TURNS_REMEMBERED = 8;
/** Measuring walks the whole graph, so it may take only one part in this many of the caller's thread. */
const REST_AFTER_MEASURING = 8;

/**
 * The host memory that a new buffer cannot have: what pending tasks use there or have yet to produce, and what could be
 * neither dropped nor spilled. Were the tasks' results left out, a producer could leave them no room to run.
 */
function committedBytes({ graph, residency: { host, transfers, eviction } }: Core): number {
  const needed = new Set<Datum | undefined>();
  let bytes = 0;
  let largestFetch = 0;
  for (const { state, work, data } of graph.tasks.toArray()) {
    let fetch = 0;
    for (const operand of state === DORMANT ? [] : data) {
      needed.add(operand.home);
      if (!work.kernel) needed.add(operand);
      else if (operand.replicas.some(Boolean) || operand.home?.validIn(host)) needed.add(operand);
      else if ((transfers.hostSideSource(operand)?.region.store.kind ?? "fill") !== "fill") fetch += operand.bytes;
      else if (!needed.has(operand)) {
        needed.add(operand);
        bytes += operand.bytes;
      }
    }
    largestFetch = Math.max(largestFetch, fetch);
  }
  for (const replica of host.replicas) {
    const canLeave = eviction.diskHasRoom(replica.size) || eviction.isClean(replica);
    if (needed.has(replica.datum) || !canLeave) bytes += replica.size;
  }
  return bytes + largestFetch;
}

/** Holds producers back, in order of asking, while pending work leaves the host no room for their next input. */
export class HostRoom {
  readonly #waiters = new Queue<{ readonly bytes: number; readonly resolve: () => void }>();
  /** With all that the host has ever allocated, an upper bound on the committed bytes. It saves most measuring. */
  #committedBeyondAllocated = 0;
  #isCheckDue = false;
  #restsUntil = 0;
  #turns = 0;
  /** Since the last request. */
  readonly #turn = { copied: 0, promised: 0 };
  /** The most that a turn has needed, in this run of turns and in the one before. */
  readonly #need = { lately: 0, earlier: 0 };

  constructor(
    private readonly core: Core,
    private readonly hasPendingWork: () => boolean,
  ) {}

  noteCopiedIn(bytes: number): void {
    this.#turn.copied += bytes;
  }

  /** For a buffer that takes no memory until a task needs it. */
  notePromised(bytes: number): void {
    this.#turn.promised += bytes;
    this.#committedBeyondAllocated += bytes;
  }

  /** Undefined if there is room now. Without `bytes`, it goes by the producer's last turns. */
  request(bytes?: number): Promise<void> | undefined {
    const expected = this.#endTurn();
    bytes ??= expected;
    if (bytes === 0 || (this.#waiters.length === 0 && this.#grant(bytes))) return undefined;
    return new Promise((resolve) => {
      this.#waiters.push({ bytes, resolve });
      this.recheck();
    });
  }

  /** To be called when memory may have been given up. The check waits until the core and the program have reacted. */
  recheck(): void {
    if (this.#waiters.length === 0 || this.#isCheckDue) return;
    this.#isCheckDue = true;
    const restMs = this.#restsUntil - performance.now();
    if (restMs >= 1) setTimeout(this.#check, restMs);
    else setImmediate(this.#check);
  }

  /** A turn that copies nothing in takes no memory ahead of its tasks, so it may run as far ahead as it likes. */
  #endTurn(): number {
    const [turn, need] = [this.#turn, this.#need];
    if (++this.#turns % TURNS_REMEMBERED === 0) [need.earlier, need.lately] = [need.lately, 0];
    if (turn.copied > 0) need.lately = Math.max(need.lately, turn.copied + turn.promised);
    turn.copied = turn.promised = 0;
    return Math.max(need.lately, need.earlier);
  }

  #grant(bytes: number): boolean {
    const { budget, allocated } = this.core.residency.host;
    if (this.#committedBeyondAllocated + allocated + bytes > budget) return false;
    this.#committedBeyondAllocated += bytes;
    return true;
  }

  readonly #check = (): void => {
    const waiters = this.#waiters;
    const startedAt = performance.now();
    this.#isCheckDue = false;
    this.#committedBeyondAllocated = committedBytes(this.core) - this.core.residency.host.allocated;
    this.#restsUntil = startedAt + REST_AFTER_MEASURING * (performance.now() - startedAt);
    const before = waiters.length;
    while (waiters.first && this.#grant(waiters.first.bytes)) waiters.shift()?.resolve();
    // With no work left, waiting cannot make room. The buffer then goes to disk, or is refused with the reason.
    if (waiters.length === before && !this.hasPendingWork()) waiters.shift()?.resolve();
    // Those who were let through may submit nothing, and then nothing else would ask for a check.
    if (waiters.length < before) this.recheck();
  };
}
