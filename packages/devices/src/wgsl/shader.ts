import type { Failure, GpuBody, OwnBindings, Program, ProgramSlot } from "@millrace/scheduler";
import { type Accumulation, accumulationOf } from "./accumulate.js";
import { accumulationOnCpu } from "./accumulate-on-cpu.js";
import { eachEntry, type Striding, stridingOf } from "./each.js";
import { alignmentOf } from "./params.js";
import { legalName, withLegalNames } from "./reserved-words.js";
import { type Part, locator } from "./locate.js";
import { withoutComments } from "./source-text.js";
import { scalarOf, typeAliases } from "./type-aliases.js";

/** The runtime's own bindings, as offsets from the number of slots. The slots take the bindings before them. */
export const [PARAMS_BINDING, SHAPES_BINDING, STATUS_BINDING, EXACT_BINDING] = [0, 1, 2, 3];

/** What will run a shader. */
export type Target =
  | { readonly api: "webgpu"; readonly maxBindings: number }
  | { readonly api: "cuda" }
  /** `hasLargeSums`: an f32 sum may have cells beyond those that are exact. */
  | { readonly api: "cpu"; readonly hasLargeSums?: boolean };

export interface Shader {
  /** Every variable that the entry point uses is in group 0, and slot k is binding k. */
  readonly code: string;
  readonly entryPoint: string;
  /** Values for `override` declarations. */
  readonly constants: Readonly<Record<string, number>>;
  /** The slots whose f32 sums are left in a table, for `ROUND_PROGRAM` or `ExactSums` to add to them. */
  readonly exactSlots: readonly number[];
  readonly striding?: Striding;
  /** Says where a line of `code`, counted from 1, came from. */
  locate(line: number): string;
}

export function shaderFailure(reason: string): Failure {
  return { code: "SHADER_INVALID", message: `its WGSL does not compile: ${reason}` };
}

export function usesShapes({ wgsl, header = "", own }: GpuBody): boolean {
  return (
    own?.usesShapes ??
    [wgsl, header].some((code) => /\bshapes\b/.test(code) && /\bshapes\b/.test(withoutComments(code)))
  );
}

/** What the runtime calls one of its own declarations, which gives way to any of the author's. */
function nameBeside({ own }: GpuBody, name: string): string {
  return own?.names.includes(legalName(name)) ? `mr_hidden_${name}` : name;
}

/** The variable that holds the parameters. */
export function paramsVariable(body: GpuBody): string {
  return body.own?.uniforms.length ? "mr_params" : nameBeside(body, "params");
}

function ownVariable({ own }: GpuBody, slot: number): OwnBindings["variables"][number] | undefined {
  return own?.variables.find((variable) => variable.slot === slot);
}

/** A binding is whole words, so the array of an f16 buffer may be one longer than the buffer. */
function isPadded({ slots }: Program, body: GpuBody): boolean {
  const { each } = body;
  return each !== undefined && slots[each].type === "f16" && (ownVariable(body, each)?.stride ?? 2) === 2;
}

export function bindsShapes(program: Program, body: GpuBody): boolean {
  return usesShapes(body) || isPadded(program, body);
}

function elementOf(slot: ProgramSlot): string {
  const { atomic, vector, reduce } = slot;
  const scalar = scalarOf(slot);
  if (atomic || reduce) return `atomic<${scalar === "f32" ? "u32" : scalar}>`;
  return vector ? `vec4<${scalar}>` : scalar;
}

function declarations(program: Program, body: GpuBody, accumulation: Accumulation): string[] {
  const { slots, params } = program;
  const binding = (index: number): string => `@group(0) @binding(${index})`;
  const lines = slots.map(
    (slot, index) =>
      `${binding(index)} var<storage, ${slot.use === "read" ? "read" : "read_write"}> ${nameBeside(body, slot.name)}: array<${elementOf(slot)}>;`,
  );
  const members = [
    ...params.map(({ name, type }) => `${name}: ${type}`),
    ...(body.own?.uniforms ?? []).map(
      (uniform, index) => `@align(${4 * alignmentOf(uniform)}) mr_uniform${index}:${uniform.type}`,
    ),
  ];
  if (members.length > 0) {
    lines.push(
      `struct mr_Params { ${members.join(", ")} }`,
      `${binding(slots.length + PARAMS_BINDING)} var<uniform> ${paramsVariable(body)}: mr_Params;`,
    );
  }
  if (bindsShapes(program, body)) {
    lines.push(
      `struct mr_Shapes { ${slots.map(({ name }) => `${name}: vec4<u32>, `).join("")}mr_count: u32 }`,
      `${binding(slots.length + SHAPES_BINDING)} var<uniform> ${nameBeside(body, "shapes")}: mr_Shapes;`,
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
  return [...lines, accumulation.declarations, typeAliases(slots, body)];
}

/**
 * Builds the complete WGSL. The runtime's declarations go after the author's text, because any directives in that text,
 * such as `enable`, must come before all declarations.
 */
export function buildShader(program: Program, target: Target): Shader {
  const body = program.gpu as GpuBody;
  const { own, each } = body;
  // A shader that has its own variable for an `accumulate` slot combines values by itself.
  const slots = program.slots.map((slot, index) => (ownVariable(body, index) ? { ...slot, reduce: undefined } : slot));
  const maxBindings = target.api === "webgpu" ? target.maxBindings : Infinity;
  const accumulation =
    target.api === "cpu"
      ? accumulationOnCpu({ ...program, slots }, program.slots.length + EXACT_BINDING, target.hasLargeSums ?? false)
      : accumulationOf({ ...program, slots }, body, maxBindings, target.api === "cuda");
  const { exactSlots, stages } = accumulation;
  const striding = stridingOf(body, stages !== undefined, target.api === "cuda");
  const parts: Part[] = [];
  if (slots.some(({ type }) => type === "f16")) parts.push({ text: "enable f16;" });
  if (body.header) parts.push({ text: own?.header ?? body.header, author: "header" });
  if (each !== undefined) parts.push({ text: "fn mr_each(i: u32) {" });
  parts.push({ text: own?.wgsl ?? body.wgsl, author: "wgsl" });
  if (each !== undefined) {
    const array = ownVariable(body, each)?.name ?? nameBeside(body, slots[each].name);
    const count = isPadded(program, body) ? `${nameBeside(body, "shapes")}.mr_count` : `arrayLength(&${array})`;
    parts.push({ text: `}\n${eachEntry(count, striding, stages)}` });
  }
  parts.push({ text: declarations(program, body, accumulation).join("\n") });
  // It comes last, so that any mistake of the author's is reported first.
  if (own?.fault) parts.push({ text: "const_assert false;", meaning: own.fault });

  return {
    code: withLegalNames(parts.map(({ text }) => text).join("\n"), program),
    entryPoint: body.entryPoint ?? "main",
    constants: body.constants ?? {},
    exactSlots,
    striding,
    locate: locator(parts, body),
  };
}
