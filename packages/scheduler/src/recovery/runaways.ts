import type { ScheduledJob } from "../dispatch/job.js";
import type { Graph } from "../graph/graph.js";
import { UNLISTED, UPDATE } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import { inScopeOf, Task } from "../graph/task.js";
import { ACTIVE } from "../graph/task-state.js";
import { Work } from "../graph/work.js";

/**
 * Kernels that have failed and cannot be stopped: on a GPU, or in a system call. The task retires at once, so that
 * what depends on it is skipped on time. A stand-in task holds its memory until the kernel ends. Only tasks that would
 * write to the same elements have to wait for that.
 */
export class Runaways {
  /** Whether there is no runaway. Every task checks this, so it is a field and not a getter. */
  isEmpty = true;
  readonly #standIns = new Set<Task>();

  constructor(private readonly graph: Graph) {}

  /** Moves the job from its task, which has settled, to a new stand-in task. */
  adopt(job: ScheduledJob): void {
    const { task, operands, kernel } = job;
    const modes = task.work.modes.map((mode) => (mode & UPDATE) | UNLISTED);
    const work = new Work(kernel.name, modes, { kernel, isLeaf: task.work.isLeaf });
    const standIn = new Task(work, operands, task.params, inScopeOf(task));
    ({ outcome: standIn.outcome, error: standIn.error } = task);
    standIn.moveTo(ACTIVE);
    standIn.job = job;
    job.task = standIn;
    task.job = undefined;
    this.#standIns.add(this.graph.add(standIn));
    this.isEmpty = false;
  }

  noteRetired(task: Task): void {
    this.#standIns.delete(task);
    this.isEmpty = this.#standIns.size === 0;
  }

  /** The stand-in that the task must wait for, if any. */
  inTheWayOf(task: Task): Task | undefined {
    // Returning a loan writes nothing, and waits by itself for whatever touches the array.
    if (task.work.step?.isHousekeeping && !task.operands[0].root) return undefined;
    const written = writtenBy(task);
    return [...this.#standIns].find((standIn) => writtenBy(standIn).some((a) => written.some((b) => overlap(a, b))));
  }
}

function writtenBy(task: Task): Operand[] {
  return task.operands.filter((_, slot) => task.writes(slot));
}

function overlap(a: Operand, b: Operand): boolean {
  return a === b || ((a.root ?? a) === (b.root ?? b) && a.meets(b));
}
