import { Queue } from "@millrace/base";
import { type Residency, WAIT } from "@millrace/memory";
import type { Operand } from "./operand.js";
import { OFFERED, type Task } from "./task.js";

/** Brings the inputs of the oldest ready tasks from disk to the host while the devices are busy with others. */
export class ReadAhead {
  readonly #candidates = new Queue<Task>();
  #served: Task[] = [];

  constructor(
    private readonly residency: Residency,
    /** How many tasks may have been read for and not yet taken. */
    private readonly depth: number,
  ) {}

  consider(task: Task): void {
    const { data } = task;
    for (let slot = 0; slot < data.length; slot++) {
      if (this.#isOnDisk(task, data[slot], slot)) return this.#candidates.push(task);
    }
  }

  advance(): void {
    if (this.#candidates.length === 0) return;
    const { residency } = this;
    this.#served = this.#served.filter(({ state }) => state === OFFERED);
    for (let task; (task = this.#candidates.first); this.#candidates.shift()) {
      if (task.state !== OFFERED) continue;
      if (this.#served.length >= this.depth) return;
      for (const [slot, operand] of task.data.entries()) {
        if (this.#isOnDisk(task, operand, slot) && residency.stage(operand, residency.host) === WAIT) return;
      }
      this.#served.push(task);
    }
  }

  #isOnDisk(task: Task, operand: Operand, slot: number): boolean {
    const { host, transfers } = this.residency;
    if (operand.replicas[host.index] !== undefined || !task.reads(slot) || operand.root?.validIn(host)) return false;
    const kind = transfers.hostSideSource(operand)?.region.store.kind;
    return (kind === "file" || kind === "encoded") && !transfers.gpuSource(operand);
  }
}
