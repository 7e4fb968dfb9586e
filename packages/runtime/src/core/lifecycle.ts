import { MillraceError, Queue } from "@millrace/base";
import type { Failure } from "@millrace/devices";
import { commit, poison, READ, release, WRITE } from "@millrace/memory";
import type { TaskOutcome } from "../types/runtime.js";
import type { Core } from "./core.js";
import type { Device, Lane } from "./device.js";
import { COMMUTES, overwrites } from "./modes.js";
import type { Operand } from "./operand.js";
import { updateRecipes } from "./recompute.js";
import { Runaways } from "./runaways.js";
import { DORMANT, type Flight, NO_PARAMS, type ParamValues, QUEUED, type Task, WAITING, Work } from "./task.js";

/** Decides whether a ready task may run, and ends every task exactly once. */
export class Lifecycle {
  readonly counts: Record<TaskOutcome, number> = { done: 0, failed: 0, skipped: 0, cancelled: 0 };
  readonly runaways = new Runaways();
  /** Errors that poisoned data without failing a task of the user's. The first task that they stop reports them. */
  readonly #unreported = new WeakSet<MillraceError>();

  constructor(private readonly core: Core) {}

  /** Routes a task whose predecessors have all retired. */
  unblock(task: Task): void {
    if (task.state !== WAITING || task.waiting > 0) return;
    if (task.work.kernel === undefined) this.core.steps.offer(task);
    else if (this.admit(task)) this.core.placement.offer(task);
  }

  /** False if the task cannot run now; it has then been concluded, or made to wait. */
  admit(task: Task): boolean {
    const cause = task.outcome === undefined ? obstacleTo(task) : task.error;
    if (cause) {
      if (task.owner && task.outcome === undefined && this.#unreported.delete(cause)) this.fail(task, cause, cause);
      else this.#conclude(task, "skipped", cause);
      return false;
    }
    const { data, work } = task;
    for (let slot = 0; slot < data.length; slot++) {
      const { recomputer } = data[slot];
      if (recomputer === undefined || recomputer === task) continue;
      if (recomputer.state === DORMANT && overwrites(work.modes[slot])) this.core.graph.retire(recomputer);
      else {
        this.putBack(task, recomputer);
        return false;
      }
    }
    if (this.runaways.isEmpty) return true;
    const runaway = this.runaways.inTheWayOf(task);
    if (runaway) this.putBack(task, runaway);
    return runaway === undefined;
  }

  /** `committed` runs after the task's results are in place, and before anything else hears of them. */
  succeed(task: Task, committed?: () => void): void {
    const { flight } = task;
    if (task.outcome !== undefined) return this.#conclude(task, task.outcome, task.error);
    if (flight) commitResults(flight);
    committed?.();
    this.#conclude(task, "done", undefined);
  }

  /** `poisonWith` is what its results are poisoned with, if not its own error. */
  fail(task: Task, failure: Failure, poisonWith?: MillraceError): void {
    const error = taskError(task, failure);
    if (!task.owner) this.#unreported.add(error);
    this.settle(task, "failed", error);
    this.#conclude(task, "failed", poisonWith ?? error);
  }

  /** Fails a task whose kernel cannot be stopped. */
  abandon(flight: Flight, failure: Failure): void {
    const { graph } = this.core;
    const { task } = flight;
    const error = taskError(task, failure);
    if (!task.owner) this.#unreported.add(error);
    this.settle(task, "failed", error);
    if (flight.isLaunched) graph.landed(task, flight.lane as Lane);
    this.runaways.adopt(graph, flight);
    this.#conclude(task, "failed", error);
  }

  /** Poisons a value that was lost through no task's fault. */
  spoil(operand: Operand, error: MillraceError): void {
    this.#unreported.add(error);
    poison(operand, error);
  }

  /** Gives up whatever an unfinished task holds, so that it is looked at afresh, after `predecessor` if given. */
  putBack(task: Task, predecessor?: Task): void {
    this.#letGo(task);
    this.core.graph.putBack(task, predecessor);
  }

  /** Lets a step be done by a kernel on one device. If that cannot be, it becomes a step again. */
  runAsKernel(task: Task, work: Work, params: ParamValues, device: Device): void {
    task.work = work;
    task.params = params;
    task.constraints = { ...task.constraints, on: device.id };
    this.putBack(task);
  }

  /** Ends a task that no device accepts. */
  refuse(task: Task): void {
    const { name, modes, step } = task.work;
    if (step) {
      task.work = Work.ofStep(name, modes, step);
      task.params = NO_PARAMS;
      return this.putBack(task);
    }
    const { devices } = this.core;
    const isTooLarge = devices.some((device) => device.isCandidateFor(task));
    const reasons = devices.map((device) => device.refusal(task));
    if (!devices.some(({ kind }) => kind === "gpu")) reasons.push("no GPU is open");
    const code = isTooLarge ? "OUT_OF_MEMORY" : devices.some(({ lost }) => lost) ? "DEVICE_LOST" : "NO_DEVICE";
    const advice = isTooLarge ? ". Cut its buffers into tiles, or raise the budget" : "";
    this.fail(task, { code, message: `no device can run it: ${reasons.join("; ")}${advice}` });
  }

  /** Parks the task if another holds one of its commute locks. */
  parkIfLocked(task: Task): boolean {
    const locked = task.data.find((operand, slot) => task.work.modes[slot] & COMMUTES && operand.lockHolder);
    if (!locked) return false;
    task.state = QUEUED;
    (locked.parked ??= new Queue()).push(task);
    this.#passLocksOn(task);
    return true;
  }

  lock(task: Task): void {
    for (const [slot, operand] of task.data.entries()) if (task.work.modes[slot] & COMMUTES) operand.lockHolder = task;
  }

  /** Tells the user how the task ended. It may retire later. */
  settle(task: Task, outcome: TaskOutcome, error: MillraceError | undefined): void {
    if (task.outcome !== undefined) return;
    task.outcome = outcome;
    task.error = error;
    if (task.work.isLeaf) {
      this.counts[outcome]++;
      this.core.observers.task?.(task);
    }
    task.owner?.settled(task);
  }

  #conclude(task: Task, outcome: TaskOutcome, error: MillraceError | undefined): void {
    const { data, work } = task;
    this.settle(task, outcome, error);
    this.#letGo(task);
    if (error) {
      for (const [slot, operand] of data.entries()) if (work.modes[slot] & WRITE) poison(operand, error);
      work.step?.abandon?.(task, error);
      this.runaways.noteRetired(task);
    }
    this.core.graph.retire(task);
  }

