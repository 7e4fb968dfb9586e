import { WAIT } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Lifecycle } from "../core/lifecycle.js";
import type { Placement } from "../core/placement.js";
import type { CostModel } from "../costs/cost-model.js";
import type { Task } from "../graph/task.js";
import type { DeviceQueue } from "./device-queue.js";
import type { JobsInFlight } from "./in-flight.js";
import type { Lane, ScheduledJob } from "./job.js";
import type { Reserver } from "./reserver.js";

export interface DispatchOptions {
  /** Whether a result counts only once it is on the program's host too. */
  readonly hostCopies: boolean;
}

/** What a dispatcher works with, in the order in which a task meets them. */
export interface DispatchStages {
  readonly placement: Placement;
  readonly lifecycle: Lifecycle;
  readonly reserver: Reserver;
  readonly inFlight: JobsInFlight;
}

/**
 * What the two ways of feeding a device have in common: taking a task from the policy or a lane, and reserving for it.
 */
export abstract class Dispatcher {
  readonly device: Device;
  /** With host copies a result is committed only some time after its kernel, too late for a job queued behind it. */
  readonly #takesFollowers: boolean;

  constructor(
    protected readonly queue: DeviceQueue,
    protected readonly stages: DispatchStages,
    protected readonly costs: CostModel,
    { hostCopies }: DispatchOptions,
  ) {
    this.device = queue.device;
    this.#takesFollowers = !hostCopies || this.device.inProgramMemory;
  }

  /** How soon it needs another pump even if nothing is reported, in milliseconds. */
  get tickMs(): number {
    return Infinity;
  }

  /** Called at the start of a pump. */
  beginRound(_now: number): void {}

  /** Gives the device all the work that it has room for. */
  abstract advance(now: number): void;

  /**
   * For a device that takes much at a time: `advance` fills only the start of its batches, and this up to a `share` of their
   * length. It is called once every device has advanced, so that a busy one takes no task that an idler one wants.
   */
  topUp(_now: number, _share: number): void {}

  /** Gives back the tasks that it has taken and not launched, apart from the head of its queue. */
  giveBack(): void {}

  /** Called at the end of a pump, when its commands are about to be sent. */
  endRound(): void {}

  /** The task at the head of the queue, which is taken from the policy if there is none. */
  protected nextReady(): Task | undefined {
    const { queue } = this;
    if (queue.waitingTask) return queue.head;
    queue.headSince = NaN;
    return (queue.head = this.stages.placement.next(this.device));
  }

  /**
   * Reserves for the task at the head of the queue. After WAIT it stays there. Undefined means that it has been ended
   * or put back.
   */
  protected reserveHead(task: Task, lane: Lane, now: number): ScheduledJob | typeof WAIT | undefined {
    const { queue } = this;
    if (Number.isNaN(queue.headSince)) queue.headSince = now;
    const job = this.stages.reserver.reserveReady(task, lane, queue.headSince);
    if (job === WAIT) return WAIT;
    queue.head = undefined;
    return job && this.withPrediction(job);
  }

  protected reserveIfResident(task: Task, now: number): ScheduledJob | undefined {
    const job = this.stages.reserver.reserveIfResident(task, this.device, now);
    return job && this.withPrediction(job);
  }

  protected withPrediction(job: ScheduledJob): ScheduledJob {
    job.predictedMs = this.costs.runMs(job.task, this.device);
    return job;
  }

  /** The most urgent task that could queue behind its predecessors on this lane. */
  protected bestFollower(lane: Lane): Task | undefined {
    if (!this.#takesFollowers) return undefined;
    const { followers } = lane;
    let best: Task | undefined;
    for (let at = followers.length - 1; at >= 0; at--) {
      const task = followers[at];
      if (!lane.canBeFollowedBy(task) || !this.#mayFollow(task)) {
        followers[at] = followers[followers.length - 1];
        followers.pop();
      } else if (!best || (task.priority - best.priority || best.index - task.index) > 0) best = task;
    }
    return best;
  }

  /** A follower skips the checks that a ready task goes through, so it must be one that none of them would stop. */
  #mayFollow(task: Task): boolean {
    if (task.work.isGrouped || task.constraints.timeout < Infinity || task.work.kernel?.concurrency) return false;
    return this.stages.lifecycle.wouldAdmit(task) && this.device.accepts(task);
  }
}
