import { type Shape, volume } from "@millrace/base";
import { type Attempt, commit, type Endpoint, endpointOf, isPending, READ, within, WRITE } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { EncodedParams } from "../executor/program.js";
import type { KernelPlan } from "../graph/kernel-plan.js";
import { UPDATE } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import type { Work } from "../graph/work.js";
import { type StepContext, stepWork } from "./step.js";

export interface CopyBox {
  readonly from: readonly number[];
  readonly to: readonly number[];
  readonly shape: Shape;
}

/** A kernel that makes the copy within a device's own memory. */
export interface DeviceCopy {
  readonly kernel: KernelPlan;
  readonly params: EncodedParams;
}

/** The device that a copy should run on, because its data would otherwise have to leave that device for it. */
function deviceFor(task: Task, { program }: KernelPlan, { devices, residency }: StepContext): Device | undefined {
  const [source, target] = task.operands;
  const isOnlyOnDevices = (operand: Operand): boolean =>
    !residency.sources.nearest(operand, residency.programHost.memory, true);
  const keepsTarget = task.work.modes[1] === UPDATE && target.origin?.kind !== "fill";
  return devices.find((device) => {
    if (!device.canRun(program)) return false;
    const keepsSourceThere = source.validIn(device.space) && isOnlyOnDevices(source);
    return keepsTarget
      ? target.validIn(device.space) && (isOnlyOnDevices(target) || keepsSourceThere)
      : keepsSourceThere;
  });
}

/** Copies a box from the first operand to the second, which must not overlap it. */
export function copyWork(target: Operand, box: CopyBox, onDevice: DeviceCopy | undefined): Work {
  const isWhole = volume(box.shape) === volume(target.shape);
  let hasTriedDevice = false;
  return stepWork("copy", [READ, isWhole ? WRITE : UPDATE], {
    run(task, context) {
      const device = onDevice && !hasTriedDevice ? deviceFor(task, onDevice.kernel, context) : undefined;
      if (!onDevice || !device?.fits(task.operands)) return copyByTransfer(task, box, isWhole, context);
      hasTriedDevice = true;
      return context.runAsKernel(task, onDevice.kernel, onDevice.params, device);
    },
  });
}

function copyByTransfer(task: Task, box: CopyBox, isWhole: boolean, context: StepContext): Attempt<"started"> {
  const { residency } = context;
  const { memory } = residency.programHost;
  const [source, target] = task.operands;
  const findSource = (): Attempt<Endpoint> =>
    volume(box.shape) === volume(source.shape)
      ? residency.sourceFor(source, memory, task.index)
      : residency.stridedSourceFor(source, memory, task.index);
  const early = findSource();
  if (isPending(early)) return early;
  const into = isWhole ? residency.blockToOverwrite(target) : residency.blockToPatch(target, task.index);
  if (isPending(into)) return into;
  // Making room for the target may have moved the source, so it is looked for again.
  into.pin();
  const from = findSource();
  const succeed = (): void => {
    commit(target, into);
    if (isWhole) target.heal();
  };
  const result = isPending(from)
    ? from
    : context.copy(task, source, within(from, box.from), within(endpointOf(into), box.to), box.shape, succeed);
  into.unpin();
  return result;
}
