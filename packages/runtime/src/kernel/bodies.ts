import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import { checkKeys, checkOneOf, checkOptional, invalid, show } from "@millrace/base";
import type { CpuBody, GpuBody, ProgramParam } from "@millrace/devices";
import type { GpuEach, GpuShader, KernelDefinition } from "../types/kernel.js";
import type { SlotPlan } from "./plan.js";

const MAX_GPU_PARAMS = 64;
const DECLARED_IN_WGSL = ["params", "shapes", "main"];
/** What the runtime's own declarations mention, and a buffer of the same name would hide from them. */
const USED_IN_WGSL =
  /^(array|arrayLength|atomic(Add|Min|Max|Load|Store|Exchange|CompareExchangeWeak)?|bitcast|[fiu]32|f16|vec[34]|storage|uniform|read|read_write)$/;
/** Words that WGSL only reserves, such as `target`, are no obstacle: the GPU device renames those. */
const WGSL_KEYWORD =
  /^(_|alias|break|case|const|const_assert|continue|continuing|default|diagnostic|discard|else|enable|false|fn|for|if|let|loop|override|requires|return|struct|switch|true|var|while)$/;

export function planCpuBody({ cpu }: KernelDefinition): CpuBody | undefined {
  if (cpu === undefined) return undefined;
  if (typeof cpu === "function") {
    const source = Function.prototype.toString.call(cpu);
    if (/\{\s*\[native code\]\s*\}$/.test(source))
      throw invalid("cpu is a bound or native function, which has no source to send to a worker");
    if (types.isGeneratorFunction(cpu)) throw invalid("cpu is a generator function, which calling would not run");
    return { source };
  }
  checkKeys(cpu, ["module", "export"], "cpu, unless it is a function,");
  checkOptional(cpu.export, "string", "cpu.export");
  const module = cpu.module instanceof URL ? cpu.module.href : cpu.module;
  if (typeof module !== "string" || !(isAbsolute(module) || URL.canParse(module))) {
    throw invalid(
      `cpu.module must be a URL or an absolute path, such as new URL("./body.js", import.meta.url), not ${show(module)}`,
    );
  }
  return { url: isAbsolute(module) ? pathToFileURL(module).href : module, export: cpu.export ?? "default" };
}

export function planGpuBody(
  definition: KernelDefinition,
  slots: readonly SlotPlan[],
  params: readonly ProgramParam[],
): GpuBody | undefined {
  if (definition.gpu === undefined) return undefined;
  checkKeys(definition.gpu, ["each", "wgsl", "header", "workgroups", "canFail"], "gpu");
  const gpu = definition.gpu as Partial<GpuEach & GpuShader>;
  const { wgsl, header, workgroups } = gpu;
  if (typeof wgsl !== "string") throw invalid(`gpu.wgsl must be a string, not ${show(wgsl)}`);
  checkOptional(header, "string", "gpu.header");
  checkOptional(gpu.canFail, "boolean", "gpu.canFail");
  if ((gpu.each === undefined) === (workgroups === undefined)) throw invalid("gpu needs either `each` or `workgroups`");
  if (workgroups !== undefined && !(Array.isArray(workgroups) && workgroups.length >= 1 && workgroups.length <= 3)) {
    throw invalid(`gpu.workgroups must be a list of one to three expressions, not ${show(workgroups)}`);
  }
  const names = slots.map(({ name }) => name);
  const each = gpu.each === undefined ? undefined : names.indexOf(checkOneOf(gpu.each, names, "gpu.each"));
  const canFail = gpu.canFail ?? definition.canFail ?? false;

  const taken = [...DECLARED_IN_WGSL, ...(each === undefined ? [] : ["i"]), ...(canFail ? ["fail"] : [])];
  for (const slot of slots) {
    checkGpuSlot(slot, taken);
    checkAccumulateCall(slot, `${header ?? ""}\n${wgsl}`);
  }
  if (params.length > MAX_GPU_PARAMS) throw invalid(`a gpu body takes at most ${MAX_GPU_PARAMS} parameters`);
  for (const { name, type } of params) {
    if (!["f32", "i32", "u32"].includes(type))
      throw invalid(`parameter "${name}" is ${type}, but a gpu body takes only f32, i32 and u32`);
    checkWgslName(name);
  }
  return { wgsl, header, each, canFail };
}

function checkGpuSlot({ name, type, access, atomic, vector, reduce }: SlotPlan, taken: readonly string[]): void {
  checkWgslName(name);
  if (taken.includes(name)) throw invalid(`a buffer cannot be called "${name}", which the runtime declares in WGSL`);
  if (USED_IN_WGSL.test(name)) throw invalid(`a buffer cannot be called "${name}", which would hide WGSL's own`);
  if (type === "f64") throw invalid(`buffer "${name}" is f64, which only a cpu body can use`);
  if (atomic && (access === "read" || (type !== "i32" && type !== "u32"))) {
    throw invalid(`buffer "${name}" is atomic, so it must be i32 or u32, and writable`);
  }
  const isBuiltInReduction = access === "accumulate" && typeof reduce !== "object";
  if (isBuiltInReduction && (type === "u8" || type === "f16")) {
    throw invalid(`buffer "${name}" is ${type}, but a gpu body can accumulate only f32, i32 and u32`);
  }
  if (vector && (atomic || isBuiltInReduction || type === "u8")) {
    throw invalid(`buffer "${name}" cannot be a vector and also atomic, accumulated or u8`);
  }
}

function checkAccumulateCall({ name, access, reduce }: SlotPlan, code: string): void {
  if (access === "accumulate" && typeof reduce !== "object") return;
  const statements = code.replaceAll(/\/\/.*|\/\*[^]*?\*\//g, "");
  const mentions = (prefix: string): boolean => new RegExp(`\\b${prefix}accumulate_${name}\\s*\\(`).test(statements);
  if (!mentions("") || mentions("fn\\s+")) return;
  throw invalid(
    `gpu.wgsl calls accumulate_${name}, which exists only for access "accumulate" with reduce "sum", "min" or "max". ` +
      `Here "${name}" is a plain array`,
  );
}

function checkWgslName(name: string): void {
  if (name.includes("-")) throw invalid(`"${name}" is declared in WGSL, where a name cannot have a hyphen`);
  if (WGSL_KEYWORD.test(name)) throw invalid(`"${name}" is declared in WGSL, where it is a keyword`);
}
