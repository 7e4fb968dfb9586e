import { ChurnMap, Queue } from "@millrace/base";
import type { Graph } from "../graph/graph.js";
import { COMMUTES } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { QUEUED } from "../graph/task-state.js";

interface Lock {
  holder: Task | undefined;
  /** The tasks that found it held. Some may have been cancelled since. */
  readonly parked: Queue<Task>;
}

/** Lets the members of a commute group run one at a time, in any order. */
export class CommuteLocks {
  /** Only locks that are held or waited for. */
  readonly #locks = new ChurnMap<Operand, Lock>();

  constructor(private readonly graph: Graph) {}

  /** Parks a queued task if another holds one of its locks. */
  parkIfLocked(task: Task): boolean {
    const held = lockedBy(task)
      .map((operand) => this.#locks.get(operand))
      .find((lock) => lock?.holder);
    if (!held) return false;
    held.parked.push(task);
    // The task may have been woken for another of its locks, which the next in line must now get instead.
    this.unlock(task);
    return true;
  }

  lock(task: Task): void {
    for (const operand of lockedBy(task)) {
      const lock = this.#locks.get(operand);
      if (lock) lock.holder = task;
      else this.#locks.set(operand, { holder: task, parked: new Queue() });
    }
  }

  /** Gives up the task's locks, and wakes one parked task for each that is free. That task does the same in its turn. */
  unlock(task: Task): void {
    for (const operand of task.operands) {
      const lock = this.#locks.get(operand);
      if (!lock || (lock.holder && lock.holder !== task)) continue;
      lock.holder = undefined;
      let next = lock.parked.shift();
      while (next && (next.state !== QUEUED || next === task)) next = lock.parked.shift();
      if (next) this.graph.putBack(next);
      if (lock.parked.length === 0) this.#locks.delete(operand);
    }
  }
}

function lockedBy({ operands, work }: Task): Operand[] {
  return operands.filter((_, slot) => work.modes[slot] & COMMUTES);
}
