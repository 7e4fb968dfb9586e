import type { Link } from "./link.js";
import { msPerByte } from "./link-graph.js";
import type { Space } from "./space.js";
import type { Topology } from "./topology.js";

/** A route, reduced to what is needed to start moving data along it. */
export interface RouteSummary {
  /** The link of the first transfer. */
  readonly link: Link;
  /** Whether that transfer reaches the end of the route. If not, the value needs a replica where `link` ends. */
  readonly isDirect: boolean;
  /** The time for one byte to cross the whole route, at nominal speeds. */
  readonly msPerByte: number;
}

/** Caches a summary of the route between each pair of a topology's spaces. */
export class RouteSummaries {
  #known: (RouteSummary | undefined)[][] = [];
  #version = 0;

  constructor(private readonly topology: Topology) {}

  between(from: Space, to: Space): RouteSummary {
    if (this.#version !== this.topology.version) [this.#known, this.#version] = [[], this.topology.version];
    return ((this.#known[from.index] ??= [])[to.index] ??= this.#find(from, to));
  }

  /** For comparing sources. A disk counts as no farther away than its host, so that it is preferred to a device. */
  distance(from: Space, to: Space): number {
    return from === to ? 0 : this.between(from, to).msPerByte;
  }

  #find(from: Space, to: Space): RouteSummary {
    const route = this.topology.route(from, to);
    // A host's links read and write its files directly, so the link between it and its disk needs no transfer.
    const links = route.filter((link) => !link.from.traits.isFiles && !link.to.traits.isFiles);
    return { link: links[0] ?? route[0], isDirect: links.length <= 1, msPerByte: msPerByte(links) };
  }
}
