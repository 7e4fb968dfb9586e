import { fromHalfBits, toHalfBits } from "@millrace/base";

// What each operation of the IR means. Unless its comment says otherwise, its operands have the type of its result.
// Integers wrap. A float result is rounded to its type, and a back end may fuse a multiplication with an addition.

/** Functions of floats, which mean what they do in JavaScript's `Math`, to the accuracy that WGSL asks for. */
export const MATH_FUNCTIONS = [
  "floor",
  "ceil",
  "trunc",
  "sqrt",
  "exp",
  "log",
  "log2",
  "pow",
  "sin",
  "cos",
  "tan",
  "asin",
  "acos",
  "atan",
  "atan2",
  "sinh",
  "cosh",
  "tanh",
  "asinh",
  "acosh",
  "atanh",
] as const;

export type MathFunction = (typeof MATH_FUNCTIONS)[number];

export type Operation =
  | MathFunction
  /** Also of floats. `round` takes ties to even. */
  | ("round" | "exp2" | "inverseSqrt" | "fma")
  | "move"
  | ("add" | "sub" | "mul" | "neg" | "abs")
  /** If one operand is NaN, they give the other. */
  | ("min" | "max")
  /** They truncate. An integer divisor is never 0, nor -1 under the least `i32`. `rem` is for integers alone. */
  | ("div" | "rem")
  /** Bitwise on integers, and logical on `bool`. */
  | ("and" | "or" | "xor" | "not")
  /** The count is a `u32`, taken modulo 32. `shr` keeps the sign of an `i32`. */
  | ("shl" | "shr")
  | ("countLeadingZeros" | "countOneBits" | "reverseBits")
  /** They compare two values of any one type, and give a `bool`. Only `ne` holds for a NaN. */
  | ("eq" | "ne" | "lt" | "le")
  /** Of a `bool`, the value if it holds, and the value if not. */
  | "select"
  /**
   * From any other type. To a float it rounds to the nearest, and may overflow to infinity. From a float to an integer it
   * truncates and saturates, and a NaN gives 0. Between integers it keeps the bits. A `bool` says "is not zero".
   */
  | "convert"
  /** Among `i32`, `u32` and `f32`; or between an `f16` and the low half of a `u32`. */
  | "bitcast"
  /** The `u32` halves of an `f64`, and the `f64` of a low and a high half. */
  | ("lowWord" | "highWord" | "fromWords");

export function roundToHalf(value: number): number {
  return fromHalfBits(toHalfBits(value));
}

/** These take many instructions. A division may also rely on the branch to keep its divisor from zero. */
export const COSTLY: readonly Operation[] = [...MATH_FUNCTIONS, "exp2", "inverseSqrt", "div", "rem"];
