import type { Value } from "../../ir/ir.js";
import { LOG2_E } from "./constants.js";
import { factorial, type Floats, type Pair } from "./floats.js";
import { preciseLog2 } from "./logarithms.js";

/** Raises 2 to a pair, by the series for what is left after the nearest whole power. */
export function exp2(f: Floats, [high, low]: Pair): Value {
  const { b } = f;
  // Beyond this limit the result is zero or infinite. Within it, half of the exponent is a normal one.
  const limit = 1.5 * f.maxExponent;
  const whole = f.op("round", f.op("min", f.op("max", high, -limit), limit));
  const rest = f.select(f.lt(limit, f.abs(high)), 0, f.add(f.sub(high, whole), low));
  const fraction = f.series(rest, 0.5, (k) => Math.LN2 ** k / factorial(k));
  const exponent = b.convert("i32", whole);
  const half = b.op("shr", exponent, 1);
  return f.mul(f.mul(fraction, f.powerOfTwo(half)), f.powerOfTwo(b.op("sub", exponent, half)));
}

/** `e^x × 2^shift`. The shift lets a result be finite where `e^x` is not. */
export function exp(f: Floats, x: Value, shift = 0): Value {
  const [product, low] = f.mulPairs([x, 0], f.pair(LOG2_E));
  const high = shift === 0 ? product : f.add(product, shift);
  if (f.type === "f64") return exp2(f, [high, low]);
  // The card has an instruction for this type. Where the result is zero or infinite, `low` may be anything.
  return f.mul(f.op("exp2", high), f.fma(f.op("min", f.op("max", low, -1), 1), Math.LN2, 1));
}

export function pow(f: Floats, x: Value, y: Value): Value {
  const magnitude = exp2(f, f.mulPairs([y, 0], preciseLog2(f, f.abs(x))));
  const isWhole = (value: Value): Value => f.eq(f.op("trunc", value), value);
  const isOdd = f.op("and", isWhole(y), f.op("not", isWhole(f.mul(y, 0.5))));
  const signed = f.negateIf(f.op("and", isOdd, f.isNegative(x)), magnitude);
  const isComplex = f.op("and", f.op("and", f.lt(x, 0), f.lt(-Infinity, x)), f.op("not", isWhole(y)));
  return f.select(f.eq(y, 0), 1, f.select(isComplex, NaN, signed));
}

/** For `0 ≤ x ≤ 1`, where a difference of exponentials would cancel. */
function smallSinh(f: Floats, x: Value): Value {
  const square = f.mul(x, x);
  const tail = f.series(square, 1, (k) => 1 / factorial(2 * k + 3));
  return f.fma(f.mul(x, square), tail, x);
}

export function sinh(f: Floats, x: Value): Value {
  return f.odd(x, (a) => {
    const half = exp(f, a, -1);
    return f.select(f.lt(a, 1), smallSinh(f, a), f.sub(half, f.div(0.25, half)));
  });
}

export function cosh(f: Floats, x: Value): Value {
  const half = exp(f, f.abs(x), -1);
  return f.add(half, f.div(0.25, half));
}

/** Neural networks spend much of their time here. Near 0 it is Padé's approximant of order 5 over 4. */
function singleTanh(f: Floats, x: Value, twice: Value): Value {
  const [square, power] = [f.mul(x, x), f.op("exp2", f.mul(twice, Math.LOG2E))];
  const above = f.fma(f.mul(x, square), f.fma(square, 1 / 945, 1 / 9), x);
  const below = f.fma(square, f.fma(square, 1 / 63, 4 / 9), 1);
  const isSmall = f.lt(x, 0.75);
  const [dividend, divisor] = [f.select(isSmall, above, f.sub(power, 1)), f.select(isSmall, below, f.add(power, 1))];
  // The divisor is at least 1, so the quotient needs only one correction, and none of a division's special cases.
  const root = f.op("inverseSqrt", divisor);
  const reciprocal = f.mul(root, root);
  const rough = f.mul(dividend, reciprocal);
  return f.fma(f.fma(f.op("neg", rough), divisor, dividend), reciprocal, rough);
}

export function tanh(f: Floats, x: Value): Value {
  return f.odd(x, (a) => {
    // From 20 on the result rounds to 1, and the limit keeps infinity out of the quotient.
    const twice = f.mul(f.atMost(a, 20), 2);
    if (f.type !== "f64") return singleTanh(f, a, twice);
    const tail = f.series(twice, 1, (k) => 1 / factorial(k + 2));
    const expMinusOne = f.select(f.lt(twice, 1), f.fma(f.mul(twice, twice), tail, twice), f.sub(exp(f, twice), 1));
    return f.div(expMinusOne, f.add(expMinusOne, 2));
  });
}
