import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "../policy.js";
import type { GpuHost } from "./hosts.js";
import {
  blockCyclic,
  positionOf,
  squarestRows,
  symmetricCyclic,
  type TilePattern,
  type TilePosition,
} from "./tile-patterns.js";

/** A layout is replaced only by one that promises to take at most this share of its time. */
const WORTH_CHANGING = 0.95;
/** A tile with less work than this is left out of the plan, because a round trip to another host takes longer. */
const LEAST_TILE_MS = 0.05;
/** An elementwise kernel or a stencil reads no more tiles than this. */
const FEW_TILES = 3;

/** Deals tiles out among some hosts, and then block-cyclically among each one's GPUs. */
export class HostLayout {
  readonly #patternsWithin: readonly TilePattern[];

  constructor(
    readonly hosts: readonly GpuHost[],
    private readonly pattern: TilePattern,
  ) {
    this.#patternsWithin = hosts.map(({ gpus }) => blockCyclic(gpus.length));
  }

  ownerAt(position: TilePosition): PolicyDevice {
    const within = this.pattern(position);
    return this.hosts[within.owner].gpus[this.#patternsWithin[within.owner](within).owner];
  }
}

export interface HostPlan {
  readonly layout: HostLayout;
  /** The tiles that pending tasks write, and that are costly to move because their tasks share many inputs. */
  readonly tiles: WeakSet<PolicyBuffer>;
}

/** A tile, and the pending tasks that write it. */
interface TileWork {
  readonly position: TilePosition;
  /** Their time on the first GPU that can run each. */
  ms: number;
  readonly inputs: Set<PolicyBuffer>;
}

/** The largest buffer that the task writes. */
export function resultOf(task: PolicyTask): PolicyBuffer | undefined {
  let result: PolicyBuffer | undefined;
  for (const [slot, buffer] of task.buffers.entries()) {
    if (task.writes(slot) && buffer.bytes > (result?.bytes ?? 0)) result = buffer;
  }
  return result;
}

/** Layouts over all the hosts, over all but one, and over half as many again and again. The first hosts are kept. */
function layoutsOver(hosts: readonly GpuHost[]): HostLayout[] {
  const counts = new Set([hosts.length, hosts.length - 1]);
  for (let count = hosts.length >> 1; count > 0; count >>= 1) counts.add(count);
  return [...counts].toReversed().flatMap((count) => {
    const rows = squarestRows(count);
    const patterns = [...new Set([rows, count / rows])].map((each) => blockCyclic(count, each));
    if (count >= 3) patterns.push(symmetricCyclic(count));
    return patterns.map((pattern) => new HostLayout(hosts.slice(0, count), pattern));
  });
}

/** The pending work on tiles, and what it would take under a layout. */
class TiledWork {
  readonly tiles = new Map<PolicyBuffer, TileWork>();
  /** By device index: a GPU's speed on the longest task, against the one that `TileWork.ms` is for. */
  readonly #speeds: readonly number[];

  constructor(
    tasks: readonly PolicyTask[],
    hosts: readonly GpuHost[],
    private readonly machine: PolicyMachine,
  ) {
    const { tiles } = this;
    const gpus = hosts.flatMap((host) => host.gpus);
    let longest: { task: PolicyTask; ms: number } | undefined;
    for (const task of tasks) {
      const result = task.pending ? resultOf(task) : undefined;
      const position = result && (tiles.get(result)?.position ?? positionOf(result, machine));
      const gpu = position && gpus.find((each) => task.canRunOn(each));
      if (!result || !gpu) continue;
      const tile = tiles.get(result) ?? { position, ms: 0, inputs: new Set() };
      const ms = machine.runMs(task, gpu);
      tile.ms += ms;
      // The tile's own value is an input only if its first task reads it.
      for (const [slot, buffer] of task.buffers.entries())
        if (task.reads(slot) && (buffer !== result || !tiles.has(result))) tile.inputs.add(buffer);
      tiles.set(result, tile);
      if (ms > (longest?.ms ?? 0)) longest = { task, ms };
    }
    for (const [buffer, { ms }] of tiles) if (ms < LEAST_TILE_MS) tiles.delete(buffer);
    this.#speeds = machine.devices.map((device) =>
      longest?.task.canRunOn(device) ? longest.ms / machine.runMs(longest.task, device) : 0,
    );
  }

