import { WAIT } from "@millrace/memory";
import type { BatchTraits } from "../executor/traits.js";
import type { Task } from "../graph/task.js";
import { Dispatcher } from "./dispatcher.js";
import type { Lane, ScheduledJob } from "./job.js";
import { Seats } from "./seats.js";

/**
 * Agents' batches are filled in rounds, each up to a larger share of their length. Otherwise the first agent to be asked
 * would take all of a few short tasks, and leave the others idle.
 */
const FIRST_SHARE = 1 / 16;
export const LATER_SHARES = [1 / 4, 1 / 2, 1];

/** Feeds a device's lanes, such as the CPU workers, in ordered batches. A job is launched once its inputs are in. */
export class BatchDispatcher extends Dispatcher {
  readonly #traits = this.device.traits as BatchTraits;
  /** Jobs that have their memory, and wait for their inputs or for a lane. */
  #fetching: ScheduledJob[] = [];
  /** Jobs that have their memory and a seat, and wait for their inputs. */
  #seated: ScheduledJob[] = [];
  readonly #seats = new Seats(this.device);
  /** The lane that was last given a job. */
  #current: Lane = this.queue.lanes[0];
  /** A member of a group is tied to the lane that it is reserved for, so prefetched tasks take the lanes in turn. */
  #prefetches = 0;

  override get tickMs(): number {
    return this.queue.lanes.some(({ jobs }) => jobs.length > 1) ? this.#traits.stuckMs : Infinity;
  }

