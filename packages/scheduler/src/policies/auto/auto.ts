import { type FairShare, fairSharesOf } from "../fair-share.js";
import type { Policy, PolicyDevice, PolicyMachine, PolicyTask } from "../policy.js";
import { Replanning } from "../replanning.js";
import { byUrgency, MAX_RANK } from "../sorted-tasks.js";
import { Backlog } from "./backlog.js";
import { Forecast } from "./forecast.js";
import { rankCriticalPaths } from "./ranks.js";
import { choose } from "./rules.js";

/** `leaves` predicts where a task will run only if the task has at most this many buffers. */
const MOST_BUFFERS_PREDICTED = 32;

/**
 * The default policy. A ready task waits at its home, the device where it is cheapest, and rules.ts says what a device
 * takes from there or from others. This class keeps the backlogs, and ranks their tasks again when a plan is stale.
 */
export class Auto implements Policy {
  readonly #forecast: Forecast;
  readonly #replanning: Replanning;
  readonly #prefetchingCount: number;
  readonly #isParallel: boolean;
  /** By device index. */
  #backlogs: Backlog[];
  readonly #shares: FairShare[];
  /** By device index: whether its memory has been nearly full since the last plan. */
  readonly #isShortOfMemory: boolean[];
  /** Whether memory has run short since the last plan. */
  #hasNewShortage = false;
  /** Whether, since the last plan, a task has been offered that is long enough to plan for. */
  #hasLongTask = false;
  #hasMovable = false;

  constructor(private readonly machine: PolicyMachine) {
    this.#forecast = new Forecast(machine);
    this.#replanning = new Replanning(machine);
    const { devices } = this.#forecast;
    this.#prefetchingCount = devices.filter(({ prefetches }) => prefetches).length;
    this.#isParallel = devices.length > 1 || devices.some(({ workers }) => workers > 1);
    this.#shares = fairSharesOf(machine);
    this.#backlogs = this.#emptyBacklogs();
    this.#isShortOfMemory = machine.devices.map(() => false);
  }

  ready(task: PolicyTask): void {
    const only = this.#forecast.onlyDevice(task);
    const home = only ?? this.#forecast.homeOf(task);
    task.rank = this.#rankOn(task, home);
    const { bound, movable } = this.#backlogs[home.index];
    (only ? bound : movable).push(task);
    this.#hasMovable ||= !only;
    this.#hasLongTask ||= this.#isParallel && !this.#keepsOrder(home) && this.#forecast.isLong(task, home);
  }

