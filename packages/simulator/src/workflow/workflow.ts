import { show } from "@millrace/base";
import type { DeviceInfo } from "@millrace/scheduler";
import { badFile } from "../parse.js";

/** Bounds costs and sizes, so that their sums stay finite. */
export const MAX_AMOUNT = 1e18;
const CYCLE_SHOWN = 10;

export interface WorkflowEdge {
  readonly from: string;
  readonly to: string;
  readonly size: number;
}

/** What all the workflow formats come down to. Times are in seconds. */
export interface Workflow {
  readonly processors: readonly Pick<DeviceInfo, "name" | "kind">[];
  readonly tasks: readonly string[];
  readonly edges: readonly WorkflowEdge[];
  /** The run time, given indices into `tasks` and `processors`. */
  runSeconds(task: number, processor: number): number;
  /** How much of an edge's size gets from one processor to another in a second. */
  linkSpeed(from: number, to: number): number;
}

/** Returns a function from a name to its index in the list, which throws for a name that is not there. */
export function indexNames(names: readonly string[], noun: string): (name: string, namedBy: string) => number {
  const indices = new Map<string, number>();
  for (const [at, name] of names.entries()) {
    if (indices.has(name)) throw badFile(`the workflow has two ${noun}s called ${show(name)}`);
    indices.set(name, at);
  }
  return (name, namedBy) => {
    const at = indices.get(name);
    if (at === undefined) throw badFile(`${namedBy} names the ${noun} ${show(name)}, which the workflow does not have`);
    return at;
  };
}

/** The tasks' indices, each after all of its parents, and otherwise as listed. */
export function parentsFirst(names: readonly string[], parents: readonly (readonly number[])[]): number[] {
  const order = new Set<number>();
  const onPath = new Set<number>();
  const visited = names.map(() => 0);
  for (let root = 0; root < names.length; root++) {
    const path = order.has(root) ? [] : [root];
    while (path.length > 0) {
      const task = path[path.length - 1];
      onPath.add(task);
      const parent = parents[task].at(visited[task]++);
      if (parent === undefined) {
        order.add(task);
        onPath.delete(task);
        path.pop();
      } else if (onPath.has(parent)) {
        const cycle = [parent, ...path.slice(path.indexOf(parent)).toReversed()].map((at) => show(names[at]));
        const shown = cycle.length > CYCLE_SHOWN ? [...cycle.slice(0, CYCLE_SHOWN), "…"] : cycle;
        throw badFile(`the workflow has a cycle: ${shown.join(" → ")}`);
      } else if (!order.has(parent)) path.push(parent);
    }
  }
  return [...order];
}
