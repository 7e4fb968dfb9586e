// Lines that are too long for one workgroup are normalised by reductions and maps.
import type { ExpandScope, Passes, Shape, TaskBuffer } from "@millrace/runtime";
import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { linesOf } from "../toolkit/teams.js";
import { tileShapeFor } from "../toolkit/tile-shape.js";
import { addElementwise, type Formula, type Inputs, type Scalars, submitElementwise } from "./elementwise.js";
import { reductionOf, submitReduction, type Terms } from "./reduce.js";
import { addReduction } from "./reduce-passes.js";

type Op = "sum" | "mean" | "min" | "max";
export type NormalisedBuffers = { readonly x: TaskBuffer<Float>; readonly y: TaskBuffer } & Inputs;

/** What a kernel composes. The WGSL of a step may use `Real`, the kernel's header, and its parameter as `p`. */
export interface Steps {
  /** One element for each line. A term is an expression in an element, `value`, and its line's `base`. */
  reduced(op: Op, values: TaskBuffer, term?: { readonly wgsl: string; readonly base: TaskBuffer }): TaskBuffer;
  /** Unless `result` is given, it is made with the shape of the first input. */
  mapped(wgsl: string, inputs: Inputs, result?: TaskBuffer): TaskBuffer;
}

export interface LongLines {
  readonly kernel: string;
  readonly header: string;
  compose(steps: Steps, buffers: NormalisedBuffers): void;
}

/** Where the steps go: into tasks of their own, or into the passes of one. */
interface Target {
  make(shape: Shape): TaskBuffer;
  reduce(op: Op, x: TaskBuffer, y: TaskBuffer, terms?: Terms): void;
  map(formula: Formula, inputs: Inputs, y: TaskBuffer, scalars: Scalars): void;
}

function asTasks(scope: ExpandScope, kernel: string, type: Float, axis: number): Target {
  return {
    make: (shape) => scope.buffer({ name: `partial results of ${kernel}`, type, shape }),
    reduce: (op, x, y, terms) => submitReduction(scope, op, x, y, axis, terms),
    map: (formula, inputs, y, scalars) => submitElementwise(scope, formula, inputs, y, scalars),
  };
}

function asPasses(passes: Passes, type: Float, axis: number): Target {
  return {
    make: (shape) => passes.scratch(type, shape),
    reduce(op, x, y, terms): void {
      const piece = { from: { values: x, bases: terms?.bases }, to: { values: y }, first: 0, isFinal: true };
      addReduction(passes, reductionOf(op, x.shape[axis], terms), { ...piece, lines: linesOf(x.shape, axis) });
    },
    map: (formula, inputs, y, scalars) => addElementwise(passes, formula, inputs, y, scalars),
  };
}

/** Submits the steps as the passes of one task if the buffers stay whole, and otherwise as tiled tasks. */
export function submitLongLines(
  scope: ExpandScope,
  how: LongLines,
  buffers: NormalisedBuffers,
  axis: number,
  p = 0,
): void {
  const { kernel } = how;
  const { type, shape, byteLength, length } = buffers.x;
  const header = realDeclarations(type) + how.header;
  const stepsIn = (target: Target): Steps => ({
    reduced(op, values, term): TaskBuffer {
      const result = target.make(shape.with(axis, 1));
      const terms = term && {
        wgsl: `${header} fn term(value: Real, base: Real) -> Real { return ${term.wgsl}; }`,
        bases: term.base,
      };
      target.reduce(op, values, result, terms);
      return result;
    },
    mapped(wgsl, inputs, result = target.make(Object.values(inputs)[0].shape)): TaskBuffer {
      target.map({ kernel, header, wgsl, real: type }, inputs, result, { p, q: 0 });
      return result;
    },
  });
  const needs = { shape, buffers: Object.values(buffers), scratch: [byteLength / length] };
  if (tileShapeFor(scope.devices, needs) !== shape) how.compose(stepsIn(asTasks(scope, kernel, type, axis)), buffers);
  else scope.submitPasses(kernel, (passes) => how.compose(stepsIn(asPasses(passes, type, axis)), buffers));
}