  next(device: PolicyDevice): PolicyTask | undefined {
    this.#replanIfStale(device);
    if (this.#isRunningAhead(device)) return undefined;
    if (!this.#hasMovable) return this.#backlogs[device.index].bound.shift();
    const choice = choose(device, this.#backlogs, this.#forecast, this.#keepsOrder(device));
    if (!choice || (choice.isMovable && this.#mustWaitUntilIdle(choice.task, device))) return undefined;
    choice.queue.remove(choice.task);
    this.#forecast.noteTaken(choice.task, device);
    return choice.task;
  }

  follow(task: PolicyTask, device: PolicyDevice): boolean {
    const forecast = this.#forecast;
    if (!forecast.onlyDevice(task) && (forecast.homeOf(task) !== device || this.#mustWaitUntilIdle(task, device)))
      return false;
    if (!device.prefetches) return true;
    for (const { movable } of this.#backlogs) {
      const { first } = movable;
      if (first && first.priority > task.priority && forecast.workMs(first, device) < Infinity) return false;
    }
    const backlog = this.#backlogs[device.index];
    const { first } = backlog;
    task.rank = this.#rankOn(task, device);
    return !first || !(this.#goesBefore(first, task, device) || backlog.hasOtherScopeThan(task));
  }

  leaves(task: PolicyTask, device: PolicyDevice): boolean {
    // This is asked once for each of a task's inputs, so for a task with many the answers would take quadratic time.
    if (task.buffers.length > MOST_BUFFERS_PREDICTED) return false;
    return !this.#forecast.onlyDevice(task) && this.#forecast.homeOf(task) !== device;
  }

  /**
   * Whether the workers should pause: memory is short, and another device has yet to consume what they have produced.
   */
  #isRunningAhead(device: PolicyDevice): boolean {
    if (!this.#isShortOfMemory[device.index] || device.prefetches) return false;
    const { machine } = this;
    const { first: own } = this.#backlogs[device.index];
    if (!own || machine.releasesMemory(own) || !machine.isBusy || !machine.isShortOfMemory(device)) return false;
    return this.#backlogs.some(
      ({ device: home, first, length }) =>
        home !== device &&
        first &&
        length > device.workers &&
        first.priority >= own.priority &&
        machine.releasesMemory(first),
    );
  }

  /**
   * Whether the task must wait until the device is idle. One of several GPUs may be far slower than the rest, so a GPU
   * that has not been timed on a task gets only one such task at a time.
   */
  #mustWaitUntilIdle(task: PolicyTask, device: PolicyDevice): boolean {
    const { machine } = this;
    return (
      device.prefetches &&
      this.#prefetchingCount > 1 &&
      !machine.isMeasured(task, device) &&
      machine.freeInMs(device) > 0
    );
  }

  #goesBefore(ready: PolicyTask, follower: PolicyTask, device: PolicyDevice): boolean {
    if (this.#keepsOrder(device)) return byUrgency(ready, follower) < 0;
    return (ready.priority - follower.priority || ready.rank - follower.rank) > 0;
  }

  /**
   * Whether the device ignores critical paths and keeps the submission order. Algorithms choose that order to reuse
   * data, which matters most on a lone GPU or when memory is short.
   */
  #keepsOrder(device: PolicyDevice): boolean {
    return this.#isShortOfMemory[device.index] || (device.prefetches && this.#prefetchingCount === 1);
  }

  #rankOn(task: PolicyTask, device: PolicyDevice): number {
    if (this.#isShortOfMemory[device.index]) return this.machine.releasesMemory(task) ? MAX_RANK : 0;
    return this.#keepsOrder(device) ? 0 : task.rank;
  }

  #replanIfStale(asking: PolicyDevice): void {
    const { machine } = this;
    const replanning = this.#replanning;
    const isShort = machine.isShortOfMemory(asking);
    this.#hasNewShortage ||= isShort && !this.#isShortOfMemory[asking.index];
    this.#isShortOfMemory[asking.index] ||= isShort;
    if (replanning.hasNewCosts && !this.#hasLongTask && this.#isParallel) {
      const { first } = this.#backlogs[asking.index];
      this.#hasLongTask = first !== undefined && this.#forecast.isLong(first, asking);
    }
    const hasChanged = this.#hasNewShortage || (replanning.hasNewCosts && (this.#hasMovable || this.#hasLongTask));
    if (!(this.#hasLongTask && replanning.hasTurnedOver) && !(hasChanged && replanning.isAffordable)) return;

    replanning.notePlanned();
    const tasks = machine.unfinished();
    this.#forecast.distribution.countWork(tasks);
    if (this.#hasLongTask) rankCriticalPaths(tasks, this.#forecast);
    for (const device of machine.devices) this.#isShortOfMemory[device.index] &&= machine.isShortOfMemory(device);
    for (const backlog of this.#backlogs) backlog.close();
    this.#backlogs = this.#emptyBacklogs();
    this.#hasNewShortage = this.#hasLongTask = this.#hasMovable = false;
    for (const task of tasks) if (machine.isOffered(task)) this.ready(task);
  }

  #emptyBacklogs(): Backlog[] {
    return this.machine.devices.map((device) => new Backlog(device, this.#forecast, this.#shares[device.index]));
  }
}
