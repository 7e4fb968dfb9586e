import { overlaps } from "@millrace/base";
import type { Graph } from "./graph.js";
import { UNLISTED, UPDATE } from "./modes.js";
import type { Operand } from "./operand.js";
import { type Flight, IN_FLIGHT, inScopeOf, Task, Work } from "./task.js";

/**
 * Kernels that have failed and cannot be stopped: on a GPU, or in a system call. The task retires at once, so that
 * what depends on it is skipped on time. A stand-in holds its memory until the kernel ends, and only those who would
 * write where the kernel does have to wait for that.
 */
export class Runaways {
  /** It is a plain field because every task asks. */
  isEmpty = true;
  readonly #standIns = new Set<Task>();

  /** Takes the flight from its task, which has settled. */
  adopt(graph: Graph, flight: Flight): void {
    const { task, data, kernel } = flight;
    const modes = task.work.modes.map((mode) => (mode & UPDATE) | UNLISTED);
    const work = new Work(kernel.name, modes, kernel, undefined, task.work.isLeaf);
    const standIn = new Task(work, data, task.params, inScopeOf(task));
    ({ outcome: standIn.outcome, error: standIn.error } = task);
    standIn.state = IN_FLIGHT;
    standIn.flight = flight;
    flight.task = standIn;
    task.flight = undefined;
    this.#standIns.add(graph.add(standIn));
    this.isEmpty = false;
  }

  noteRetired(task: Task): void {
    this.#standIns.delete(task);
    this.isEmpty = this.#standIns.size === 0;
  }

  /** The stand-in that the task must wait for, if any. */
  inTheWayOf(task: Task): Task | undefined {
    // Returning a loan writes nothing, and waits by itself for whatever touches the array.
    if (task.work.step?.isHousekeeping && !task.data[0].root) return undefined;
    const written = writtenBy(task);
    return [...this.#standIns].find((standIn) => writtenBy(standIn).some((a) => written.some((b) => meet(a, b))));
  }
}

function writtenBy(task: Task): Operand[] {
  return task.data.filter((_, slot) => task.writes(slot));
}

function meet(a: Operand, b: Operand): boolean {
  return a === b || ((a.root ?? a) === (b.root ?? b) && overlaps(a.box, b.box));
}
