import { type Attempt, isPending, reserve, reserveResident, type Residency, WAIT } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Lifecycle } from "../core/lifecycle.js";
import { Task } from "../graph/task.js";
import { ACTIVE } from "../graph/task-state.js";
import type { CommuteLocks } from "../groups/commute-locks.js";
import type { Reductions } from "../groups/reductions.js";
import { type Lane, ScheduledJob } from "./job.js";

/** Makes a task into a job, by taking its commute locks, its partials and its memory: together, or not at all. */
export class Reserver {
  constructor(
    private readonly residency: Residency,
    private readonly lifecycle: Lifecycle,
    private readonly groups: { readonly locks: CommuteLocks; readonly reductions: Reductions },
  ) {}

  /** For a ready task. WAIT means that it must be asked again, and undefined that it has been ended or put back. */
  reserveReady(task: Task, lane: Lane, since: number): ScheduledJob | typeof WAIT | undefined {
    const { lifecycle, groups } = this;
    const { device } = lane;
    const { modes, isGrouped } = task.work;
    let { operands } = task;
    if (isGrouped) {
      if (groups.locks.parkIfLocked(task)) return undefined;
      const bound = groups.reductions.bindPartials(task, lane);
      if (bound instanceof Task) return void lifecycle.putBack(task, bound);
      operands = bound;
    }
    if (!lifecycle.admit(task)) return undefined;
    const replicas =
      reserveResident(device.space, operands, modes) ??
      reserve(this.residency, device.space, operands, modes, task.index);
    if (isPending(replicas)) return replicas === WAIT ? WAIT : void lifecycle.fail(task, replicas);
    const job = activate(new ScheduledJob(task, device, operands, replicas, since));
    if (isGrouped) {
      groups.locks.lock(task);
      job.lane = lane;
    }
    return job;
  }

  /** For a task in no group whose operands are all on the device already. Otherwise it does nothing. */
  reserveIfResident(task: Task, device: Device, now: number): ScheduledJob | undefined {
    const replicas = reserveResident(device.space, task.operands, task.work.modes);
    return replicas && activate(new ScheduledJob(task, device, task.operands, replicas, now));
  }

  /** For a follower. An error does not end the task, whose predecessors are still running. */
  reserveFollower(task: Task, device: Device, now: number): Attempt<ScheduledJob> {
    const resident = this.reserveIfResident(task, device, now);
    if (resident) return resident;
    const replicas = reserve(this.residency, device.space, task.operands, task.work.modes, task.index);
    return isPending(replicas) ? replicas : activate(new ScheduledJob(task, device, task.operands, replicas, now));
  }
}

function activate(job: ScheduledJob): ScheduledJob {
  job.task.moveTo(ACTIVE);
  job.task.job = job;
  return job;
}
