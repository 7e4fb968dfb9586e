import { Queue } from "@millrace/base";
import { READ, supersede, WRITE } from "@millrace/memory";
import type { Reduction } from "./kernel-plan.js";
import { ACCUMULATES, COMMUTES, ORDER, UNLISTED } from "./modes.js";
import type { GroupKey, Operand } from "./operand.js";
import { PendingList } from "./pending-list.js";
import { NO_TASKS, Task, type TaskLane } from "./task.js";
import { DORMANT, RETIRED, WAITING } from "./task-state.js";
import type { Tracer } from "./tracer.js";
import { NO_OP, Work } from "./work.js";

export const BARRIER = new Work("barrier", [ORDER], { step: NO_OP });
export const JOIN = new Work("join", [], { step: NO_OP });
const NO_OPERANDS: readonly Operand[] = [];

function groupKeyOf({ work }: Task, slot: number): GroupKey | undefined {
  const mode = work.modes[slot];
  if (mode === READ) return mode;
  if (!(mode & (COMMUTES | ACCUMULATES))) return undefined;
  const reduction = work.kernel?.reductions[slot];
  if (!reduction) return mode;
  // An object as the key means that the group has partials to merge. A reduction that runs one task at a time has none,
  // but must still not mix with other commuting tasks. So its key is a number, negative to differ from every mode.
  return mode & ACCUMULATES ? reduction : -1 - reduction.combine.program.id;
}

/** What the graph tells the features that keep state of their own about tasks and operands. */
export interface GraphHooks {
  /** `closer` is about to end an accumulate group. The step that merges the group's partials must be added now. */
  closeReduction(operand: Operand, reduction: Reduction, closer: Task): void;
  /** One of the runtime's own tasks or steps is retiring. */
  retiring(task: Task): void;
  /** A disposed operand has no uses left but unlisted ones. */
  unneeded(operand: Operand): void;
  freed(operand: Operand): void;
}

/** Infers the edges that make any order of execution equal to the order of submission. */
export class Graph {
  readonly tasks = new PendingList<Task>();
  /** Tasks with no unretired predecessor, which the core has yet to look at. */
  readonly unblocked = new Queue<Task>();
  /** How many of `tasks` are dormant. */
  dormant = 0;
  nextIndex = 0;
  /** How many leaf tasks have been submitted. */
  leaves = 0;
  onAdded: ((task: Task) => void) | undefined;
  onEdge: ((from: Task, to: Task) => void) | undefined;
  /** Undefined while there are none, which is the cheapest thing to check. */
  tracers: readonly Tracer[] | undefined;

  constructor(private readonly hooks: GraphHooks) {}

  add(task: Task, after?: readonly (Task | undefined)[]): Task {
    const { operands, work } = task;
    for (let slot = 0; slot < operands.length; slot++) {
      const { groupKey } = operands[slot];
      if (groupKey !== undefined && !(work.modes[slot] & UNLISTED))
        this.#closeGroup(operands[slot], groupKey, groupKeyOf(task, slot), task);
    }
    task.index = this.nextIndex++;
    this.tasks.add(task);
    if (work.isLeaf && task.outcome === undefined) this.leaves++;
    for (let slot = 0; slot < operands.length; slot++) {
      const operand = operands[slot];
      const mode = work.modes[slot];
      if (mode & UNLISTED) operand.unlistedUses++;
      else this.#access(task, operand, groupKeyOf(task, slot));
      // Recomputations, which are unlisted, and housekeeping write a handle without changing its value.
      if ((mode & (WRITE | UNLISTED)) === WRITE) {
        const { watches } = operand.root ?? operand;
        if (watches !== undefined && !work.step?.isHousekeeping) watches.noteWrite(operand);
      }
    }
    if (after) for (const predecessor of after) this.addEdge(predecessor, task);
    if (task.state === DORMANT) this.dormant++;
    else if (task.predecessorsLeft === 0) this.unblocked.push(task);
    else if (task.predecessorsLeft === task.predecessorsOnLane) task.lane?.noteFollower(task);
    if (this.tracers) for (const tracer of this.tracers) tracer.added(task, after);
    this.onAdded?.(task);
    return task;
  }

  /** A step that waits for all of the operand's uses so far, and for `after`. */
  barrier(operand: Operand, after?: readonly Task[]): Task {
    return this.add(new Task(BARRIER, [operand]), after);
  }

  join(after: readonly (Task | undefined)[]): Task {
    return this.add(new Task(JOIN, NO_OPERANDS), after);
  }

