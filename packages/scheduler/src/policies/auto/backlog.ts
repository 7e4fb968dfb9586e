import type { FairShare } from "../fair-share.js";
import type { PolicyDevice, PolicyTask } from "../policy.js";
import { byUrgency, MAX_PEEK } from "../sorted-tasks.js";
import { TaskQueue } from "../task-queue.js";
import type { Forecast } from "./forecast.js";
import { StealBackOff } from "./steal-back-off.js";

/**
 * One waiting task is considered for each this many milliseconds that a task takes, so that choosing stays cheap
 * compared with running.
 */
const MS_PER_CANDIDATE = 0.02;
const FEWEST_CANDIDATES = 4;
const BOUND_SAMPLE = 8;
/** An agent's workers get their tasks in batches, so each task adds only this, and no round trip of its own. */
const BATCHED_LAUNCH_MS = 0.01;

/** The ready tasks whose home is one device. */
export class Backlog {
  /** Tasks that can run nowhere else. */
  readonly bound: TaskQueue;
  readonly movable: TaskQueue;
  /** Keeps the workers from searching `movable` again. */
  readonly stealBackOff = new StealBackOff();
  /** Keeps its own device from searching the backlogs of other hosts again. */
  readonly farStealBackOff = new StealBackOff();

  constructor(
    readonly device: PolicyDevice,
    private readonly forecast: Forecast,
    private readonly share: FairShare,
  ) {
    this.bound = new TaskQueue(share);
    this.movable = new TaskQueue(share);
  }

  get length(): number {
    return this.bound.length + this.movable.length;
  }

  get first(): PolicyTask | undefined {
    const { share } = this;
    const a = this.bound.first;
    const b = this.movable.first;
    if (a === undefined || b === undefined) return a ?? b;
    const byTurn = a.scope === b.scope || share.isSuspended ? 0 : share.dueAt(a.scope) - share.dueAt(b.scope);
    return (b.priority - a.priority || byTurn || byUrgency(a, b)) <= 0 ? a : b;
  }

  hasOtherScopeThan(task: PolicyTask): boolean {
    return this.bound.hasOtherScopeThan(task) || this.movable.hasOtherScopeThan(task);
  }

  close(): void {
    this.bound.close();
    this.movable.close();
  }

  get firstChoice(): Choice | undefined {
    const { first } = this;
    return first && this.#choiceOf(first, first === this.bound.first ? this.bound : this.movable);
  }

  /** The first tasks of both queues, the most urgent first. */
  choices(most?: number): Choice[] {
    const choices = [this.bound, this.movable].flatMap((queue) =>
      this.candidates(queue, most).map((task) => this.#choiceOf(task, queue)),
    );
    return choices.toSorted((a, b) => byUrgency(a.task, b.task));
  }

  /** As many of the queue's first tasks as are worth the time to consider. */
  candidates(queue: TaskQueue, most = MAX_PEEK): PolicyTask[] {
    const { first } = queue;
    if (!first) return [];
    const worthwhile = Math.floor(this.forecast.costMs(first, this.device) / MS_PER_CANDIDATE);
    return queue.peek(Math.min(most, Math.max(FEWEST_CANDIDATES, worthwhile)));
  }

  /** The time that the device needs for the whole backlog, estimated from the first tasks of each queue. */
  drainMs(movable: readonly PolicyTask[]): number {
    const totalMs =
      this.#totalMs(this.movable, movable) + this.#totalMs(this.bound, this.candidates(this.bound, BOUND_SAMPLE));
    return totalMs / this.device.workers;
  }

  #choiceOf(task: PolicyTask, queue: TaskQueue): Choice {
    return { task, queue, home: this.device, isMovable: queue === this.movable };
  }

  #totalMs(queue: TaskQueue, sample: readonly PolicyTask[]): number {
    const { forecast, device } = this;
    let ms = 0;
    for (const task of sample) ms += forecast.machine.runMs(task, device) + forecast.transferShareMs(task, device);
    const isBatched = device.agent !== undefined && !device.prefetches;
    const launchMs = isBatched ? BATCHED_LAUNCH_MS : forecast.machine.launchMs(device);
    return sample.length === 0 ? 0 : (ms / sample.length + launchMs) * queue.length;
  }
}

/** A task, and the queue that it waits in. */
export interface Choice {
  readonly task: PolicyTask;
  readonly queue: TaskQueue;
  readonly home: PolicyDevice;
  readonly isMovable: boolean;
}
