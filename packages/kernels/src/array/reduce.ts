import { defineKernel, type ElementType, type ExpandScope, type Shape, type TaskBuffer } from "@millrace/runtime";
import {
  AXIS,
  axisOf,
  choiceOf,
  type Described,
  isSameShape,
  listed,
  refusal,
  requireIndexable,
  resultType,
  volume,
} from "../toolkit/arguments.js";
import { ALL_TYPES, INDEX_TYPES, isFloat, WIDE_TYPES, widened, type WideType } from "../toolkit/elements.js";
import { shorten, type Shortening } from "../toolkit/shorten.js";
import { addReduction, type Operation, type Reduction } from "./reduce-passes.js";

const NAME = "array.reduce";
const OPERATIONS = {
  sum: "sum",
  mean: "sum",
  min: "min",
  max: "max",
  argmin: "min",
  argmax: "max",
} as const satisfies Record<string, Operation>;

type Op = keyof typeof OPERATIONS;
const OPS = Object.keys(OPERATIONS) as Op[];

const givesIndices = (op: Op): boolean => op.startsWith("arg");

/** The types that a sum of such elements may have, the usual one first. */
export function sumTypes(type: ElementType): WideType[] {
  return [widened(type), ...WIDE_TYPES.filter((other) => isFloat(other) || !isFloat(type))];
}

function typesOf(op: Op, type: ElementType): readonly WideType[] {
  if (op === "sum") return sumTypes(type);
  if (op === "mean") return sumTypes(type).filter(isFloat);
  return givesIndices(op) ? INDEX_TYPES : [widened(type)];
}

/** Undefined for all the axes. An axis other than the default one is never overruled. */
function reducedAxis(axis: number, x: Described, y: Described | undefined): number | undefined {
  const isAll = axis === -1 && (y ? volume(y.shape) === 1 : x.shape.length === 0);
  return isAll ? undefined : axisOf(NAME, axis, x);
}

function resultShape(axis: number | undefined, x: Described, y: Described | undefined): Shape {
  if (axis === undefined) return y?.shape ?? [];
  const [dropped, kept] = [x.shape.toSpliced(axis, 1), x.shape.with(axis, 1)];
  if (!y) return dropped;
  if (isSameShape(y.shape, dropped) || isSameShape(y.shape, kept) || (volume(y.shape) === 1 && volume(kept) === 1))
    return y.shape;
  const shapes = `${listed(dropped)} or ${listed(kept)}`;
  throw refusal(
    NAME,
    `needs y to be ${shapes} for axis ${axis} of ${listed(x.shape)}, but "${y.name}" is ${listed(y.shape)}`,
  );
}

/** What a sum or a mean is taken of: a function of each element, and of its line's element of `bases`. */
export interface Terms {
  /** Declares `term(value, base)`. */
  readonly wgsl: string;
  readonly bases: TaskBuffer;
}

/** `count` is what a mean is divided by. */
export function reductionOf(op: Op, count: number, terms?: Terms): Reduction {
  return { operation: OPERATIONS[op], divisor: op === "mean" ? count : 1, term: terms?.wgsl };
}

/** Reduces one axis of `x`, or all of them. Neither buffer may be empty. */
export function submitReduction(
  scope: ExpandScope,
  op: Op,
  x: TaskBuffer,
  y: TaskBuffer,
  axis?: number,
  terms?: Terms,
): void {
  const shape = axis === undefined ? [x.length] : x.shape;
  const length = shape[axis ?? 0];
  const how: Shortening = {
    kernel: NAME,
    axis: axis ?? 0,
    kept: 1,
    type: givesIndices(op) ? widened(x.type) : y.type,
    addPasses: (passes, piece) => addReduction(passes, reductionOf(op, piece.isFinal ? length : 1, terms), piece),
  };
  shorten(scope, how, shape, { values: x, bases: terms?.bases }, givesIndices(op) ? { indices: y } : { values: y });
}

/** The sum, mean, min, max, argmin or argmax along an axis, or of all of x if y has one element. */
export const reduce = defineKernel({
  name: NAME,
  buffers: { x: { access: "read", type: ALL_TYPES }, y: { access: "write", type: WIDE_TYPES, shape: "computed" } },
  params: { op: { type: "string", default: "sum" }, axis: AXIS },
  outputs({ x, y }, params) {
    const op = choiceOf(NAME, "op", params.op, OPS);
    const axis = reducedAxis(params.axis, x, y);
    const length = axis === undefined ? volume(x.shape) : x.shape[axis];
    if (length === 0 && OPERATIONS[op] !== "sum")
      throw refusal(NAME, `cannot take the ${op} of no elements: x has shape ${listed(x.shape)}`);
    if (givesIndices(op)) requireIndexable(NAME, length);
    return { y: { shape: resultShape(axis, x, y), type: resultType(NAME, y, typesOf(op, x.type)) } };
  },
  replay: true,
  expand(scope, { x, y }, { op, axis }): void {
    if (y.length === 0) return;
    if (x.length === 0) return void scope.fill(y, op === "mean" ? NaN : 0);
    submitReduction(scope, op as Op, x, y, y.length === 1 ? undefined : axisOf(NAME, axis, x));
  },
});
