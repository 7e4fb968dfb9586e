import type { DataHandle, Replica } from "./handle.js";
import type { Journeys } from "./journeys.js";
import { type Endpoint, endpointOf, within } from "./link.js";
import { wholeRegion } from "./region.js";
import type { Space } from "./space.js";
import { hostOf, type Topology } from "./topology.js";
import type { Transfers } from "./transfers.js";

/** Says where a handle's value can be read from. It starts nothing. */
export class Sources {
  constructor(
    private readonly topology: Topology,
    private readonly journeys: Journeys,
    private readonly transfers: Transfers,
  ) {}

  /**
   * Of all that hold the value now, what is nearest to `to`. With `isStrided`, only what parts can be read from counts.
   * It is undefined if there is nothing yet, as for a tile whose root is only on a GPU.
   */
  nearest(handle: DataHandle, to: Space, isStrided = false): Endpoint | undefined {
    let best: Replica | undefined;
    for (const replica of handle.replicas) {
      if (replica?.state !== "valid" || (isStrided && !replica.space.traits.isStrided)) continue;
      if (!best || this.#compare(replica.space, best.space, to) < 0) best = replica;
    }
    const other = this.#inBacking(handle, to) ?? this.#origin(handle, to);
    if (!best || !other) return best ? endpointOf(best) : other;
    const order = this.#compare(best.space, other.space, to, other.replica === undefined);
    return order <= 0 ? endpointOf(best) : other;
  }

  /** The nearest source, if a single transfer can bring it to `to`. */
  direct(handle: DataHandle, to: Space): Endpoint | undefined {
    const source = this.nearest(handle, to);
    return source && this.isDirect(source, to) ? source : undefined;
  }

  isDirect({ space, region }: Endpoint, to: Space): boolean {
    // Only the program's thread can decode a file, so it has to pass through the program's memory.
    if (region.store.kind === "encoded")
      return to === this.topology.program.memory || to === this.topology.program.disk;
    return this.journeys.between(space, to).isDirect;
  }

  /** A replica that is still arriving, if a transfer to `to` can follow it chunk by chunk. */
  relay(handle: DataHandle, to: Space): Endpoint | undefined {
    for (const replica of handle.replicas) {
      const filledBy = replica?.state === "arriving" ? this.transfers.relayableInto(replica) : undefined;
      if (!filledBy) continue;
      const { link, isDirect } = this.journeys.between(filledBy.target.space, to);
      if (isDirect && link.chunkBytes !== undefined) return { ...filledBy.target, filledBy };
    }
    return undefined;
  }

  #inBacking(handle: DataHandle, to: Space): Endpoint | undefined {
    const whole = handle.backing && this.nearest(handle.backing, to, true);
    return whole && handle.isInRoot ? within(whole, handle.box.start) : whole;
  }

  /** Any host can make a fill, so it counts as lying on the one that needs it. */
  #origin({ origin, shape }: DataHandle, to: Space): Endpoint | undefined {
    if (!origin) return undefined;
    const space = origin.kind === "fill" ? hostOf(to, this.topology) : this.topology.program.disk;
    return { space, region: wholeRegion(origin, shape) };
  }

  /** Negative if `a` is the better space to read from. */
  #compare(a: Space, b: Space, to: Space, isOriginInB = false): number {
    const { journeys } = this;
    const nearer = journeys.distance(a, to) - journeys.distance(b, to);
    return nearer || preferenceOf(a) - (isOriginInB ? ORIGIN : preferenceOf(b));
  }
}

/** The order of preference among sources that are equally near. A device is last, because its kernels come first. */
const [MEMORY, SPILL_FILE, ORIGIN, DEVICE] = [0, 1, 2, 3];

function preferenceOf({ traits }: Space): number {
  return traits.isAddressable ? MEMORY : traits.isFiles ? SPILL_FILE : DEVICE;
}
