import { constant, isFloat, isInteger } from "../ir/evaluate.js";
import type { Constant, ScalarType, Value } from "../ir/ir.js";
import { type Code, exactValue } from "./code.js";
import { type Data, data, type Loaded, typeOf } from "./terms.js";
import { isAbstract, isNumeric, leavesOf, type Scalar, scalarOf, type Type, withScalar } from "./types.js";

/** What each abstract type turns into unasked, the best first. */
export const CONVERSIONS: Partial<Record<Scalar, readonly Scalar[]>> = {
  "abstract-int": ["i32", "u32", "abstract-float", "f32", "f16", "f64"],
  "abstract-float": ["f32", "f16", "f64"],
};

export const INTEGER_RANGES = { i32: [-(2 ** 31), 2 ** 31 - 1], u32: [0, 2 ** 32 - 1] } as const;

export const LARGEST_FLOATS = { f16: 65504, f32: 2 ** 128 - 2 ** 104, f64: Number.MAX_VALUE } as const;

/** The largest integers that a float holds too, where that is less than the integer's own limit. */
const LARGEST_SHARED: Partial<Record<ScalarType, Record<string, number>>> = {
  f32: { i32: 2 ** 31 - 128, u32: 2 ** 32 - 256 },
  f16: { i32: 65504, u32: 65504 },
};

export function scalarConverts(from: Scalar, to: Scalar): boolean {
  return from === to || (CONVERSIONS[from]?.includes(to) ?? false);
}

export function converts(from: Type, to: Type): boolean {
  if (from.name === to.name) return true;
  const [source, target] = [scalarOf(from), scalarOf(to)];
  return !!source && !!target && scalarConverts(source, target) && withScalar(from, target).name === to.name;
}

/** The one of these types that all of them convert to. */
export function commonType(types: readonly Type[]): Type | undefined {
  const best = types.reduce((left, right) => (converts(left, right) ? right : left));
  return types.every((type) => converts(type, best)) ? best : undefined;
}

/** Converts as WGSL does unasked. `what` names the place that calls for the type. */
export function coerce<Given extends Loaded>(code: Code, value: Given, type: Type, what: string): Given | Data {
  const given = typeOf(value);
  if (given.name === type.name) return value;
  if (value.kind !== "data" || !converts(given, type)) code.fail(`${what} must be ${type.name}, but is ${given.name}.`);
  return convert(code, value, type);
}

/** Gives an abstract value its default type. */
export function concretize<Given extends Loaded>(code: Code, value: Given): Given | Data {
  const scalar = scalarOf(value.type);
  if (value.kind !== "data" || !isAbstract(scalar)) return value;
  return convert(code, value, withScalar(value.type, CONVERSIONS[scalar]![0]));
}

/** Converts every scalar, to a type of the same shape. */
export function convert(code: Code, value: Data, type: Type): Data {
  if (value.type.name === type.name) return value;
  if (isNumeric(value.type) && isNumeric(type)) {
    const { scalar } = value.type;
    const converted = value.parts.map((part) => convertScalar(code, part, scalar, type.scalar));
    return data(type, converted, value.phase);
  }
  const [from, to] = [leavesOf(value.type), leavesOf(type)];
  const parts = value.parts.map((part, index) => convertScalar(code, part, from[index].scalar, to[index].scalar));
  return data(type, parts, value.phase);
}

function convertScalar(code: Code, part: Value, from: Scalar, to: Scalar): Value {
  if (from === to) return part;
  const type = isAbstract(to) ? "f64" : to;
  if (isAbstract(from)) return convertAbstract(code, part as Constant, from, type);
  const result = code.convert(type, part);
  const largest = isInteger(type) ? LARGEST_SHARED[from]?.[type] : undefined;
  if (largest === undefined) return result;
  const capped = code.op("min", result, largest);
  return from === "f16" && type === "i32" ? code.op("max", capped, -largest) : capped;
}

function convertAbstract(code: Code, part: Constant, from: Scalar, type: ScalarType): Value {
  if (from === "abstract-float" && !isFloat(type)) return code.convert(type, part);
  const result = constant(type, part.value);
  const largest = LARGEST_FLOATS[type as keyof typeof LARGEST_FLOATS] ?? Infinity;
  if (isInteger(type) ? result.value !== part.value : Math.abs(part.value) > largest) {
    code.reject(`The value ${from === "abstract-int" ? exactValue(part) : part.value} does not fit in ${type}.`);
  }
  return result;
}

export function zeroOf(code: Code, scalar: Scalar): Constant {
  return scalar === "abstract-int" ? code.abstractInt(0n) : constant(scalar === "abstract-float" ? "f64" : scalar, 0);
}
