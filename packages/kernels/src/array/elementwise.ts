import type { ElementType, ExpandScope, Shape, TaskBuffer } from "@millrace/runtime";
import type { Float } from "../block.js";
import { isSameShape, volume } from "../toolkit/arguments.js";
import { bitsOf, element, isPacked, widened } from "../toolkit/elements.js";
import { shaderPass } from "../toolkit/shader-pass.js";
import { collapse, coordinates, offset, stridesOf, type Walk } from "../toolkit/strides.js";
import { tileShapeFor } from "../toolkit/tile-shape.js";
import { Tiling } from "../toolkit/tiling.js";
import { times } from "../wgsl/text.js";

/** What each element of a result is. Its WGSL goes into the shader as it is, so a user's must have been checked. */
export interface Formula {
  readonly kernel: string;
  /** An expression in the inputs' names, and in `p` and `q`. */
  readonly wgsl: string;
  readonly header?: string;
  /** The type of `p` and `q`. */
  readonly real?: Float;
  readonly isFloat?: boolean;
  /** Whether it also uses `i`, the element's index in the whole result. */
  readonly usesIndex?: boolean;
}

interface Spec {
  readonly formula: Formula;
  readonly names: readonly string[];
  /** Over the result. It has the strides of each input, and then those of `i` if that is used. */
  readonly walk: Walk;
  readonly firstIndex?: number;
}

export interface Scalars {
  readonly p: number;
  readonly q: number;
}

/** Integers wrap to fit a narrower type, and floats stop at its ends, as they do in WGSL's own conversions. */
function converted({ wgsl, isFloat }: Formula, type: ElementType): string {
  if (!isPacked(type)) return `${type}(${wgsl})`;
  const count = 2 ** bitsOf(type);
  const least = type[0] === "i" ? -count / 2 : 0;
  return `u32(${isFloat ? `clamp(i32(${wgsl}), ${least}, ${least + count - 1})` : `i32(${wgsl})`} & ${count - 1})`;
}

export const inputSlot = (name: string): string => `all_${name}`;

export const elementwisePass = shaderPass<Spec>(({ formula, names, walk, firstIndex = 0 }, writing) => {
  const { types, given } = writing;
  const { shape, strides } = collapse(walk);
  const dense = stridesOf(shape);
  const places = strides.map((own) => (isSameShape(own, dense) ? "n" : offset(own, writing)));
  const inputs = names.map(
    (name, at) => `let ${name} = ${element(inputSlot(name), types[inputSlot(name)], places[at])};`,
  );
  const header = `${formula.header ?? ""}
    fn result(n: u32) -> y_type {
      ${places.some((place) => place.includes("at")) ? coordinates("n", shape, writing) : ""}
      ${inputs.join(" ")}
      ${formula.usesIndex ? `let i = ${given(firstIndex)} + ${places.at(-1)};` : ""}
      ${formula.real ? "let p = params.p; let q = params.q;" : ""}
      return ${converted(formula, types.y)};
    }`;
  const shader = { name: formula.kernel, each: "y", header, real: formula.real };
  if (!isPacked(types.y)) return { ...shader, wgsl: "y[i] = result(i);" };
  const [bits, last] = [bitsOf(types.y), given(volume(shape) - 1)];
  const parts = times(32 / bits, (part) => `(result(min(i * ${32 / bits}u + ${part}u, ${last})) << ${part * bits}u)`);
  return { ...shader, wgsl: `y[i] = ${parts.join(" | ")};` };
});

/** Computes each element of `y` from those of the inputs, which are broadcast to its shape. */
export function submitElementwise(
  scope: ExpandScope,
  formula: Formula,
  inputs: Readonly<Record<string, TaskBuffer>>,
  y: TaskBuffer,
  scalars?: Scalars,
): void {
  const [names, buffers] = [Object.keys(inputs), Object.values(inputs)];
  const { shape } = y;
  const tiling = new Tiling(formula.kernel, shape, tileShapeFor(scope.devices, { shape, buffers: [...buffers, y] }));
  const [result, ...sources] = [y, ...buffers].map((buffer) => tiling.cut(buffer));
  const ofIndex = formula.usesIndex ? [stridesOf(shape)] : [];
  const indexOf = (position: Shape): number =>
    position.reduce((index, at, axis) => index + at * tiling.tile[axis] * ofIndex[0][axis], 0);
  tiling.forEach((at, extents) => {
    const read: Record<string, TaskBuffer> = {};
    const strides = names.map((name, input) =>
      stridesOf((read[inputSlot(name)] = sources[input](at)).shape, shape.length),
    );
    const walk = { shape: extents, strides: [...strides, ...ofIndex] };
    const spec = { formula, names, walk, firstIndex: formula.usesIndex ? indexOf(at) : undefined };
    elementwisePass(scope, { read, write: { y: result(at) } }, spec, scalars && { ...scalars });
  });
}

/** The formula that copies its one input, `x`. */
export function copying(kernel: string, type: ElementType): Formula {
  return { kernel, wgsl: "x", isFloat: widened(type)[0] === "f" };
}
