import { invalid, isPacked, WGSL_KEYWORDS } from "@millrace/base";
import type { GpuBody, ProgramParam, ProgramSlot } from "@millrace/scheduler";
import { withoutComments } from "./source-text.js";

const MAX_GPU_PARAMS = 64;
const DECLARED_IN_WGSL = ["params", "shapes", "main"];
/** What the runtime's own declarations mention, and a buffer of the same name would hide from them. */
const USED_IN_WGSL =
  /^(array|arrayLength|atomic(Add|Min|Max|Load|Store|Exchange|CompareExchangeWeak)?|bitcast|[fiu]32|f16|vec[34]|storage|uniform|read|read_write)$/;
/** Throws if the slots and parameters cannot be declared in WGSL beside this body. */
export function checkGpuBody(
  { wgsl, header, each, canFail, usesF64, own }: GpuBody,
  slots: readonly ProgramSlot[],
  params: readonly ProgramParam[],
): void {
  const taken = [
    ...DECLARED_IN_WGSL,
    ...(each === undefined ? [] : ["i"]),
    ...(canFail ? ["fail"] : []),
    ...(usesF64 ? ["f64"] : []),
  ];
  const code = `${header ?? ""}\n${wgsl}`;
  const calls = code.includes("accumulate_") ? withoutComments(code) : "";
  for (const slot of slots) {
    checkGpuSlot(slot, own?.names.includes(slot.name) ? [] : taken);
    if (calls) checkAccumulateCall(slot, calls);
  }
  if (params.length > MAX_GPU_PARAMS) throw invalid(`a gpu body takes at most ${MAX_GPU_PARAMS} parameters`);
  for (const { name, type } of params) {
    if (type === "string" || type === "json")
      throw invalid(
        `parameter "${name}" is ${type}, but a gpu body takes only f32, i32 and u32, or f64 outside WebGPU`,
      );
    checkWgslName(name);
  }
}

function checkGpuSlot({ name, type, use, atomic, vector, reduce }: ProgramSlot, taken: readonly string[]): void {
  checkWgslName(name);
  if (taken.includes(name)) throw invalid(`a buffer cannot be called "${name}", which the runtime declares in WGSL`);
  if (USED_IN_WGSL.test(name)) throw invalid(`a buffer cannot be called "${name}", which would hide WGSL's own`);
  if (atomic && (use === "read" || (type !== "i32" && type !== "u32"))) {
    throw invalid(`buffer "${name}" is atomic, so it must be i32 or u32, and writable`);
  }
  const isBuiltInReduction = reduce !== undefined;
  if (isBuiltInReduction && (isPacked(type) || type === "f16")) {
    throw invalid(
      `buffer "${name}" is ${type}, but a gpu body can accumulate only f32, i32 and u32, or f64 outside WebGPU`,
    );
  }
  if (vector && (atomic || isBuiltInReduction || isPacked(type))) {
    throw invalid(
      `buffer "${name}" cannot be a vector and also atomic, accumulated or ${isPacked(type) ? type : "u8"}`,
    );
  }
}

function checkAccumulateCall({ name, reduce }: ProgramSlot, code: string): void {
  if (reduce !== undefined) return;
  const mentions = (prefix: string): boolean => new RegExp(`\\b${prefix}accumulate_${name}\\s*\\(`).test(code);
  if (!mentions("") || mentions("fn\\s+")) return;
  throw invalid(
    `gpu.wgsl calls accumulate_${name}, which exists only for access "accumulate" with reduce "sum", "min" or "max". ` +
      `Here "${name}" is a plain array`,
  );
}

function checkWgslName(name: string): void {
  if (name.includes("-")) throw invalid(`"${name}" is declared in WGSL, where a name cannot have a hyphen`);
  // Words that WGSL only reserves, such as `target`, are no obstacle: `buildShader` renames those.
  if (WGSL_KEYWORDS.has(name)) throw invalid(`"${name}" is declared in WGSL, where it is a keyword`);
}