  #letGo(task: Task): void {
    const { flight } = task;
    if (flight) release(flight.data, task.work.modes, flight.held);
    task.flight = undefined;
    if (task.work.isGrouped) this.#passLocksOn(task);
  }

  /** Wakes one parked task for each free lock. Whatever becomes of that task, it does the same in its turn. */
  #passLocksOn(task: Task): void {
    for (const operand of task.data) {
      if (operand.lockHolder === task) operand.lockHolder = undefined;
      while (operand.parked?.first && !operand.lockHolder) {
        const next = operand.parked.shift() as Task;
        if (next.state !== QUEUED || next === task) continue;
        this.core.graph.putBack(next);
        break;
      }
    }
  }
}

/** The error that makes the task pointless: one behind a task it comes `after`, or behind a value that it reads. */
export function obstacleTo({ data, work, constraints: { after } }: Task): MillraceError | undefined {
  if (after) for (const { error } of after) if (error) return error;
  if (work.step?.ignoresPoison) return undefined;
  for (let slot = 0; slot < data.length; slot++) {
    const error = work.modes[slot] & READ ? data[slot].poison : undefined;
    if (error) return error;
  }
  return undefined;
}

function commitResults(flight: Flight): void {
  const { data, held } = flight;
  const { modes } = flight.task.work;
  let hasRecipes = flight.kernel.isRecomputable;
  for (let slot = 0; slot < data.length; slot++) {
    hasRecipes ||= data[slot].recipe !== undefined;
    if (!(modes[slot] & WRITE)) continue;
    commit(data[slot], held[slot]);
    // Only a new value heals: not one that was added to, nor an old one that was recomputed.
    if (modes[slot] === WRITE) data[slot].heal();
  }
  if (hasRecipes) updateRecipes(flight);
}

function taskError(task: Task, failure: Failure): MillraceError {
  const { code, failCode } = failure;
  const { name: kernel } = task.work;
  const device = task.flight?.device.id;
  const template = failCode === undefined ? undefined : task.work.kernel?.failMessage;
  const reason = template?.replaceAll("{code}", String(failCode)) ?? failure.message;
  const subject = task.constraints.id === undefined ? `task ${task.id}` : `task "${task.id}" (${kernel})`;
  const message =
    task.owner || task.work.kernel ? `${subject} failed${device ? ` on ${device}` : ""}: ${reason}` : reason;
  const cause = "cause" in failure ? { cause: failure.cause } : {};
  return new MillraceError(code, message, { task: task.id, kernel, device, failCode, ...cause });
}
