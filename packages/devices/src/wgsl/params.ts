import type { EncodedParams, ParamLayout, Program, ProgramParam } from "@millrace/scheduler";

/** Each parameter in declared order, at its natural alignment. */
function naturalLayout(params: readonly ProgramParam[], isStruct: boolean): ParamLayout {
  let words = 0;
  const fields = params.map(({ type }, param) => {
    const word = type === "f64" ? words + (words % 2) : words;
    words = word + (type === "f64" ? 2 : 1);
    return { param, word };
  });
  // A struct ends at a multiple of its alignment, and a list of arguments does not.
  if (isStruct && params.some(({ type }) => type === "f64")) words += words % 2;
  return { words, fields };
}

const layouts = new WeakMap<Program, ParamLayout>();

function layoutOf(program: Program): ParamLayout {
  let layout = layouts.get(program);
  if (!layout) layouts.set(program, (layout = naturalLayout(program.params, program.gpu !== undefined)));
  return layout;
}

/**
 * The size of the params uniform in 32-bit words, or 0 if the shader has none. For a program without a `gpu` body, it is
 * the size of the parameters among a CUDA kernel's arguments.
 */
export function paramWordCount(program: Program): number {
  return layoutOf(program).words;
}

const bits = new Int32Array(2);
const float = new Float32Array(bits.buffer);
const double = new Float64Array(bits.buffer);

/** Appends `paramWordCount(program)` words, each of which may be signed or unsigned. Padding is zero. */
export function appendParamWords(list: number[], program: Program, values: EncodedParams): void {
  const { words, fields } = layoutOf(program);
  const start = list.length;
  for (let index = 0; index < fields.length; index++) {
    const { param, word } = fields[index];
    const { type } = program.params[param];
    const value = values[param] as number;
    while (list.length < start + word) list.push(0);
    if (type === "f32") {
      float[0] = value;
      list.push(bits[0]);
    } else if (type === "f64") {
      double[0] = value;
      list.push(bits[0], bits[1]);
    } else list.push(value);
  }
  while (list.length < start + words) list.push(0);
}
