import type { Link } from "./link.js";
import type { Space } from "./space.js";

/** One computer's memory, and the disk that it spills to. */
export interface Host {
  readonly memory: Space;
  /** A budget of zero turns spilling off. */
  readonly disk: Space;
}

/** The spaces of a machine, and how data get from one to another. */
export interface Topology {
  /** By space index. */
  readonly spaces: readonly Space[];
  /** Where the program runs. Its arrays and files lie there, and tiles are gathered there. */
  readonly programHost: Host;
  /** Changes whenever routes may have. */
  readonly version: number;
  /**
   * The links to cross, in order. Only addressable spaces lie between them. From a space to itself it is the link that
   * copies within that space.
   */
  route(from: Space, to: Space): readonly Link[];
  /**
   * Where what is evicted from the space may go, the best first. Each is one transfer away, so that a write-back never
   * needs room on the way.
   */
  spillTargets(space: Space): readonly Space[];
  /** To be called when a host's memory has been lost, so that no route passes through it any more. */
  reroute?(): void;
}

/** The host memory that a space belongs to, which may be the space itself. */
export function hostOf(space: Space, topology: Topology): Space {
  if (space.traits.isAddressable) return space;
  return space.traits.isFiles
    ? topology.route(space, topology.programHost.memory)[0].to
    : topology.spillTargets(space)[0];
}

/** A host's memory, its disk, and the memory of each of its devices. */
export function spacesOf(memory: Space, topology: Topology): Space[] {
  return topology.spaces.filter((space) => hostOf(space, topology) === memory);
}

/** Whether a link joins two hosts. */
export function isNetwork({ from, to }: Link): boolean {
  return from !== to && from.traits.isAddressable && to.traits.isAddressable;
}
