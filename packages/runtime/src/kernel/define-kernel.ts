import {
  checkInteger,
  checkKeys,
  checkOneOf,
  checkOptional,
  type ElementType,
  type Evaluator,
  invalid,
  isRecord,
  MillraceError,
  rangeOf,
  show,
} from "@millrace/base";
import { checkGpuBody } from "@millrace/devices";
import type { Program, ProgramParam, Reduction, TaskArguments } from "@millrace/scheduler";
import type { CustomReducer, Kernel, Params, Slots } from "../types/kernel.js";
import type { KernelDefinition } from "../types/kernel-definition.js";
import { planCpuBody, planGpuBody } from "./bodies.js";
import { combineDefinition } from "./combine.js";
import { cudaLaunchExpressions, planCudaBody } from "./cuda-body.js";
import { DefinedKernel, type KernelParts } from "./defined-kernel.js";
import { Expressions } from "./expressions.js";
import { encodeParam } from "./params.js";
import { planShapes } from "./shape-plan.js";
import { type CheckedSlot, checkSlot, programSlot, withEachType } from "./slots.js";

const KEYS = [
  "name",
  "buffers",
  "params",
  "cpu",
  "gpu",
  "cuda",
  "expand",
  "replay",
  "validate",
  "outputs",
  "returns",
  "concurrency",
  "canFail",
  "failMessage",
  "cost",
  "recompute",
];
const PARAM_TYPES = ["f32", "i32", "u32", "f64", "string", "json"] as const;
const OPERATIONS = ["sum", "min", "max"] as const;

let programCount = 0;

export function nextProgramId(): number {
  return programCount++;
}

/** Checks a kernel and prepares it for `submit`. No code is loaded or compiled until a task needs it. */
// oxlint-disable-next-line typescript/no-empty-object-type -- a kernel without parameters has no parameter names
export function defineKernel<
  const S extends Slots,
  const P extends Params = {},
  R = unknown,
  Returns extends boolean = false,
>(
  definition: KernelDefinition<S, P, R> & { readonly returns?: Returns },
): Kernel<S, P, Returns extends true ? Awaited<R> : unknown> {
  const general = definition as unknown as KernelDefinition;
  return blamingKernel(general, () => planKernel(general)) as Kernel as Kernel<S, P, never>;
}

function blamingKernel(definition: KernelDefinition, plan: () => DefinedKernel): DefinedKernel {
  try {
    return plan();
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const name = typeof definition?.name === "string" ? definition.name : undefined;
    throw new MillraceError("INVALID_KERNEL", `kernel ${name ? `"${name}"` : "definition"}: ${error.message}`, {
      kernel: name,
    });
  }
}

export function planKernel(definition: KernelDefinition): DefinedKernel {
  checkKeys(definition, KEYS, "it");
  const { name, expand, gpu, cuda, returns, concurrency } = definition;
  if (typeof name !== "string" || name === "")
    throw invalid(`name must be a string that is not empty, not ${show(name)}`);
  checkOptional(expand, "function", "expand");
  checkOptional(definition.validate, "function", "validate");
  checkOptional(definition.outputs, "function", "outputs");
  checkOptional(definition.replay, "boolean", "replay");
  if (definition.replay && !expand) throw invalid("replay needs expand");
  checkOptional(definition.canFail, "boolean", "canFail");
  checkOptional(definition.recompute, "boolean", "recompute");
  checkOptional(definition.failMessage, "string", "failMessage");
  const hasBody = definition.cpu !== undefined || gpu !== undefined || cuda !== undefined;
  if (hasBody === (expand !== undefined)) {
    throw invalid("it needs a cpu body, a gpu body or both, or else expand. A cuda body can stand in for a gpu body");
  }
  checkCpuOptions(definition);

  const declared = namedEntries(definition.params ?? {}, "params").map(([key, param]) => planParam(key, param));
  const params = declared.map(({ param }) => param);
  const given = namedEntries(definition.buffers, "buffers").map(([key, slot]) => checkSlot(key, slot));
  const expressions = new Expressions(given, params);
  const compile = (source: unknown, what: string, isShape = false): Evaluator<TaskArguments> =>
    expressions.compile(source, what, isShape).evaluate;
  const slots = given.map((slot) => ({
    ...slot,
    scratchShape:
      slot.access === "scratch" && typeof slot.shape === "object"
        ? slot.shape.map((each) => compile(each, `the shape of "${slot.name}"`, true))
        : undefined,
  }));
  if (expand && slots.some(({ access }) => access === "scratch"))
    throw invalid("expand takes no scratch buffers; use scope.buffer");
  const optional = slots.find((slot) => slot.optional);
  if (optional && !expand) throw invalid(`buffer "${optional.name}" is optional, which needs expand`);
  if (optional && typeof optional.shape === "object")
    throw invalid(`buffer "${optional.name}" is optional, so it cannot declare a shape: check that in validate`);
  const writes = slots.filter(({ access }) => access !== "read");
  if (definition.recompute && (writes.length !== 1 || writes[0].access !== "write")) {
    throw invalid("recompute needs exactly one `write` buffer, with all the others `read`");
  }
  const listed = slots.find(({ types }) => types.length > 1);
  if (cuda && listed) {
    throw invalid(
      `buffer "${listed.name}" lists several types, but a cuda body is compiled for one: define a kernel for each`,
    );
  }
  const cpu = planCpuBody(definition);
  // A copy, so that an instance which is made later does not see changes to the definition.
  const gpuDefinition = { ...definition, gpu: isRecord(gpu) ? { ...gpu } : gpu };
  const partsFor = (typed: KernelParts["slots"]): Pick<KernelParts, "program" | "slots" | "reductions"> => {
    const programSlots = typed.map(programSlot);
    const bodies = { cpu, gpu: planGpuBody(gpuDefinition, programSlots, params), cuda: planCudaBody(cuda, params) };
    const program = { id: nextProgramId(), name, slots: programSlots, params, ...bodies, ...(returns && { returns }) };
    return { program, slots: typed, reductions: typed.map(reductionOf) };
  };
  const parts: KernelParts = {
    definition,
    ...partsFor(slots),
    shapes: planShapes(given, expressions, definition.outputs),
    concurrency: concurrency === undefined ? undefined : { limit: concurrency },
    instantiate(types) {
      const typed = slots.map((slot, index) => ({ ...slot, type: types[index] }));
      return blamingKernel(definition, () => new DefinedKernel({ ...parts, ...partsFor(typed) }));
    },
    defaults: declared.map(({ param, fallback }) =>
      fallback === undefined ? undefined : encodeParam(param, fallback, name),
    ),
    workgroups:
      gpu && "workgroups" in gpu ? (gpu.workgroups?.map((each) => compile(each, "a workgroup count")) ?? []) : [],
    cudaLaunch: cuda ? cudaLaunchExpressions(cuda).map((each) => compile(each, "a size in cuda")) : [],
    cost: definition.cost === undefined ? undefined : compile(definition.cost, "cost"),
  };
  if (listed) checkEveryType(slots, parts.program);
  return new DefinedKernel(parts);
}