  /**
   * The tiles of matrices, and those along one axis that are made from many others, as the panels of a factorisation
   * are. The rest are better shared out one task at a time.
   */
  interdependent(): PolicyBuffer[] {
    const { tiles } = this;
    const readsMany = ({ inputs }: TileWork): boolean =>
      [...inputs].filter((input) => tiles.has(input)).length > FEW_TILES;
    return [...tiles].filter(([, work]) => work.position.column !== undefined || readsMany(work)).map(([tile]) => tile);
  }

  /** The speed of a host whose GPUs all get the same work. */
  evenSpeedOf({ gpus }: GpuHost): number {
    return gpus.length * Math.min(...gpus.map(({ index }) => this.#speeds[index]));
  }

  /** The time of the busiest GPU's kernels. */
  computeMs(layout: HostLayout): number {
    const loads = this.#speeds.map(() => 0);
    for (const { position, ms } of this.tiles.values()) {
      const { index } = layout.ownerAt(position);
      loads[index] += ms / this.#speeds[index];
    }
    return Math.max(...loads);
  }

  /**
   * The time that the busiest host waits for the network. The values that exist now come first, and the program's host
   * may have to send them all. Results are counted only as received, because any host that has one can pass it on.
   */
  networkMs(layout: HostLayout): number {
    const { machine, tiles } = this;
    const hostOf = new Map(layout.hosts.flatMap((host) => host.gpus.map((gpu) => [gpu, host])));
    const ownerOf = new Map([...tiles].map(([tile, { position }]) => [tile, hostOf.get(layout.ownerAt(position))]));
    const needs = new Map(layout.hosts.map((host) => [host, new Set<PolicyBuffer>()]));
    for (const [tile, { inputs }] of tiles) {
      const needed = needs.get(ownerOf.get(tile) as GpuHost) as Set<PolicyBuffer>;
      for (const input of inputs) needed.add(input);
    }
    const inProgram = machine.devices.find(({ inProgramMemory }) => inProgramMemory);
    const sentByProgram = new Map<PolicyBuffer, number>();
    let [mostInitialMs, mostResultsMs] = [0, 0];
    for (const [host, needed] of needs) {
      let [initialMs, resultsMs] = [0, 0];
      for (const buffer of needed) {
        const owner = ownerOf.get(buffer) ?? host;
        if (owner !== host) resultsMs += machine.transferMs(buffer, host.cpu, owner.cpu);
        if (owner !== host || host.gpus.some((gpu) => machine.holds(gpu, buffer))) continue;
        const ms = machine.transferMs(buffer, host.cpu);
        initialMs += ms;
        if (ms > 0 && inProgram && machine.holds(inProgram, buffer)) sentByProgram.set(buffer, ms);
      }
      [mostInitialMs, mostResultsMs] = [Math.max(mostInitialMs, initialMs), Math.max(mostResultsMs, resultsMs)];
    }
    const sendingMs = [...sentByProgram.values()].reduce((sum, ms) => sum + ms, 0);
    return Math.max(mostInitialMs, sendingMs) + mostResultsMs;
  }
}

/**
 * Chooses the hosts that should share the pending work on tiles, and the pattern. A layout's time is taken to be that of
 * its kernels plus that of its network, because a GPU fetches only one task ahead and so hides little of the second.
 */
export function planHosts(
  tasks: readonly PolicyTask[],
  hosts: readonly GpuHost[],
  present: HostLayout,
  machine: PolicyMachine,
): HostPlan {
  const work = new TiledWork(tasks, hosts, machine);
  const estimate = (layout: HostLayout): { layout: HostLayout; ms: number } => ({
    layout,
    ms: work.computeMs(layout) + work.networkMs(layout),
  });
  const fastestFirst = hosts.toSorted((a, b) => work.evenSpeedOf(b) - work.evenSpeedOf(a));
  const best = layoutsOver(fastestFirst)
    .map(estimate)
    .reduce((a, b) => (b.ms < a.ms ? b : a));
  return {
    layout: best.ms < WORTH_CHANGING * estimate(present).ms ? best.layout : present,
    tiles: new WeakSet(work.interdependent()),
  };
}
