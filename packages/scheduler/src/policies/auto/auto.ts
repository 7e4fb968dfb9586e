import type { Policy, PolicyDevice, PolicyMachine, PolicyTask } from "../../types/policy.js";
import { Replanning } from "../replanning.js";
import { byUrgency, MAX_RANK } from "../task-queue.js";
import { chooseByAffinity, stealable } from "./affinity.js";
import { Backlog, type Choice } from "./backlog.js";
import { chooseByEarliestFinish } from "./earliest-finish.js";
import { Forecast } from "./forecast.js";
import { rankCriticalPaths } from "./ranks.js";

/** Shorter tasks are over before any cleverness could pay. */
const WORTH_PLANNING_MS = 0.05;

/**
 * The default policy. A ready task waits at its home, the device where it is cheapest. Urgent tasks go wherever they
 * would finish first; the others stay at home unless an idle device would finish them before their turn came.
 *
 * It cannot stall: when all devices are idle, the most urgent task is taken by the device that finishes it first, and
 * any other by its home.
 */
export class Auto implements Policy {
  readonly #forecast: Forecast;
  readonly #replanning: Replanning;
  readonly #gpuCount: number;
  readonly #isParallel: boolean;
  /** By device index. */
  #backlogs: Backlog[];
  readonly #isShort: boolean[];
  /** Whether memory has run short since the last plan. */
  #hasNewShortage = false;
  /** Whether, since the last plan, a task has been offered that is long enough to plan for. */
  #hasLongTask = false;
  #hasMovable = false;

  constructor(private readonly machine: PolicyMachine) {
    this.#forecast = new Forecast(machine);
    this.#replanning = new Replanning(machine);
    const { devices } = this.#forecast;
    this.#gpuCount = devices.filter(({ kind }) => kind === "gpu").length;
    this.#isParallel = devices.length > 1 || devices.some(({ workers }) => workers > 1);
    this.#backlogs = this.#emptyBacklogs();
    this.#isShort = machine.devices.map(() => false);
  }

  ready(task: PolicyTask): void {
    const only = this.#forecast.onlyDevice(task);
    const home = only ?? this.#forecast.homeOf(task);
    task.rank = this.#rankOn(task, home);
    const { bound, movable } = this.#backlogs[home.index];
    (only ? bound : movable).push(task);
    this.#hasMovable ||= !only;
    this.#hasLongTask ||= this.#isParallel && this.#isLong(task, home);
  }

  next(device: PolicyDevice): PolicyTask | undefined {
    this.#replanIfStale(device);
    if (!this.#hasMovable) return this.#backlogs[device.index].bound.shift();
    const choice = this.#choose(device);
    if (!choice) return undefined;
    choice.queue.remove(choice.task);
    this.#forecast.noteTaken(choice.task, device);
    return choice.task;
  }

  follow(task: PolicyTask, device: PolicyDevice): boolean {
    const forecast = this.#forecast;
    if (!forecast.onlyDevice(task) && forecast.homeOf(task) !== device) return false;
    if (device.kind === "cpu") return true;
    for (const { movable } of this.#backlogs) {
      const { first } = movable;
      if (first && first.priority > task.priority && forecast.workMs(first, device) < Infinity) return false;
    }
    const { first } = this.#backlogs[device.index];
    task.rank = this.#rankOn(task, device);
    return !first || !this.#goesBefore(first, task, device);
  }

  #goesBefore(ready: PolicyTask, follower: PolicyTask, device: PolicyDevice): boolean {
    if (this.#keepsOrder(device)) return byUrgency(ready, follower) < 0;
    return (ready.priority - follower.priority || ready.rank - follower.rank) > 0;
  }

  /** Algorithms order their submissions for prefetching and reuse on one GPU. */
  #keepsOrder(device: PolicyDevice): boolean {
    return this.#isShort[device.index] || (device.kind === "gpu" && this.#gpuCount === 1);
  }

  #rankOn(task: PolicyTask, device: PolicyDevice): number {
    if (this.#isShort[device.index]) return this.machine.releasesMemory(task) ? MAX_RANK : 0;
    return this.#keepsOrder(device) ? 0 : task.rank;
  }