  addEdge(from: Task | undefined, to: Task): void {
    if (from === undefined || from.state === RETIRED) return;
    const { successors, job } = from;
    if (successors === NO_TASKS) from.successors = [to];
    else if (successors[successors.length - 1] === to) return;
    else successors.push(to);
    to.predecessorsLeft++;
    if (job?.isLaunched) countOnLane(to, job.lane as TaskLane);
    if (from.state === DORMANT) this.wake(from);
    this.onEdge?.(from, to);
  }

  /** Makes a task `waiting` again, for `predecessor` if that is given. It must hold no memory and no lock. */
  putBack(task: Task, predecessor?: Task): void {
    task.moveTo(WAITING);
    this.addEdge(predecessor, task);
    if (task.predecessorsLeft === 0) this.unblocked.push(task);
  }

  wake(task: Task): void {
    this.dormant--;
    this.putBack(task);
  }

  /** Notes that a task has been launched on a lane, where its successors may now queue behind it. */
  launched(task: Task, lane: TaskLane): void {
    const { successors } = task;
    if (this.tracers) for (const tracer of this.tracers) tracer.launched(task);
    for (let index = 0; index < successors.length; index++) {
      const successor = successors[index];
      countOnLane(successor, lane);
      if (successor.lane === lane && successor.predecessorsLeft === successor.predecessorsOnLane)
        lane.noteFollower(successor);
    }
  }

  /** Notes that a task has left its lane, whether it ran or not. */
  leftLane({ successors }: Task, lane: TaskLane): void {
    for (let index = 0; index < successors.length; index++) {
      const successor = successors[index];
      if (successor.lane === lane && successor.predecessorsOnLane > 0) successor.predecessorsOnLane--;
    }
  }

  retire(task: Task): void {
    const { operands, work, successors } = task;
    if (task.state === DORMANT) this.dormant--;
    task.moveTo(RETIRED);
    this.tasks.noteRetired();
    for (let slot = 0; slot < operands.length; slot++) {
      const operand = operands[slot];
      if (work.modes[slot] & UNLISTED) operand.unlistedUses--;
      else operand.uses.noteRetired();
      if (operand.writer === task) operand.writer = undefined;
      if (operand.disposed) this.#freeIfUnused(operand);
    }
    for (let index = 0; index < successors.length; index++) {
      const successor = successors[index];
      const waiting = --successor.predecessorsLeft;
      if (successor.state !== WAITING) continue;
      if (waiting === 0) this.unblocked.push(successor);
      else if (waiting === successor.predecessorsOnLane && successor.lane?.isOnlyLane)
        successor.lane.noteFollower(successor);
    }
    if (!work.isLeaf) this.hooks.retiring(task);
    // The program may hold on to the task, and must not keep the rest of the graph alive through it.
    task.successors = NO_TASKS;
    task.operands = NO_OPERANDS;
    if (task.constraints.after) task.constraints = { ...task.constraints, after: undefined };
  }

  dispose(operand: Operand): void {
    operand.disposed = true;
    if (this.tracers) for (const tracer of this.tracers) tracer.disposed(operand);
    this.#freeIfUnused(operand);
  }

  #freeIfUnused(operand: Operand): void {
    if (operand.uses.count > 0) return;
    if (operand.unlistedUses > 0) return this.hooks.unneeded(operand);
    supersede(operand);
    this.hooks.freed(operand);
  }

  /** Puts one step between two groups, so that n tasks after m cost n + m edges rather than n × m. */
  #closeGroup(operand: Operand, open: GroupKey, next: GroupKey | undefined, closer: Task): void {
    if (open === next) return;
    if (typeof open === "object") {
      operand.groupKey = undefined;
      this.hooks.closeReduction(operand, open, closer);
    } else if (next !== undefined && operand.uses.count > 0) this.barrier(operand);
  }

  /**
   * Adds the edges for one use of an operand. An exclusive use, which has no `key`, waits for the members of the open
   * group, or for the last writer if there are none. A member of a group waits only for the last writer.
   */
  #access(task: Task, operand: Operand, key: GroupKey | undefined): void {
    const { uses } = operand;
    const writer = operand.writer as Task | undefined;
    let hasMembers = false;
    if (key === undefined) {
      for (let distance = 0, use; (use = uses.fromEnd(distance)) && use !== writer; distance++) {
        hasMembers ||= use.state !== RETIRED;
        this.addEdge(use as Task, task);
      }
      operand.writer = task;
    }
    if (!hasMembers) this.addEdge(writer, task);
    operand.groupKey = key;
    uses.add(task);
  }
}

function countOnLane(task: Task, lane: TaskLane): void {
  if (task.predecessorsOnLane === 0) task.lane = lane;
  if (task.lane === lane) task.predecessorsOnLane++;
}
