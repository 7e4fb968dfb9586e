import type { Link, LinkSpeed } from "@millrace/memory";

/** Below this size a transfer measures the link's latency, and above it the link's speed. */
const BULK_BYTES = 2 ** 18;
/**
 * Traffic is cut into stretches of `STRETCH_BYTES`. The link's speed is the median over this many of the latest, so
 * that a pause during one of them changes nothing.
 */
export const STRETCHES = 7;
export const STRETCH_BYTES = 2 ** 28;
/** The starting speed counts as if it had been measured on this many bytes, or for this long if that is less. */
const STARTING = { bytes: 2 ** 24, ms: 17 };
const LATENCY_STEP = 1.1;

/**
 * The time to cross a route. Neighbouring links that relay chunks work at the same time, so together they take the
 * slower link's time, plus one chunk's time on the faster.
 */
export function routeMs(
  route: readonly Link[],
  bytes: number,
  costs: { linkMs(link: Link, bytes: number): number },
): number {
  let earlierMs = 0;
  let overlappedMs = 0;
  for (let at = 0; at < route.length; at++) {
    const { chunkBytes = Infinity } = route[at];
    const ms = costs.linkMs(route[at], bytes);
    if (at > 0 && route[at - 1].chunkBytes !== undefined && bytes > chunkBytes) {
      overlappedMs = Math.max(overlappedMs, ms) + (Math.min(overlappedMs, ms) * chunkBytes) / bytes;
    } else {
      earlierMs += overlappedMs;
      overlappedMs = ms;
    }
  }
  return earlierMs + overlappedMs;
}

/** What has been learnt of one link's latency and speed. */
export class LinkCost implements LinkSpeed {
  latencyMs: number;
  /** Whether this process has added to it. */
  isChanged = false;
  /** Whether its speed rests on more than the nominal one. */
  isMeasured = false;
  bytesPerMs: number;
  /** The bytes and the time of the stretch that is being measured. */
  #bytes: number;
  #busyMs: number;
  /** The speeds of the finished stretches, oldest first. */
  #speeds: number[] = [];

  constructor({ latencyMs, bytesPerMs }: LinkSpeed) {
    this.latencyMs = latencyMs;
    this.bytesPerMs = bytesPerMs;
    this.#bytes = Math.min(STARTING.bytes, STARTING.ms * bytesPerMs);
    this.#busyMs = this.#bytes / bytesPerMs;
  }

  predict(bytes: number): number {
    return this.latencyMs + bytes / this.bytesPerMs;
  }

  /** `busyMs` is the part of the transfer's time that no earlier transfer has accounted for. */
  add(bytes: number, busyMs: number): void {
    this.isChanged = true;
    if (bytes >= BULK_BYTES) return this.#addBulk(bytes, Math.max(busyMs / 2, busyMs - this.latencyMs, 1e-6));
    // The estimate moves by a fixed factor towards each sample, so it settles on the median however large the outliers.
    this.latencyMs = Math.max(1e-3, this.latencyMs * LATENCY_STEP ** Math.sign(busyMs - this.predict(bytes)));
  }

  #addBulk(bytes: number, busyMs: number): void {
    // A transfer seems almost free when its time has already been counted for others that overlapped it. It must not
    // start a new stretch, because its bytes belong with that time.
    const hasOwnTime = busyMs / bytes >= this.#busyMs / this.#bytes / 4;
    if (this.#bytes >= STRETCH_BYTES && hasOwnTime) {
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
