import type { Policy, PolicyDevice, PolicyMachine, PolicyTask } from "../../types/policy.js";
import { type FairShare, fairSharesOf } from "../fair-share.js";
import { Replanning } from "../replanning.js";
import { byUrgency, MAX_RANK } from "../sorted-tasks.js";
import { chooseByAffinity, stealable } from "./affinity.js";
import { Backlog, type Choice } from "./backlog.js";
import { chooseByEarliestFinish } from "./earliest-finish.js";
import { Forecast } from "./forecast.js";
import { rankCriticalPaths } from "./ranks.js";

/** Shorter tasks are over before any cleverness could pay. */
const WORTH_PLANNING_MS = 0.05;
const WIDEST_FORESEEN = 32;

/**
 * The default policy. A ready task waits at its home, the device where it is cheapest. Urgent tasks go wherever they
 * would finish first; the others stay at home unless an idle device would finish them before their turn came.
 *
 * It cannot stall: while nothing is under way, a device never leaves its own first task.
 */
export class Auto implements Policy {
  readonly #forecast: Forecast;
  readonly #replanning: Replanning;
  readonly #gpuCount: number;
  readonly #isParallel: boolean;
  /** By device index. */
  #backlogs: Backlog[];
  readonly #shares: FairShare[];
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
    this.#shares = fairSharesOf(machine);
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
    this.#hasLongTask ||= this.#isParallel && !this.#keepsOrder(home) && this.#isLong(task, home);
  }

  next(device: PolicyDevice): PolicyTask | undefined {
    this.#replanIfStale(device);
    if (this.#isRunningAhead(device)) return undefined;
    if (!this.#hasMovable) return this.#backlogs[device.index].bound.shift();
    const choice = this.#choose(device);
    if (!choice || (choice.isMovable && this.#isOnTrial(choice.task, device))) return undefined;
    choice.queue.remove(choice.task);
    this.#forecast.noteTaken(choice.task, device);
    return choice.task;
  }

  follow(task: PolicyTask, device: PolicyDevice): boolean {
    const forecast = this.#forecast;
    if (!forecast.onlyDevice(task) && (forecast.homeOf(task) !== device || this.#isOnTrial(task, device))) return false;
    if (device.kind === "cpu") return true;
    for (const { movable } of this.#backlogs) {
      const { first } = movable;
      if (first && first.priority > task.priority && forecast.workMs(first, device) < Infinity) return false;
    }
    const backlog = this.#backlogs[device.index];
    const { first } = backlog;
    task.rank = this.#rankOn(task, device);
    return !first || !(this.#goesBefore(first, task, device) || backlog.hasRivalOf(task));
  }

  leaves(task: PolicyTask, device: PolicyDevice): boolean {
    // Each of a task's inputs brings this question, so for a wide one the answers would take quadratic time.
    if (task.buffers.length > WIDEST_FORESEEN) return false;
    return !this.#forecast.onlyDevice(task) && this.#forecast.homeOf(task) !== device;
  }

  /** Whether the workers would fill a short host with results that a GPU already has a pile of. */
  #isRunningAhead(device: PolicyDevice): boolean {
    if (!this.#isShort[device.index] || device.kind !== "cpu") return false;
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

  /** Among several GPUs one may be far slower, so each tries an unknown task alone. */
  #isOnTrial(task: PolicyTask, device: PolicyDevice): boolean {
    const { machine } = this;
    return (
      device.kind === "gpu" && this.#gpuCount > 1 && !machine.isMeasured(task, device) && machine.freeInMs(device) > 0
    );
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
    const backlogs = this.#backlogs;
    const own = backlogs[device.index].firstChoice;
    const priority = own?.task.priority;
    // One scope's critical path is no reason for another to wait.
    const followsPaths = !this.#keepsOrder(device) && !(own && backlogs.some((each) => each.hasRivalOf(own.task)));
    const isUrgent = (task: PolicyTask): boolean =>
      task.priority === (priority ?? task.priority) ? task.rank > 0 && followsPaths : task.priority > (priority ?? 0);
    const isContested = backlogs.some(
      ({ movable: { first }, device: home }) => first && isUrgent(first) && this.#isLong(first, home),
    );
    const urgent = isContested ? chooseByEarliestFinish(device, backlogs, this.#forecast, isUrgent) : undefined;
    if (urgent) return urgent;
    if (own && (!own.isMovable || !this.machine.isBusy)) return own;

    const isDealt = (task: PolicyTask): boolean => isContested && isUrgent(task);
    if (own && !isDealt(own.task))
      return own.queue.length === 1 && this.#isSoonerElsewhere(own.task, device) ? undefined : own;
    const spare = own && backlogs[device.index].choices().find(({ task }) => !isDealt(task));
    if (spare) return spare;
    const loot = backlogs.flatMap((victim) =>
      victim.device === device ? [] : stealable(device, victim, this.#forecast),
    );
    // A device that has not tried a task may lose every deal on a guess.
    const isFree = ({ task }: Choice): boolean => !isDealt(task) || !this.machine.isMeasured(task, device);
    return chooseByAffinity(device, loot.filter(isFree), this.#forecast);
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
        forecast.finishMs(task, other, forecast.freeInMs(other)) + forecast.burdenMs(task, other) <
          hereMs + forecast.burdenMs(task, device),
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
    this.#forecast.owners.countWork(tasks);
    if (this.#hasLongTask) rankCriticalPaths(tasks, this.#forecast);
    for (const device of machine.devices) this.#isShort[device.index] &&= machine.isShortOfMemory(device);
    for (const backlog of this.#backlogs) backlog.close();
    this.#backlogs = this.#emptyBacklogs();
    this.#hasNewShortage = this.#hasLongTask = this.#hasMovable = false;
    for (const task of tasks) if (machine.isOffered(task)) this.ready(task);
  }

  #emptyBacklogs(): Backlog[] {
    return this.machine.devices.map((device) => new Backlog(device, this.#forecast, this.#shares[device.index]));
  }
}
