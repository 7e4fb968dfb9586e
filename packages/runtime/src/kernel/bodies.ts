import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import { checkKeys, checkOneOf, checkOptional, invalid, show } from "@millrace/base";
import { checkGpuBody } from "@millrace/devices";
import type { CpuBody, GpuBody, ProgramParam, ProgramSlot } from "@millrace/scheduler";
import type { GpuEach, GpuShader, KernelDefinition } from "../types/kernel-definition.js";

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
  slots: readonly ProgramSlot[],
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

  const usesF64 = [...slots, ...params].some(({ type }) => type === "f64") || undefined;
  const body = { wgsl, header, each, canFail, usesF64 };
  checkGpuBody(body, slots, params);
  return body;
}
