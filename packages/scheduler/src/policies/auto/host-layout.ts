import type { PolicyDevice } from "../policy.js";
import type { GpuHost } from "./hosts.js";
import { blockCyclic, squarestRows, symmetricCyclic, type TilePattern, type TilePosition } from "./tile-patterns.js";

/** Deals tiles out among some hosts, and then block-cyclically among each one's GPUs. */
export class HostLayout {
  readonly hostOf: ReadonlyMap<PolicyDevice, GpuHost>;
  readonly #patternsWithin: readonly TilePattern[];

  constructor(
    readonly hosts: readonly GpuHost[],
    private readonly pattern: TilePattern,
  ) {
    this.hostOf = new Map(hosts.flatMap((host) => host.gpus.map((gpu) => [gpu, host])));
    this.#patternsWithin = hosts.map(({ gpus }) => blockCyclic(gpus.length));
  }

  ownerAt(position: TilePosition): PolicyDevice {
    const within = this.pattern(position);
    return this.hosts[within.owner].gpus[this.#patternsWithin[within.owner](within).owner];
  }
}

/** Layouts over all the hosts, over all but one, and over half as many again and again. The first hosts are kept. */
export function layoutsOver(hosts: readonly GpuHost[]): HostLayout[] {
  const counts = new Set([hosts.length, hosts.length - 1]);
  for (let count = hosts.length >> 1; count > 0; count >>= 1) counts.add(count);
  return [...counts].toReversed().flatMap((count) => {
    const rows = squarestRows(count);
    const patterns = [...new Set([rows, count / rows])].map((each) => blockCyclic(count, each));
    if (count >= 3) patterns.push(symmetricCyclic(count));
    return patterns.map((pattern) => new HostLayout(hosts.slice(0, count), pattern));
  });
}
