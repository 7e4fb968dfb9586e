import type { MillraceError } from "@millrace/base";
import {
  type Attempt,
  endpointOf,
  hostOf,
  isPending,
  type Replica,
  type Residency,
  type Space,
  supersede,
  WAIT,
} from "@millrace/memory";
import type { Lifecycle } from "../core/lifecycle.js";
import type { ScheduledJob } from "../dispatch/job.js";
import { Operand, totalBytes } from "../graph/operand.js";

/**
 * With `hostCopies`, a job in a device's own memory is not committed until its results are on that device's host too.
 * They go into new blocks, so that if the device is lost halfway the task's inputs are still whole, and it can run
 * again.
 */
export class HostCopies {
  /** Finished jobs that wait for room on their host. */
  #blocked: ScheduledJob[] = [];

  constructor(
    private readonly residency: Residency,
    private readonly lifecycle: Lifecycle,
  ) {}

  advance(): void {
    if (this.#blocked.length === 0) return;
    const blocked = this.#blocked;
    this.#blocked = [];
    for (const job of blocked) this.copyAndCommit(job);
  }

  /** For when no room will ever come. False if no job is waiting for any. */
  failOldest(): boolean {
    const job = this.#blocked.shift();
    if (job) this.lifecycle.fail(job.task, this.residency.outOfMemory(totalBytes(job.operands), this.#hostOf(job)));
    return job !== undefined;
  }

  copyAndCommit(job: ScheduledJob): void {
    const { lifecycle, residency } = this;
    const { task, operands, replicas } = job;
    if (job.device.lost) return lifecycle.putBack(task);
    const slots = [...operands.keys()].filter((slot) => task.writes(slot) && job.program.slots[slot].use !== "scratch");
    const results = slots.map((slot) => operands[slot]);
    const blocks = this.#allocate(results, this.#hostOf(job));
    if (blocks === WAIT) return void this.#blocked.push(job);
    if (isPending(blocks)) return lifecycle.fail(task, blocks);

    let unfinished = slots.length;
    let failure: MillraceError | undefined;
    const conclude = (): void => {
      if (failure || job.device.lost) {
        for (const block of blocks) supersede(block.handle);
        if (failure && failure.code !== "DEVICE_LOST") lifecycle.fail(task, failure);
        else lifecycle.putBack(task);
      } else lifecycle.succeed(task, () => results.forEach((result, at) => (result.backing = blocks[at].handle)));
    };
    for (const [at, result] of results.entries()) {
      const [source, target] = [endpointOf(replicas[slots[at]]), endpointOf(blocks[at])];
      residency.transfers.copy(result, source, target, result.shape, task.index, (error) => {
        failure ??= error;
        if (!error) blocks[at].moveTo("valid");
        if (--unfinished === 0) conclude();
      });
      blocks[at].unpin();
    }
    if (slots.length === 0) conclude();
  }

  #hostOf({ device }: ScheduledJob): Space {
    return hostOf(device.space, this.residency.topology);
  }

  /** Pinned blocks for snapshots of all the operands, or for none. */
  #allocate(operands: readonly Operand[], memory: Space): Attempt<Replica[]> {
    const { residency } = this;
    const { eviction } = residency;
    // Evicting for one block, only to find no room for the next, could undo another task's fetch again and again.
    // So room is made at once for all that the disk could not take, and those go first.
    const [forMemory, forEither]: Operand[][] = [[], []];
    for (const operand of operands) {
      (eviction.canSpill(memory, totalBytes(forEither) + operand.bytes) ? forEither : forMemory).push(operand);
    }
    if (operands.length > 1 && eviction.makeRoom(memory, totalBytes(forMemory)) !== "now") return WAIT;
    const blocks = new Map<Operand, Replica>();
    for (const operand of [...forMemory, ...forEither]) {
      const block = residency.blockToOverwrite(new Operand(operand.name, operand.type, operand.shape), memory);
      if (isPending(block)) {
        for (const taken of blocks.values()) taken.unpin();
        return block;
      }
      block.pin();
      blocks.set(operand, block);
    }
    return operands.map((operand) => blocks.get(operand) as Replica);
  }
}
