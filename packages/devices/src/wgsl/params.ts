import type { EncodedParams, ParamLayout, Program, ProgramParam } from "@millrace/scheduler";

const roundUp = (words: number, multiple: number): number => Math.ceil(words / multiple) * multiple;

/** Each parameter in declared order, at its natural alignment. */
export function naturalLayout(params: readonly ProgramParam[]): ParamLayout {
  let words = 0;
  const fields = params.map(({ type }, param) => {
    const size = type === "f64" ? 2 : 1;
    words = roundUp(words, size) + size;
    return { param, word: words - size };
  });
  return { words, fields };
}

/** The alignment in words that an author's uniform is given. No type needs more than a power of two in its size. */
export function alignmentOf({ words }: ParamLayout): number {
  return Math.max(4, words & -words);
}

/** The struct `mr_Params`: the parameters, and then each of the author's uniforms. */
function structLayout(params: readonly ProgramParam[], uniforms: readonly ParamLayout[]): ParamLayout {
  let { words, fields } = naturalLayout(params);
  for (const uniform of uniforms) {
    const start = roundUp(words, alignmentOf(uniform));
    fields = fields.concat(uniform.fields.map(({ param, word }) => ({ param, word: start + word })));
    words = start + uniform.words;
  }
  const alignment = Math.max(params.some(({ type }) => type === "f64") ? 2 : 1, ...uniforms.map(alignmentOf));
  return { words: roundUp(words, alignment), fields };
}

const layouts = new WeakMap<Program, ParamLayout>();

function layoutOf(program: Program): ParamLayout {
  let layout = layouts.get(program);
  if (layout) return layout;
  const { params, gpu } = program;
  layouts.set(program, (layout = gpu ? structLayout(params, gpu.own?.uniforms ?? []) : naturalLayout(params)));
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
