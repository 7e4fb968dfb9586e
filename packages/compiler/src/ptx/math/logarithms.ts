import type { Operand } from "../../ir/builder.js";
import type { Value } from "../../ir/ir.js";
import { LOG2_E, ONE } from "./constants.js";
import type { Floats, Pair } from "./floats.js";

// An argument is taken apart as `m × 2^exponent`, with m between √½ and √2. Then ln m is 2 atanh s, where
// s = (m - 1) / (m + 1), and that series converges quickly.

/** The most that s² can be. */
const MAX_SQUARE = ((Math.SQRT2 - 1) / (Math.SQRT2 + 1)) ** 2;

function takeApart(f: Floats, x: Value): { m: Value; exponent: Value } {
  const { b } = f;
  const isSubnormal = f.lt(x, 2 ** (1 - f.maxExponent));
  const normal = f.select(isSubnormal, f.mul(x, 2 ** f.precision), x);
  const word = f.topWord(normal);
  const exponent = b.op("shr", b.op("sub", word, f.topWord(f.value(Math.SQRT1_2))), f.exponentShift);
  return {
    m: f.fromTopWord(b.op("sub", word, b.op("shl", exponent, f.exponentShift)), normal),
    exponent: f.sub(b.convert(f.type, exponent), f.select(isSubnormal, f.precision, 0)),
  };
}

/** Gives `logarithm` if `x` is positive and finite. */
function withEdges(f: Floats, x: Value, logarithm: Operand): Value {
  const positive = f.select(f.lt(x, Infinity), logarithm, x);
  return f.select(f.lt(0, x), positive, f.select(f.eq(x, 0), -Infinity, NaN));
}

function logOfMantissa(f: Floats, m: Value): Value {
  const d = f.sub(m, 1);
  const s = f.div(d, f.add(m, 1));
  const square = f.mul(s, s);
  const tail = f.series(square, MAX_SQUARE, (k) => 2 / (2 * k + 3));
  // The first term, 2s, equals d - sd. Since d is exact, that makes the error in s count for little.
  return f.fma(s, f.fma(square, tail, f.neg(d)), d);
}

export function log(f: Floats, x: Value): Value {
  const { m, exponent } = takeApart(f, x);
  return withEdges(f, x, f.fma(exponent, Math.LN2, logOfMantissa(f, m)));
}

export function log2(f: Floats, x: Value): Value {
  const { m, exponent } = takeApart(f, x);
  return withEdges(f, x, f.fma(logOfMantissa(f, m), Math.LOG2E, exponent));
}

/** With a dozen bits to spare, since a power multiplies the error of its logarithm by up to the largest exponent. */
export function preciseLog2(f: Floats, x: Value): Pair {
  const { m, exponent } = takeApart(f, x);
  const d = f.sub(m, 1);
  const [sum, sumLow] = f.addPairs([2, 0], [d, 0]);
  const reciprocal = f.div(1, sum);
  const quotient = f.mul(d, reciprocal);
  const remainder = f.fma(f.neg(quotient), sumLow, f.fma(f.neg(quotient), sum, d));
  const s: Pair = [quotient, f.mul(remainder, reciprocal)];

  const square = f.mulPairs(s, s);
  const tail = f.series(f.value(square[0]), MAX_SQUARE, (k) => 1 / (2 * k + 5));
  const factor = f.addPairs(f.pair(ONE / 3n), [f.mul(square[0], tail), 0]);
  const halfLog = f.addPairs(s, f.mulPairs(f.mulPairs(s, square), factor));
  const [high, low] = f.addPairs([exponent, 0], f.mulPairs(halfLog, f.pair(2n * LOG2_E)));
  return [withEdges(f, x, high), low];
}

/** `ln(1 + x)`, corrected for what the sum loses of a small `x`. */
function log1p(f: Floats, x: Value): Value {
  const sum = f.add(x, 1);
  return f.add(log(f, sum), f.select(f.lt(x, Infinity), f.div(f.sub(x, f.sub(sum, 1)), sum), 0));
}

/** `ln(1 + excess)`. For a large `x`, whose square may overflow, both inverse functions are `ln 2x` instead. */
function inverseHyperbolic(f: Floats, x: Value, excess: Value): Value {
  const isLarge = f.lt(2 ** (f.precision + 1), x);
  return f.add(log1p(f, f.select(isLarge, x, excess)), f.select(isLarge, Math.LN2, 0));
}

export function asinh(f: Floats, x: Value): Value {
  return f.odd(x, (a) => inverseHyperbolic(f, a, f.fma(a, f.div(a, f.add(f.op("sqrt", f.fma(a, a, 1)), 1)), a)));
}

export function acosh(f: Floats, x: Value): Value {
  const excess = f.add(f.sub(x, 1), f.op("sqrt", f.fma(x, x, -1)));
  return f.select(f.lt(x, 1), NaN, inverseHyperbolic(f, x, excess));
}

export function atanh(f: Floats, x: Value): Value {
  return f.odd(x, (a) => f.mul(log1p(f, f.div(f.add(a, a), f.sub(1, a))), 0.5));
}
