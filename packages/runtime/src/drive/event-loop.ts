import { clearInterval, setImmediate, setInterval } from "node:timers";
import type { Clock, Doorbell } from "@millrace/devices";
import type { Core } from "../core/core.js";
import { STUCK_MS } from "../core/cpu-dispatcher.js";

/** A burst of submissions is seen whole, up to this size or age, before any of it starts, so that priorities hold. */
const BURST = { calls: 256, ms: 20 };
/** After that, a synchronous loop stops to feed the devices this often. */
const STEP = { calls: 32, ms: 0.1 };
/** A loop that asks for back-pressure stops more often still: the fewer tasks are pending, the smaller V8's heap stays. */
const CALLS_IN_SHORT_STEP = 6;
/** Polling is several times quicker than being woken, so it goes on for this long after the last news. */
const POLL_MS = 0.25;
const LONGEST_TURN_MS = 4;
const GIVE_WAY_MS = 0.05;
const HOUR_MS = 3_600_000;
const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

export interface Pollable {
  /** Reports to the core what has happened. True if anything had. */
  poll(): boolean;
  /** Sends the commands that the core has given. */
  flush(): void;
}

/** Decides when the core runs: polling while news is frequent, asleep otherwise, and inside long submit loops. */
export class EventLoop {
  #isScheduled = false;
  #isStopped = false;
  #isStepping = false;
  #stepDueAt = 0;
  #lastNewsAt = 0;
  /** Of `poke`, since the event loop last turned. */
  #calls = 0;
  #callsAtStep = 0;
  #burstStartedAt = 0;
  /** Keeps the process alive while there is work, which waiting on the doorbell does not. */
  #timer: { readonly handle: NodeJS.Timeout; readonly ms: number } | undefined;
  #idleWaiters: (() => void)[] = [];

  constructor(
    private readonly core: Core,
    private readonly machine: Pollable,
    private readonly doorbell: Doorbell,
    private readonly now: Clock,
  ) {}

  poke(): void {
    const now = this.now();
    if (this.#calls++ === 0) {
      this.#burstStartedAt = now;
      this.wake();
    } else if (this.#isLongBurst(now)) {
      if (this.#calls - this.#callsAtStep >= STEP.calls || now > this.#stepDueAt) this.#step();
    }
  }

  readonly wake = (): void => {
    if (this.#isScheduled || this.#isStopped) return;
    this.#isScheduled = true;
    setImmediate(this.#turn);
  };

  breathe(): Promise<void> | undefined {
    const now = this.now();
    if (!this.#isLongBurst(now)) return undefined;
    if (this.#calls - this.#callsAtStep >= CALLS_IN_SHORT_STEP) {
      this.#step();
      // Left waiting for the rest of this thread's time slice, it would fall thousands of tasks behind.
      if (this.core.hasStarvedWorker) Atomics.wait(NEVER_NOTIFIED, 0, 0, GIVE_WAY_MS);
    }
    if (now - this.#burstStartedAt < LONGEST_TURN_MS) return undefined;
    return new Promise((resolve) => setImmediate(resolve)).then(this.#resumeBurst);
  }

  whenIdle(): Promise<void> {
    this.wake();
    return new Promise((resolve) => this.#idleWaiters.push(resolve));
  }

  stop(): void {
    this.#isStopped = true;
    this.#setTimer(undefined);
    this.doorbell.ring();
  }

  #isLongBurst(now: number): boolean {
    return this.#calls >= BURST.calls || (this.#calls > 0 && now - this.#burstStartedAt > BURST.ms);
  }

  /** A loop that only stopped for breath is not held back as a new burst would be. */
  readonly #resumeBurst = (): void => {
    this.#calls = BURST.calls;
    this.#burstStartedAt = this.now();
    this.wake();
  };

  #step(): void {
    if (this.#isStopped || this.#isStepping) return;
    this.#isStepping = true;
    this.#callsAtStep = this.#calls;
    try {
      const heard = this.machine.poll();
      const now = this.now();
      if (heard) this.#lastNewsAt = now;
      this.core.pump(now);
      this.machine.flush();
      this.#stepDueAt = this.now() + STEP.ms;
    } finally {
      this.#isStepping = false;
    }
  }

  readonly #turn = (): void => {
    const { core } = this;
    this.#isScheduled = false;
    this.#step();
    const now = this.now();
    this.#calls = this.#callsAtStep = 0;
    if (core.isBusy && now - this.#lastNewsAt < POLL_MS) return this.wake();
    if (this.#isStopped) return;
    this.doorbell.listen(this.wake);
    if (this.machine.poll()) {
      this.#lastNewsAt = now;
      return this.wake();
    }
    this.#setTimer(core.isBusy ? (core.wantsTick ? STUCK_MS : HOUR_MS) : undefined);
    if (!core.isBusy) for (const resolve of this.#idleWaiters.splice(0)) resolve();
  };

  #setTimer(ms: number | undefined): void {
    if (this.#timer?.ms === ms) return;
    clearInterval(this.#timer?.handle);
    this.#timer = ms === undefined ? undefined : { handle: setInterval(this.wake, ms), ms };
  }
}
