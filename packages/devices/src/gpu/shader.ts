import type { GpuBody, Program, ProgramSlot } from "../program.js";

export const EACH_WORKGROUP_SIZE = 256;

/** Bindings 0 to n - 1 are the slots; these follow them. */
export const [PARAMS_BINDING, SHAPES_BINDING, STATUS_BINDING] = [0, 1, 2];

export interface Shader {
  readonly code: string;
  /** Says where a line of `code`, counted from 1, came from. */
  locate(line: number): string;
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

/** WGSL has no float atomics, so floats are combined through their bits. */
function accumulateBody({ name, type, reduce }: ProgramSlot): string {
  const cell = `&${name}[mr_index]`;
  if (type !== "f32") return `atomic${reduce === "sum" ? "Add" : reduce === "min" ? "Min" : "Max"}(${cell}, mr_value);`;
  // Swapping sums out and in always makes progress, where compare-and-swap lets one thread of thousands through.
  if (reduce === "sum") {
    return `var mr_carried = mr_value;
  loop {
    let mr_sum = bitcast<f32>(atomicExchange(${cell}, 0u)) + mr_carried;
    let mr_displaced = atomicExchange(${cell}, bitcast<u32>(mr_sum));
    if (mr_displaced == 0u) { break; }
    mr_carried = bitcast<f32>(mr_displaced);
  }`;
  }
  return `var mr_seen = atomicLoad(${cell});
  while (mr_value ${reduce === "min" ? "<" : ">"} bitcast<f32>(mr_seen)) {
    let mr_swap = atomicCompareExchangeWeak(${cell}, mr_seen, bitcast<u32>(mr_value));
    if (mr_swap.exchanged) { break; }
    mr_seen = mr_swap.old_value;
  }`;
}

function declarations(program: Program, body: GpuBody): string[] {
  const { slots, params } = program;
  const binding = (index: number): string => `@group(0) @binding(${index})`;
  const lines = slots.flatMap((slot, index) => [
    `${binding(index)} var<storage, ${slot.use === "read" ? "read" : "read_write"}> ${slot.name}: array<${elementOf(slot)}>;`,
    ...(slot.reduce
      ? [`fn accumulate_${slot.name}(mr_index: u32, mr_value: ${slot.type}) {\n  ${accumulateBody(slot)}\n}`]
      : []),
  ]);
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
  return lines;
}

const eachEntry = (count: string): string => `}
@compute @workgroup_size(${EACH_WORKGROUP_SIZE})
fn main(@builtin(global_invocation_id) mr_id: vec3<u32>, @builtin(num_workgroups) mr_groups: vec3<u32>) {
  let mr_index = mr_id.y * mr_groups.x * ${EACH_WORKGROUP_SIZE}u + mr_id.x;
  if (mr_index < ${count}) { mr_each(mr_index); }
}`;

/** The author's text with the runtime's declarations after it, where they cannot displace its directives. */
export function buildShader(program: Program, body: GpuBody): Shader {
  const parts: { text: string; author?: string }[] = [];
  if (program.slots.some(({ type }) => type === "f16")) parts.push({ text: "enable f16;" });
  if (body.header) parts.push({ text: body.header, author: "header" });
  if (body.each !== undefined) parts.push({ text: "fn mr_each(i: u32) {" });
  parts.push({ text: body.wgsl, author: "wgsl" });
  if (body.each !== undefined) {
    const count = isPadded(program, body) ? "shapes.mr_count" : `arrayLength(&${program.slots[body.each].name})`;
    parts.push({ text: eachEntry(count) });
  }
  parts.push({ text: declarations(program, body).join("\n") });

  const lines = parts.flatMap(({ text, author }) =>
    text
      .split(/\r\n|\n|\r/)
      .map((source, index) => ({ source, place: author && `line ${index + 1} of its ${author}` })),
  );
  return {
    code: lines.map(({ source }) => source).join("\n"),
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
