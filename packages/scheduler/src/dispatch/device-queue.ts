import type { Device } from "../core/device.js";
import type { Task } from "../graph/task.js";
import { QUEUED } from "../graph/task-state.js";
import { Lane } from "./job.js";

/** A job that has overrun its prediction is expected to go on for this share of the overrun. */
const OVERRUN_SHARE = 0.5;
/** The least time that is predicted for a busy lane, because a policy takes 0 to mean that the lane is idle. */
export const MOMENT_MS = 1e-9;

/** The work that one device has taken from the policy. */
export class DeviceQueue {
  readonly lanes: readonly Lane[];
  /** The task that is waiting for memory. Nothing overtakes it, so that a large task cannot starve. */
  head: Task | undefined = undefined;
  /** When `head` first tried to reserve. */
  headSince = NaN;
  /** The predicted time of the jobs that have been prefetched for, and are on no lane yet. */
  prefetchedMs = 0;

  constructor(readonly device: Device) {
    this.lanes = Array.from({ length: device.workers }, (_, index) => new Lane(device, index));
  }

  /** `head`, unless it has been cancelled or failed meanwhile. */
  get waitingTask(): Task | undefined {
    return this.head?.state === QUEUED ? this.head : undefined;
  }

  /** The predicted time until a lane has finished all its jobs. */
  laneFreeInMs(now: number): number {
    const { lanes } = this;
    let soonest = Infinity;
    for (let at = 0; at < lanes.length && soonest > 0; at++) {
      const { jobs, backlogMs, progressAt } = lanes[at];
      const running = jobs.first?.predictedMs ?? 0;
      const left = running - (now - progressAt);
      const ms = backlogMs - running + Math.max(left, -left * OVERRUN_SHARE);
      soonest = Math.min(soonest, jobs.length === 0 ? 0 : Math.max(MOMENT_MS, ms));
    }
    return soonest > 0 && this.prefetchedMs > 0 ? soonest + this.prefetchedMs / lanes.length : soonest;
  }
}
