import { PIECE_BYTES } from "@millrace/devices";

/** Transfers come in bursts, and a worker cannot be interrupted when the next one starts. */
const LINGER_MS = 20;

/** How many copy threads the GPUs' transfers can use: one for each piece of the largest recent one. */
export class CopyDemand {
  #threads = 0;
  #notedAt = -Infinity;

  note(bytes: number, now: number): void {
    const threads = Math.floor(bytes / PIECE_BYTES);
    if (threads < this.threadsAt(now)) return;
    this.#threads = threads;
    this.#notedAt = now;
  }

  threadsAt(now: number): number {
    return now - this.#notedAt < LINGER_MS ? this.#threads : 0;
  }
}
