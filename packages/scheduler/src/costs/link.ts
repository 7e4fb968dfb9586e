import { CHUNK_BYTES } from "@millrace/devices";
import type { Space } from "@millrace/memory";

/** Below this size a transfer measures the link's latency, and above it the link's speed. */
const BULK_BYTES = 2 ** 18;
/** About how many of the latest bytes the speed is averaged over. */
const MEMORY_BYTES = 2 ** 30;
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
  #bytes = STARTING_BYTES;
  #busyMs: number;

  constructor({ latencyMs, bytesPerMs }: LinkSpeed) {
    this.latencyMs = latencyMs;
    this.#busyMs = STARTING_BYTES / bytesPerMs;
  }

  /** Whether its speed rests on more than the usual one. */
  get isMeasured(): boolean {
    return this.#bytes > STARTING_BYTES;
  }

  get bytesPerMs(): number {
    return this.#bytes / this.#busyMs;
  }

  predict(bytes: number): number {
    return this.latencyMs + bytes / this.bytesPerMs;
  }

  /** `busyMs` is the part of the transfer's time that no earlier transfer has accounted for. */
  add(bytes: number, busyMs: number): void {
    this.isChanged = true;
    if (bytes < BULK_BYTES) {
      // Equal steps up and down settle on the median, whatever the outliers.
      this.latencyMs = Math.max(1e-3, this.latencyMs * LATENCY_STEP ** Math.sign(busyMs - this.predict(bytes)));
      return;
    }
    const kept = MEMORY_BYTES / (MEMORY_BYTES + bytes);
    this.#bytes = kept * this.#bytes + bytes;
    this.#busyMs = kept * this.#busyMs + Math.max(busyMs / 2, busyMs - this.latencyMs, 1e-6);
  }
}
