import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "../policy.js";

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
 * Assigns a matrix's tiles to the GPUs block-cyclically, so that each row and each column of tiles is worked on
 * by few of them, and what it reads is sent to few. No choice made one task at a time finds that pattern.
 */
export class TileDistribution {
  readonly #assigned = new WeakMap<PolicyBuffer, PolicyDevice | undefined>();

  /** By device index: the time of the unfinished tasks that write its buffers, as of the last count. */
  #workMs: number[];

  constructor(
    private readonly machine: PolicyMachine,
    private readonly gpus: readonly PolicyDevice[],
  ) {
    this.#workMs = machine.devices.map(() => 0);
  }

  countWork(tasks: readonly PolicyTask[]): void {
    if (this.gpus.length < 2) return;
    this.#workMs = this.#workMs.map(() => 0);
    for (const task of tasks) {
      const owner = task.pending ? this.#ownerOf(resultOf(task)) : undefined;
      if (owner && task.canRunOn(owner)) this.#workMs[owner.index] += this.machine.runMs(task, owner);
    }
  }

  /** What it costs, beyond the transfers themselves, to run the task on another GPU than its result's owner. */
  migrationPenaltyMs(task: PolicyTask, gpu: PolicyDevice): number {
    const { machine } = this;
    const result = this.gpus.length < 2 ? undefined : resultOf(task);
    const owner = this.#ownerOf(result);
    if (!result || !owner || owner === gpu || !task.canRunOn(owner)) return 0;
    if (machine.runMs(task, owner) > TOLERANCE.time * machine.runMs(task, gpu)) return 0;
    const isOverworked = this.#workMs[owner.index] > TOLERANCE.work * this.#workMs[gpu.index];
    return machine.transferMs(result, gpu, owner) * (isOverworked ? 1 : MIGRATION_PENALTY);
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
    if (holders === 1) return holder;
    if (!this.#assigned.has(buffer)) this.#assigned.set(buffer, this.#assign(buffer));
    return this.#assigned.get(buffer);
  }

  #assign(buffer: PolicyBuffer): PolicyDevice | undefined {
    const tile = this.machine.tileOf(buffer);
    if (!tile) return undefined;
    const { length: count } = this.gpus;
    const [row = 0, ...others] = tile.at.filter((_, axis) => tile.grid[axis] > 1);
    if (others.length === 0) return this.gpus[row % count];
    let rows = Math.floor(Math.sqrt(count));
    while (count % rows !== 0) rows--;
    const columns = count / rows;
    return this.gpus[(row % rows) * columns + (others.reduce((sum, index) => sum + index) % columns)];
  }
}

/** The largest buffer that the task writes. */
function resultOf(task: PolicyTask): PolicyBuffer | undefined {
  let result: PolicyBuffer | undefined;
  for (const [slot, buffer] of task.buffers.entries()) {
    if (task.writes(slot) && buffer.bytes > (result?.bytes ?? 0)) result = buffer;
  }
  return result;
}
