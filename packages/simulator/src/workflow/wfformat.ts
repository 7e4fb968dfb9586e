import { invalid, isRecord, show } from "@millrace/base";
import type { DeviceInfo } from "@millrace/scheduler";
import { completeMachine, type Computer, computersOf, gpusOf, networkOf } from "../machine-description.js";
import { parserOf } from "../parse.js";
import type { MachineDescription } from "../types.js";
import { readFlatWfFormat, type WfInstance } from "./flat-wfformat.js";
import { indexNames, MAX_AMOUNT, type Workflow, type WorkflowEdge } from "./workflow.js";

/** For a task that has no recorded run. */
const USUAL_SECONDS = 1;
const USUAL_NODES = 4;
/** A gigabit network. */
const USUAL_BYTES_PER_SECOND = 125e6;

const parseWfFormat = parserOf("the WfFormat workflow", (z) => {
  const amount = z.number().min(0).max(MAX_AMOUNT);
  const names = z.array(z.string()).default([]);
  return z.object({
    workflow: z.object({
      specification: z.object(
        {
          tasks: z.array(
            z.object({ id: z.string(), parents: names, children: names, inputFiles: names, outputFiles: names }),
          ),
          files: z.array(z.object({ id: z.string(), sizeInBytes: amount })).default([]),
        },
        'expected an object, as in WfFormat 1.5, or in its place the list "tasks" or "jobs" of an earlier version',
      ),
      execution: z.object({ tasks: z.array(z.object({ id: z.string(), runtimeInSeconds: amount })) }).optional(),
    }),
  });
});

/** The layout decides, so that a file whose `schemaVersion` is missing or wrong still reads. */
function instanceOf(json: Record<string, unknown>): WfInstance {
  const { workflow } = json;
  const isFlat = isRecord(workflow) && !workflow.specification && (workflow.tasks ?? workflow.jobs) !== undefined;
  return isFlat ? readFlatWfFormat(json) : parseWfFormat(json).workflow;
}

interface Node extends Pick<DeviceInfo, "name" | "kind"> {
  readonly speed: number;
  /** Seconds for a byte to arrive, and to leave. */
  readonly inward: number;
  readonly outward: number;
  readonly agent?: string;
  /** Seconds for a byte to go to another host. */
  readonly across: number;
}

/** Each GPU and each CPU worker is a node. The workers share their host's memory. */
function nodesOn(computer: Computer, across: number): Node[] {
  const { cpu, agent } = computer;
  const nodes = [
    ...gpusOf(computer).map((gpu) => ({
      ...gpu,
      kind: "gpu" as const,
      inward: 1e-9 / gpu.uploadGBps,
      outward: 1e-9 / gpu.downloadGBps,
    })),
    ...Array.from({ length: cpu.workers }, () => ({ ...cpu, kind: "cpu" as const, inward: 0, outward: 0 })),
  ];
  return nodes.map((node) => ({ ...node, agent, across, name: agent ? `${node.name} on ${agent}` : node.name }));
}

function nodesOf(description: MachineDescription | undefined): Node[] {
  if (description === undefined) {
    const node = { kind: "cpu" as const, speed: 1, inward: 1 / USUAL_BYTES_PER_SECOND, outward: 0, across: 0 };
    return Array.from({ length: USUAL_NODES }, (_, index) => ({ ...node, name: `node ${index}` }));
  }
  const machine = completeMachine(description);
  const nodes = computersOf(machine).flatMap((computer) => nodesOn(computer, 1e-9 / networkOf(machine).GBps));
  if (nodes.length === 0) throw invalid("the machine has neither a GPU nor a CPU worker", "NO_DEVICE");
  return nodes;
}

/** An edge carries the files that its parent writes and its child reads. */
function edgesOf({ tasks, files }: WfInstance["specification"]): WorkflowEdge[] {
  const fileAt = indexNames(
    files.map(({ id }) => id),
    "file",
  );
  const writers = new Map<string, string[]>();
  for (const { id, outputFiles } of tasks)
    for (const file of outputFiles) writers.set(file, [...(writers.get(file) ?? []), id]);
  const sizesInto = new Map(tasks.map(({ id, parents }) => [id, new Map(parents.map((parent) => [parent, 0]))]));
  for (const { id, children } of tasks) {
    for (const child of children) sizesInto.set(child, (sizesInto.get(child) ?? new Map<string, number>()).set(id, 0));
  }
  for (const { id, inputFiles } of tasks) {
    const sizes = sizesInto.get(id) as Map<string, number>;
    for (const file of new Set(inputFiles)) {
      const size = files.length === 0 ? 0 : files[fileAt(file, `task ${show(id)}`)].sizeInBytes;
      const from = writers.get(file) ?? [];
      // Of several writers, only the task's parents can be meant.
      for (const writer of from.filter((each) => each !== id && (from.length === 1 || sizes.has(each)))) {
        sizes.set(writer, (sizes.get(writer) ?? 0) + size);
      }
    }
  }
  return [...sizesInto].flatMap(([to, sizes]) => [...sizes].map(([from, size]) => ({ from, to, size })));
}

export function readWfFormat(json: Record<string, unknown>, machine: MachineDescription | undefined): Workflow {
  const { specification, execution } = instanceOf(json);
  const nodes = nodesOf(machine);
  const tasks = specification.tasks.map(({ id }) => id);
  const taskAt = indexNames(tasks, "task");
  const seconds = tasks.map(() => USUAL_SECONDS);
  for (const { id, runtimeInSeconds } of execution?.tasks ?? [])
    seconds[taskAt(id, "the execution")] = runtimeInSeconds;
  return {
    processors: nodes.map(({ name, kind }) => ({ name, kind })),
    tasks,
    edges: edgesOf(specification),
    runSeconds: (task, node) => seconds[task] / nodes[node].speed,
    linkSpeed(from, to): number {
      const { outward, agent, across } = nodes[from];
      return 1 / (outward + (agent === nodes[to].agent ? 0 : across) + nodes[to].inward);
    },
  };
}
