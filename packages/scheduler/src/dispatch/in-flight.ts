import type { Activity } from "../core/activity.js";
import type { Lifecycle } from "../core/lifecycle.js";
import type { Failure, JobOutcome } from "../executor/executor.js";
import type { Graph } from "../graph/graph.js";
import type { Lane, ScheduledJob } from "./job.js";

/** Puts jobs on lanes, and takes them off again when they are reported or recalled. */
export class JobsInFlight {
  constructor(
    private readonly graph: Graph,
    private readonly lifecycle: Lifecycle,
    private readonly activity: Activity,
    /** Takes over a job that is `done`, and sees to it that its task ends. */
    private readonly onDone: (job: ScheduledJob, measuredMs: number) => void,
  ) {}

  launch(job: ScheduledJob, lane: Lane): void {
    const { device } = lane;
    if (lane.jobs.length === 0) lane.progressAt = this.activity.now;
    job.lane = lane;
    job.phase = "launched";
    lane.jobs.push(job);
    lane.last = job;
    lane.backlogMs += job.predictedMs;
    device.backlogMs += job.predictedMs;
    if (!job.sharesSlot) lane.slots++;
    if (job.timeout < Infinity) lane.isDraining = true;
    device.jobsInFlight++;
    this.activity.jobsInFlight++;
    if (lane.isSeat) device.executor.launchBeside?.(job, lane.index);
    else device.executor.launch(job, lane.index);
    this.graph.launched(job.task, lane);
  }

  finished(job: ScheduledJob, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void {
    const { task, device } = job;
    const lane = job.lane as Lane;
    // An abandoned job has left its lane already.
    const wasOnLane = job.isLaunched;
    if (wasOnLane) this.#removeOldest(lane, endedAt);
    if (outcome === "returned") {
      if (job.cancelledWith) this.lifecycle.settle(task, "cancelled", job.cancelledWith);
      this.lifecycle.putBack(task);
    } else {
      job.startedAt = startedAt;
      job.endedAt = endedAt;
      if (!lane.isSeat) device.counters.busyMs += endedAt - startedAt;
      if (task.work.isLeaf) device.counters.tasks++;
      if (outcome === "done") return this.onDone(job, measuredMs);
      this.lifecycle.fail(task, outcome);
    }
    if (wasOnLane) this.recall(lane, true);
  }

  overdue(job: ScheduledJob): void {
    this.lifecycle.abandon(job, { code: "TIMEOUT", message: `it passed its time limit of ${job.timeout} ms` });
  }

  abandoned(job: ScheduledJob, failure: Failure, startedAt: number, now: number): void {
    const lane = job.lane as Lane;
    this.#removeOldest(lane, now);
    job.startedAt = startedAt;
    job.endedAt = now;
    this.recall(lane, true);
    this.lifecycle.abandon(job, failure);
  }

  /** Takes back a lane's unstarted jobs. With `drain`, it gets no more until the rest have been reported. */
  recall(lane: Lane, drain: boolean): void {
    const { executor, traits } = lane.device;
    for (let count = traits.canRecall && !lane.isSeat ? executor.recall(lane.index) : 0; count > 0; count--) {
      const job = lane.jobs.pop() as ScheduledJob;
      this.#noteRemoved(job, lane);
      this.lifecycle.putBack(job.task);
    }
    if (lane.jobs.length === 0) return;
    lane.last = lane.jobs.first;
    lane.isDraining ||= drain;
    if (!executor.requestRecall || lane.isSeat) return;
    executor.requestRecall(lane.index);
    lane.isDraining = true;
  }

  #removeOldest(lane: Lane, now: number): void {
    lane.progressAt = now;
    this.#noteRemoved(lane.jobs.shift() as ScheduledJob, lane);
  }

  #noteRemoved(job: ScheduledJob, lane: Lane): void {
    const { device } = job;
    job.phase = "reported";
    device.jobsInFlight--;
    this.activity.jobsInFlight--;
    // Jobs that share a slot keep it until the last of them has left.
    if (!lane.jobs.first?.sharesSlot) lane.slots--;
    lane.backlogMs -= job.predictedMs;
    device.backlogMs = Math.max(0, device.backlogMs - job.predictedMs);
    if (lane.jobs.length === 0) {
      lane.backlogMs = 0;
      lane.last = undefined;
      lane.isDraining = false;
    }
    this.graph.leftLane(job.task, lane);
  }
}
