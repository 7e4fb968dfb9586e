import { invalid, isRecord, show } from "@millrace/base";
import { badFile, parserOf } from "../parse.js";
import type { MachineDescription } from "../types.js";
import { readWfFormat } from "./wfformat.js";
import { indexNames, MAX_AMOUNT, type Workflow } from "./workflow.js";

const MAX_PROCESSORS = 1024;

const parseDagBench = parserOf("the DAGBench workflow", (z) => {
  const amount = z.number().min(0).max(MAX_AMOUNT);
  const speed = z.number().min(1 / MAX_AMOUNT);
  const arrow = { source: z.string(), target: z.string() };
  return z.object({
    task_graph: z.object({
      tasks: z.array(z.object({ name: z.string(), cost: amount })),
      dependencies: z.array(z.object({ ...arrow, size: amount })).default([]),
    }),
    network: z.object({
      nodes: z
        .array(z.object({ name: z.string(), speed }))
        .min(1)
        .max(MAX_PROCESSORS),
      edges: z.array(z.object({ ...arrow, speed })).default([]),
    }),
  });
});

const parseCostTable = parserOf("the cost table", (z) => {
  const amount = z.number().min(0).max(MAX_AMOUNT);
  return z.object({
    processors: z.array(z.string()).min(1).max(MAX_PROCESSORS),
    tasks: z.array(z.object({ id: z.string(), cost: z.array(amount) })),
    edges: z.array(z.object({ from: z.string(), to: z.string(), comm: amount })).default([]),
  });
});

function readDagBench(json: unknown): Workflow {
  const { task_graph: graph, network } = parseDagBench(json);
  const processors = network.nodes.map(({ name }) => name);
  const nodeAt = indexNames(processors, "node");
  const speeds = processors.map((_, from) => processors.map((__, to) => (from === to ? Infinity : 0)));
  for (const [at, link] of network.edges.entries()) {
    const [from, to] = [link.source, link.target].map((name) => nodeAt(name, `network.edges[${at}]`));
    if (from === to) continue;
    speeds[from][to] = link.speed;
    // A link that is listed once serves both ways.
    speeds[to][from] ||= link.speed;
  }
  // Nodes without a link of their own are joined by the route whose slowest link is fastest.
  const widest = speeds.map((row) => [...row]);
  const isComplete = speeds.every((row) => !row.includes(0));
  for (const via of isComplete ? [] : processors.keys()) {
    for (const row of widest)
      for (const to of row.keys()) row[to] = Math.max(row[to], Math.min(row[via], widest[via][to]));
  }
  const apart = widest[0].indexOf(0);
  if (apart >= 0) throw badFile(`no links join the nodes ${show(processors[0])} and ${show(processors[apart])}`);
  return {
    processors: processors.map((name) => ({ name, kind: "cpu" })),
    tasks: graph.tasks.map(({ name }) => name),
    edges: graph.dependencies.map(({ source, target, size }) => ({ from: source, to: target, size })),
    runSeconds: (task, processor) => graph.tasks[task].cost / network.nodes[processor].speed,
    linkSpeed: (from, to) => speeds[from][to] || widest[from][to],
  };
}

function readCostTable(json: unknown): Workflow {
  const { processors, tasks, edges } = parseCostTable(json);
  const odd = tasks.find(({ cost }) => cost.length !== processors.length);
  if (odd) throw badFile(`task ${show(odd.id)} has ${odd.cost.length} costs for ${processors.length} processors`);
  return {
    processors: processors.map((name) => ({ name, kind: "cpu" })),
    tasks: tasks.map(({ id }) => id),
    edges: edges.map(({ from, to, comm }) => ({ from, to, size: comm })),
    runSeconds: (task, processor) => tasks[task].cost[processor],
    linkSpeed: () => 1,
  };
}

/**
 * Whether parsed JSON is meant as a WfFormat workflow, a DAGBench workflow or a cost table. It may still be invalid.
 */
export function isWorkflow(json: unknown): boolean {
  // A graph file with a stray key is still a graph file, and should be told of that key.
  if (!isRecord(json) || "buffers" in json) return false;
  return ["workflow", "task_graph", "processors"].some((key) => key in json);
}

export function readWorkflow(json: unknown, machine: MachineDescription | undefined): Workflow {
  if (!isRecord(json) || !isWorkflow(json)) {
    throw badFile(
      'a workflow has the key "workflow" (WfFormat), "task_graph" (DAGBench) or "processors" (a cost table)',
    );
  }
  if ("workflow" in json) return readWfFormat(json, machine);
  if (machine !== undefined) throw invalid("this workflow describes its own machine, so it cannot be given another");
  return "task_graph" in json ? readDagBench(json) : readCostTable(json);
}
