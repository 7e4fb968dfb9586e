import type { Builder, Operand } from "../../ir/builder.js";
import type { Value } from "../../ir/ir.js";
import type { Operation } from "../../ir/operations.js";
import { split } from "./constants.js";

/** A number with twice the precision of its type: a float, and a much smaller correction. */
export type Pair = readonly [high: Operand, low: Operand];

const FORMATS = {
  f32: { precision: 24, maxExponent: 127, fractionBitsInTopWord: 23 },
  f64: { precision: 53, maxExponent: 1023, fractionBitsInTopWord: 20 },
} as const;

export function factorial(n: number): number {
  return n <= 1 ? 1 : n * factorial(n - 1);
}

/** Writes arithmetic in one type of float, so that a function can be written once for both. */
export class Floats {
  /** In bits. */
  readonly precision: number;
  /** It is also the exponent's bias. */
  readonly maxExponent: number;
  /** Where the exponent starts, in the word that holds it. */
  readonly exponentShift: number;

  constructor(
    readonly b: Builder,
    readonly type: "f32" | "f64",
  ) {
    ({
      precision: this.precision,
      maxExponent: this.maxExponent,
      fractionBitsInTopWord: this.exponentShift,
    } = FORMATS[type]);
  }

  value(x: Operand): Value {
    return typeof x === "number" ? this.b.constant(this.type, x) : x;
  }

  op(operation: Exclude<Operation, "convert" | "bitcast">, ...operands: readonly Operand[]): Value {
    return this.b.op(operation, ...operands.map((operand) => this.value(operand)));
  }

  add = (x: Operand, y: Operand): Value => this.op("add", x, y);
  sub = (x: Operand, y: Operand): Value => this.op("sub", x, y);
  mul = (x: Operand, y: Operand): Value => this.op("mul", x, y);
  div = (x: Operand, y: Operand): Value => this.op("div", x, y);
  fma = (x: Operand, y: Operand, z: Operand): Value => this.op("fma", x, y, z);
  neg = (x: Operand): Value => this.op("neg", x);
  abs = (x: Operand): Value => this.op("abs", x);
  eq = (x: Operand, y: Operand): Value => this.op("eq", x, y);
  lt = (x: Operand, y: Operand): Value => this.op("lt", x, y);
  select = (condition: Value, x: Operand, y: Operand): Value => this.op("select", condition, x, y);

  /** The least of `x` and `limit`, except that a NaN stays. */
  atMost(x: Operand, limit: number): Value {
    return this.select(this.lt(limit, x), limit, x);
  }

  /** The `i32` with the sign, the exponent and the leading bits of the fraction. */
  topWord(x: Value): Value {
    return this.b.bitcast("i32", this.type === "f32" ? x : this.b.op("highWord", x));
  }

  /** The float with this top word, and with the rest of its bits from `rest`. */
  fromTopWord(word: Value, rest: Operand): Value {
    const { b } = this;
    if (this.type === "f32") return b.bitcast("f32", word);
    return b.op("fromWords", this.op("lowWord", rest), b.bitcast("u32", word));
  }

  /** Of an `i32` within the range of normal exponents. */
  powerOfTwo(exponent: Value): Value {
    return this.fromTopWord(this.b.op("shl", this.b.op("add", exponent, this.maxExponent), this.exponentShift), 0);
  }

  /** It holds for -0 too. */
  isNegative(x: Value): Value {
    return this.b.op("lt", this.topWord(x), 0);
  }

  negateIf(condition: Value, x: Value): Value {
    return this.select(condition, this.neg(x), x);
  }

  /** An odd function, from its values for positive arguments. */
  odd(x: Value, ofMagnitude: (magnitude: Value) => Value): Value {
    return this.negateIf(this.isNegative(x), ofMagnitude(this.abs(x)));
  }

  /** `Σ coefficient(k) × x^k`, with as many terms as the type can tell apart while `|x| ≤ bound`. */
  series(x: Value, bound: number, coefficient: (k: number) => number): Value {
    const negligible = Math.abs(coefficient(0)) * 2 ** -(this.precision + 1);
    const from = (k: number): Value => {
      const isLast = Math.abs(coefficient(k + 1)) * bound ** (k + 1) < negligible;
      return isLast ? this.value(coefficient(k)) : this.fma(from(k + 1), x, coefficient(k));
    };
    return from(0);
  }

  /** One of constants.ts, as the sum of `count` floats. */
  parts(constant: bigint, count: number): number[] {
    return split(constant, count, (part) => this.b.constant(this.type, part).value);
  }

  pair(constant: bigint): Pair {
    const [high, low] = this.parts(constant, 2);
    return [high, low];
  }

  exactProduct(x: Operand, y: Operand): Pair {
    const high = this.mul(x, y);
    return [high, this.fma(x, y, this.neg(high))];
  }

  /** Knuth's two-sum. */
  exactSum(x: Operand, y: Operand): Pair {
    const high = this.add(x, y);
    const fromY = this.sub(high, x);
    return [high, this.add(this.sub(x, this.sub(high, fromY)), this.sub(y, fromY))];
  }

  mulPairs([x, xLow]: Pair, [y, yLow]: Pair): Pair {
    const [high, error] = this.exactProduct(x, y);
    const low = this.fma(x, yLow, error);
    return [high, xLow === 0 ? low : this.fma(xLow, y, low)];
  }

  /** `x` must be zero, or have an exponent no less than that of `y`. */
  addPairs([x, xLow]: Pair, [y, yLow]: Pair): Pair {
    const high = this.add(x, y);
    const low = this.add(this.add(this.sub(x, high), y), yLow);
    return [high, xLow === 0 ? low : this.add(low, xLow)];
  }
}
