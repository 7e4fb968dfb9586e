// Calls of the kernels of `array`, each with the definition of its result.
import { layerNorm, map, reduce, scan, softmax, sort, topk, transpose } from "@millrace/kernels";
import type { Shape } from "@millrace/library";
import { type ArrayCall, inputAt, volume } from "./call.js";

export const shown = (shape: Shape): string => shape.join("×");
export const isNear = (value: number, exact: number, slack: number): boolean => Math.abs(value - exact) <= slack;

export function coordinatesOf(index: number, shape: Shape): number[] {
  return shape.map((extent, axis) => Math.floor(index / volume(shape.slice(axis + 1))) % extent);
}

export function indexOf(at: readonly number[], shape: Shape): number {
  return shape.reduce(
    (index, extent, axis) => index * extent + (extent > 1 ? at[at.length - shape.length + axis] : 0),
    0,
  );
}

export function gelu(x: number): number {
  return 0.5 * x * (1 + Math.tanh(0.7978845608 * (x + 0.044715 * x ** 3)));
}

/** The line of x that goes through an entry of a result, which has `kept` entries along the axis. */
function lineThrough(place: number, shape: Shape, axis: number, kept: number): { line: Float32Array; k: number } {
  const at = coordinatesOf(place, shape.with(axis, kept));
  const [start, stride] = [indexOf(at.with(axis, 0), shape), volume(shape.slice(axis + 1))];
  const line = new Float32Array(shape[axis]);
  for (let k = 0; k < line.length; k++) line[k] = inputAt(0, start + k * stride);
  return { line, k: at[axis] };
}

function sumOf(line: Float32Array, term = (value: number): number => value): number {
  let sum = 0;
  for (let k = 0; k < line.length; k++) sum += term(line[k]);
  return sum;
}

/** Random terms mostly cancel, and so do their roundings. */
const sumSlack = (terms: number): number => 2e-6 * Math.sqrt(terms);

const FORMULAS = {
  add: { formula: "a + b", of: (a: number, b: number) => a + b },
  exp: { formula: "exp(a)", of: Math.exp },
  gelu: { formula: "0.5 * a * (1 + tanh(0.7978845608 * (a + 0.044715 * a * a * a)))", of: gelu },
};
export const GELU = FORMULAS.gelu.formula;

export function mapCall(op: keyof typeof FORMULAS, shape: Shape, b?: Shape): ArrayCall {
  const { formula, of } = FORMULAS[op];
  const bAt = (place: number): number => (b ? inputAt(1, indexOf(coordinatesOf(place, shape), b)) : 0);
  return {
    name: `${op} ${shown(shape)}${b ? ` and ${shown(b)}` : ""}`,
    kernel: map,
    params: { formula },
    inputs: b ? { a: shape, b } : { a: shape },
    peer: { op },
    shape,
    terms: 1,
    isRight: (place, value) => isNear(value, of(inputAt(0, place), bAt(place)), 2e-6),
  };
}

export function reduceCall(op: "sum" | "mean" | "max" | "argmax", shape: Shape, axis: number): ArrayCall {
  const terms = shape[axis];
  const isRight = (place: number, value: number): boolean => {
    const { line } = lineThrough(place, shape, axis, 1);
    if (op === "sum" || op === "mean") return isNear(value * (op === "sum" ? 1 : terms), sumOf(line), sumSlack(terms));
    const top = line.reduce((a, b) => Math.max(a, b));
    return value === (op === "max" ? top : line.indexOf(top));
  };
  const name = `${op} ${shown(shape)} axis ${axis}`;
  const type = op === "argmax" ? "i32" : "f32";
  return {
    name,
    kernel: reduce,
    params: { op, axis },
    inputs: { x: shape },
    shape: shape.toSpliced(axis, 1),
    type,
    terms,
    isRight,
  };
}

function alongAxis(
  kernel: ArrayCall["kernel"],
  shape: Shape,
  axis: number,
  isRight: (line: Float32Array, k: number, value: number) => boolean,
  kept = shape[axis],
): ArrayCall {
  return {
    name: `${kernel.name.split(".")[1]} ${shown(shape)}${axis === shape.length - 1 ? "" : ` axis ${axis}`}`,
    kernel,
    params: axis === shape.length - 1 ? {} : { axis },
    inputs: { x: shape },
    shape: shape.with(axis, kept),
    terms: shape[axis],
    isRight(place, value) {
      const { line, k } = lineThrough(place, shape, axis, kept);
      return isRight(line, k, value);
    },
  };
}

export function scanCall(shape: Shape, axis: number): ArrayCall {
  return alongAxis(scan, shape, axis, (line, k, value) =>
    isNear(value, sumOf(line.subarray(0, k + 1)), sumSlack(k + 1)),
  );
}

/** Whether a value may stand at place `k` of a line that is sorted. */
function hasRank(line: Float32Array, k: number, value: number): boolean {
  return sumOf(line, (other) => Number(other < value)) <= k && k < sumOf(line, (other) => Number(other <= value));
}

export function sortCall(shape: Shape): ArrayCall {
  return { ...alongAxis(sort, shape, shape.length - 1, hasRank), hasIndices: true };
}

export function topkCall(shape: Shape, count: number): ArrayCall {
  const call = alongAxis(
    topk,
    shape,
    shape.length - 1,
    (line, k, value) => hasRank(line, line.length - 1 - k, value),
    count,
  );
  return { ...call, name: `${call.name} top ${count}`, hasIndices: true };
}

export function softmaxCall(shape: Shape): ArrayCall {
  return alongAxis(softmax, shape, shape.length - 1, (line, k, value) =>
    isNear((value * sumOf(line, Math.exp)) / Math.exp(line[k]), 1, 2e-6),
  );
}

export function layerNormCall(shape: Shape): ArrayCall {
  const call = alongAxis(layerNorm, shape, shape.length - 1, (line, k, value) => {
    const mean = sumOf(line) / line.length;
    const deviation = Math.sqrt(sumOf(line, (other) => (other - mean) ** 2) / line.length + 1e-5);
    return isNear(value, ((line[k] - mean) / deviation) * inputAt(1, k) + inputAt(2, k), 1e-5);
  });
  return { ...call, inputs: { x: shape, scale: shape.slice(-1), bias: shape.slice(-1) } };
}

export function transposeCall(source: Shape, axes: readonly number[]): ArrayCall {
  const shape = axes.map((axis) => source[axis]);
  const isRight = (place: number, value: number): boolean => {
    const at = coordinatesOf(place, shape);
    return (
      value ===
      inputAt(
        0,
        indexOf(
          source.map((_, axis) => at[axes.indexOf(axis)]),
          source,
        ),
      )
    );
  };
  return {
    name: `transpose ${shown(source)} to ${axes.join("")}`,
    kernel: transpose,
    params: { axes },
    inputs: { x: source },
    shape,
    terms: 1,
    isRight,
  };
}
