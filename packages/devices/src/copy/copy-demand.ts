import { PIECE_BYTES } from "./move-bytes.js";

/** Transfers come in bursts, and a worker cannot be interrupted when the next starts, so demand is remembered this long. */
export const PERIOD_MS = 20;

/** How many copy threads the GPUs' transfers can use: one for each piece of the largest in this period or the last. */
export class CopyDemand {
  #period = 0;
  #threads = 0;
  #threadsBefore = 0;

  note(bytes: number, now: number): void {
    this.#advanceTo(now);
    this.#threads = Math.max(this.#threads, Math.floor(bytes / PIECE_BYTES));
  }

  threadsAt(now: number): number {
    this.#advanceTo(now);
    return Math.max(this.#threads, this.#threadsBefore);
  }

  #advanceTo(now: number): void {
    const period = Math.floor(now / PERIOD_MS);
    // A pump asks with the time at which it began, which may be earlier than a transfer that it has started.
    if (period <= this.#period) return;
    this.#threadsBefore = period === this.#period + 1 ? this.#threads : 0;
    this.#threads = 0;
    this.#period = period;
  }
}
