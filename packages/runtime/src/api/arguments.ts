import {
  checkKeys,
  checkOneOf,
  checkOptional,
  checkTimeout,
  type ElementType,
  invalid,
  isRecord,
  type Shape,
  show,
} from "@millrace/base";
import {
  ACCUMULATES,
  type Constraints,
  type EncodedParams,
  type KernelPlan,
  type Reduction,
  NO_PARAMS,
  Operand,
  type Prerequisite,
  type TaskArguments,
  type Work,
} from "@millrace/scheduler";
import type { DefinedKernel } from "../kernel/defined-kernel.js";
import { encodeParam } from "../kernel/params.js";
import { isOutput } from "../kernel/slots.js";
import type { TaskOptions } from "../types/task.js";
import type { Context } from "./context.js";
import { blankOperand } from "./create-buffer.js";
import { DeclaredShapes } from "./declared-shapes.js";
import { shareMemory } from "./overlap.js";
import { checkBufferShape } from "./shape-rules.js";
import {
  checkMayOverlap,
  checkParamNames,
  checkRange,
  checkSlotNames,
  checkType,
  keyCount,
  missingBuffer,
  missingParam,
  OPTION_KEYS,
  runValidate,
  scratchShapeOf,
  undispatchable,
} from "./task-rules.js";
import { UserBuffer } from "./user-buffer.js";
import { UserTask } from "./user-task.js";

// What `submit` is given, checked and turned into a task's fields. This is the hot path: messages are built only to be
// thrown.

export function paramsOf(kernel: DefinedKernel, given: unknown): EncodedParams {
  const declared = kernel.program.params;
  if (given === undefined && declared.length === 0) return NO_PARAMS;
  const values = given ?? {};
  if (!isRecord(values)) checkParamNames(kernel, values);
  let used = 0;
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const params = new Array<number | string>(declared.length);
  for (let index = 0; index < declared.length; index++) {
    const param = declared[index];
    const value = (values as Record<string, unknown>)[param.name];
    const encoded = value === undefined ? kernel.defaults[index] : encodeParam(param, value, kernel.name);
    if (encoded === undefined) {
      checkParamNames(kernel, values);
      throw invalid(missingParam(kernel, param));
    }
    if (value !== undefined) used++;
    params[index] = encoded;
  }
  if (keyCount(values) !== used) checkParamNames(kernel, values);
  return params.length === 0 ? NO_PARAMS : params;
}

/** By slot, the operands of the buffers that were given. The other slots are holes. */
export function givenOperands(context: Context, kernel: DefinedKernel, buffers: unknown): Operand[] {
  const { slots } = kernel;
  if (typeof buffers !== "object" || buffers === null) checkSlotNames(kernel, buffers);
  // oxlint-disable-next-line unicorn/no-new-array -- the fastest way to an array of exactly this length
  const operands = new Array<Operand>(slots.length);
  let leftOut = 0;
  for (let index = 0; index < slots.length; index++) {
    const slot = slots[index];
    if (slot.scratchShape !== undefined) {
      leftOut++;
      continue;
    }
    const value = (buffers as Record<string, unknown>)[slot.name];
    if (value === undefined && (slot.optional || isOutput(slot))) {
      leftOut++;
      continue;
    }
    const operand = UserBuffer.operandOf(value, context) ?? refuseBuffer(context, kernel, buffers, slot.name);
    checkType(kernel, slot, operand);
    operands[index] = operand;
    for (let other = 0; other < index; other++) {
      if (operands[other] !== undefined && shareMemory(operands[other], operand))
        checkMayOverlap(kernel, operands, other, index);
    }
  }
  if (keyCount(buffers as object) + leftOut !== slots.length) checkSlotNames(kernel, buffers);
  return operands;
}

/** Adds the outputs that were left out and the scratch, and applies the kernel's own rules. */
export function completeOperands(
  context: Context,
  kernel: DefinedKernel,
  operands: Operand[],
  params: EncodedParams,
): void {
  if (kernel.shapes) applyShapes(context, kernel, operands, params);
  if (kernel.hasScratch) addScratch(kernel.instanceFor(operands), operands, params);
  if (kernel.validate) runValidate(kernel, operands, params);
}

export function makeOutput(
  context: Context,
  kernel: DefinedKernel,
  slot: string,
  type: ElementType,
  shape: Shape,
): Operand {
  return blankOperand(context, `${kernel.name}.${slot} (${context.nextBufferName()})`, type, shape);
}

/** It is freed as soon as its one task has ended. */
export function scratchOperand(name: string, type: ElementType, shape: Shape): Operand {
  const operand = new Operand(name, type, shape);
  operand.disposed = true;
  return operand;
}

