import type { Link } from "./link.js";
import { msPerByte } from "./link-graph.js";
import type { Space } from "./space.js";
import type { Topology } from "./topology.js";

/** A route, reduced to what is needed to start moving data along it. */
export interface Journey {
  /** The link of the first transfer. */
  readonly link: Link;
  /** Whether that transfer goes all the way. If not, the data need a replica where its link ends. */
  readonly isDirect: boolean;
  /** At nominal speeds, over all its transfers. */
  readonly msPerByte: number;
}

/** Remembers the journeys between a topology's spaces. */
export class Journeys {
  readonly #known: (Journey | undefined)[][] = [];

  constructor(private readonly topology: Topology) {}

  between(from: Space, to: Space): Journey {
    return ((this.#known[from.index] ??= [])[to.index] ??= this.#find(from, to));
  }

  /** For comparing sources. A disk counts as no farther away than its host, so that it is preferred to a device. */
  distance(from: Space, to: Space): number {
    return from === to ? 0 : this.between(from, to).msPerByte;
  }

  #find(from: Space, to: Space): Journey {
    const route = this.topology.route(from, to);
    // A host's other links reach its files directly, so the link to its disk takes no transfer of its own.
    const links = route.filter((link) => !link.from.traits.isFiles && !link.to.traits.isFiles);
    return { link: links[0] ?? route[0], isDirect: links.length <= 1, msPerByte: msPerByte(links) };
  }
}
