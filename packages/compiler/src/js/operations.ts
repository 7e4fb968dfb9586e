import { isFloat } from "../ir/evaluate.js";
import type { Constant, ScalarType } from "../ir/ir.js";
import type { Operation } from "../ir/operations.js";

// In generated code a `bool` is true or false, and a float is a number that has been rounded to its type. Both kinds of
// integer are signed, because V8 turns a variable into a double once it has held a number of 2^31 or more. A `u32` is
// made unsigned only within the expressions where its sign matters.

/** Functions for the operations that JavaScript has no expression for. */
export const OPERATION_HELPERS = `
const scratchF64 = new Float64Array(1);
const scratchF32 = new Float32Array(scratchF64.buffer);
const scratchI32 = new Int32Array(scratchF64.buffer);
const f32Bits = (a) => (scratchF32[0] = a, scratchI32[0]);
const f32OfBits = (a) => (scratchI32[0] = a, scratchF32[0]);
const wordOf = (a, word) => (scratchF64[0] = a, scratchI32[word]);
const fromWords = (a, b) => (scratchI32[0] = a, scratchI32[1] = b, scratchF64[0]);
const f16Bits = (a) => {
  const size = Math.abs(a), sign = f32Bits(a) >>> 16 & 0x8000;
  if (!(size <= 65504)) return a !== a ? 0x7e00 : sign | 0x7c00;
  return sign | (size < 2 ** -14 ? size * 2 ** 24 : (f32Bits(size) >> 13) - (112 << 10));
};
const f16OfBits = (a) => {
  const bits = a & 0x7fff;
  const size = bits < 0x400 ? bits * 2 ** -24 : f32OfBits((bits << 13) + ((bits < 0x7c00 ? 112 : 224) << 23));
  return a & 0x8000 ? -size : size;
};
const roundToF16 = (a) => {
  const size = Math.abs(a);
  if (!(size < 65520)) return a * Infinity;
  // Adding a number whose last bit is worth as much as the result's last bit makes the processor do the rounding.
  const large = Math.max(f32OfBits(f32Bits(size) & 0x7f800000), 2 ** -14) * 2 ** 42;
  return (size + large - large) * Math.sign(a);
};
const roundToEven = (a) => {
  const rounded = Math.round(a);
  return rounded - a === 0.5 ? 2 * Math.round(a / 2) : rounded;
};
const countOneBits = (a) => {
  const pairs = a - (a >>> 1 & 0x55555555) | 0;
  const nibbles = (pairs & 0x33333333) + (pairs >>> 2 & 0x33333333);
  return Math.imul(nibbles + (nibbles >>> 4) & 0x0f0f0f0f, 0x01010101) >>> 24;
};
const swapBits = (a, mask, count) => (a & mask) << count | a >>> count & mask;
const reverseBits = (a) => {
  const bytes = swapBits(swapBits(swapBits(a, 0x55555555, 1), 0x33333333, 2), 0x0f0f0f0f, 4);
  return swapBits(swapBits(bytes, 0x00ff00ff, 8), 0x0000ffff, 16);
};`;

export function literal({ type, value }: Constant): string {
  if (type === "bool") return String(value !== 0);
  const number = isFloat(type) ? value : value | 0;
  return number < 0 || Object.is(number, -0) ? `(-${-number})` : String(number);
}

function rounded(type: ScalarType, expression: string): string {
  if (type === "f64") return expression;
  return `${type === "f32" ? "Math.fround" : "roundToF16"}(${expression})`;
}

/** The number that an operand stands for. */
function numberOf(type: ScalarType, operand: string): string {
  if (type === "bool") return `(${operand} ? 1 : 0)`;
  return type === "u32" ? `(${operand} >>> 0)` : operand;
}

