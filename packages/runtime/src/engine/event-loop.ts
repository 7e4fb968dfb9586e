import { nextTick } from "node:process";
import { clearInterval, setImmediate, setInterval } from "node:timers";
import type { Clock, Doorbell } from "@millrace/devices";
import type { Core } from "@millrace/scheduler";

/**
 * Nothing starts until a burst of submissions has ended or reached this size or age, so that the policy can order the
 * whole burst by priority. The core may ask for an earlier start.
 */
export const BURST = { calls: 256, ms: 20 };
/** Once a burst is past `BURST`, the loop that submits it stops this often to pump the core. */
export const PUMP_EVERY = { calls: 32, ms: 0.1 };
/** A loop that awaits `ready` pumps after this many calls, because V8's heap stays smaller with few tasks pending. */
export const PUMP_EVERY_WITH_BACK_PRESSURE = 6;
/**
 * Polling is several times quicker than being woken, so it goes on for this long after the last news. It goes on for
 * longer if that takes no core from a worker: long enough to outlast the upload of a large tile.
 */
const POLL_MS = { onSharedCore: 0.25, onOwnCore: 5 };
/** A turn of the event loop costs as much as a tiny task, so the devices are polled this much between two turns. */
const POLLS_IN_TURN = { count: 100, ms: 0.1 };
/** Each of those polls looks this often if it finds nothing. Going round again leaves garbage, which stalls the devices. */
const LOOKS_IN_POLL = 32;
/** A loop that awaits `ready` lets the event loop turn at least this often. */
export const LONGEST_TURN_MS = 4;
const GIVE_WAY_MS = 0.05;
const HOUR_MS = 3_600_000;
const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

export interface Pollable {
  /** Reports to the core what has happened. True if anything had. A quick poll may leave out what has no work. */
  poll(isQuick?: boolean): boolean;
  /** Whether a device is about to run out of work unless the core is pumped. */
  readonly hasUrgentNews: boolean;
  /** Whether the devices leave a core to the thread that polls them. */
  readonly leavesCore: boolean;
  /** Sends the commands that the core has given. */
  flush(): void;
}

/**
 * Decides when the core is pumped. It polls while the devices report often, sleeps otherwise, and also pumps from
 * inside long submit loops.
 */
export class EventLoop {
  #isScheduled = false;
  #isStopped = false;
  #isPumping = false;
  #pumpDueAt = 0;
  /** When a device last reported, or the program last submitted. */
  #lastNewsAt = 0;
  #turnedAt = 0;
  #pollsInTurn = 0;
  /** Whether the core has been told something since the last pump. */
  #needsPump = false;
  /** Calls of `requestPump` since the event loop last turned. */
  #calls = 0;
  #callsAtPump = 0;
  #burstStartedAt = 0;
  /** Keeps the process alive while there is work, which waiting on the doorbell does not. */
  #timer: { readonly interval: NodeJS.Timeout; readonly ms: number } | undefined;
  #idleWaiters: (() => void)[] = [];

  constructor(
    private readonly core: Pick<Core, "pump" | "isBusy" | "tickMs" | "shouldStartEarly">,
    private readonly devices: Pollable,
    private readonly doorbell: Doorbell,
    private readonly now: Clock,
    private readonly hasStarvedWorker: (now: number) => boolean,
  ) {}

  requestPump(): void {
    const now = this.now();
    if (this.#calls++ === 0) {
      this.#burstStartedAt = now;
      this.wake();
    } else if (this.#isLongBurst(now)) {
      if (this.#calls - this.#callsAtPump >= PUMP_EVERY.calls || now > this.#pumpDueAt) this.#pump();
      else if (this.devices.hasUrgentNews) this.#pump(true, true);
    } else if (this.core.shouldStartEarly) {
      this.#calls = BURST.calls;
      this.#pump(true, true);
    }
  }

  readonly wake = (): void => {
    this.#needsPump = true;
    if (this.#isScheduled || this.#isStopped) return;
    this.#isScheduled = true;
    setImmediate(this.#turn);
  };

  yieldIfDue(): Promise<void> | undefined {
    const now = this.now();
    if (!this.#isLongBurst(now)) return undefined;
    if (this.#calls - this.#callsAtPump >= PUMP_EVERY_WITH_BACK_PRESSURE) {
      this.#pump();
      // A starved worker may be waiting for this thread's core, so this thread sleeps for a moment. Otherwise the
      // worker would wait for the rest of the time slice, and fall thousands of tasks behind.
      if (this.hasStarvedWorker(now)) Atomics.wait(NEVER_NOTIFIED, 0, 0, GIVE_WAY_MS);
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

  /** Continues the burst after `yieldIfDue` has let the event loop turn, so that it is not held back like a new one. */
  readonly #resumeBurst = (): void => {
    this.#calls = BURST.calls;
    this.#burstStartedAt = this.now();
    this.wake();
  };

  /** Unless `isDue`, the core is pumped only if a device reports. */
  #pump(isDue = true, isQuick = false): void {
    if (this.#isStopped || this.#isPumping) return;
    this.#isPumping = true;
    this.#callsAtPump = this.#calls;
    try {
      let hasReported = this.devices.poll(isQuick);
      const looks = isDue || !this.core.isBusy ? 0 : LOOKS_IN_POLL;
      for (let look = 1; look < looks && !hasReported; look++) hasReported = this.devices.poll(true);
      if (!hasReported && !isDue) return;
      this.#needsPump = false;
      const now = this.now();
      if (hasReported) this.#lastNewsAt = now;
      this.core.pump(now);
      this.devices.flush();
      this.#pumpDueAt = this.now() + PUMP_EVERY.ms;
    } finally {
      this.#isPumping = false;
    }
  }

  readonly #turn = (): void => {
    this.#turnedAt = this.now();
    this.#pollsInTurn = 0;
    this.doorbell.silence();
    this.#poll();
  };

  /** A tick that a microtask asks for comes after all microtasks, so the program has reacted to every settled promise. */
  readonly #pollAfterMicrotasks = (): void => nextTick(this.#poll);

  readonly #poll = (): void => {
    const { core } = this;
    const newsAt = this.#lastNewsAt;
    if (this.#calls > 0) this.#lastNewsAt = this.now();
    this.#pump(this.#needsPump || this.#calls > 0, this.#pollsInTurn > 0);
    const now = this.now();
    this.#calls = this.#callsAtPump = 0;
    const hasNews = this.#lastNewsAt !== newsAt;
    const pollMs = this.devices.leavesCore ? POLL_MS.onOwnCore : POLL_MS.onSharedCore;
    const isPolling = !this.#isStopped && (hasNews || (core.isBusy && now - this.#lastNewsAt < pollMs));
    if (isPolling && ++this.#pollsInTurn < POLLS_IN_TURN.count && now - this.#turnedAt < POLLS_IN_TURN.ms)
      return void Promise.resolve().then(this.#pollAfterMicrotasks);
    this.#isScheduled = false;
    if (isPolling || this.#needsPump) return this.wake();
    if (this.#isStopped) return;
    this.doorbell.listen(this.wake);
    if (this.devices.poll()) {
      this.#lastNewsAt = now;
      return this.wake();
    }
    this.#setTimer(core.isBusy ? Math.min(core.tickMs, HOUR_MS) : undefined);
    if (!core.isBusy) for (const resolve of this.#idleWaiters.splice(0)) resolve();
  };

  #setTimer(ms: number | undefined): void {
    if (this.#timer?.ms === ms) return;
    clearInterval(this.#timer?.interval);
    this.#timer = ms === undefined ? undefined : { interval: setInterval(this.wake, ms), ms };
  }
}
