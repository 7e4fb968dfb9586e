import { constant, isFloat } from "../../ir/evaluate.js";
import type { Constant, ScalarType, Value } from "../../ir/ir.js";
import { MATH_FUNCTIONS } from "../../ir/operations.js";
import type { Code } from "../code.js";
import { knownParts } from "../terms.js";
import { numeric, type NumericType, type Scalar, struct, type StructType } from "../types.js";
import { plain } from "./operators.js";
import {
  type Argument,
  each,
  type Overload,
  overload,
  type Parts,
  type ScalarFunction,
  type Table,
} from "./overloads.js";

// The built-in functions that work on each component by itself.

function ofFloats(arity: number, compute: ScalarFunction, check?: Overload["check"]): Overload {
  return overload(`float: ${"anyN ".repeat(arity)}-> anyN`, each(compute), { check });
}

export function clamp(code: Code, value: Value, low: Value | number, high: Value | number): Value {
  return code.op("min", code.op("max", value, low), high);
}

function checkBounds(
  _value?: readonly Constant[],
  low?: readonly Constant[],
  high?: readonly Constant[],
): string | undefined {
  const isReversed = high && low?.some(({ value }, at) => value > high[at].value);
  return isReversed ? "The low bound of clamp is above its high bound." : undefined;
}

function checkEdges(low?: readonly Constant[], high?: readonly Constant[]): string | undefined {
  return high && low?.some(({ value }, at) => value === high[at].value)
    ? "The edges of smoothstep are equal."
    : undefined;
}

function sign(code: Code, x: Value): Value {
  if (!isFloat(x.type)) return clamp(code, x, -1, 1);
  const belowOrZero = code.op("select", code.op("lt", x, 0), -1, constant(x.type, 0));
  return code.op("select", code.op("lt", 0, x), 1, belowOrZero);
}

function mix(code: Code, a: Value, b: Value, share: Value): Value {
  return code.op("add", code.op("mul", a, code.op("sub", 1, share)), code.op("mul", b, share));
}

function smoothstep(code: Code, low: Value, high: Value, x: Value): Value {
  const t = clamp(code, code.op("div", code.op("sub", x, low), code.op("sub", high, low)), 0, 1);
  return code.op("mul", code.op("mul", t, t), code.op("sub", 3, code.op("mul", 2, t)));
}

/** An `f16` is taken apart and scaled as an `f32`, which holds every step exactly. */
const FORMATS = { f32: { bias: 127, shift: 23 }, f64: { bias: 1023, shift: 20 } } as const;

function widened(type: ScalarType): keyof typeof FORMATS {
  return type === "f64" ? type : "f32";
}

/** For an exponent of a normal number. */
function powerOfTwo(code: Code, type: keyof typeof FORMATS, exponent: Value): Value {
  const { bias, shift } = FORMATS[type];
  const word = code.bitcast("u32", code.op("shl", code.op("add", exponent, bias), shift));
  return type === "f64" ? code.op("fromWords", 0, word) : code.bitcast(type, word);
}

/** Scales in three steps, since the whole power may be out of range. The smallest goes first, so that only one rounds. */
function ldexp(code: Code, x: Value, exponent: Value): Value {
  const type = widened(x.type);
  const limit = FORMATS[type].bias - 1;
  const last = clamp(code, exponent, -limit, limit);
  const rest = code.op("sub", exponent, last);
  const middle = clamp(code, rest, -limit, limit);
  const first = clamp(code, code.op("sub", rest, middle), -limit, limit);
  const scale = (value: Value, step: Value): Value => code.op("mul", value, powerOfTwo(code, type, step));
  return code.convert(x.type, [first, middle, last].reduce(scale, code.convert(type, x)));
}

function checkedLdexp(code: Code, x: Argument, exponent: Argument): Parts {
  const { type } = x.parts[0];
  const most = type === "f16" ? 16 : FORMATS[widened(type)].bias + 1;
  if (knownParts(exponent)?.some(({ value }) => value > most))
    code.reject(`The exponent of ldexp must be at most ${most}.`);
  return each(ldexp)(code, x, exponent);
}