/** Each operand is a name or a literal. `from` is the type of the first, and `type` is that of the result. */
export function expressionOf(
  operation: Operation,
  type: ScalarType,
  from: ScalarType,
  operands: readonly string[],
): string {
  const [a, b, c] = operands;
  const [x, y] = operands.map((operand) => numberOf(from, operand));
  const fit = (expression: string): string => (isFloat(type) ? rounded(type, expression) : `(${expression}) | 0`);
  switch (operation) {
    case "move":
      return a;
    case "add":
      return fit(`${a} + ${b}`);
    case "sub":
      return fit(`${a} - ${b}`);
    case "mul":
      return isFloat(type) ? fit(`${a} * ${b}`) : `Math.imul(${a}, ${b})`;
    case "div":
      return fit(`${x} / ${y}`);
    case "rem":
      return fit(`${x} % ${y}`);
    case "neg":
      return isFloat(type) ? `-${a}` : `(0 - ${a}) | 0`;
    case "abs":
      return isFloat(type) ? `Math.abs(${a})` : fit(`Math.abs(${x})`);
    case "min":
    case "max":
      return isFloat(type)
        ? `${a} !== ${a} ? ${b} : ${b} !== ${b} ? ${a} : Math.${operation}(${a}, ${b})`
        : `${x} ${operation === "min" ? "<" : ">"} ${y} ? ${a} : ${b}`;
    case "fma":
      return fit(`${a} * ${b} + ${c}`);
    case "floor":
    case "ceil":
    case "trunc":
      return `Math.${operation}(${a})`;
    case "round":
      return `roundToEven(${a})`;
    case "exp2":
      return fit(`2 ** ${a}`);
    case "inverseSqrt":
      return fit(`1 / Math.sqrt(${a})`);
    case "and":
      return `${a} ${type === "bool" ? "&&" : "&"} ${b}`;
    case "or":
      return `${a} ${type === "bool" ? "||" : "|"} ${b}`;
    case "xor":
      return `${a} ${type === "bool" ? "!==" : "^"} ${b}`;
    case "not":
      return `${type === "bool" ? "!" : "~"}${a}`;
    case "shl":
      return `${a} << ${b}`;
    case "shr":
      return type === "i32" ? `${a} >> ${b}` : fit(`${a} >>> ${b}`);
    case "countLeadingZeros":
      return `Math.clz32(${a})`;
    case "countOneBits":
    case "reverseBits":
    case "fromWords":
      return `${operation}(${operands.join(", ")})`;
    case "eq":
      return `${a} === ${b}`;
    case "ne":
      return `${a} !== ${b}`;
    case "lt":
      return `${x} < ${y}`;
    case "le":
      return `${x} <= ${y}`;
    case "select":
      return `${a} ? ${b} : ${c}`;
    case "convert":
      return conversion(type, from, a);
    case "bitcast":
      if (isFloat(from)) return from === type ? a : `${from}Bits(${a})`;
      return isFloat(type) ? `${type}OfBits(${a})` : a;
    case "lowWord":
    case "highWord":
      return `wordOf(${a}, ${operation === "lowWord" ? 0 : 1})`;
    default:
      return fit(`Math.${operation}(${operands.join(", ")})`);
  }
}

/** `limit` is the most that an integer may be. */
export function conversion(type: ScalarType, from: ScalarType, a: string, limit = Infinity): string {
  if (type === "bool") return from === "bool" ? a : `${a} !== 0`;
  if (isFloat(type)) return rounded(type, numberOf(from, a));
  if (!isFloat(from)) return from === "bool" ? numberOf(from, a) : a;
  const least = type === "i32" ? -(2 ** 31) : 0;
  const greatest = Math.min(limit, least + 2 ** 32 - 1);
  return `${a} <= ${least} ? ${least} : ${a} >= ${greatest} ? ${greatest | 0} : ${a} | 0`;
}

/** The `u32` remainder by a variable. It mostly wraps an index round an edge, which needs no division. */
export function wrapAround(a: string, b: string): string {
  const [x, y] = [a, b].map((operand) => numberOf("u32", operand));
  return `${x} < ${y} ? ${a} : (${a} - ${b}) >>> 0 < ${y} ? (${a} - ${b}) | 0 : ${x} % ${y} | 0`;
}

/** `Math.pow` is slow, so a small whole or half exponent is multiplied out. That takes the spare bits of a double. */
export function smallPower(type: ScalarType, a: string, exponent: number): string | undefined {
  const size = Math.abs(exponent);
  if (type === "f64" || size === 0 || size > 8 || !Number.isInteger(2 * size)) return undefined;
  const factors = Array.from({ length: Math.floor(size) }, () => a);
  if (!Number.isInteger(size)) factors.push(`Math.sqrt(${a})`);
  return rounded(type, `${exponent < 0 ? "1 / " : ""}(${factors.join(" * ")})`);
}
