import {
  checkIntegers,
  checkKeys,
  type ElementType,
  invalid,
  isRecord,
  messageOf,
  MillraceError,
  type Shape,
  show,
} from "@millrace/base";
import { checkCudaLaunch, gpuRangeProblem, type RangeProblem } from "@millrace/devices";
import { READ } from "@millrace/memory";
import type { EncodedParams, ProgramParam, TaskArguments } from "@millrace/scheduler";
import { DefinedKernel, type SlotPlan } from "../kernel/defined-kernel.js";
import { decodeParams } from "../kernel/params.js";

// The rules that need no runtime, which `submit` and `checkTask` share. A message is built only for a broken rule.

export const OPTION_KEYS = ["id", "priority", "after", "on", "timeout"];

/** What the rules see of a buffer. */
export interface BufferFacts {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly isReadOnly?: boolean;
}

export function checkKernel(kernel: unknown, caller: string): asserts kernel is DefinedKernel {
  if (!(kernel instanceof DefinedKernel))
    throw invalid(`${caller} takes a kernel from defineKernel, not ${show(kernel)}`);
}

export function keyCount(record: object): number {
  let count = 0;
  for (const _ in record) count++;
  return count;
}

export function checkParamNames({ name, program }: DefinedKernel, values: unknown): void {
  const known = program.params.map((param) => param.name);
  const option = isRecord(values) && OPTION_KEYS.find((key) => key in values && !known.includes(key));
  if (option) {
    const usage = `submit(kernel, buffers, {}, { ${option} })`;
    throw invalid(`${name} has no such parameter, but "${option}" is an option, which goes after the params: ${usage}`);
  }
  checkKeys(values, known, `the params of ${name}`);
}

export function checkSlotNames({ name, slots }: DefinedKernel, buffers: unknown): void {
  checkKeys(
    buffers,
    slots.filter(({ access }) => access !== "scratch").map((slot) => slot.name),
    `the buffers of ${name}`,
  );
}

export function missingParam(kernel: DefinedKernel, { name, type }: ProgramParam): string {
  return `${kernel.name} needs the parameter "${name}" (${type})`;
}

export function missingBuffer(kernel: DefinedKernel, slot: string): string {
  return `${kernel.name} needs the buffer "${slot}"`;
}

export function readOnlyError(writer: string, { name }: BufferFacts): MillraceError {
  return invalid(`${writer} would change "${name}", but a tile with a halo is read-only; write to a tile without one`);
}

export function checkType(kernel: DefinedKernel, slot: SlotPlan, buffer: BufferFacts): void {
  if (buffer.isReadOnly && slot.access !== "read")
    throw readOnlyError(`buffer "${slot.name}" of ${kernel.name}`, buffer);
  if (buffer.type === slot.type || slot.types.includes(buffer.type)) return;
  const types = slot.types.join(" or ");
  const mayMeanU16 = buffer.type === "f16" && slot.types.includes("u16");
  const advice = mayMeanU16 ? '. A bare Uint16Array means f16; give { data, type: "u16" }' : "";
  throw invalid(
    `buffer "${slot.name}" of ${kernel.name} must be ${types}, but "${buffer.name}" is ${buffer.type}${advice}`,
  );
}

/** Checks the slots `a` and `b`, whose buffers are known to have an element in common. */
export function checkMayOverlap(
  { name, slots, modes }: DefinedKernel,
  buffers: readonly BufferFacts[],
  a: number,
  b: number,
): void {
  if (modes[a] === READ && modes[b] === READ) return;
  const first = `"${slots[a].name}" (${slots[a].access}, given "${buffers[a].name}")`;
  const second = `"${slots[b].name}" (${slots[b].access}, given "${buffers[b].name}")`;
  const message = `buffers ${first} and ${second} of ${name} overlap, which is allowed only when both are read`;
  throw new MillraceError("OVERLAPPING_BUFFERS", message, { kernel: name });
}

/** Returns undefined for a slot that is not scratch. */
export function scratchShapeOf(kernel: DefinedKernel, slot: SlotPlan, task: TaskArguments): Shape | undefined {
  const extents = slot.scratchShape?.map((evaluate) => evaluate(task));
  return extents && checkIntegers(extents, 0, `the shape of scratch buffer "${slot.name}" of ${kernel.name}`);
}

/** Checks the task's workgroups and grid. Returns what keeps some devices from it, and throws if that is all of them. */
export function checkRange(kernel: DefinedKernel, task: TaskArguments): RangeProblem | undefined {
  const { program } = kernel;
  if (program.cuda) checkCudaLaunch(kernel.name, kernel.cudaLaunch(task));
  const problem = program.gpu && gpuRangeProblem(kernel, task);
  if (problem?.limit === "wgsl" && !program.cpu && !program.cuda) throw undispatchable(kernel, problem);
  return problem;
}

export function undispatchable({ name }: DefinedKernel, { reason }: RangeProblem): MillraceError {
  return invalid(`${name} cannot be dispatched: ${reason}`);
}

export function runValidate(kernel: DefinedKernel, buffers: readonly BufferFacts[], params: EncodedParams): void {
  if (callOnDescriptions(kernel, "validate", buffers, params) === undefined) return;
  // Ignoring `false` or a message would let through a task that the author meant to refuse.
  throw misused(kernel, "validate");
}

/** Calls one of the kernel's own functions. It gets copies, so that it cannot change the task or reach any data. */
export function callOnDescriptions(
  kernel: DefinedKernel,
  role: "validate" | "outputs",
  buffers: readonly (BufferFacts | undefined)[],
  params: EncodedParams,
): unknown {
  const copies: Record<string, BufferFacts> = {};
  for (let index = 0; index < kernel.slots.length; index++) {
    const [slot, buffer] = [kernel.slots[index], buffers[index]];
    if (slot.access === "scratch" || buffer === undefined) continue;
    copies[slot.name] = { name: buffer.name, type: buffer.type, shape: buffer.shape.slice() };
  }
  let result: unknown;
  try {
    const call = role === "validate" ? kernel.validate : kernel.shapes?.compute;
    result = call?.call(kernel, copies, decodeParams(kernel.program.params, params));
  } catch (cause) {
    if (cause instanceof MillraceError) throw cause;
    throw new MillraceError("INVALID_ARGUMENT", `${kernel.name}: ${messageOf(cause)}`, { kernel: kernel.name, cause });
  }
  if (!(result instanceof Promise)) return result;
  result.catch(() => {});
  throw misused(kernel, role);
}

function misused({ name }: DefinedKernel, role: "validate" | "outputs"): MillraceError {
  const rule =
    role === "validate" ? " or return a value: it throws to refuse a task" : ": submit needs its answer at once";
  return invalid(`${role} of ${name} must not be async${rule}`, "INVALID_KERNEL");
}
