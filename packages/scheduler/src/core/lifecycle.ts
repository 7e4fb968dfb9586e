import { MillraceError } from "@millrace/base";
import { commit, poison, READ, release, WRITE } from "@millrace/memory";
import { jobOf, type Lane, type ScheduledJob } from "../dispatch/job.js";
import type { Failure } from "../executor/executor.js";
import type { Graph } from "../graph/graph.js";
import { overwrites } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { DORMANT, type TaskOutcome } from "../graph/task-state.js";
import type { CommuteLocks } from "../groups/commute-locks.js";
import type { Recomputations } from "../recovery/recomputations.js";
import type { Runaways } from "../recovery/runaways.js";
import { stepOf } from "../steps/step.js";
import type { Observers } from "./observers.js";

/** What a task may have to wait for although its predecessors have retired. */
export interface Blockers {
  readonly recomputations: Recomputations;
  readonly runaways: Runaways;
  readonly locks: CommuteLocks;
}

/** Decides whether a ready task may run, and ends every task exactly once. */
export class Lifecycle {
  readonly counts: Record<TaskOutcome, number> = { done: 0, failed: 0, skipped: 0, cancelled: 0 };
  /**
   * Errors that poisoned a value without failing any task of the user's, such as the loss of a device. The first such
   * task that meets one fails with it instead of being skipped, so that the user hears of it.
   */
  readonly #unreported = new WeakSet<MillraceError>();

  constructor(
    private readonly graph: Graph,
    private readonly blockers: Blockers,
    private readonly observers: Observers,
  ) {}

  /** False if the task cannot run now. It has then been ended, or made to wait. */
  admit(task: Task): boolean {
    const cause = task.outcome === undefined ? skipCauseOf(task) : task.error;
    if (cause) {
      if (task.counter && task.outcome === undefined && this.#unreported.delete(cause)) this.fail(task, cause, cause);
      else this.#end(task, "skipped", cause);
      return false;
    }
    const { recomputations, runaways } = this.blockers;
    if (recomputations.isEmpty && runaways.isEmpty) return true;
    const blocker = this.#recomputationFor(task) ?? runaways.inTheWayOf(task);
    if (blocker) this.putBack(task, blocker);
    return blocker === undefined;
  }

  /** Whether `admit` would let the task through without having to do anything. */
  wouldAdmit(task: Task): boolean {
    const { recomputations, runaways } = this.blockers;
    if (task.outcome !== undefined) return false;
    if (!recomputations.isEmpty && task.operands.some((operand) => recomputations.pendingFor(operand))) return false;
    return (runaways.isEmpty || !runaways.inTheWayOf(task)) && skipCauseOf(task) === undefined;
  }

  /** Ends a task that has succeeded. `committed` is called after its results are committed, and before it settles. */
  succeed(task: Task, committed?: () => void): void {
    const job = jobOf(task);
    if (task.outcome !== undefined) return this.#end(task, task.outcome, task.error);
    if (job) {
      commitResults(job);
      this.blockers.recomputations.noteSucceeded(job);
    }
    committed?.();
    this.#end(task, "done", undefined);
  }

  /** Ends a task that has failed. Its results are poisoned with `poisonWith`, or by default with its own error. */
  fail(task: Task, failure: Failure, poisonWith?: MillraceError): void {
    const error = this.#settleAsFailed(task, failure);
    this.#end(task, "failed", poisonWith ?? error);
  }

  /** Fails a task whose kernel cannot be stopped. */
  abandon(job: ScheduledJob, failure: Failure): void {
    const { task } = job;
    const error = this.#settleAsFailed(task, failure);
    if (job.isLaunched) this.graph.leftLane(task, job.lane as Lane);
    this.blockers.runaways.adopt(job);
    this.#end(task, "failed", error);
  }

  /** Poisons a value that was lost through no task's fault. */
  poisonLost(operand: Operand, error: MillraceError): void {
    this.#unreported.add(error);
    // A failure that has poisoned some of a root's tiles is not to blame for the rest of it.
    if (operand.isTiled && operand.poison) operand.poisonPart(error);
    else poison(operand, error);
  }

  /**
   * Releases an unfinished task's memory and locks, and makes it `waiting` again, for `predecessor` if that is given.
   */
  putBack(task: Task, predecessor?: Task): void {
    this.#release(task);
    this.graph.putBack(task, predecessor);
  }

  /** Tells the user how the task ended. It may retire later. */
  settle(task: Task, outcome: TaskOutcome, error: MillraceError | undefined): void {
    if (task.outcome !== undefined) return;
    task.outcome = outcome;
    task.error = error;
    if (task.work.isLeaf) {
      this.counts[outcome]++;
      this.observers.task?.(task);
      if (outcome === "skipped") this.observers.skipped?.(task);
    }
    if (this.graph.tracers) for (const tracer of this.graph.tracers) tracer.settled(task);
    task.counter?.settled(task);
  }

  /** The first recomputation that the task must wait for. A dormant one whose value the task overwrites is retired. */
  #recomputationFor(task: Task): Task | undefined {
    for (const [slot, operand] of task.operands.entries()) {
      const pending = this.blockers.recomputations.pendingFor(operand);
      if (pending === undefined || pending === task) continue;
      if (pending.state !== DORMANT || !overwrites(task.work.modes[slot])) return pending;
      this.graph.retire(pending);
    }
    return undefined;
  }

