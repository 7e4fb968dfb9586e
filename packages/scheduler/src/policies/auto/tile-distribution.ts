import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "../policy.js";
import { HostLayout } from "./host-layout.js";
import { type HostPlan, planHosts } from "./host-plan.js";
import { type GpuHost, hostsOf } from "./hosts.js";
import { blockCyclic, positionOf } from "./tile-patterns.js";
import { resultOf } from "./tiled-work.js";

/**
 * Taking a buffer from its owner counts as this many transfers, because the inputs of all its later tasks must follow
 * it.
 */
const MIGRATION_PENALTY = 40;
/**
 * `MIGRATION_PENALTY` is waived when the owner has `work` times the other GPU's work, or takes `time` times as long.
 */
const TOLERANCE = { work: 1.5, time: 1.2 };
/**
 * With more GPUs than this on several hosts, the tasks that write a matrix's tiles wait for their owners, whoever else
 * is idle. Comparing all the GPUs for each task would take longer than the tasks do, and send more over the network.
 */
const MOST_GPUS_UNBOUND = 4;

/**
 * Assigns a matrix's tiles to the GPUs block-cyclically, so that each row and each column of tiles is worked on
 * by few of them, and what it reads is sent to few. No choice made one task at a time finds that pattern. If the
 * GPUs are on several hosts, `planHosts` chooses which of those take part.
 */
export class TileDistribution {
  readonly #hosts: readonly GpuHost[];
  #plan: HostPlan;
  #assigned = new WeakMap<PolicyBuffer, PolicyDevice | undefined>();

  /** By device index: the time of the unfinished tasks that write its buffers, as of the last count. */
  #workMs: number[];

  constructor(
    private readonly machine: PolicyMachine,
    private readonly gpus: readonly PolicyDevice[],
  ) {
    this.#workMs = machine.devices.map(() => 0);
    this.#hosts = hostsOf(gpus, machine);
    this.#plan = { layout: new HostLayout(this.#hosts.slice(0, 1), blockCyclic(1)), tiles: new WeakSet() };
  }

  countWork(tasks: readonly PolicyTask[]): void {
    if (this.gpus.length < 2) return;
    if (this.#hosts.length > 1) {
      this.#plan = planHosts(tasks, this.#hosts, this.#plan.layout, this.machine);
      this.#assigned = new WeakMap();
    }
    this.#workMs = this.#workMs.map(() => 0);
    for (const task of tasks) {
      const owner = task.pending ? this.#ownerOf(resultOf(task)) : undefined;
      if (owner && task.canRunOn(owner)) this.#workMs[owner.index] += this.machine.runMs(task, owner);
    }
  }

  /** Whether the GPUs are on several hosts, and too many to compare for each task. */
  get isWide(): boolean {
    return this.#hosts.length > 1 && this.gpus.length > MOST_GPUS_UNBOUND;
  }

  /** The GPU that the task must wait for, if the plan for several hosts names one. */
  boundGpuOf(task: PolicyTask): PolicyDevice | undefined {
    if (this.#hosts.length < 2) return undefined;
    const { tiles } = this.#plan;
    const isBinding = this.isWide;
    const result = resultOf(task);
    const isPlanned = result !== undefined && tiles.has(result);
    // A task that makes something small from a tile stays with the tile, whose next writer would wait for it to travel.
    const tile = isPlanned ? result : task.buffers.find((each) => each.bytes > (result?.bytes ?? 0) && tiles.has(each));
    if (!tile || (isPlanned && !isBinding)) return undefined;
    const owner = isBinding ? this.#assignedOwnerOf(tile) : this.#ownerOf(tile);
    return owner && task.canRunOn(owner) && !this.machine.isRisky(task, owner) ? owner : undefined;
  }

  /** What it costs, beyond the transfers themselves, to run the task on another GPU than its result's owner. */
  migrationPenaltyMs(task: PolicyTask, gpu: PolicyDevice): number {
    const { machine } = this;
    const result = this.gpus.length < 2 ? undefined : resultOf(task);
    const owner = this.#ownerOf(result);
    if (!result || !owner || owner === gpu || !task.canRunOn(owner)) return 0;
    if (machine.runMs(task, owner) > TOLERANCE.time * machine.runMs(task, gpu)) return 0;
    const isOverworked = this.#workMs[owner.index] > TOLERANCE.work * this.#workMs[gpu.index];
    // The count leaves out that a GPU on another host must fetch the inputs of the buffer's later tasks. If that GPU is
    // also slower, it would take more buffers than it can finish in time.
    const isFarAndSlow =
      gpu.agent !== owner.agent && machine.runMs(task, gpu) > TOLERANCE.time * machine.runMs(task, owner);
    const whenOverworked = isFarAndSlow ? Math.min(MIGRATION_PENALTY, machine.usesOf(result) / 2) : 1;
    return machine.transferMs(result, gpu, owner) * (isOverworked ? whenOverworked : MIGRATION_PENALTY);
  }

  /** Moves the work of the result's later tasks to the account of the GPU that has taken this one. */
  noteTaken(task: PolicyTask, gpu: PolicyDevice): void {
    const result = this.gpus.length < 2 ? undefined : resultOf(task);
    const owner = this.#ownerOf(result);
    if (!result || !owner || owner === gpu) return;
    const ms = Math.min(this.#workMs[owner.index], this.machine.usesOf(result) * this.machine.runMs(task, gpu));
    this.#workMs[owner.index] -= ms;
    this.#workMs[gpu.index] += ms;
  }

  /** The only GPU that has the buffer, or else the one that it is assigned to. */
  #ownerOf(buffer: PolicyBuffer | undefined): PolicyDevice | undefined {
    const { machine, gpus } = this;
    if (!buffer) return undefined;
    let holder: PolicyDevice | undefined;
    let holders = 0;
    for (const gpu of gpus) if (machine.holds(gpu, buffer) && holders++ === 0) holder = gpu;
    return holders === 1 ? holder : this.#assignedOwnerOf(buffer);
  }

  #assignedOwnerOf(buffer: PolicyBuffer): PolicyDevice | undefined {
    if (!this.#assigned.has(buffer)) {
      const position = positionOf(buffer, this.machine);
      this.#assigned.set(buffer, position && this.#plan.layout.ownerAt(position));
    }
    return this.#assigned.get(buffer);
  }
}
