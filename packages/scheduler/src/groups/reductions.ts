import { ChurnMap, fillPattern } from "@millrace/base";
import { isSameShape, poison, WRITE } from "@millrace/memory";
import type { Graph } from "../graph/graph.js";
import type { KernelPlan, Reduction } from "../graph/kernel-plan.js";
import { ACCUMULATES, UNLISTED, UPDATE } from "../graph/modes.js";
import { Operand } from "../graph/operand.js";
import { inScopeOf, NO_PARAMS, Task, type TaskLane } from "../graph/task.js";
import { RETIRED } from "../graph/task-state.js";
import { Work } from "../graph/work.js";
import { stepWork } from "../steps/step.js";

/**
 * Lets the members of an accumulate group run at once, each lane on a partial of its own, and merges those at the end.
 */
export class Reductions {
  /** For each operand whose group is running, what each lane combines into. The first lane uses the operand itself. */
  readonly #partials = new ChurnMap<Operand, Map<TaskLane, Operand>>();
  /** For a partial, the task that writes the reduction's identity into it. */
  readonly #initialisers = new WeakMap<Operand, Task>();

  constructor(private readonly graph: Graph) {}

  /** The task's operands with this lane's partials in place of those it accumulates into, or a task to wait for. */
  bindPartials(task: Task, lane: TaskLane): readonly Operand[] | Task {
    const bound = [...task.operands];
    for (const [slot, target] of task.operands.entries()) {
      if (!(task.work.modes[slot] & ACCUMULATES)) continue;
      let partials = this.#partials.get(target);
      // Combining straight into the prior value saves a partial and its merge whenever one lane does all the work.
      if (!partials) this.#partials.set(target, (partials = new Map([[lane, target]])));
      let partial = partials.get(lane);
      if (!partial) partials.set(lane, (partial = this.#newPartial(task, slot)));
      const initialiser = this.#initialisers.get(partial);
      if (initialiser && initialiser.state !== RETIRED) return initialiser;
      if (partial.poison) poison(target, partial.poison);
      bound[slot] = partial;
    }
    return bound;
  }

  /** Adds the step that ends a group: it spawns a chain of merges, and waits for the last. */
  close(operand: Operand, { combine }: Reduction, closer: Task): void {
    const { graph } = this;
    const work = stepWork("merge", [UPDATE], {
      isInstant: true,
      ignoresPoison: true,
      run: (task) => {
        let last: Task | undefined;
        for (const partial of this.#takePartials(operand)) {
          last = this.#spawn(task, combine, operand, partial, last);
          graph.dispose(partial);
        }
        if (!last) return "done";
        graph.putBack(task, last);
        return "started";
      },
    });
    graph.add(new Task(work, [operand], NO_PARAMS, inScopeOf(closer)));
  }

  /** Frees the partials of an operand that has been freed before its group was closed. */
  forget(operand: Operand): void {
    if (this.#partials.size > 0) for (const partial of this.#takePartials(operand)) this.graph.dispose(partial);
  }

  #takePartials(operand: Operand): Operand[] {
    const partials = this.#partials.get(operand);
    if (!partials) return [];
    this.#partials.delete(operand);
    return [...partials.values()].filter((partial) => partial !== operand);
  }

  #newPartial(task: Task, slot: number): Operand {
    const { name, type } = task.operands[slot];
    const shape = task.shapes?.[slot] ?? task.operands[slot].shape;
    const { identity } = (task.work.kernel as KernelPlan).reductions[slot] as Reduction;
    const partial = new Operand(`${name} (partial)`, type, shape);
    if (typeof identity === "number") partial.origin = { kind: "fill", pattern: fillPattern(type, identity) };
    else this.#initialisers.set(partial, this.#spawn(task, identity, partial));
    return partial;
  }

  #spawn(requester: Task, kernel: KernelPlan, written: Operand, read?: Operand, after?: Task): Task {
    const modes = kernel.modes.map((mode) => mode | UNLISTED);
    const operands = modes.map((mode) => (mode & WRITE ? written : (read as Operand)));
    const work = new Work(kernel.name, modes, { kernel });
    const task = new Task(work, operands, kernel.defaultParams, inScopeOf(requester));
    // A partial has the shape that its group's tasks saw, and the result must be seen in the same.
    if (read && !isSameShape(read.shape, written.shape)) task.shapes = operands.map(() => read.shape);
    return this.graph.add(task, [after]);
  }
}
