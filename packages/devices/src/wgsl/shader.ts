import type { Failure, GpuBody, Program, ProgramSlot } from "@millrace/scheduler";
import { type Accumulation, accumulationOf } from "./accumulate.js";
import { accumulationOnCpu } from "./accumulate-on-cpu.js";
import { withLegalNames } from "./reserved-words.js";

export const EACH_WORKGROUP_SIZE = 256;

/** The runtime's own bindings, as offsets from the number of slots. The slots take the bindings before them. */
export const [PARAMS_BINDING, SHAPES_BINDING, STATUS_BINDING, EXACT_BINDING] = [0, 1, 2, 3];

/** What will run a shader. */
export type Target =
  | { readonly api: "webgpu"; readonly maxBindings: number }
  | { readonly api: "cuda" }
  | { readonly api: "cpu" };

export interface Shader {
  /** Every variable that the entry point uses is in group 0, and slot k is binding k. */
  readonly code: string;
  readonly entryPoint: string;
  /** Values for `override` declarations. */
  readonly constants: Readonly<Record<string, number>>;
  /** The slots whose f32 sums are left in a table, for `ROUND_PROGRAM` or `ExactSums` to add to them. */
  readonly exactSlots: readonly number[];
  /**
   * Whether each invocation loops over the indices of the `each` buffer, so that any number of workgroups covers them.
   */
  readonly isStrided: boolean;
  /** Says where a line of `code`, counted from 1, came from. */
  locate(line: number): string;
}

export function shaderFailure(reason: string): Failure {
  return { code: "SHADER_INVALID", message: `its WGSL does not compile: ${reason}` };
}

export function usesShapes({ wgsl, header }: GpuBody): boolean {
  return /\bshapes\b/.test(`${wgsl} ${header}`);
}

/** A binding is whole words, so the array of an f16 buffer may be one longer than the buffer. */
function isPadded({ slots }: Program, { each }: GpuBody): boolean {
  return each !== undefined && slots[each].type === "f16";
}

export function bindsShapes(program: Program, body: GpuBody): boolean {
  return usesShapes(body) || isPadded(program, body);
}

function elementOf({ type, atomic, vector, reduce }: ProgramSlot): string {
  const scalar = type === "u8" ? "u32" : type;
  if (atomic || reduce) return `atomic<${scalar === "f32" ? "u32" : scalar}>`;
  return vector ? `vec4<${scalar}>` : scalar;
}

function declarations(program: Program, body: GpuBody, accumulation: Accumulation): string[] {
  const { slots, params } = program;
  const binding = (index: number): string => `@group(0) @binding(${index})`;
  const lines = slots.map(
    (slot, index) =>
      `${binding(index)} var<storage, ${slot.use === "read" ? "read" : "read_write"}> ${slot.name}: array<${elementOf(slot)}>;`,
  );
  if (params.length > 0) {
    lines.push(
      `struct mr_Params { ${params.map(({ name, type }) => `${name}: ${type}`).join(", ")} }`,
      `${binding(slots.length + PARAMS_BINDING)} var<uniform> params: mr_Params;`,
    );
  }
  if (bindsShapes(program, body)) {
    lines.push(
      `struct mr_Shapes { ${slots.map(({ name }) => `${name}: vec4<u32>, `).join("")}mr_count: u32 }`,
      `${binding(slots.length + SHAPES_BINDING)} var<uniform> shapes: mr_Shapes;`,
    );
  }
  if (body.canFail) {
    lines.push(
      `${binding(slots.length + STATUS_BINDING)} var<storage, read_write> mr_status: array<atomic<u32>, 2>;`,
      // The lowest code wins, whichever invocation comes first.
      "fn fail(mr_code: u32) { atomicStore(&mr_status[0], 1u); atomicMax(&mr_status[1], ~mr_code); }",
    );
  }
  if (accumulation.exactSlots.length > 0) {
    lines.push(`${binding(slots.length + EXACT_BINDING)} var<storage, read_write> mr_exact: array<atomic<u32>>;`);
  }
  return [...lines, accumulation.declarations];
}

function eachEntry(count: string, isStrided: boolean, stages: Accumulation["stages"]): string {
  const run = isStrided
    ? `for (; mr_index < ${count}; mr_index += mr_groups.x * ${EACH_WORKGROUP_SIZE}u)`
    : `if (mr_index < ${count})`;
  return `}
@compute @workgroup_size(${EACH_WORKGROUP_SIZE})
fn main(@builtin(global_invocation_id) mr_id: vec3<u32>, @builtin(num_workgroups) mr_groups: vec3<u32>) {
  let mr_local = mr_id.x % ${EACH_WORKGROUP_SIZE}u;
  var mr_index = mr_id.y * mr_groups.x * ${EACH_WORKGROUP_SIZE}u + mr_id.x;
  ${stages?.before ?? ""}
  ${run} { mr_each(mr_index); }
  ${stages?.after ?? ""}
}`;
}

/**
 * Builds the complete WGSL. The runtime's declarations go after the author's text, because any directives in that text,
 * such as `enable`, must come before all declarations.
 */
export function buildShader(program: Program, target: Target): Shader {
  const body = program.gpu as GpuBody;
  const maxBindings = target.api === "webgpu" ? target.maxBindings : Infinity;
  const accumulation =
    target.api === "cpu"
      ? accumulationOnCpu(program, program.slots.length + EXACT_BINDING)
      : accumulationOf(program, body, maxBindings, EACH_WORKGROUP_SIZE);
  const { exactSlots, stages } = accumulation;
  // Striding gives an invocation more terms to combine before it uses atomics. A body with `private` variables is not
  // strided, because they must start afresh for each index.
  const isStrided = stages !== undefined && !/\bprivate\b/.test(body.header ?? "");
  const parts: { text: string; author?: string }[] = [];
  if (program.slots.some(({ type }) => type === "f16")) parts.push({ text: "enable f16;" });
  if (body.header) parts.push({ text: body.header, author: "header" });
  if (body.each !== undefined) parts.push({ text: "fn mr_each(i: u32) {" });
  parts.push({ text: body.wgsl, author: "wgsl" });
  if (body.each !== undefined) {
    const count = isPadded(program, body) ? "shapes.mr_count" : `arrayLength(&${program.slots[body.each].name})`;
    parts.push({ text: eachEntry(count, isStrided, stages) });
  }
  parts.push({ text: declarations(program, body, accumulation).join("\n") });

  const lines = parts.flatMap(({ text, author }) =>
    text
      .split(/\r\n|\n|\r/)
      .map((source, index) => ({ source, place: author && `line ${index + 1} of its ${author}` })),
  );
  return {
    code: withLegalNames(lines.map(({ source }) => source).join("\n"), program),
    entryPoint: "main",
    constants: {},
    exactSlots,
    isStrided,
    locate(line) {
      const { source = "", place } = lines[line - 1] ?? {};
      if (place) return `${place}: ${source.trim()}`;
      // A missing semicolon or brace is noticed only in the lines that follow the author's.
      const last = lines.findLast((each) => each.place && each.source.trim());
      if (last && !source.includes("var<") && !source.startsWith("struct mr_")) {
        return `after ${last.place}, its last: ${last.source.trim()}`;
      }
      return `in what the runtime adds (check for an unclosed brace): ${source.trim()}`;
    },
  };
}
