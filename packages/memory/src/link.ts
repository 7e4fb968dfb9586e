import type { MillraceError, Shape } from "@millrace/base";
import type { DataHandle, Replica } from "./handle.js";
import { type Region, shifted, wholeRegion } from "./region.js";
import type { Space } from "./space.js";

/** One end of a transfer. Fills, users' files and users' arrays lie in a space too, but are not replicas. */
export interface Endpoint {
  readonly space: Space;
  readonly region: Region;
  readonly replica?: Replica;
  /**
   * The transfer that is still filling it. A transfer from here is relayed: it follows that one chunk by chunk,
   * finishes after it, and fails with `DEVICE_LOST` if that one fails.
   */
  readonly filledBy?: Transfer;
}

/** A copy of one box of an array. An end in a space that is not strided is a whole replica. */
export interface Transfer {
  readonly handle: DataHandle;
  readonly source: Endpoint;
  readonly target: Endpoint;
  readonly shape: Shape;
  readonly bytes: number;
  /** The index of the task that it is made for. */
  readonly task: number | undefined;
  /**
   * The link calls this once, when the copy is over, and never from inside `start`. `OUT_OF_MEMORY` means that the
   * target's device refused the block, `SPILL_FAILED` that the target file could not be written, and `DEVICE_LOST` that
   * either end has gone. Other codes blame the source.
   */
  finish(error: MillraceError | undefined, startedAt: number, endedAt: number): void;
}

export interface LinkSpeed {
  readonly latencyMs: number;
  readonly bytesPerMs: number;
}

/**
 * One direction between two spaces, or the way to copy within one. A link at a host's memory also reads or writes that
 * host's files, and a link from it also makes fills.
 */
export interface Link {
  readonly from: Space;
  readonly to: Space;
  /** Routes are chosen by this, and the cost model assumes it until it has measured the link. */
  readonly nominal: LinkSpeed;
  /** Set if it copies in chunks of this size, and can relay them to or from another such link: see `filledBy`. */
  readonly chunkBytes?: number;
  start(transfer: Transfer): void;
}

export function endpointOf(replica: Replica): Endpoint {
  return { space: replica.space, region: wholeRegion(replica.store, replica.handle.shape), replica };
}

export function within(endpoint: Endpoint, start: readonly number[]): Endpoint {
  return { ...endpoint, region: shifted(endpoint.region, start) };
}