function refuseBuffer(context: Context, kernel: DefinedKernel, buffers: unknown, slot: string): Operand {
  checkSlotNames(kernel, buffers);
  const value = (buffers as Record<string, unknown>)[slot];
  if (value === undefined) throw invalid(missingBuffer(kernel, slot));
  return UserBuffer.require(value, context, `buffer "${slot}" of ${kernel.name}`);
}

function applyShapes(context: Context, kernel: DefinedKernel, operands: Operand[], params: EncodedParams): void {
  const problems = new DeclaredShapes(kernel, operands, params).apply((slot, type, shape) => {
    checkBufferShape(shape);
    return makeOutput(context, kernel, slot, type, [...shape]);
  });
  if (problems.length > 0) throw problems[0].error;
}

function addScratch(kernel: DefinedKernel, operands: Operand[], params: EncodedParams): void {
  for (const [index, slot] of kernel.slots.entries()) {
    const shape = slot.scratchShape && scratchShapeOf(kernel, slot, { operands, params });
    if (shape) operands[index] = scratchOperand(`${kernel.name}.${slot.name}`, slot.type, shape);
  }
}

/** The task's `Work`: the kernel's usual one, unless its group must run serially or some device cannot dispatch it. */
export function workOf(
  context: Context,
  kernel: DefinedKernel,
  task: TaskArguments & { operands: readonly Operand[] },
): Work {
  const { work } = kernel;
  const problem = checkRange(kernel, task);
  warnOnce(context, kernel);
  if (!work.isGrouped && !problem) return work;
  for (const reduction of kernel.reductions) warnOfReducer(context, reduction);
  let { grouping } = context.options;
  if (grouping === "parallel" && !canMerge(context, kernel, task.operands)) grouping = "serial";
  if (grouping === "parallel" && !problem) return work;
  const variant = kernel.variant(grouping, problem?.limit);
  if (!problem || kernel.program.cpu || context.core.devices.some((device) => device.canRun(variant.program)))
    return variant;
  throw undispatchable(kernel, problem);
}

function warnOnce({ core, warnedOf }: Context, { name, program }: KernelPlan): void {
  const warning = program.gpu?.own?.warning;
  if (warning === undefined || warnedOf.has(program)) return;
  warnedOf.add(program);
  core.observers.warning?.(`Kernel "${name}" ${warning}`);
}

function warnOfReducer(context: Context, reduction: Reduction | undefined): void {
  if (!reduction) return;
  if (typeof reduction.identity !== "number") warnOnce(context, reduction.identity);
  warnOnce(context, reduction.combine);
}

/** Partials are of no use if no device has room for two of them. */
function canMerge({ core }: Context, { work, reductions }: DefinedKernel, operands: readonly Operand[]): boolean {
  return operands.every(({ bytes }, slot) => {
    const program = reductions[slot]?.combine.program;
    if (!(work.modes[slot] & ACCUMULATES) || !program) return true;
    return core.devices.some(
      (device) => device.canRun(program) && bytes <= device.label.maxBufferBytes && 2 * (bytes + 3) <= device.budget,
    );
  });
}

/** A child of a recursive task inherits its parent's constraints, and may add to them. */
export function constraintsOf(context: Context, options: TaskOptions | undefined, inherited: Constraints): Constraints {
  if (options === undefined) return inherited;
  checkKeys(options, OPTION_KEYS, "a task's options");
  const { id, priority = 0, on, timeout, after } = options;
  checkOptional(id, "string", "a task's id");
  if (!Number.isFinite(priority)) throw invalid(`a task's priority must be a finite number, not ${show(priority)}`);
  if (on !== undefined && on !== "cpu" && on !== "gpu" && !context.core.devices.some((device) => device.isNamedBy(on)))
    checkOneOf(on, context.deviceNames, "on");
  if (after !== undefined && !Array.isArray(after)) throw invalid(`after must be a list of tasks, not ${show(after)}`);
  const prerequisites = after?.map((task): Prerequisite => {
    const prerequisite = UserTask.prerequisiteOf(task, context);
    if (!prerequisite) throw invalid(`after must list tasks of this runtime, not ${show(task)}`);
    return prerequisite;
  });
  const narrows =
    on !== undefined && context.core.devices.some((device) => device.id === on && device.isNamedBy(inherited.on));
  return {
    id,
    scope: inherited.scope,
    priority: inherited.priority + priority,
    // The parent's `on` is a hard constraint, which a child can only narrow.
    on: inherited.on === undefined || narrows ? on : inherited.on,
    timeout: timeout === undefined ? inherited.timeout : checkTimeout(timeout, "a task's timeout"),
    after: prerequisites?.length ? [...(inherited.after ?? []), ...prerequisites] : inherited.after,
  };
}
