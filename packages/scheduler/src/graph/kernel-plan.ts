import type { Shape } from "@millrace/base";
import type { EncodedParams, Program } from "../executor/program.js";

/** What a kernel's expressions are evaluated on. */
export interface TaskArguments {
  readonly operands: readonly { readonly shape: Shape; readonly bytes: number }[];
  /** See `Task.shapes`. */
  readonly shapes?: readonly Shape[];
  readonly params: EncodedParams;
}

/** How partials start and merge. Neighbouring tasks form one group when they have the very same Reduction. */
export interface Reduction {
  /** The value that fills a new partial, or a kernel that overwrites it. */
  readonly identity: number | KernelPlan;
  readonly combine: KernelPlan;
}

/** One of the kernels that a task runs in turn. */
export interface Pass {
  readonly kernel: KernelPlan;
  /** For each of its slots, that of the task. */
  readonly slots: readonly number[];
  /** Where its parameters start and end among the task's. */
  readonly params: readonly [number, number];
}

export function passArguments<Operand extends TaskArguments["operands"][number]>(
  { slots, params }: Pass,
  task: TaskArguments & { readonly operands: readonly Operand[] },
): Omit<TaskArguments, "operands"> & { readonly operands: readonly Operand[] } {
  const { shapes } = task;
  const operands: readonly Operand[] = task.operands;
  return {
    operands: slots.map((slot) => operands[slot]),
    shapes: shapes && slots.map((slot) => shapes[slot]),
    params: task.params.slice(params[0], params[1]),
  };
}

/** What the scheduler needs to know of a kernel. */
export interface KernelPlan {
  readonly name: string;
  /** What its times are listed under: the name, with the types unless each slot has the first that it lists. */
  readonly costName: string;
  readonly program: Program;
  /** Set if its program has passes. */
  readonly passes?: readonly Pass[];
  /** By slot, as declared: see modes.ts. */
  readonly modes: readonly number[];
  /** By slot. */
  readonly reductions: readonly (Reduction | undefined)[];
  /** The default parameters. It may be read only if every parameter has a default. */
  readonly defaultParams: EncodedParams;
  readonly failMessage: string | undefined;
  readonly isRecomputable: boolean;
  /** How many calls may be waiting for each lane. The instances of one kernel share this object, and so the limit. */
  readonly concurrency?: { readonly limit: number };
  readonly hasCostHint: boolean;
  /** What a task's time is expected to grow with: its cost hint, or else the bytes of its buffers. */
  size(task: TaskArguments): number;
  /** The task's workgroup counts. The list is empty for an `each` body. */
  workgroups(task: TaskArguments): number[];
  /** See `Job.cudaLaunch`. The list is empty without a `cuda` body. */
  cudaLaunch(task: TaskArguments): number[];
  /** How many threads a GPU would run the task on. */
  threads(task: TaskArguments): number;
}
