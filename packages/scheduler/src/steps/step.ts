import type { MillraceError, Shape } from "@millrace/base";
import type { Attempt, DataHandle, Endpoint, Residency } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { EncodedParams } from "../executor/program.js";
import type { KernelPlan } from "../graph/kernel-plan.js";
import type { Task } from "../graph/task.js";
import { type StepTraits, Work } from "../graph/work.js";

/** What a step may use. */
export interface StepContext {
  readonly residency: Residency;
  readonly devices: readonly Device[];
  /** If set, a step must leave its result on the program's host. */
  readonly hostCopies: boolean;
  /** Ends the step with one copy: see `Transfers.copy`. `succeed` runs while both ends are still pinned. */
  copy(
    task: Task,
    handle: DataHandle,
    source: Endpoint,
    target: Endpoint,
    shape: Shape,
    succeed?: () => void,
    repeats?: readonly number[],
  ): "started";
  /** Has a kernel on one device do the step's work. If the device turns it down, the task becomes a step again. */
  runAsKernel(task: Task, kernel: KernelPlan, params: EncodedParams, device: Device): "started";
}

/** Work that the runtime does itself, on no device. */
export interface Step extends StepTraits {
  /**
   * Does the step's work. If it answers `started`, it must later end the task or put it back. A step without this
   * method succeeds at once.
   */
  run?(task: Task, context: StepContext): Attempt<"done" | "started">;
  /** Called if it ends in any way but success. */
  abandon?(task: Task, error: MillraceError): void;
}

export function stepWork(name: string, modes: readonly number[], step: Step): Work {
  return new Work(name, modes, { step });
}

export function stepOf({ work }: Task): Step | undefined {
  return work.step;
}
