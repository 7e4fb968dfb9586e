import type { MillraceError } from "@millrace/base";
import {
  type Attempt,
  endpointOf,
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

/** A finished job, and the copies of its results that have been made so far. */
interface Copying {
  readonly job: ScheduledJob;
  /** The slots of its results. */
  readonly slots: readonly number[];
  /** One for each of `slots`, once they are all on the first host of their way. */
  snapshots?: readonly Operand[];
}

/**
 * With `hostCopies`, a job outside the program's memory is not committed until its results are on the program's host too.
 * They go into snapshots, so that if the device is lost halfway the task's inputs are still whole, and it can run again.
 * A snapshot is made on the first host of the way, and travels on from there like any other value.
 */
export class HostCopies {
  /** Those that wait for room, or for their snapshots to arrive. */
  #waiting: Copying[] = [];

  constructor(
    private readonly residency: Residency,
    private readonly lifecycle: Lifecycle,
  ) {}

  advance(): void {
    if (this.#waiting.length > 0) for (const copying of this.#waiting.splice(0)) this.#goOn(copying);
  }

  /** For when no room will ever come. False if no job is waiting for any. */
  failOldest(): boolean {
    const copying = this.#waiting.shift();
    if (!copying) return false;
    const { job, snapshots } = copying;
    const host = snapshots ? this.residency.programHost.memory : this.#firstHostOf(job);
    discard(copying);
    this.lifecycle.fail(job.task, this.residency.outOfMemory(totalBytes(job.operands), host));
    return true;
  }

  copyAndCommit(job: ScheduledJob): void {
    const { task, operands, program } = job;
    const slots = [...operands.keys()].filter((slot) => task.writes(slot) && program.slots[slot].use !== "scratch");
    this.#goOn({ job, slots, snapshots: slots.length === 0 ? [] : undefined });
  }

  #goOn(copying: Copying): void {
    const { lifecycle, residency } = this;
    const { job, slots } = copying;
    const { task, operands, device } = job;
    // If only a host on the way is lost, the copy is made again. The job must not be, since it has changed its replicas.
    if (device.space.lost || copying.snapshots?.some(({ hasValue }) => !hasValue)) discard(copying);
    if (device.space.lost) return lifecycle.putBack(task);
    const { snapshots } = copying;
    if (!snapshots) return this.#takeSnapshots(copying);
    const unfinished = snapshots.map((snapshot) => residency.detach(snapshot, task.index)).filter(isPending);
    const error = unfinished.find((attempt) => attempt !== WAIT);
    if (error) {
      discard(copying);
      lifecycle.fail(task, error);
    } else if (unfinished.length > 0) this.#waiting.push(copying);
    else lifecycle.succeed(task, () => slots.forEach((slot, at) => (operands[slot].backing = snapshots[at])));
  }

  #takeSnapshots(copying: Copying): void {
    const { job, slots } = copying;
    const { task, operands, replicas } = job;
    const results = slots.map((slot) => operands[slot]);
    const blocks = this.#allocate(results, this.#firstHostOf(job));
    if (blocks === WAIT) return void this.#waiting.push(copying);
    if (isPending(blocks)) return this.lifecycle.fail(task, blocks);

    let unfinished = slots.length;
    let failure: MillraceError | undefined;
    const conclude = (): void => {
      copying.snapshots = blocks.map(({ handle }) => handle as Operand);
      if (failure) discard(copying);
      if (!failure || failure.code === "DEVICE_LOST" || job.device.space.lost) this.#goOn(copying);
      else this.lifecycle.fail(task, failure);
    };
    for (const [at, result] of results.entries()) {
      const [source, target] = [endpointOf(replicas[slots[at]]), endpointOf(blocks[at])];
      this.residency.transfers.copy(result, source, target, result.shape, task.index, (error) => {
        failure ??= error;
        if (!error && blocks[at].state !== "broken") blocks[at].moveTo("valid");
        if (--unfinished === 0) conclude();
      });
      blocks[at].unpin();
    }
  }

  #firstHostOf({ device }: ScheduledJob): Space {
    const { topology, programHost } = this.residency;
    return topology.route(device.space, programHost.memory)[0].to;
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

function discard(copying: Copying): void {
  for (const snapshot of copying.snapshots ?? []) supersede(snapshot);
  copying.snapshots = undefined;
}
