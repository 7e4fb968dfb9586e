import type { Space } from "@millrace/memory";
import type { Program } from "../executor/program.js";
import type { KernelPlan } from "./kernel-plan.js";
import { ACCUMULATES, COMMUTES } from "./modes.js";

/** What the core needs to know of a step, apart from how to run it: see steps/step.ts. */
export interface StepTraits {
  /** It only changes bookkeeping, so it need not wait its turn among the transfers. */
  readonly isInstant?: boolean;
  /** It runs even if what it reads is poisoned. */
  readonly ignoresPoison?: boolean;
  /** It copies what it reads to the program's host, so the device that writes that may start reading it back early. */
  readonly readsBack?: boolean;
  /** It finishes what a program has already asked for, so it cannot be cancelled. */
  readonly isHousekeeping?: boolean;
  /** It keeps no state, and refers to nothing but its operands, so another core can run it too. */
  readonly isPortable?: boolean;
  /** It brings what it reads to this space. */
  readonly stagesTo?: Space;
}

export interface WorkOptions {
  readonly kernel?: KernelPlan;
  /** If `kernel` is set too, the task goes back to being this step when no device accepts the kernel. */
  readonly step?: StepTraits;
  /** Whether it counts in events and reports as a task. */
  readonly isLeaf?: boolean;
  /** By default the kernel's. */
  readonly program?: Program;
}

/** What a task does: a kernel or a step. Tasks of one kernel share this. */
export class Work {
  readonly kernel: KernelPlan | undefined;
  readonly program: Program | undefined;
  readonly step: StepTraits | undefined;
  readonly isLeaf: boolean;
  /** Whether it belongs to a commute or an accumulate group. */
  readonly isGrouped: boolean;

  constructor(
    readonly name: string,
    /** One for each operand. */
    readonly modes: readonly number[],
    { kernel, step, isLeaf = false, program = kernel?.program }: WorkOptions,
  ) {
    this.kernel = kernel;
    this.program = program;
    this.step = step;
    this.isLeaf = isLeaf;
    this.isGrouped = modes.some((mode) => mode & (COMMUTES | ACCUMULATES));
  }
}

/** A step that has nothing to run, and is in the graph only for its edges. */
export const NO_OP: StepTraits = { isInstant: true, ignoresPoison: true, isPortable: true };
