import { createSimulation, type ExpandScope, MillraceError, type Task, type TaskEvent } from "@millrace/library";
import type { Diagram, DiagramNode } from "../terminal/diagram.js";
import type { Graph } from "./load-graph.js";
import { GraphFeeder } from "./feeder.js";
import { CALLER } from "./library-calls.js";

type Leaf = Pick<TaskEvent, "index" | "id" | "kernel">;

interface Observed {
  /** The graph's own tasks. */
  readonly tasks: readonly DiagramNode[];
  /** The tasks that run, with built-ins expanded. Each id starts with the position of its origin in `tasks`. */
  readonly leaves: readonly Leaf[];
  readonly waitsFor: ReadonlyMap<number, readonly number[]>;
  /** For each of `tasks`, the positions of those that its `after` names. */
  readonly named: readonly (readonly number[])[];
}

/** Submits the graph to a simulation, so that the dependencies are the very ones that a run would have. */
function observe(graph: Graph): Observed {
  const simulation = createSimulation({ policy: "eager" });
  const tasks: DiagramNode[] = [];
  const leaves: Leaf[] = [];
  const waitsFor = new Map<number, number[]>();
  const named: number[][] = [];
  const positions = new Map<unknown, number>();
  simulation.on("task", (leaf) => leaves.push(leaf));
  simulation.on("dependency", ({ from, to }) => waitsFor.get(to)?.push(from) ?? waitsFor.set(to, [from]));

  const submit: ExpandScope["submit"] = (kernel, buffers, ...[params, options]) => {
    const position = tasks.push({ id: options?.id ?? kernel.name, kernel: kernel.name }) - 1;
    // Without an id, the step of a copy or a fill is named after its place in the order, as in "copy#12".
    const id = (kernel as unknown) === CALLER ? undefined : String(position);
    const task = simulation.submit(kernel, buffers, ...([params, { id, after: options?.after }] as never));
    named.push((options?.after ?? []).flatMap((earlier) => positions.get(earlier) ?? []));
    positions.set(task, position);
    return task;
  };
  const onCall = (kernel: string, { id }: Task): void => {
    const position = tasks.length - 1;
    tasks[position] = { ...tasks[position], kernel };
    leaves.push({ index: Number(id.split("#")[1]), id: String(position), kernel });
  };
  new GraphFeeder(graph, { submit, onCall, buffer: simulation.buffer.bind(simulation) }).submitAll();
  try {
    simulation.run();
  } catch (error) {
    // A task that is too large for the simulated machine has its dependencies all the same.
    if (!(error instanceof MillraceError)) throw error;
  }
  return { tasks, leaves: leaves.sort((a, b) => a.index - b.index), waitsFor, named };
}

/** With `expand`, a built-in is shown as its tile tasks. */
export function inferDependencies(graph: Graph, expand: boolean): Diagram {
  const { tasks, leaves, waitsFor, named } = observe(graph);
  const taskOf = ({ id }: Leaf): number => Number.parseInt(id);
  const nodes = expand
    ? leaves.map((leaf) => ({ id: tasks[taskOf(leaf)].id + leaf.id.replace(/^\d+/, ""), kernel: leaf.kernel }))
    : tasks;
  const nodeOf = leaves.map((leaf, position) => (expand ? position : taskOf(leaf)));

  // The runtime's own steps, such as gathering tiles, are not drawn. An edge from one starts at the nodes it waits for.
  const standsFor = new Map<number, readonly number[]>(
    leaves.map(({ index }, position) => [index, [nodeOf[position]]]),
  );
  const upstream = (index: number): number[] => [...new Set(waitsFor.get(index)?.flatMap(resolve))];
  function resolve(index: number): readonly number[] {
    if (!standsFor.has(index)) standsFor.set(index, upstream(index));
    return standsFor.get(index)!;
  }

  // A built-in whose buffers are empty has no leaves, and so no edges but those that `after` gives it.
  const sources = nodes.map((_, position) => new Set(expand ? [] : named[position]));
  for (const [position, { index }] of leaves.entries()) {
    for (const source of upstream(index)) if (source !== nodeOf[position]) sources[nodeOf[position]].add(source);
  }
  return { nodes, predecessors: sources.map((set) => [...set].sort((a, b) => a - b)) };
}
