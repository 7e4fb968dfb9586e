import type { Value } from "../../ir/ir.js";
import { digitsOfTwoOverPi, HALF_PI } from "./constants.js";
import { factorial, Floats } from "./floats.js";

/** An angle, as a `u32` of quarter turns that is right modulo 4, and a rest of at most about π/4. */
interface Reduced {
  readonly quarters: Value;
  readonly rest: Value;
}

/** Below this, three floats hold enough of π/2. */
const NEAR = { f32: 2 ** 17, f64: 2 ** 31 } as const;
const MAX_REST_SQUARED = 0.8 ** 2;
const DIGIT_BITS = 48;
/** So many digits of 2/π span the 53 bits of an angle, those that may cancel, and the 53 of the result. */
const DIGITS_USED = 5;

/** Cody and Waite's reduction of an angle that is not negative. */
function reduce(f: Floats, x: Value): Reduced {
  const { b } = f;
  const nearest = f.op("round", f.mul(x, 2 / Math.PI));
  const quarters = b.variable(b.convert("u32", nearest));
  const rest = b.variable(f.parts(HALF_PI, 3).reduce((left: Value, part) => f.fma(nearest, -part, left), x));
  b.if(f.op("and", f.lt(NEAR[f.type], x), f.lt(x, Infinity)), () => {
    const far = reduceFar(new Floats(b, "f64"), b.convert("f64", x), f.maxExponent);
    b.assign(quarters, far.quarters);
    b.assign(rest, b.convert(f.type, far.rest));
  });
  return { quarters, rest };
}

/** Payne and Hanek's reduction. It multiplies by 2/π, and skips the digits that would add only whole turns. */
function reduceFar(f: Floats, x: Value, maxExponent: number): Reduced {
  const { b } = f;
  // The last bit of x is worth 2^(exponent - 52), and a whole turn is 2^2 quarters.
  const spare = f.precision + 1;
  const digits = digitsOfTwoOverPi(Math.floor((maxExponent - spare) / DIGIT_BITS) + DIGITS_USED, DIGIT_BITS);
  const exponent = b.op("sub", b.op("shr", f.topWord(x), f.exponentShift), f.maxExponent);
  const first = b.op("div", b.op("max", b.op("sub", exponent, spare), 0), DIGIT_BITS);

  const place = b.variable(first);
  const scaled = b.variable(f.mul(x, f.powerOfTwo(b.op("mul", first, -DIGIT_BITS))));
  const [whole, high, low] = [0, 0, 0].map((zero) => b.variable(f.value(zero)));
  b.loop((label) => {
    b.assign(scaled, f.mul(scaled, 2 ** -DIGIT_BITS));
    const digit = digits.reduce((other: Value, value, k) => f.select(b.op("eq", place, k), value, other), f.value(0));
    for (const part of f.exactProduct(scaled, digit)) {
      const [sum, error] = f.exactSum(high, f.fma(f.op("round", f.mul(part, 0.25)), -4, part));
      const nearest = f.op("round", sum);
      b.assign(whole, f.add(whole, nearest));
      b.assign(high, f.sub(sum, nearest));
      b.assign(low, f.add(low, error));
    }
    b.assign(place, b.op("add", place, 1));
    b.exitIf(b.op("eq", place, b.op("add", first, DIGITS_USED)), label);
  });
  const rest = f.add(...f.mulPairs([high, low], f.pair(HALF_PI)));
  return { quarters: b.convert("u32", b.convert("i32", whole)), rest };
}

/** The sine and cosine of a rest. */
function sineAndCosine(f: Floats, x: Value): [Value, Value] {
  const square = f.mul(x, x);
  const tail = f.series(square, MAX_REST_SQUARED, (k) => -((-1) ** k) / factorial(2 * k + 3));
  return [f.fma(f.mul(x, square), tail, x), f.series(square, MAX_REST_SQUARED, (k) => (-1) ** k / factorial(2 * k))];
}

function hasBit(f: Floats, word: Value, bit: number): Value {
  return f.b.op("ne", f.b.op("and", word, bit), 0);
}

/** The sine of an angle that is some quarter turns greater than `x`. */
function turnedSine(f: Floats, x: Value, turn: number): Value {
  const { quarters, rest } = reduce(f, x);
  const turned = f.b.op("add", quarters, turn);
  const [sine, cosine] = sineAndCosine(f, rest);
  return f.negateIf(hasBit(f, turned, 2), f.select(hasBit(f, turned, 1), cosine, sine));
}

export function sin(f: Floats, x: Value): Value {
  return f.odd(x, (a) => turnedSine(f, a, 0));
}

export function cos(f: Floats, x: Value): Value {
  return turnedSine(f, f.abs(x), 1);
}

export function tan(f: Floats, x: Value): Value {
  return f.odd(x, (a) => {
    const { quarters, rest } = reduce(f, a);
    const [sine, cosine] = sineAndCosine(f, rest);
    const isSteep = hasBit(f, quarters, 1);
    return f.div(f.select(isSteep, f.neg(cosine), sine), f.select(isSteep, sine, cosine));
  });
}

export function atan2(f: Floats, y: Value, x: Value): Value {
  return f.odd(y, (up) => {
    // Reflections bring the angle into the first octant, and a turn by π/4 brings its tangent to at most ½.
    const across = f.abs(x);
    const isSteep = f.lt(across, up);
    const ratio = f.div(f.select(isSteep, across, up), f.select(isSteep, up, across));
    const slope = f.select(f.eq(up, across), f.select(f.eq(up, 0), 0, 1), ratio);
    const isTurned = f.lt(0.5, slope);
    const t = f.select(isTurned, f.div(f.sub(slope, 1), f.add(slope, 1)), slope);
    const square = f.mul(t, t);
    const tail = f.series(square, 0.25, (k) => -((-1) ** k) / (2 * k + 3));
    const inOctant = f.add(f.fma(f.mul(t, square), tail, t), f.select(isTurned, Math.PI / 4, 0));
    const inQuadrant = f.select(isSteep, f.sub(Math.PI / 2, inOctant), inOctant);
    return f.select(f.isNegative(x), f.sub(Math.PI, inQuadrant), inQuadrant);
  });
}

export function atan(f: Floats, x: Value): Value {
  return atan2(f, x, f.value(1));
}

/** `√(1 - x²)` */
function otherLeg(f: Floats, x: Value): Value {
  return f.op("sqrt", f.fma(f.neg(x), x, 1));
}

export function asin(f: Floats, x: Value): Value {
  return atan2(f, x, otherLeg(f, x));
}

export function acos(f: Floats, x: Value): Value {
  return atan2(f, otherLeg(f, x), x);
}
