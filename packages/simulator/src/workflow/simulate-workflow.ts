import { checkKeys, checkOptional, show } from "@millrace/base";
import { DefinedKernel, settingsOf } from "@millrace/runtime/engine";
import { Operand, Task, UNCONSTRAINED } from "@millrace/scheduler";
import type { SimulationResult, WorkflowOptions } from "../types.js";
import { VirtualRuntime } from "../virtual-runtime.js";
import { readWorkflow } from "./formats.js";
import { Network } from "./network.js";
import { indexNames, parentsFirst, type Workflow } from "./workflow.js";

/** A kernel without code, with one buffer for each edge into and out of a task. */
function placeholderKernel(name: string, inputs: number, outputs: number): DefinedKernel {
  const slots = Array.from({ length: inputs + outputs }, (_, slot) => {
    const kind =
      slot < inputs ? ({ access: "read", use: "read" } as const) : ({ access: "write", use: "overwrite" } as const);
    return { ...kind, name: `edge${slot}`, type: "u8" as const, types: ["u8" as const], scratchShape: undefined };
  });
  return new DefinedKernel({
    definition: { name, buffers: {} },
    program: { id: -1, name, slots, params: [] },
    slots,
    reductions: [],
    defaults: [],
    workgroups: [],
    cudaLaunch: [],
    cost: undefined,
  });
}

class WorkflowRuntime extends VirtualRuntime {
  submitWorkflow({ tasks, edges }: Workflow): void {
    const taskAt = indexNames(tasks, "task");
    const ends = tasks.map(() => ({ parents: [] as number[], inputs: [] as Operand[], outputs: [] as Operand[] }));
    for (const { from, to, size } of edges) {
      const [parent, child] = [from, to].map((name) => taskAt(name, `the edge from ${show(from)} to ${show(to)}`));
      const operand = new Operand(`${from} → ${to}`, "u8", [size]);
      ends[parent].outputs.push(operand);
      ends[child].inputs.push(operand);
      ends[child].parents.push(parent);
    }
    const kernels = new Map<string, DefinedKernel>();
    for (const at of parentsFirst(
      tasks,
      ends.map(({ parents }) => parents),
    )) {
      const { inputs, outputs } = ends[at];
      // Reports group tasks by kernel, so tasks whose names differ only in a final number get the same kernel name.
      const stage = tasks[at].replace(/(?:_ID)?[\d_-]{1,32}$/, "") || "task";
      const key = `${inputs.length} ${outputs.length} ${stage}`;
      const kernel = kernels.get(key) ?? placeholderKernel(stage, inputs.length, outputs.length);
      kernels.set(key, kernel);
      this.enter(
        new Task(kernel.work, [...inputs, ...outputs], [at], { ...UNCONSTRAINED, id: tasks[at] }, this.waitGroup),
      );
      for (const operand of inputs) this.context.core.graph.dispose(operand);
    }
  }
}

/**
 * Plays a WfFormat workflow, a DAGBench workflow or a cost table, given as parsed JSON, on the runtime's own scheduler.
 */
export function simulateWorkflow(json: unknown, options: WorkflowOptions = {}): SimulationResult {
  checkKeys(options, ["policy", "window", "machine", "observe"], "the options of simulateWorkflow");
  // The window is 1 by default: data travel before their task is placed, so a second slot would gain nothing.
  const { policy, window = 1, machine, observe } = options;
  checkOptional(observe, "function", "observe");
  const workflow = readWorkflow(json, machine);
  const runtime = new WorkflowRuntime(new Network(workflow), settingsOf({ policy, window }));
  observe?.(runtime);
  runtime.submitWorkflow(workflow);
  return runtime.run();
}
