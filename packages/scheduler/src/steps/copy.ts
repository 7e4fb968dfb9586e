import { type Shape, volume } from "@millrace/base";
import {
  type Attempt,
  commit,
  type Endpoint,
  endpointOf,
  hostOf,
  isPending,
  isSameShape,
  READ,
  reshaped,
  type Space,
  within,
  WRITE,
} from "@millrace/memory";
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
  /** Lays the block down this often along each axis. It must be one element thick wherever this is above 1. */
  readonly repeats?: readonly number[];
}

/** A kernel that makes the copy within a device's own memory. */
export interface DeviceCopy {
  readonly kernel: KernelPlan;
  /** Undefined if the kernel cannot index arrays of these shapes. */
  paramsFor(source: Shape, target: Shape): EncodedParams | undefined;
}

type Run = (task: Task, context: StepContext) => Attempt<"started">;

function shapesOf({ shapes, operands }: Task): readonly Shape[] {
  return shapes ?? operands.map(({ shape }) => shape);
}

export function isOnlyOnDevices(operand: Operand, { residency }: StepContext): boolean {
  return !residency.sources.nearest(operand, residency.programHost.memory, true);
}

/**
 * The device that a copy should run on, because its data would otherwise have to leave that device for it, or be sent
 * there for `reader`.
 */
function deviceFor(task: Task, { program }: KernelPlan, context: StepContext, reader?: Task): Device | undefined {
  const [source, target] = task.operands;
  const keepsTarget = task.reads(1) && target.origin?.kind !== "fill";
  return context.devices.find((device) => {
    if (device.space.traits.isStrided || !device.canRun(program)) return false;
    const keepsSourceThere =
      source.validIn(device.space) && (isOnlyOnDevices(source, context) || (reader && device.accepts(reader)));
    return keepsTarget
      ? target.validIn(device.space) && (isOnlyOnDevices(target, context) || keepsSourceThere)
      : keepsSourceThere;
  });
}

/** Copies a box from the first operand to the second, which must not overlap it. */
export function copyWork(target: Operand, box: CopyBox, onDevice: DeviceCopy): Work {
  const isWhole = volume(box.shape) === volume(target.shape);
  return stepWork("copy", [READ, isWhole ? WRITE : UPDATE], { run: copyRun(box, onDevice) });
}

/** The `run` of such a step. `reader` is the task that the copy is made for, if that is known. */
export function copyRun(box: CopyBox, onDevice: DeviceCopy, reader?: Task): Run {
  let hasTriedDevice = false;
  return (task, context) => {
    const mayTry = !hasTriedDevice && !task.operands[0].poison;
    const device = mayTry ? deviceFor(task, onDevice.kernel, context, reader) : undefined;
    const [source, target] = shapesOf(task);
    const params = device?.fits(task.operands) && onDevice.paramsFor(source, target);
    if (!device || !params) return copyByTransfer(task, box, context);
    hasTriedDevice = true;
    return context.runAsKernel(task, onDevice.kernel, params, device);
  };
}

/**
 * The host on which a copy is made. If only an agent has what the target keeps, or else the source, that stays there. So a
 * stencil's borders cross the network, and its tiles do not.
 */
function hostFor(task: Task, { residency, devices, hostCopies }: StepContext): Space {
  const { sources, topology, programHost } = residency;
  const [source, target] = task.operands;
  const keepsTarget = task.reads(1) && target.origin?.kind !== "fill";
  const held =
    hostCopies || target.isBorrowed ? undefined : sources.nearest(keepsTarget ? target : source, programHost.memory);
  const host = held && hostOf(held.space, topology);
  const isUsable = host && target.bytes <= host.budget && devices.some(({ space, lost }) => space === host && !lost);
  return isUsable ? host : programHost.memory;
}

function copyByTransfer(task: Task, box: CopyBox, context: StepContext): Attempt<"started"> {
  const { residency } = context;
  const [source, target] = task.operands;
  const [sourceShape, targetShape] = shapesOf(task);
  const isWhole = !task.reads(1);
  const isReshaped = source.footprint.outer || !isSameShape(sourceShape, source.shape);
  const memory = isReshaped ? residency.programHost.memory : hostFor(task, context);
  const findSource = (): Attempt<Endpoint> => {
    if (isReshaped) return residency.reshapedSourceFor(source, sourceShape, task.index);
    return volume(box.shape) === volume(source.shape) && !box.repeats
      ? residency.sourceFor(source, memory, task.index)
      : residency.stridedSourceFor(source, memory, task.index);
  };
  const early = findSource();
  if (isPending(early)) return early;
  const into = isWhole
    ? residency.blockToOverwrite(target, memory)
    : residency.blockToPatch(target, task.index, memory);
  if (isPending(into)) return into;
  // Making room for the target may have moved the source, so it is looked for again.
  into.pin();
  const from = findSource();
  const to = within(reshaped(endpointOf(into), targetShape), box.to);
  const succeed = (): void => {
    commit(target, into);
    if (isWhole) target.heal();
  };
  const result = isPending(from)
    ? from
    : context.copy(task, source, within(from, box.from), to, box.shape, succeed, box.repeats);
  into.unpin();
  return result;
}
