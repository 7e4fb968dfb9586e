import type { MillraceError, Shape } from "@millrace/base";
import type { Footprint } from "./footprint.js";
import type { DataHandle, Replica } from "./handle.js";
import { type Region, shifted, wholeRegion } from "./region.js";
import type { Space } from "./space.js";

/** One end of a transfer. It has no `replica` if it is an origin, or the array or file of a `read` or a `save`. */
export interface Endpoint {
  readonly space: Space;
  readonly region: Region;
  readonly replica?: Replica;
  /**
   * The transfer that is still filling this endpoint. A transfer from here is relayed: it copies each chunk as that
   * arrives, finishes after `filledBy`, and fails with `DEVICE_LOST` if `filledBy` fails.
   */
  readonly filledBy?: Transfer;
  /**
   * Set if it is a tile that no strided copy reaches, in the root that `region` holds. `Transfers` copies that run by
   * run, to or from an endpoint that is strided and holds nothing else, so a link never sees this. If the root is an
   * encoded file, the tile must have an `exactBoxOf`.
   */
  readonly scattered?: Footprint;
}

/** A copy of one box of an array. In a space that is not strided, the endpoint is always a whole replica. */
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
 * One direction between two spaces, or the way to copy within one. A link that starts or ends in a host's memory must
 * also read and write that host's files, and one that starts there must also accept a fill as its source.
 */
export interface Link {
  readonly from: Space;
  readonly to: Space;
  /** Routes are chosen by this, and the cost model assumes it until it has measured the link. */
  readonly nominal: LinkSpeed;
  /** What a trial has shown, if the link has had one. The cost model then starts from this. */
  readonly probed?: LinkSpeed;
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

/** A tile's part of an endpoint that holds all of its root. */
export function tileIn(whole: Endpoint, { footprint }: DataHandle): Endpoint {
  const { store } = whole.region;
  if (!footprint.outer) return { ...whole, region: { store, extent: footprint.extent, start: footprint.start } };
  return store.kind === "fill" ? reshaped(whole, footprint.shape) : { ...whole, scattered: footprint };
}

/** An endpoint that is all of a stored array, in another shape. */
export function reshaped(whole: Endpoint, shape: Shape): Endpoint {
  return { ...whole, region: wholeRegion(whole.region.store, shape) };
}
