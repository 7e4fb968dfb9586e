import type { GpuBody, Program } from "@millrace/scheduler";
import { MAX_WORKGROUPS } from "../gpu/protocol.js";
import { paramsVariable } from "../wgsl/shader.js";
import { withoutComments } from "../wgsl/source-text.js";

// WebGPU caps each dimension of a dispatch. A longer one runs as several parts, with an entry point whose built-in
// positions are corrected, so that the shader cannot tell.

const MAX_DISPATCHES = 512;
const AXES = ["x", "y", "z"];
const POSITION = /(@builtin\s*\(\s*(global_invocation_id|workgroup_id|num_workgroups)\s*,?\s*\)\s*)(\w+)/g;
/** These are computed from the positions, and cannot be corrected by themselves. */
const LINEAR_POSITION = /@builtin\s*\(\s*(?:global_invocation|workgroup)_index\b/;
const STRUCT = /\bstruct\b[^}]*/g;

const splitPrograms = new WeakMap<Program, Program | undefined>();

/** Undefined for a shader that takes its positions in a struct. Line numbers stay as they were. */
function rewrite(body: GpuBody): string | undefined {
  const code = withoutComments(body.own?.wgsl ?? body.wgsl);
  const entry = new RegExp(`((?:@[^;{}]*?)?\\bfn\\s+${body.entryPoint ?? "main"}\\s*\\()([^{]*)\\{`);
  const [whole, head = "", inputs = ""] = entry.exec(code) ?? [];
  const size = /@workgroup_size\s*\((.*?),?\s*\)\s*(?:@|fn\b)/s.exec(head)?.[1].split(/,(?![^(]*\))/);
  const takesStruct =
    [...code.matchAll(STRUCT)].some(([members]) => members.search(POSITION) >= 0) && hasPlainInput(inputs);
  if (!whole || !size || takesStruct || LINEAR_POSITION.test(code)) return undefined;
  const vectorOf = (field: string): string =>
    `vec3(${AXES.map((axis) => `${paramsVariable(body)}.mr_${field}_${axis}`).join(", ")})`;
  const extents = AXES.map((_, axis) => `u32(${size[axis]?.replaceAll(/\s+/g, " ") ?? 1})`).join(", ");
  let corrections = "";
  const renamed = inputs.replaceAll(POSITION, (_, attribute: string, builtin: string, name: string) => {
    const scale = builtin === "global_invocation_id" ? ` * vec3(${extents})` : "";
    corrections += ` let ${name} = ${builtin === "num_workgroups" ? vectorOf("total") : `mr_${name} + ${vectorOf("base")}${scale}`};`;
    return `${attribute}mr_${name}`;
  });
  return code.replace(whole, () => `${head}${renamed}{${corrections}`);
}

/** Whether an entry point has an input that is no built-in, and so is a struct. */
function hasPlainInput(inputs: string): boolean {
  return inputs.split(":").length > inputs.split("@builtin").length;
}

/** Programs' own ids are whole numbers, so this is unique too. */
export function splitIdOf({ id }: Pick<Program, "id">): number {
  return id + 0.5;
}

/** The program that runs one part, given the part's base and the whole dispatch's counts after its own parameters. */
export function splitProgram(program: Program): Program | undefined {
  if (!splitPrograms.has(program)) {
    const gpu = program.gpu as GpuBody;
    const wgsl = rewrite(gpu);
    const added = ["base", "total"].flatMap((field) =>
      AXES.map((axis) => ({ name: `mr_${field}_${axis}`, type: "u32" as const })),
    );
    // One part overwrites only some of a buffer, so it cannot be checked for leaving the rest.
    const slots = program.slots.map((slot) => (slot.use === "overwrite" ? { ...slot, use: "update" as const } : slot));
    const parts = { id: splitIdOf(program), name: program.name, slots, params: [...program.params, ...added] };
    const withCode = (code: string): GpuBody =>
      gpu.own ? { ...gpu, own: { ...gpu.own, wgsl: code } } : { ...gpu, wgsl: code };
    splitPrograms.set(program, wgsl === undefined ? undefined : { ...parts, gpu: withCode(wgsl) });
  }
  return splitPrograms.get(program);
}

export function isTooLong(workgroups: readonly number[]): boolean {
  return workgroups.some((count) => count > MAX_WORKGROUPS);
}

/** Why a dispatch cannot be made even in parts, if that is so. */
export function dispatchProblem(program: Program, workgroups: readonly number[]): string | undefined {
  if (!isTooLong(workgroups)) return undefined;
  const over = `its workgroups came to [${workgroups.join(", ")}], and WebGPU allows ${MAX_WORKGROUPS} in each dimension`;
  const parts = workgroups.reduce((count, groups) => count * Math.ceil(groups / MAX_WORKGROUPS), 1);
  if (parts > MAX_DISPATCHES)
    return `${over}; that would take ${parts} dispatches, and a task may have ${MAX_DISPATCHES}`;
  return splitProgram(program)
    ? undefined
    : `${over}; to run in parts, ${program.gpu?.entryPoint ?? "main"} must take its built-ins directly, not in a struct`;
}

export interface Part {
  readonly workgroups: number[];
  /** The values of the parameters that `splitProgram` adds. */
  readonly params: number[];
}

export function partsOf(workgroups: readonly number[]): Part[] {
  const total = AXES.map((_, axis) => workgroups[axis] ?? 1);
  let bases: number[][] = [[]];
  for (const count of total) {
    const starts = Array.from({ length: Math.ceil(count / MAX_WORKGROUPS) }, (_, part) => part * MAX_WORKGROUPS);
    bases = bases.flatMap((base) => starts.map((start) => base.concat(start)));
  }
  return bases.map((base) => ({
    workgroups: base.map((start, axis) => Math.min(MAX_WORKGROUPS, total[axis] - start)),
    params: [...base, ...total],
  }));
}
