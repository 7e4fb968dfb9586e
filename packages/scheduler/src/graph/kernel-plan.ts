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

/** What the scheduler needs to know of a kernel. */
export interface KernelPlan {
  readonly name: string;
  /** What its times are listed under: the name, with the types unless each slot has the first that it lists. */
  readonly costName: string;
  readonly program: Program;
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
