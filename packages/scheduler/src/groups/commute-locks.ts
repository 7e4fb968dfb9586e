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
    const taken = lockedBy(task)
      .map((operand) => this.#locks.get(operand))
      .find((lock) => lock?.holder);
    if (!taken) return false;
    taken.parked.push(task);
    // The task may have been woken because another of its locks came free. It cannot use that lock now, so the next
    // task that is parked there must be woken.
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

  /**
   * Releases the task's locks, and wakes one parked task for each free lock. That task wakes the next when it unlocks.
   */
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