/** Finds what is wrong with any of a slot's types, without making an instance for it. */
function checkEveryType(slots: readonly CheckedSlot[], { gpu, params }: Program): void {
  const typed = slots.flatMap(withEachType);
  if (gpu) checkGpuBody(gpu, typed.map(programSlot), params);
  for (const slot of typed) reductionOf(slot);
}

function namedEntries(value: unknown, what: string): [string, unknown][] {
  if (!isRecord(value)) throw invalid(`${what} must be an object, not ${show(value)}`);
  for (const name of Object.keys(value)) {
    if (!/^[A-Za-z_][\w-]*$/.test(name))
      throw invalid(`the name "${name}" in ${what} must be made of letters, digits and _`);
    if (/^(mr_|__)/.test(name))
      throw invalid(`the name "${name}" in ${what} starts with a reserved prefix (mr_ or __)`);
  }
  return Object.entries(value);
}

function planParam(name: string, declared: unknown): { param: ProgramParam; fallback: unknown } {
  const what = `parameter "${name}"`;
  const long = isRecord(declared) ? declared : { type: declared, default: undefined };
  checkKeys(long, ["type", "default"], what);
  return { param: { name, type: checkOneOf(long.type, PARAM_TYPES, `the type of ${what}`) }, fallback: long.default };
}

/** `returns` and `concurrency` describe a `cpu` body. */
function checkCpuOptions({ cpu, gpu, cuda, returns, concurrency }: KernelDefinition): void {
  checkOptional(returns, "boolean", "returns");
  if (returns && (cpu === undefined || gpu !== undefined || cuda !== undefined))
    throw invalid("returns needs a cpu body and no other, since only that can return a value");
  if (concurrency === undefined) return;
  checkInteger(concurrency, 1, Number.MAX_SAFE_INTEGER, "concurrency");
  if (cpu === undefined) throw invalid("concurrency needs a cpu body, since only that can wait");
}

function identityOf(operation: (typeof OPERATIONS)[number], type: ElementType): number {
  return operation === "sum" ? 0 : rangeOf(type)[operation === "min" ? 1 : 0];
}

const builtInReductions = new Map<string, Reduction>();
const customReductions = new WeakMap<object, Reduction[]>();

/** Equal reducers give the very same Reduction, which is how their tasks are known to form one group. */
function reductionOf({ name, access, type, reduce = "sum" }: CheckedSlot): Reduction | undefined {
  if (access !== "accumulate") return undefined;
  if (isRecord(reduce)) return customReduction(reduce as unknown as CustomReducer, type, name);
  const operation = checkOneOf(reduce, OPERATIONS, `reduce on buffer "${name}"`);
  if (type === "f16") throw invalid(`buffer "${name}" is f16, which needs a custom reducer`);
  const key = `${operation} ${type}`;
  if (!builtInReductions.has(key)) {
    builtInReductions.set(key, {
      identity: identityOf(operation, type),
      combine: planKernel(combineDefinition(operation, type)),
    });
  }
  return builtInReductions.get(key);
}

function customReduction(reducer: CustomReducer, type: ElementType, name: string): Reduction {
  checkKeys(reducer, ["init", "combine"], `reduce on buffer "${name}"`);
  const checked = (role: keyof CustomReducer, ...accepted: string[]): DefinedKernel => {
    const kernel = reducer[role];
    const suits =
      kernel instanceof DefinedKernel &&
      !kernel.expand &&
      !kernel.defaults.includes(undefined) &&
      kernel.slots.every((slot) => slot.types.includes(type)) &&
      accepted.includes(
        kernel.slots
          .map(({ access }) => access)
          .toSorted()
          .join(" and "),
      );
    if (suits) return kernel.instanceFor(kernel.slots.map(() => ({ type })));
    throw invalid(
      `reduce.${role} on buffer "${name}" must be a kernel with a body, no required parameters, and ${type} buffers that are ${accepted[0]}`,
    );
  };
  const [identity, combine] = [checked("init", "write"), checked("combine", "read and readwrite")];
  const known = customReductions.get(combine) ?? [];
  if (!known.some((each) => each.identity === identity))
    customReductions.set(combine, [...known, { identity, combine }]);
  return customReductions.get(combine)?.find((each) => each.identity === identity) as Reduction;
}