  /** Takes back batches that are stuck behind a job that has turned out to be long. */
  override beginRound(now: number): void {
    if (this.device.jobsInFlight === 0) return;
    for (const lane of this.queue.lanes) {
      if (lane.jobs.length > 1 && now - lane.progressAt > this.#traits.stuckMs) this.stages.inFlight.recall(lane, true);
    }
  }

  advance(now: number): void {
    this.#fill(now, this.#traits.prefetches ? FIRST_SHARE : 1);
  }

  override topUp(now: number, share: number): void {
    if (this.stages.placement.offered > 0 || this.queue.head) this.#fill(now, share);
    if (share === 1) this.#prefetch(now);
  }

  #fill(now: number, share: number): void {
    const { queue, stages } = this;
    if (this.device.lost) return;
    if (this.#fetching.length > 0) this.#fetching = this.#fetching.filter((job) => !this.#launchIfFetched(job));
    if (this.#seated.length > 0) this.#seated = this.#seated.filter((job) => !this.#launchIfFetched(job));
    while (queue.head !== undefined || stages.placement.offered > 0 || this.#seats.hasParked) {
      if (this.#seats.hasParked && !queue.waitingTask) {
        queue.head = this.#seats.unpark();
        queue.headSince = NaN;
      }
      const laneWithRoom = this.#laneWithRoom(now, share);
      const task = laneWithRoom ? this.nextReady() : queue.waitingTask;
      if (!task) break;
      if (task.work.kernel?.concurrency && this.device.executor.launchBeside) {
        if (this.#seat(task, now) === WAIT) break;
        continue;
      }
      if (!laneWithRoom) break;
      const lane = (task.constraints.timeout < Infinity && this.#idleLane()) || laneWithRoom;
      const job = this.reserveHead(task, lane, now);
      if (job === WAIT) break;
      if (job && !this.#launchIfFetched(job, lane)) this.#fetching.push(job);
    }
    if (this.device.jobsInFlight === 0) return;
    for (const lane of queue.lanes) if (lane.followers.length > 0) this.#extendChain(lane, now);
  }

  #prefetch(now: number): void {
    const { queue, device } = this;
    const { lanes } = queue;
    while (!device.lost && device.jobsInFlight > 0 && this.#fetching.length < lanes.length) {
      const task = this.#laneWithRoom(now, 1) ? undefined : this.nextReady();
      if (!task || task.work.kernel?.concurrency) break;
      const job = this.reserveHead(task, lanes[this.#prefetches++ % lanes.length], now);
      if (job === WAIT) break;
      if (job && !this.#launchIfFetched(job)) this.#fetching.push(job);
    }
    queue.prefetchedMs = this.#fetching.reduce((ms, { predictedMs }) => ms + predictedMs, 0);
  }

  override giveBack(): void {
    const jobs = [...this.#fetching.splice(0), ...this.#seated.splice(0)];
    for (const task of [...jobs.map((job) => job.task), ...this.#seats.unparkAll()])
      this.stages.lifecycle.putBack(task);
  }

  /** Gives the task at the head of the queue a seat, or parks it. */
  #seat(task: Task, now: number): typeof WAIT | void {
    const seat = this.#seats.freeSeat(task);
    if (!seat) {
      this.queue.head = undefined;
      return this.#seats.park(task);
    }
    const job = this.reserveHead(task, seat, now);
    if (job === WAIT || !job) return job;
    job.lane = seat;
    job.predictedMs = 0;
    seat.isReserved = true;
    if (!this.#launchIfFetched(job)) this.#seated.push(job);
  }

  #laneWithRoom(now: number, share: number): Lane | undefined {
    const current = this.#current;
    const fetching = this.#fetching.length;
    const isAboutToIdle = current.last !== undefined && current.backlogMs < this.#traits.wakeMs;
    if (fetching === 0 && isAboutToIdle && this.#hasRoom(current)) return current;
    const { lanes } = this.queue;
    const usable = this.device.executor.usableLanes?.(now) ?? lanes.length;
    let best: Lane | undefined;
    let withRoom = 0;
    for (let index = 0; index < usable; index++) {
      const lane = lanes[index];
      if (!this.#hasRoom(lane)) continue;
      withRoom++;
      if (best === undefined || lane.backlogMs < best.backlogMs) best = lane;
    }
    // Each job that is still fetching will need a lane with room, so a new task is taken only if one more is left.
    if (!best || withRoom <= fetching) return undefined;
    return best.backlogMs < share * this.#traits.batchMs ? (this.#current = best) : undefined;
  }

  /** False while the job must wait: for its inputs, or for a lane. */
  #launchIfFetched(job: ScheduledJob, free?: Lane): boolean {
    const { task, replicas } = job;
    const { lifecycle } = this.stages;
    let hasInputs = true;
    for (let slot = 0; slot < replicas.length; slot++) {
      const { state } = replicas[slot];
      if (state === "arriving") return false;
      hasInputs &&= state === "valid" || !task.reads(slot);
    }
    if (job.lane?.isSeat) job.lane.isReserved = false;
    // While a member of a group waited, another may have timed out, and may still be writing the partial that they
    // share.
    if (!hasInputs || task.outcome !== undefined || (task.work.isGrouped && !lifecycle.wouldAdmit(task))) {
      lifecycle.putBack(task);
      return true;
    }
    if (job.lane?.isSeat) {
      this.stages.inFlight.launch(job, job.lane);
      return true;
    }
    const lane = this.#laneFor(job, free);
    if (lane) this.#launch(job, lane);
    // The job's partials tie it to a lane that has filled up meanwhile. It starts afresh, so that an idle lane gets it.
    else if (this.#idleLane()) lifecycle.putBack(task);
    else return false;
    return true;
  }

  #laneFor(job: ScheduledJob, free: Lane | undefined): Lane | undefined {
    const preferred = job.lane ?? free;
    if (preferred && this.#suits(preferred, job)) return preferred;
    return job.lane ? undefined : (this.#idleLane() ?? this.queue.lanes.find((lane) => this.#suits(lane, job)));
  }

  #idleLane(): Lane | undefined {
    return this.queue.lanes.find(({ last }) => last === undefined);
  }

  #extendChain(lane: Lane, now: number): void {
    while (this.#hasRoom(lane)) {
      const task = this.bestFollower(lane);
      if (!task || this.stages.placement.mayFollow(task, this.device) === false) return;
      const job = this.reserveIfResident(task, now);
      if (!job) return;
      this.#launch(job, lane);
    }
  }

  #launch(job: ScheduledJob, lane: Lane): void {
    // A job whose time has not been measured counts as a whole batch, so that nothing is queued behind it.
    if (!this.costs.isMeasured(job.task, this.device))
      job.predictedMs = Math.max(job.predictedMs, this.#traits.batchMs);
    const wasIdle = lane.last === undefined;
    this.stages.inFlight.launch(job, lane);
    const { counters } = this.device;
    const { lanes } = this.queue;
    if (wasIdle && counters.maxInFlight < lanes.length)
      counters.maxInFlight = Math.max(counters.maxInFlight, lanes.filter(({ last }) => last).length);
  }

  #hasRoom(lane: Lane): boolean {
    const { batchMs, depth } = this.#traits;
    return lane.backlogMs < batchMs && !lane.isDraining && lane.jobs.length < depth;
  }

  /** A job with a time limit has its lane to itself, because stopping it may stop the lane's thread. */
  #suits(lane: Lane, { timeout }: ScheduledJob): boolean {
    return this.#hasRoom(lane) && (timeout === Infinity || lane.last === undefined);
  }
}
