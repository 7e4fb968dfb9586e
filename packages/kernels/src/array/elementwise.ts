import type { ElementType, ExpandScope, TaskBuffer } from "@millrace/runtime";
import type { Float } from "../block.js";
import { isSameShape, volume } from "../toolkit/arguments.js";
import { bitsOf, element, isPacked, widened } from "../toolkit/elements.js";
import { shaderPass, type Submitter } from "../toolkit/shader-pass.js";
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

export type Inputs = Readonly<Record<string, TaskBuffer>>;

/** Where a tile lies in the whole result, which only a formula that uses `i` needs to know. */
interface Place {
  readonly strides: readonly number[];
  readonly firstIndex: number;
}

/** One pass that computes each element of `y` from those of the inputs, which are broadcast to its shape. */
export function addElementwise(
  to: Submitter,
  formula: Formula,
  inputs: Inputs,
  y: TaskBuffer,
  scalars?: Scalars,
  place?: Place,
): void {
  const names = Object.keys(inputs);
  const read = Object.fromEntries(names.map((name) => [inputSlot(name), inputs[name]]));
  const strides = names.map((name) => stridesOf(inputs[name].shape, y.shape.length));
  const walk = { shape: y.shape, strides: place ? [...strides, place.strides] : strides };
  const spec = { formula, names, walk, firstIndex: place?.firstIndex };
  elementwisePass(to, { read, write: { y } }, spec, scalars && { ...scalars });
}

/** The same for buffers of any size, as a task for each tile. */
export function submitElementwise(
  scope: ExpandScope,
  formula: Formula,
  inputs: Inputs,
  y: TaskBuffer,
  scalars?: Scalars,
): void {
  const { shape } = y;
  const buffers = [...Object.values(inputs), y];
  const tiling = new Tiling(formula.kernel, shape, tileShapeFor(scope.devices, { shape, buffers }));
  const result = tiling.cut(y);
  const sources = Object.entries(inputs).map(([name, buffer]) => [name, tiling.cut(buffer)] as const);
  const strides = stridesOf(shape);
  tiling.forEach((at) => {
    const tiles = Object.fromEntries(sources.map(([name, tileAt]) => [name, tileAt(at)]));
    const firstIndex = at.reduce((index, tile, axis) => index + tile * tiling.tile[axis] * strides[axis], 0);
    addElementwise(scope, formula, tiles, result(at), scalars, formula.usesIndex ? { strides, firstIndex } : undefined);
  });
}

/** The formula that copies its one input, `x`. */
export function copying(kernel: string, type: ElementType): Formula {
  return { kernel, wgsl: "x", isFloat: widened(type)[0] === "f" };
}
