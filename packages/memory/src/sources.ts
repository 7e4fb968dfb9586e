import type { DataHandle, Replica } from "./handle.js";
import { type Endpoint, endpointOf, reshaped, tileIn } from "./link.js";
import { wholeRegion } from "./region.js";
import type { RouteSummaries } from "./route-summaries.js";
import type { Space } from "./space.js";
import { hostOf, type Topology } from "./topology.js";
import type { Transfers } from "./transfers.js";

/** Says where a handle's value can be read from. It starts nothing. */
export class Sources {
  constructor(
    private readonly topology: Topology,
    private readonly routes: RouteSummaries,
    private readonly transfers: Transfers,
  ) {}

  /**
   * The replica, backing handle or origin that holds the value nearest to `to`. With `isStrided`, only spaces from
   * which a part can be read count. It is undefined if there is none yet, as for a tile whose root is only on a GPU.
   */
  nearest(handle: DataHandle, to: Space, isStrided = false): Endpoint | undefined {
    let best: Replica | undefined;
    for (const replica of handle.replicas) {
      if (replica?.state !== "valid" || (isStrided && !replica.space.traits.isStrided)) continue;
      if (!best || this.#compare(replica.space, best.space, to) < 0) best = replica;
    }
    const other = this.#inBacking(handle, to) ?? this.#origin(handle, to);
    if (!best || !other) return best ? endpointOf(best) : other;
    if (other.scattered) return endpointOf(best);
    const order = this.#compare(best.space, other.space, to, other.replica === undefined);
    return order <= 0 ? endpointOf(best) : other;
  }

  /** The nearest source, if a single transfer can bring it to `to`. */
  direct(handle: DataHandle, to: Space): Endpoint | undefined {
    const source = this.nearest(handle, to);
    return source && this.isDirect(source, to) ? source : undefined;
  }

  isDirect({ space, region, scattered }: Endpoint, to: Space): boolean {
    // A scattered tile is copied run by run, which would cost a network a round trip for each.
    if (scattered && (!to.traits.isStrided || hostOf(space, this.topology) !== hostOf(to, this.topology))) return false;
    // Only the program's thread can decode a file, so it has to pass through the program's memory.
    if (region.store.kind === "encoded")
      return to === this.topology.programHost.memory || to === this.topology.programHost.disk;
    return this.routes.between(space, to).isDirect;
  }

  /** A replica that is still arriving, if a transfer to `to` can relay it chunk by chunk. */
  relay(handle: DataHandle, to: Space): Endpoint | undefined {
    for (const replica of handle.replicas) {
      const filledBy = replica?.state === "arriving" ? this.transfers.relayableInto(replica) : undefined;
      if (!filledBy) continue;
      const { link, isDirect } = this.routes.between(filledBy.target.space, to);
      if (isDirect && link.chunkBytes !== undefined) return { ...filledBy.target, filledBy };
    }
    return undefined;
  }

  #inBacking(handle: DataHandle, to: Space): Endpoint | undefined {
    const whole = handle.backing && this.nearest(handle.backing, to, true);
    if (!whole || !handle.isInRoot) return whole && reshaped(whole, handle.shape);
    // A file decodes only boxes of its own shape.
    return handle.isBox || whole.region.store.kind !== "encoded" ? tileIn(whole, handle) : undefined;
  }

  /** Any host can make a fill, so it counts as lying on the one that needs it. */
  #origin({ origin, shape }: DataHandle, to: Space): Endpoint | undefined {
    if (!origin) return undefined;
    const space = origin.kind === "fill" ? hostOf(to, this.topology) : this.topology.programHost.disk;
    return { space, region: wholeRegion(origin, shape) };
  }

  /** Negative if `a` is the better space to read from. */
  #compare(a: Space, b: Space, to: Space, isOriginInB = false): number {
    const { routes } = this;
    const nearer = routes.distance(a, to) - routes.distance(b, to);
    // Of equally good hosts, the program's is spared, since it alone has the inputs and may be on a slower link. Of the
    // others the least busy is taken, or else the first one would serve them all.
    const { memory } = this.topology.programHost;
    const burden = Number(a === memory) - Number(b === memory) || a.sending - b.sending;
    return nearer || preferenceOf(a) - (isOriginInB ? ORIGIN : preferenceOf(b)) || burden;
  }
}

/**
 * The order of preference among equally near sources. A device is last, because reading it competes with its kernels.
 */
const [MEMORY, SPILL_FILE, ORIGIN, DEVICE] = [0, 1, 2, 3];

function preferenceOf({ traits }: Space): number {
  return traits.isAddressable ? MEMORY : traits.isFiles ? SPILL_FILE : DEVICE;
}
