import { Queue } from "@millrace/base";
import { READ, supersede } from "@millrace/memory";
import type { Lane } from "./device.js";
import { ACCUMULATES, COMMUTES, ORDER, UNLISTED } from "./modes.js";
import type { GroupKey, Operand } from "./operand.js";
import { PendingList } from "./pending-list.js";
import { closeReduction } from "./reductions.js";
import { DORMANT, NO_TASKS, NOTHING, RETIRED, Task, WAITING, Work } from "./task.js";
import { prepareView } from "./views.js";

const BARRIER = Work.ofStep("barrier", [ORDER], NOTHING);
const JOIN = Work.ofStep("join", [], NOTHING);
const NO_OPERANDS: readonly Operand[] = [];

function groupKeyOf({ work }: Task, slot: number): GroupKey | undefined {
  const mode = work.modes[slot];
  if (mode === READ) return mode;
  if (!(mode & (COMMUTES | ACCUMULATES))) return undefined;
  const reduction = work.kernel?.reductions[slot];
  if (!reduction) return mode;
  // A reduction whose tasks take turns still commutes only with itself.
  return mode & ACCUMULATES ? reduction : -1 - reduction.combine.program.id;
}

/** Infers the edges that make any order of execution equal to the order of submission. */
export class Graph {
  readonly tasks = new PendingList();
  /** Tasks with no unretired predecessor, which the core has yet to look at. */
  readonly unblocked = new Queue<Task>();
  /** How many of `tasks` are dormant. */
  dormant = 0;
  nextIndex = 0;
  /** How many leaf tasks have been submitted. */
  leaves = 0;
  onAdded: ((task: Task) => void) | undefined;
  onEdge: ((from: Task, to: Task) => void) | undefined;

  /** Adds a task of the user's, after the steps that reconcile tiles with their roots. */
  submit(task: Task): void {
    const { data, work } = task;
    for (let slot = 0; slot < data.length; slot++) {
      const { view } = data[slot];
      if (view !== undefined && !(work.modes[slot] & UNLISTED)) prepareView(this, view, work.modes[slot], task);
    }
    if (work.isLeaf) this.leaves++;
    this.add(
      task,
      task.constraints.after?.map(({ gate }) => gate),
    );
  }

