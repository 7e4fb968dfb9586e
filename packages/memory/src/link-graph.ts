import type { Link, LinkSpeed } from "./link.js";
import { DEVICE_MEMORY, DISK, HOST_MEMORY, Space, type SpaceSpec, type SpaceTraits } from "./space.js";
import { type Host, isNetwork, type Topology } from "./topology.js";

const USUAL_DISK_SPEED: LinkSpeed = { latencyMs: 0.1, bytesPerMs: 1e6 };
const USUAL_COPY_SPEED: LinkSpeed = { latencyMs: 0.001, bytesPerMs: 20e6 };

export interface HostSpec {
  readonly memory: SpaceSpec;
  readonly disk: SpaceSpec;
  /** Starts a transfer that stays within the host's memory and files. */
  readonly copy: Link["start"];
}

/** A topology that is built up from hosts, devices and links. A route is the fastest path at nominal speeds. */
export class LinkGraph implements Topology {
  readonly spaces: Space[] = [];
  readonly programHost: Host;
  version = 0;
  // These three are by space index.
  readonly #spillTargets: (readonly Space[])[] = [];
  readonly #linksFrom: Link[][] = [];
  #routesFrom: (readonly (readonly Link[] | undefined)[] | undefined)[] = [];

  constructor(programHost: HostSpec) {
    this.programHost = this.addHost(programHost);
  }

  /**
   * Adds a host's memory and disk. Other hosts can reach it only once `connect` has been given links to and from it.
   */
  addHost(spec: HostSpec): Host {
    const [memory, disk] = [this.#add(spec.memory, HOST_MEMORY), this.#add(spec.disk, DISK)];
    this.#spillTargets[memory.index] = [disk];
    for (const from of [memory, disk]) {
      for (const to of [memory, disk]) {
        const nominal = from === disk || to === disk ? USUAL_DISK_SPEED : USUAL_COPY_SPEED;
        this.connect({ from, to, nominal, start: spec.copy });
      }
    }
    return { memory, disk };
  }

  /** Adds a device's own memory, which spills to its host, and a link each way between the two. */
  addDeviceMemory(spec: SpaceSpec, { memory, disk }: Host, link: Omit<Link, "from" | "to">): Space {
    const space = this.#add(spec, DEVICE_MEMORY);
    this.#spillTargets[space.index] = [memory, disk];
    this.connect({ ...link, from: memory, to: space });
    this.connect({ ...link, from: space, to: memory });
    return space;
  }

  connect(link: Link): void {
    this.#linksFrom[link.from.index].push(link);
    this.reroute();
  }

  /** Removes a link that has failed. Its ends must still have another route between them. */
  disconnect(link: Link): void {
    this.#linksFrom[link.from.index] = this.#linksFrom[link.from.index].filter((each) => each !== link);
    this.reroute();
  }

  reroute(): void {
    this.#routesFrom = [];
    this.version++;
  }

  route(from: Space, to: Space): readonly Link[] {
    const route = (this.#routesFrom[from.index] ??= this.#findRoutes(from))[to.index];
    if (!route) throw new Error(`no links lead from ${from.id} to ${to.id}`);
    return route;
  }

  spillTargets(space: Space): readonly Space[] {
    return this.#spillTargets[space.index];
  }

  #add(spec: SpaceSpec, traits: SpaceTraits): Space {
    const space = new Space(spec, traits, this.spaces.length);
    this.spaces.push(space);
    this.#spillTargets.push([]);
    this.#linksFrom.push([]);
    return space;
  }

  /**
   * The fastest route from `start` to each space, by space index. When a faster route to a space is found, the routes
   * that pass through that space are worked out again.
   */
  #findRoutes(start: Space): (readonly Link[] | undefined)[] {
    const routes: (readonly Link[] | undefined)[] = this.spaces.map(() => undefined);
    const toExtend = [{ end: start, route: [] as readonly Link[] }];
    for (const { end, route } of toExtend) {
      for (const link of this.#linksFrom[end.index]) {
        // A lost host relays nothing. Its own spaces keep their routes, since the cost model may still be asked of them.
        if (end.lost && !start.lost && isNetwork(link)) continue;
        const [longer, known] = [[...route, link], routes[link.to.index]];
        if (link.to === start ? end !== start : known && msPerByte(known) <= msPerByte(longer)) continue;
        routes[link.to.index] = longer;
        if (link.to !== start && link.to.traits.isAddressable) toExtend.push({ end: link.to, route: longer });
      }
    }
    return routes;
  }
}

export function msPerByte(links: readonly Link[]): number {
  return links.reduce((ms, { nominal }) => ms + 1 / nominal.bytesPerMs, 0);
}
