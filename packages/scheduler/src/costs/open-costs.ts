import type { Device } from "../core/device.js";
import type { Task } from "../core/task.js";
import type { KernelPlan } from "../kernel/plan.js";
import type { CostModel } from "./cost-model.js";

export interface OpenCosts {
  readonly model: CostModel;
  /** Never throws. */
  save(): void;
}

/** `file` is the `costs` option. */
export function openCosts(_file: string | false | undefined, _warn: (message: string) => void): OpenCosts {
  const rates = new WeakMap<KernelPlan, number[]>();
  const rateOf = ({ work }: Task, device: Device): number | undefined =>
    rates.get(work.kernel as KernelPlan)?.[device.index];
  const sizeOf = (task: Task): number => (task.work.kernel as KernelPlan).size(task) + 1000;
  const model: CostModel = {
    runMs: (task, device) => sizeOf(task) * (rateOf(task, device) ?? 1e-6),
    isMeasured: (task, device) => rateOf(task, device) !== undefined,
    wantsSample: (task, device) => rateOf(task, device) === undefined || model.runMs(task, device) > 0.1,
    recordRun(task, device, ms) {
      const kernel = task.work.kernel as KernelPlan;
      if (!rates.has(kernel)) rates.set(kernel, []);
      (rates.get(kernel) as number[])[device.index] = ms / sizeOf(task);
    },
    transferMs: (bytes) => 0.05 + bytes / 1e7,
    recordTransfer() {},
  };
  return { model, save() {} };
}
