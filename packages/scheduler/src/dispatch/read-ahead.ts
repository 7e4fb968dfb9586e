import { Queue } from "@millrace/base";
import { hostOf, type Replica, type Residency, type Space, WAIT } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Task } from "../graph/task.js";
import { OFFERED } from "../graph/task-state.js";

/** Inputs are read ahead for one task for each lane, and for this many more. */
export const EXTRA_READ_AHEAD = 2;

/**
 * Brings the inputs of the oldest ready tasks from a disk to its host's memory while the devices are busy with others.
 */
export class ReadAhead {
  readonly #candidates = new Queue<Task>();
  #staged: Task[] = [];

  constructor(
    private readonly residency: Residency,
    private readonly devices: readonly Device[],
  ) {}

  consider(task: Task): void {
    const { operands } = task;
    const { index } = this.residency.programHost.memory;
    for (let slot = 0; slot < operands.length; slot++) {
      if (operands[slot].replicas[index] === undefined && this.#diskOf(task, slot)) return this.#candidates.push(task);
    }
  }

  advance(): void {
    if (this.#candidates.length === 0) return;
    const { residency } = this;
    const depth = this.devices.reduce((sum, { workers }) => sum + workers, EXTRA_READ_AHEAD);
    this.#staged = this.#staged.filter(({ state }) => state === OFFERED);
    for (let task; (task = this.#candidates.first); this.#candidates.shift()) {
      if (task.state !== OFFERED) continue;
      if (this.#staged.length >= depth) return;
      for (const [slot, operand] of task.operands.entries()) {
        const disk = this.#diskOf(task, slot);
        if (disk && residency.stage(operand, hostOf(disk, residency.topology)) === WAIT) return;
      }
      this.#staged.push(task);
    }
  }

  /** The disk that holds an input, if nothing else does, and if the task can run on that disk's host. */
  #diskOf(task: Task, slot: number): Space | undefined {
    const { programHost, sources, topology } = this.residency;
    const operand = task.operands[slot];
    if (operand.replicas[programHost.memory.index] !== undefined || !task.reads(slot)) return undefined;
    if (operand.root?.validIn(programHost.memory) || operand.replicas.some(isValidInMemory)) return undefined;
    const space = sources.nearest(operand, programHost.memory)?.space;
    if (!space?.traits.isFiles) return undefined;
    const host = hostOf(space, topology);
    return this.devices.some((each) => hostOf(each.space, topology) === host && each.accepts(task)) ? space : undefined;
  }
}

function isValidInMemory(replica: Replica | undefined): boolean {
  return replica?.state === "valid" && !replica.space.traits.isFiles;
}
