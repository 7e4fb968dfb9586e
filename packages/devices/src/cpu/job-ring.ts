export const RING_CAPACITY = 1024;

/** An entry is ENTRY_WORDS doubles: these four, then the job's arguments. */
export const [PROGRAM, STARTED_AT, ENDED_AT, STATUS, ARGUMENTS] = [0, 1, 2, 3, 4];
export const ENTRY_WORDS = 32;
/** Values of STATUS. `BY_MESSAGE` says that the arguments did not fit, and came through the port. */
export const [INLINE, BY_MESSAGE, SUCCEEDED, FAILED] = [0, 1, 2, 3];

// Words that different threads write lie on different cache lines.
const [CURSORS, COMPLETED, POSTED, HALTED, ASLEEP, WAKES] = [0, 16, 17, 32, 33, 34];
const CONTROL_BYTES = 256;
const MASK = 0xffff;

/**
 * One worker's jobs, in shared memory. See README.md beside this file for the protocol. Positions count modulo 2¹⁶,
 * so that the number claimed and the number published fit in one word, and one compare-and-swap settles any race.
 */
export class JobRing {
  readonly entries: Float64Array;
  readonly #control: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(CONTROL_BYTES + RING_CAPACITY * ENTRY_WORDS * 8)) {
    this.#control = new Int32Array(memory, 0, CONTROL_BYTES / 4);
    this.entries = new Float64Array(memory, CONTROL_BYTES);
  }

  // The runtime's side.

  publish(count: number): void {
    // The published count is the word's high half, so adding to it cannot change the claimed count in the low half.
    Atomics.add(this.#control, CURSORS, count << 16);
    this.wake();
  }

  /** Takes back every job that has not been claimed, and says how many that was. */
  recall(): number {
    for (;;) {
      const cursors = Atomics.load(this.#control, CURSORS);
      const claimed = cursors & MASK;
      if (Atomics.compareExchange(this.#control, CURSORS, cursors, (claimed << 16) | claimed) === cursors) {
        return ((cursors >>> 16) - claimed) & MASK;
      }
    }
  }

  /** How many jobs from `position` on have been completed. */
  completedSince(position: number): number {
    return (Atomics.load(this.#control, COMPLETED) - position) & MASK;
  }

  claimedSince(position: number): number {
    return (Atomics.load(this.#control, CURSORS) - position) & MASK;
  }

  /** How many messages the worker has posted, modulo 2³². Reading this is much cheaper than polling the port. */
  get posted(): number {
    return Atomics.load(this.#control, POSTED);
  }

  resume(): void {
    Atomics.store(this.#control, HALTED, 0);
  }

  wake(): void {
    if (Atomics.load(this.#control, ASLEEP) === 0) return;
    Atomics.store(this.#control, ASLEEP, 0);
    Atomics.add(this.#control, WAKES, 1);
    Atomics.notify(this.#control, WAKES);
  }

  // The worker's side.

  /** Claims the next job and returns its position, or -1 if there is none or the ring is halted. */
  claim(): number {
    while (Atomics.load(this.#control, HALTED) === 0) {
      const cursors = Atomics.load(this.#control, CURSORS);
      const claimed = cursors & MASK;
      if (claimed === cursors >>> 16) break;
      const advanced = (cursors & ~MASK) | ((claimed + 1) & MASK);
      if (Atomics.compareExchange(this.#control, CURSORS, cursors, advanced) === cursors) return claimed;
    }
    return -1;
  }

  complete(position: number, halt: boolean): void {
    if (halt) Atomics.store(this.#control, HALTED, 1);
    Atomics.store(this.#control, COMPLETED, (position + 1) & MASK);
  }

  notePosted(): void {
    Atomics.add(this.#control, POSTED, 1);
  }

  /** Blocks for up to `blockMs`; if no job has come by then, returns a promise so that the event loop can run. */
  sleep(blockMs: number): Promise<unknown> | undefined {
    const wakes = Atomics.load(this.#control, WAKES);
    Atomics.store(this.#control, ASLEEP, 1);
    const cursors = Atomics.load(this.#control, CURSORS);
    if ((cursors & MASK) !== cursors >>> 16 && Atomics.load(this.#control, HALTED) === 0) return undefined;
    if (Atomics.wait(this.#control, WAKES, wakes, blockMs) !== "timed-out") return undefined;
    return Promise.resolve(Atomics.waitAsync(this.#control, WAKES, wakes).value);
  }
}

export function entryAt(position: number): number {
  return (position % RING_CAPACITY) * ENTRY_WORDS;
}
