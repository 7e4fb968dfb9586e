import { fromHalfBits, toHalfBits } from "@millrace/base";
import type { Constant, ScalarType, Value } from "./ir.js";
import { type Operation, roundToHalf } from "./operations.js";

// The reference meaning of every operation. Both back ends must agree with it.

export function isFloat(type: ScalarType): boolean {
  return type === "f16" || type === "f32" || type === "f64";
}

export function isInteger(type: ScalarType): boolean {
  return type === "i32" || type === "u32";
}

const FIT: Record<ScalarType, (value: number) => number> = {
  bool: (value) => (value === 0 ? 0 : 1),
  i32: (value) => value | 0,
  u32: (value) => value >>> 0,
  f16: roundToHalf,
  f32: Math.fround,
  f64: (value) => value,
};

/** Wraps an integer, and rounds a float. */
export function constant(type: ScalarType, value: number | boolean): Constant {
  return { kind: "constant", type, value: FIT[type](Number(value)) };
}

/** `type` is that of the result. */
export function evaluate(operation: Operation, type: ScalarType, operands: readonly Constant[]): Constant {
  return constant(type, compute(operation, type, operands));
}

const bits = new DataView(new ArrayBuffer(8));

/** The result, before it is wrapped or rounded. */
function compute(operation: Operation, type: ScalarType, operands: readonly Constant[]): number | boolean {
  const [a, b, c] = operands.map(({ value }) => value);
  const from = operands[0].type;
  switch (operation) {
    case "move":
      return a;
    case "add":
      return a + b;
    case "sub":
      return a - b;
    case "mul":
      return isInteger(type) ? Math.imul(a, b) : a * b;
    case "div":
      return a / b;
    case "rem":
      return a % b;
    case "neg":
      return -a;
    case "abs":
      return Math.abs(a);
    case "min":
    case "max":
      return Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math[operation](a, b);
    case "fma":
      return a * b + c;
    case "round":
      return Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a);
    case "exp2":
      return 2 ** a;
    case "inverseSqrt":
      return 1 / Math.sqrt(a);
    case "and":
      return a & b;
    case "or":
      return a | b;
    case "xor":
      return a ^ b;
    case "not":
      return type === "bool" ? a === 0 : ~a;
    case "shl":
      return a << b;
    case "shr":
      return type === "i32" ? a >> b : a >>> b;
    case "countLeadingZeros":
      return Math.clz32(a);
    case "countOneBits":
      return digitsOf(a).filter((digit) => digit === "1").length;
    case "reverseBits":
      return Number.parseInt(digitsOf(a).reverse().join(""), 2);
    case "eq":
      return a === b;
    case "ne":
      return a !== b;
    case "lt":
      return a < b;
    case "le":
      return a <= b;
    case "select":
      return a === 0 ? c : b;
    case "convert":
      return isFloat(from) && isInteger(type) ? saturate(type, a) : a;
    case "bitcast":
      return fromBits(type, toBits(from, a));
    case "lowWord":
    case "highWord":
      bits.setFloat64(0, a);
      return bits.getUint32(operation === "lowWord" ? 4 : 0);
    case "fromWords":
      bits.setUint32(4, a);
      bits.setUint32(0, b);
      return bits.getFloat64(0);
    case "pow":
    case "atan2":
      return Math[operation](a, b);
    default:
      return Math[operation](a);
  }
}

function digitsOf(word: number): string[] {
  return (word >>> 0).toString(2).padStart(32, "0").split("");
}

function saturate(type: ScalarType, value: number): number {
  const least = type === "i32" ? -(2 ** 31) : 0;
  return Math.min(Math.max(value, least), least + 2 ** 32 - 1);
}

function toBits(type: ScalarType, value: number): number {
  if (type === "f16") return toHalfBits(value);
  if (type !== "f32") return value;
  bits.setFloat32(0, value);
  return bits.getUint32(0);
}

function fromBits(type: ScalarType, word: number): number {
  if (type === "f16") return fromHalfBits(word & 0xffff);
  if (type !== "f32") return word;
  bits.setUint32(0, word);
  return bits.getFloat32(0);
}

/**
 * The result, if every operand is a constant. A NaN made from bits is left to run time, since a `Constant` cannot keep
 * its payload.
 */
export function fold(operation: Operation, type: ScalarType, operands: readonly Value[]): Constant | undefined {
  if (!operands.every((operand) => operand.kind === "constant")) return undefined;
  const result = evaluate(operation, type, operands);
  const losesPayload = Number.isNaN(result.value) && (operation === "bitcast" || operation === "fromWords");
  return losesPayload ? undefined : result;
}
