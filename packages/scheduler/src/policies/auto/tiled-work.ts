import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "../policy.js";
import type { HostLayout } from "./host-layout.js";
import type { GpuHost } from "./hosts.js";
import { positionOf, type TilePosition } from "./tile-patterns.js";

/** A tile with less work than this is left out of the plan, because a round trip to another host takes longer. */
const LEAST_TILE_MS = 0.05;
/** An elementwise kernel or a stencil reads no more tiles than this. */
const FEW_TILES = 3;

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

/** The pending work on tiles, and what it would take under a layout. */
export class TiledWork {
  readonly tiles = new Map<PolicyBuffer, TileWork>();
  /** By device index: a GPU's speed on the longest task, against the one that `TileWork.ms` is for. */
  readonly #speeds: readonly number[];
  readonly #latestFirst: readonly PolicyTask[];
  /** The tasks that write tiles, each with its tile and its time. */
  readonly #writers = new Map<PolicyTask, { readonly tile: PolicyBuffer; readonly ms: number }>();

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
      this.#writers.set(task, { tile: result, ms });
      // The tile's own value is an input only if its first task reads it.
      for (const [slot, buffer] of task.buffers.entries())
        if (task.reads(slot) && (buffer !== result || !tiles.has(result))) tile.inputs.add(buffer);
      tiles.set(result, tile);
      if (ms > (longest?.ms ?? 0)) longest = { task, ms };
    }
    this.#latestFirst = tasks.toReversed();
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

  /** The longest chain of tasks, with its transfers. A result goes to all the hosts that read it at once, and so slowly. */
  pathMs(layout: HostLayout): number {
    const { machine, tiles } = this;
    const { hostOf } = layout;
    const paths = new Map<PolicyTask, { gpu: PolicyDevice; ms: number }>();
    const owners = new Map([...tiles].map(([tile, { position }]) => [tile, layout.ownerAt(position)]));
    let longestMs = 0;
    for (const task of this.#latestFirst) {
      const writer = this.#writers.get(task);
      const gpu = writer && owners.get(writer.tile);
      if (!gpu) {
        // Any other task only joins a chain, and is taken to run where that goes on.
        for (const successor of task.successors) {
          const next = paths.get(successor);
          if (next && next.ms > (paths.get(task)?.ms ?? 0)) paths.set(task, next);
        }
        continue;
      }
      const { tile, ms } = writer;
      const { cpu } = hostOf.get(gpu) as GpuHost;
      const receivers = new Set<PolicyDevice>();
      let [nearMs, farMs] = [0, 0];
      for (const successor of task.successors) {
        const next = paths.get(successor);
        if (!next) continue;
        const isSent = next.gpu !== gpu && successor.buffers.includes(tile);
        const afterMs = next.ms + (isSent ? machine.transferMs(tile, next.gpu, gpu) : 0);
        const receiver = (hostOf.get(next.gpu) as GpuHost).cpu;
        if (isSent && receiver !== cpu) {
          receivers.add(receiver);
          farMs = Math.max(farMs, afterMs);
        } else nearMs = Math.max(nearMs, afterMs);
      }
      for (const other of [...receivers].slice(1)) farMs += machine.transferMs(tile, other, cpu);
      const pathMs = ms / this.#speeds[gpu.index] + Math.max(nearMs, farMs);
      paths.set(task, { gpu, ms: pathMs });
      longestMs = Math.max(longestMs, pathMs);
    }
    return longestMs;
  }

  /**
   * The time that the busiest host waits for the network. The values that exist now come first, and the program's host
   * may have to send them all. Results are counted only as received, because any host that has one can pass it on.
   */
  networkMs(layout: HostLayout): number {
    const { machine, tiles } = this;
    const { hostOf } = layout;
    const ownerOf = new Map([...tiles].map(([tile, { position }]) => [tile, hostOf.get(layout.ownerAt(position))]));
    const needs = new Map(layout.hosts.map((host) => [host, new Set<PolicyBuffer>()]));
    for (const [tile, { inputs }] of tiles) {
      const needed = needs.get(ownerOf.get(tile) as GpuHost) as Set<PolicyBuffer>;
      for (const input of inputs) needed.add(input);
    }
    const inProgram = machine.devices.find(({ inProgramMemory }) => inProgramMemory);
    let [sendingMs, mostInitialMs, mostResultsMs] = [0, 0, 0];
    for (const [host, needed] of needs) {
      let [initialMs, resultsMs] = [0, 0];
      for (const buffer of needed) {
        const owner = ownerOf.get(buffer) ?? host;
        if (owner !== host) resultsMs += machine.transferMs(buffer, host.cpu, owner.cpu);
        if (owner !== host || host.gpus.some((gpu) => machine.holds(gpu, buffer))) continue;
        const ms = machine.transferMs(buffer, host.cpu);
        initialMs += ms;
        // Hosts tend to ask for an input at the same time, and then none of them can pass it on.
        if (inProgram && machine.holds(inProgram, buffer)) sendingMs += ms;
      }
      [mostInitialMs, mostResultsMs] = [Math.max(mostInitialMs, initialMs), Math.max(mostResultsMs, resultsMs)];
    }
    return Math.max(mostInitialMs, sendingMs) + mostResultsMs;
  }
}