  add(task: Task, after?: readonly (Task | undefined)[]): Task {
    const { data, work } = task;
    for (let slot = 0; slot < data.length; slot++) {
      const { groupKey } = data[slot];
      if (groupKey !== undefined && !(work.modes[slot] & UNLISTED))
        this.#closeGroup(data[slot], groupKey, groupKeyOf(task, slot), task);
    }
    task.index = this.nextIndex++;
    this.tasks.add(task);
    for (let slot = 0; slot < data.length; slot++) {
      if (work.modes[slot] & UNLISTED) data[slot].unlistedUses++;
      else this.#access(task, data[slot], groupKeyOf(task, slot));
    }
    if (after) for (const predecessor of after) this.link(predecessor, task);
    if (task.state === DORMANT) this.dormant++;
    else if (task.waiting === 0) this.unblocked.push(task);
    else if (task.waiting === task.ahead) noteFollower(task, task.lane as Lane);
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

  link(from: Task | undefined, to: Task): void {
    if (from === undefined || from.state === RETIRED) return;
    const { successors, flight } = from;
    if (successors === NO_TASKS) from.successors = [to];
    else if (successors[successors.length - 1] === to) return;
    else successors.push(to);
    to.waiting++;
    if (flight?.isLaunched) countAhead(to, flight.lane as Lane);
    if (from.state === DORMANT) this.wake(from);
    this.onEdge?.(from, to);
  }

  /** Sends a task that holds nothing back to wait for `predecessor`, or to be looked at afresh. */
  putBack(task: Task, predecessor?: Task): void {
    task.state = WAITING;
    this.link(predecessor, task);
    if (task.waiting === 0) this.unblocked.push(task);
  }

  wake(task: Task): void {
    this.dormant--;
    this.putBack(task);
  }

  /** Notes that a task has been launched on a lane, where its successors may now queue behind it. */
  launched({ successors }: Task, lane: Lane): void {
    for (let index = 0; index < successors.length; index++) {
      const successor = successors[index];
      countAhead(successor, lane);
      if (successor.lane === lane && successor.waiting === successor.ahead) noteFollower(successor, lane);
    }
  }

  landed({ successors }: Task, lane: Lane): void {
    for (let index = 0; index < successors.length; index++) {
      const successor = successors[index];
      if (successor.lane === lane && successor.ahead > 0) successor.ahead--;
    }
  }

  retire(task: Task): void {
    const { data, work, successors } = task;
    if (task.state === DORMANT) this.dormant--;
    task.state = RETIRED;
    this.tasks.noteRetired();
    for (let slot = 0; slot < data.length; slot++) {
      const operand = data[slot];
      if (work.modes[slot] & UNLISTED) operand.unlistedUses--;
      else operand.uses.noteRetired();
      if (operand.writer === task) operand.writer = undefined;
      if (operand.recomputer === task) operand.recomputer = undefined;
      if (operand.disposed) this.#freeIfUnused(operand);
    }
    for (let index = 0; index < successors.length; index++) {
      const successor = successors[index];
      const waiting = --successor.waiting;
      if (successor.state !== WAITING) continue;
      if (waiting === 0) this.unblocked.push(successor);
      else if (waiting === successor.ahead && successor.lane?.device.workers === 1)
        successor.lane.noteFollower(successor);
    }
    work.step?.retired?.(task);
    // A handle may keep the task alive; it must not keep the graph alive too.
    task.successors = NO_TASKS;
    task.data = NO_OPERANDS;
    if (task.constraints.after) task.constraints = { ...task.constraints, after: undefined };
  }

  dispose(operand: Operand): void {
    operand.disposed = true;
    this.#freeIfUnused(operand);
  }

  #freeIfUnused(operand: Operand): void {
    if (operand.uses.count > 0) return;
    const { recomputer } = operand;
    // One that has only just been woken is not worth running either, now that nothing can read its result.
    const isUnstarted = recomputer?.state === DORMANT || (recomputer?.state === WAITING && recomputer.waiting === 0);
    if (isUnstarted) return this.retire(recomputer);
    if (operand.unlistedUses > 0) return;
    supersede(operand);
    operand.partials?.forEach((partial) => partial === operand || this.dispose(partial));
    operand.partials = operand.recipe = undefined;
  }

  /** Puts one step between two groups, so that n tasks after m cost n + m edges rather than n × m. */
  #closeGroup(operand: Operand, open: GroupKey, next: GroupKey | undefined, closer: Task): void {
    if (open === next) return;
    if (typeof open === "object") {
      operand.groupKey = undefined;
      this.add(closeReduction(operand, open, closer));
    } else if (next !== undefined && operand.uses.count > 0) this.barrier(operand);
  }

  #access(task: Task, operand: Operand, key: GroupKey | undefined): void {
    const { writer, uses } = operand;
    let hasMembers = false;
    if (key === undefined) {
      const { items } = uses;
      for (let at = items.length - 1; at >= 0 && items[at] !== writer; at--) {
        hasMembers ||= items[at].state !== RETIRED;
        this.link(items[at], task);
      }
      operand.writer = task;
    }
    if (!hasMembers) this.link(writer, task);
    operand.groupKey = key;
    uses.add(task);
  }
}

function countAhead(task: Task, lane: Lane): void {
  if (task.ahead === 0) task.lane = lane;
  if (task.lane === lane) task.ahead++;
}

/** Among several workers only a chain stays on one: a task's other successors are better off on idle workers. */
function noteFollower(task: Task, lane: Lane): void {
  if (lane.device.workers === 1 || lane.last?.task.successors[0] === task) lane.noteFollower(task);
}
