import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import { checkIntegers, checkKeys, checkOneOf, checkOptional, invalid, isRecord, show } from "@millrace/base";
import { checkGpuBody, normalized, readShader } from "@millrace/devices";
import type { CpuBody, GpuBody, ProgramParam, ProgramSlot } from "@millrace/scheduler";
import type { GpuEach, GpuOptions, GpuShader, KernelDefinition } from "../types/kernel-definition.js";
import { standaloneSource } from "./inline-source.js";

export function planCpuBody({ cpu }: KernelDefinition): CpuBody | undefined {
  if (cpu === undefined) return undefined;
  if (typeof cpu === "function") {
    const source = Function.prototype.toString.call(cpu);
    if (/\{\s*\[native code\]\s*\}$/.test(source))
      throw invalid("cpu is a bound or native function, which has no source to send to a worker");
    if (types.isGeneratorFunction(cpu)) throw invalid("cpu is a generator function, which calling would not run");
    return { source: standaloneSource(cpu, source) };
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
  checkKeys(
    definition.gpu,
    ["each", "wgsl", "header", "workgroups", "canFail", "entryPoint", "constants", "bindings"],
    "gpu",
  );
  const gpu = definition.gpu as Partial<GpuEach & GpuShader>;
  const { wgsl, header, workgroups, entryPoint } = gpu;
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

  checkOptional(entryPoint, "string", "gpu.entryPoint");
  if (entryPoint !== undefined && each !== undefined)
    throw invalid("gpu.entryPoint is for a whole shader, not for `each`");
  if (entryPoint !== undefined && !/^[_\p{XIDS}]\p{XIDC}*$/u.test(entryPoint)) {
    throw invalid(`gpu.entryPoint must be the name of a function, not ${show(entryPoint)}`);
  }
  checkBindings(gpu.bindings, names);

  const code = { wgsl: normalized(wgsl), header: header && normalized(header) };
  const given = { ...code, each, canFail, entryPoint, constants: planConstants(gpu.constants) };
  const body = readShader(given, { slots, params }, gpu.bindings);
  checkGpuBody(body, slots, params);
  return body;
}

function checkBindings(bindings: GpuOptions["bindings"], slots: readonly string[]): void {
  if (bindings === undefined) return;
  checkKeys(bindings, slots, "gpu.bindings");
  for (const [name, place] of Object.entries(bindings)) {
    if (place !== undefined) checkIntegers(place, 0, `gpu.bindings.${name}`, 2);
  }
}

function planConstants(constants: GpuOptions["constants"]): GpuBody["constants"] {
  if (constants === undefined) return undefined;
  if (!isRecord(constants)) throw invalid(`gpu.constants must be an object, not ${show(constants)}`);
  const entries = Object.entries(constants).map(([name, value]) => {
    if (typeof value === "boolean" || Number.isFinite(value)) return [name, Number(value)];
    throw invalid(`gpu.constants.${name} must be a finite number or a boolean, not ${show(value)}`);
  });
  return Object.fromEntries(entries);
}
