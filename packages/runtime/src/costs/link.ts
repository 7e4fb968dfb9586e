import { CHUNK_BYTES } from "@millrace/devices";
import type { Space } from "@millrace/memory";

/** Below this size a transfer measures the link's latency, and above it the link's speed. */
const BULK_BYTES = 2 ** 18;
/** The speed is the median of this many of the latest stretches of traffic, so that a pause in one changes nothing. */
const STRETCHES = 7;
const STRETCH_BYTES = 2 ** 28;
/** How many bytes' worth of trust the starting speed gets. */
const STARTING_BYTES = 2 ** 24;
const LATENCY_STEP = 1.1;

/** The time of a journey's two legs. From one GPU to another they overlap, apart from one chunk of the quicker. */
export function journeyMs(bytes: number, from: Space, to: Space, firstMs: number, secondMs: number): number {
  if (from.kind !== "gpu" || to.kind !== "gpu" || bytes <= CHUNK_BYTES) return firstMs + secondMs;
  return Math.max(firstMs, secondMs) + (Math.min(firstMs, secondMs) * CHUNK_BYTES) / bytes;
}

export interface LinkSpeed {
  readonly latencyMs: number;
  readonly bytesPerMs: number;
}

/** One direction between two memory spaces. */
export class Link implements LinkSpeed {
  latencyMs: number;
  /** Whether this process has added to it. */
  isChanged = false;
  /** Whether its speed rests on more than the usual one. */
  isMeasured = false;
  bytesPerMs: number;
  /** The stretch that is under way. */
  #bytes = STARTING_BYTES;
  #busyMs: number;
  /** Of the finished stretches, oldest first. */
  #speeds: number[] = [];

  constructor({ latencyMs, bytesPerMs }: LinkSpeed) {
    this.latencyMs = latencyMs;
    this.bytesPerMs = bytesPerMs;
    this.#busyMs = STARTING_BYTES / bytesPerMs;
  }

  predict(bytes: number): number {
    return this.latencyMs + bytes / this.bytesPerMs;
  }

  /** `busyMs` is the part of the transfer's time that no earlier transfer has accounted for. */
  add(bytes: number, busyMs: number): void {
    this.isChanged = true;
    if (bytes >= BULK_BYTES) return this.#addBulk(bytes, Math.max(busyMs / 2, busyMs - this.latencyMs, 1e-6));
    // Equal steps up and down settle on the median, whatever the outliers.
    this.latencyMs = Math.max(1e-3, this.latencyMs * LATENCY_STEP ** Math.sign(busyMs - this.predict(bytes)));
  }

  #addBulk(bytes: number, busyMs: number): void {
    // A transfer that seems almost free was paid for by those that it overlapped, and belongs in their stretch.
    const paysItsWay = busyMs / bytes >= this.#busyMs / this.#bytes / 4;
    if (this.#bytes >= STRETCH_BYTES && paysItsWay) {
      this.#speeds = [...this.#speeds, this.#bytes / this.#busyMs].slice(-STRETCHES);
      this.#bytes = this.#busyMs = 0;
    }
    this.#bytes += bytes;
    this.#busyMs += busyMs;
    this.isMeasured = true;
    const speeds = [...this.#speeds, this.#bytes / this.#busyMs].toSorted((a, b) => a - b);
    this.bytesPerMs = speeds[speeds.length >> 1];
  }
}