function exponentOf(code: Code, given: Value): Value {
  const type = widened(given.type);
  const { bias, shift } = FORMATS[type];
  const x = code.op("abs", code.convert(type, given));
  const isSubnormal = code.op("lt", x, 2 ** (1 - bias));
  const normal = code.op("select", isSubnormal, code.op("mul", x, 2 ** 64), x);
  const word = type === "f64" ? code.op("highWord", normal) : code.bitcast("u32", normal);
  const offset = code.op("select", isSubnormal, bias - 1 + 64, bias - 1);
  const exponent = code.bitcast("i32", code.op("sub", code.op("shr", word, shift), offset));
  return code.op("select", code.op("eq", x, 0), 0, exponent);
}

function frexp(code: Code, { type, parts }: Argument): Parts {
  const exponents = parts.map((x) => exponentOf(code, x));
  const fractions = parts.map((x, at) => ldexp(code, x, code.op("neg", exponents[at])));
  const toAbstract = (exponent: Value): Value => code.abstractInt(BigInt((exponent as Constant).value));
  return [...fractions, ...(type.scalar === "abstract-float" ? exponents.map(toAbstract) : exponents)];
}

function modf(code: Code, { parts }: Argument): Parts {
  const wholes = parts.map((x) => code.op("trunc", x));
  return [...parts.map((x, at) => code.op("sub", x, wholes[at])), ...wholes];
}

function resultOf(name: "frexp" | "modf", type: NumericType): StructType {
  const exp = numeric(type.scalar === "abstract-float" ? "abstract-int" : "i32", type.rows);
  const second = name === "frexp" ? { name: "exp", type: exp } : { name: "whole", type };
  const withScalar = (scalar: Scalar): StructType => resultOf(name, numeric(scalar, type.rows));
  return { ...struct(`${name}<${type.name}>`, [{ name: "fract", type }, second]), withScalar };
}

const select = each((code, ifFalse, ifTrue, condition) => code.op("select", condition, ifTrue, ifFalse));

export const NUMBER_FUNCTIONS: Table = {
  ...Object.fromEntries(
    [...MATH_FUNCTIONS, ...(["round", "exp2", "inverseSqrt"] as const)].map((name) => [
      name,
      ofFloats(name === "pow" || name === "atan2" ? 2 : 1, plain(name)),
    ]),
  ),
  abs: overload(
    "number: anyN -> anyN",
    each((code, x) => (x.type === "u32" ? x : code.op("abs", x))),
  ),
  min: overload("number: anyN anyN -> anyN", each(plain("min"))),
  max: overload("number: anyN anyN -> anyN", each(plain("max"))),
  clamp: overload("number: anyN anyN anyN -> anyN", each(clamp), { check: checkBounds }),
  sign: overload("signed: anyN -> anyN", each(sign)),
  saturate: ofFloats(1, (code, x) => clamp(code, x, 0, 1)),
  fract: ofFloats(1, (code, x) => code.op("sub", x, code.op("floor", x))),
  degrees: ofFloats(1, (code, x) => code.op("mul", x, 180 / Math.PI)),
  radians: ofFloats(1, (code, x) => code.op("mul", x, Math.PI / 180)),
  step: ofFloats(2, (code, edge, x) => code.convert(x.type, code.op("le", edge, x))),
  fma: ofFloats(3, plain("fma")),
  mix: [ofFloats(3, mix), overload("float: vecN vecN one -> vecN", each(mix))],
  smoothstep: ofFloats(3, smoothstep, checkEdges),
  ldexp: overload("float: anyN anyN<i32> -> anyN", checkedLdexp),
  frexp: overload("float: anyN -> anyN", frexp, { wrap: (type) => resultOf("frexp", type) }),
  modf: overload("float: anyN -> anyN", modf, { wrap: (type) => resultOf("modf", type) }),
  quantizeToF16: ["f32", "f64"].map((scalar) =>
    overload(
      `${scalar}: anyN -> anyN`,
      each((code, x) => code.convert(x.type, code.convert("f16", x))),
    ),
  ),
  select: [
    overload("scalar: anyN anyN one<bool> -> anyN", select),
    overload("scalar: vecN vecN vecN<bool> -> vecN", select),
  ],
  all: overload("bool: anyN -> one", (code, { parts }) => [parts.reduce((a, b) => code.op("and", a, b))]),
  any: overload("bool: anyN -> one", (code, { parts }) => [parts.reduce((a, b) => code.op("or", a, b))]),
};