  #isLong(task: PolicyTask, device: PolicyDevice): boolean {
    return this.machine.runMs(task, device) + this.machine.launchMs(device) >= WORTH_PLANNING_MS;
  }

  #choose(device: PolicyDevice): Choice | undefined {
    const forecast = this.#forecast;
    const own = this.#backlogs[device.index];
    const { first } = own;
    const isUrgent = (task: PolicyTask): boolean =>
      task.priority === (first ?? task).priority
        ? task.rank > 0 && !this.#keepsOrder(device)
        : task.priority > (first as PolicyTask).priority;
    const isContested = this.#backlogs.some((backlog) => {
      const task = backlog.movable.first;
      return task && isUrgent(task) && this.#isLong(task, backlog.device);
    });
    const urgent = isContested ? chooseByEarliestFinish(device, this.#backlogs, forecast, isUrgent) : undefined;
    if (urgent) return urgent;

    if (first && first === own.bound.first) return { task: first, queue: own.bound, home: device };
    const isDealt = (task: PolicyTask): boolean => isContested && isUrgent(task);
    const mayBrowse = device.kind === "gpu" && !this.#keepsOrder(device);
    if (first && !isDealt(first) && (!mayBrowse || this.machine.fetchMs(first, device) === 0)) {
      const isLeft = own.movable.length === 1 && this.#isSoonerElsewhere(first, device);
      return isLeft ? undefined : { task: first, queue: own.movable, home: device };
    }
    return this.#browse(own, isDealt);
  }

  /** Looks through the device's own tasks and those that it could steal. */
  #browse(own: Backlog, isDealt: (task: PolicyTask) => boolean): Choice | undefined {
    const { device, movable: queue } = own;
    const mine = own.look(queue).filter((task) => !isDealt(task));
    if (queue.length === 1 && mine.length === 1 && this.#isSoonerElsewhere(mine[0], device)) return undefined;
    const choices = mine.map((task) => ({ task, queue, home: device }));
    for (const victim of this.#backlogs) {
      if (victim === own || victim.movable.length === 0) continue;
      const isEqualChoice = (task: PolicyTask): boolean => mine.length === 0 || this.#forecast.homeOf(task) === device;
      for (const choice of stealable(device, victim, this.#forecast)) {
        const isLong = this.machine.isMeasured(choice.task, device) && isDealt(choice.task);
        if (!isLong && isEqualChoice(choice.task)) choices.push(choice);
      }
    }
    const { first } = own.bound;
    return (
      chooseByAffinity(device, choices, this.#forecast) ?? (first && { task: first, queue: own.bound, home: device })
    );
  }

  /** Whether a busy device should leave the task to one with nothing to do. */
  #isSoonerElsewhere(task: PolicyTask, device: PolicyDevice): boolean {
    const forecast = this.#forecast;
    if (!this.#isLong(task, device)) return false;
    const freeInMs = forecast.freeInMs(device);
    if (freeInMs === 0) return false;
    const hereMs = forecast.finishMs(task, device, freeInMs);
    return forecast.devices.some(
      (other) =>
        other !== device &&
        this.#backlogs[other.index].first === undefined &&
        forecast.finishMs(task, other, forecast.freeInMs(other)) + forecast.movesMs(task, other) <
          hereMs + forecast.movesMs(task, device),
    );
  }

  #replanIfStale(asking: PolicyDevice): void {
    const { machine } = this;
    const replanning = this.#replanning;
    const isShort = machine.isShortOfMemory(asking);
    this.#hasNewShortage ||= isShort && !this.#isShort[asking.index];
    this.#isShort[asking.index] ||= isShort;
    if (replanning.hasNewCosts && !this.#hasLongTask && this.#isParallel) {
      const { first } = this.#backlogs[asking.index];
      this.#hasLongTask = first !== undefined && this.#isLong(first, asking);
    }
    const hasNews = this.#hasNewShortage || (replanning.hasNewCosts && (this.#hasMovable || this.#hasLongTask));
    if (!(this.#hasLongTask && replanning.hasTurnedOver) && !(hasNews && replanning.isAffordable)) return;

    replanning.notePlanned();
    const tasks = machine.unfinished();
    if (this.#hasLongTask) rankCriticalPaths(tasks, this.#forecast);
    for (const device of machine.devices) this.#isShort[device.index] &&= machine.isShortOfMemory(device);
    this.#backlogs = this.#emptyBacklogs();
    this.#hasNewShortage = this.#hasLongTask = this.#hasMovable = false;
    for (const task of tasks) if (machine.isOffered(task)) this.ready(task);
  }

  #emptyBacklogs(): Backlog[] {
    return this.machine.devices.map((device) => new Backlog(device, this.#forecast));
  }
}