  #settleAsFailed(task: Task, failure: Failure): MillraceError {
    const error = taskError(task, failure);
    if (!task.counter) this.#unreported.add(error);
    this.settle(task, "failed", error);
    return error;
  }

  #end(task: Task, outcome: TaskOutcome, error: MillraceError | undefined): void {
    this.settle(task, outcome, error);
    this.#release(task);
    if (error) {
      for (const [slot, operand] of task.operands.entries()) if (task.writes(slot)) poison(operand, error);
      stepOf(task)?.abandon?.(task, error);
      this.blockers.runaways.noteRetired(task);
    }
    this.graph.retire(task);
  }

  #release(task: Task): void {
    const job = jobOf(task);
    if (job) release(job.operands, task.work.modes, job.replicas);
    task.job = undefined;
    if (task.work.isGrouped) this.blockers.locks.unlock(task);
  }
}

/** Why the task must be skipped: the error of a task that it comes `after`, or the poison of a value that it reads. */
function skipCauseOf({ operands, work, constraints: { after } }: Task): MillraceError | undefined {
  if (after) for (const { error } of after) if (error) return error;
  if (work.step?.ignoresPoison) return undefined;
  for (let slot = 0; slot < operands.length; slot++) {
    const error = work.modes[slot] & READ ? operands[slot].poison : undefined;
    if (error) return error;
  }
  return undefined;
}

function commitResults({ task, operands, replicas }: ScheduledJob): void {
  const { modes } = task.work;
  for (let slot = 0; slot < operands.length; slot++) {
    if (!(modes[slot] & WRITE)) continue;
    commit(operands[slot], replicas[slot]);
    // Only a complete overwrite heals poison. An update does not, and neither does a recomputation, whose mode also has
    // the UNLISTED bit.
    if (modes[slot] === WRITE) operands[slot].heal();
  }
}

function taskError(task: Task, failure: Failure): MillraceError {
  const { code, failCode } = failure;
  const { name: kernel } = task.work;
  const device = jobOf(task)?.device.id;
  const template = failCode === undefined ? undefined : task.work.kernel?.failMessage;
  const reason = template?.replaceAll("{code}", String(failCode)) ?? failure.message;
  const subject = task.constraints.id === undefined ? `task ${task.id}` : `task "${task.id}" (${kernel})`;
  const message =
    task.counter || task.work.kernel ? `${subject} failed${device ? ` on ${device}` : ""}: ${reason}` : reason;
  const cause = "cause" in failure ? { cause: failure.cause } : {};
  return new MillraceError(code, message, { task: task.id, kernel, device, failCode, ...cause });
}
