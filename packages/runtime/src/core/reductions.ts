import { type ElementType, fillPattern, rangeOf } from "@millrace/base";
import { poison, WRITE } from "@millrace/memory";
import type { KernelPlan } from "../kernel/plan.js";
import type { Lane } from "./device.js";
import type { Graph } from "./graph.js";
import { ACCUMULATES, UNLISTED, UPDATE } from "./modes.js";
import { Operand } from "./operand.js";
import { inScopeOf, NO_PARAMS, RETIRED, Task, Work } from "./task.js";

/** How partials start and merge. Neighbouring tasks form one group when they have the very same Reduction. */
export interface Reduction {
  /** The value that fills a new partial, or a kernel that overwrites it. */
  readonly identity: number | KernelPlan;
  readonly combine: KernelPlan;
}

export function identityOf(operation: "sum" | "min" | "max", type: ElementType): number {
  return operation === "sum" ? 0 : rangeOf(type)[operation === "min" ? 1 : 0];
}

function spawn(graph: Graph, sponsor: Task, kernel: KernelPlan, written: Operand, read?: Operand, after?: Task): Task {
  const modes = kernel.work.modes.map((mode) => mode | UNLISTED);
  const data = modes.map((mode) => (mode & WRITE ? written : (read as Operand)));
  const work = new Work(kernel.name, modes, kernel);
  return graph.add(new Task(work, data, kernel.defaultParams, inScopeOf(sponsor)), [after]);
}

/** The task's operands with this lane's partials in place of those it accumulates into, or a task to wait for. */
export function bindPartials(graph: Graph, task: Task, lane: Lane): readonly Operand[] | Task {
  const bound = [...task.data];
  for (const [slot, target] of task.data.entries()) {
    if (!(task.work.modes[slot] & ACCUMULATES)) continue;
    // Combining straight into the prior value saves a partial and its merge whenever one lane does all the work.
    const partials = (target.partials ??= new Map([[lane, target]]));
    let partial = partials.get(lane);
    if (!partial) {
      const { identity } = (task.work.kernel as KernelPlan).reductions[slot] as Reduction;
      partial = new Operand(`${target.name} (partial)`, target.type, target.shape);
      if (typeof identity === "number") partial.origin = { kind: "fill", pattern: fillPattern(target.type, identity) };
      else partial.initialiser = spawn(graph, task, identity, partial);
      partials.set(lane, partial);
    }
    if (partial.initialiser && partial.initialiser.state !== RETIRED) return partial.initialiser;
    if (partial.poison) poison(target, partial.poison);
    bound[slot] = partial;
  }
  return bound;
}

/** The step that ends a group: it spawns a chain of merges, and waits for the last. */
export function closeReduction(operand: Operand, { combine }: Reduction, closer: Task): Task {
  const work = Work.ofStep("merge", [UPDATE], {
    instant: true,
    ignoresPoison: true,
    run(task, { graph }) {
      let last: Task | undefined;
      for (const partial of operand.partials?.values() ?? []) {
        if (partial === operand) continue;
        last = spawn(graph, task, combine, operand, partial, last);
        graph.dispose(partial);
      }
      operand.partials = undefined;
      if (!last) return "done";
      graph.putBack(task, last);
      return "started";
    },
  });
  return new Task(work, [operand], NO_PARAMS, inScopeOf(closer));
}
