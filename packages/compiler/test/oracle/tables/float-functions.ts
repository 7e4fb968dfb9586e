import { times } from "../runners/runner.js";
import { type Componentwise, fit, type Float, ulp } from "./overload.js";

// The bounds on errors are those of WGSL's section on floating point accuracy. Where that says only that a function
// inherits its accuracy from a formula, the bound is worked out from the formula, for the arguments used here.

const span = (least: number, most: number, count = 24) =>
  times(count, (k) => least + ((most - least) * k) / (count - 1));

const ANY = [0, 1, -1, 0.1, -0.75, 2.5, -7.3, 100.7];
const POSITIVE = [0.001, 0.1, 0.49, ...span(0.5, 2, 16), 1, 3, 10, 777.7, 30_000];
const HALVES = [...span(-4, 4, 33), 0.49999997, -0.49999997, 1023.5, -1022.5, 2047, 60_000];
const NONZERO = ANY.slice(1);

export function roundToEven(value: number) {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);
const exponentOf = (value: number) => (value === 0 ? 0 : Math.floor(Math.log2(Math.abs(value))) + 1);

export function floatFunctions(element: Float): Componentwise[] {
  /** WGSL has no f64. Ours is to be nearly as good as JavaScript's. */
  const by = (f32: number, f16: number, f64 = 4) => ({ f16, f32, f64 })[element];
  const ulps = (count: number) => (result: number) => count * ulp(element, result);
  /** For a formula that rounds terms as large as its arguments, or as 1. */
  const ulpsOfTerms =
    (count: number) =>
    (result: number, ...values: number[]) =>
      count * ulp(element, Math.max(1, ...[result, ...values].map(Math.abs)));
  const absolute = (f32: number, f16: number) => () => by(f32, f16, 2 ** -50);
  const exponential = (result: number, x: number) => (by(3, 1) + 2 * Math.abs(x)) * ulp(element, result);
  const logarithmic = (result: number, x: number) =>
    x >= 0.5 && x <= 2 ? absolute(2 ** -21, 2 ** -7)() : ulps(by(3, 3))(result);
  const unary = (name: string, domain: number[], reference: (x: number) => number, error?: Componentwise["error"]) => ({
    text: name.includes("$") ? name : `${name}($0)`,
    domains: [domain],
    reference,
    error,
  });
  const binary = (text: string, reference: Componentwise["reference"], rest: Partial<Componentwise> = {}) => ({
    text,
    domains: [ANY, ANY],
    reference,
    ...rest,
  });
  const large = element === "f16" ? [] : [2 ** 23 - 0.5, 2 ** 23 + 1, -(2 ** 31) - 256, 1e30];
  const rounded = [...HALVES, ...large];
  const angles = span(-3.14, 3.14);
  // WGSL lets the basic operations round either way.
  const [either, comparison] = [{ error: ulps(by(1, 1, 0)) }, { result: "bool" } as const];
  const mix = { reference: (x: number, y: number, t: number) => x * (1 - t) + y * t, error: ulpsOfTerms(4) };

  return [
    unary("-$0", ANY, (x) => -x),
    binary("$0 + $1", (x, y) => x + y, either),
    binary("$0 - $1", (x, y) => x - y, either),
    binary("$0 * $1", (x, y) => x * y, either),
    binary("$0 / $1", (x, y) => x / y, { domains: [ANY, NONZERO], error: ulps(by(2.5, 2.5, 0)) }),
    binary("$0 % $1", (x, y) => x % y, {
      domains: [
        [0, 0.3, -5.3, 7.7, 41.1],
        [1, -2, 0.8, 3],
      ],
      error: ulpsOfTerms(2),
    }),
    binary("$0 == $1", (x, y) => x === y, comparison),
    binary("$0 != $1", (x, y) => x !== y, comparison),
    binary("$0 < $1", (x, y) => x < y, comparison),
    binary("$0 <= $1", (x, y) => x <= y, comparison),
    binary("$0 > $1", (x, y) => x > y, comparison),
    binary("$0 >= $1", (x, y) => x >= y, comparison),
    binary("min($0, $1)", Math.min),
    binary("max($0, $1)", Math.max),
    binary("step($0, $1)", (edge, x) => edge <= x),
    unary("abs", ANY, Math.abs),
    unary("sign", ANY, Math.sign),
    unary("saturate", ANY, (x) => clamp(x, 0, 1)),
    unary("floor", rounded, Math.floor),
    unary("ceil", rounded, Math.ceil),
    unary("trunc", rounded, Math.trunc),
    unary("round", rounded, roundToEven),
    unary("fract", rounded, (x) => x - Math.floor(x), ulps(1)),
    unary("modf($0).whole", rounded, Math.trunc),
    unary("modf($0).fract", rounded, (x) => x % 1),
    unary("frexp($0).fract", [...ANY, ...POSITIVE, ...large], (x) => x / 2 ** exponentOf(x)),
    { ...unary("frexp($0).exp", [...ANY, ...POSITIVE, ...large], exponentOf), result: "i32" },
    binary("ldexp($0, $1)", (x, power) => x * 2 ** power, {
      domains: [ANY, element === "f16" ? [-9, -1, 0, 1, 9] : [-120, -30, -1, 0, 1, 31, 120]],
      elements: { 1: "i32" },
    }),
    unary("degrees", ANY, (x) => (x * 180) / Math.PI, ulps(3)),
    unary("radians", ANY, (x) => (x * Math.PI) / 180, ulps(3)),
    unary("sqrt", [0, ...POSITIVE], Math.sqrt, ulps(by(6.5, 6.5, 0))),
    unary("inverseSqrt", POSITIVE, (x) => 1 / Math.sqrt(x), ulps(2)),
    unary("exp", [0, ...span(-9, 9), ...(element === "f16" ? [] : [-80, 80])], Math.exp, exponential),
    unary("exp2", [0, ...span(-13, 13), ...(element === "f16" ? [] : [-120, 120])], (x) => 2 ** x, exponential),
    unary("log", [...POSITIVE, ...large.map(Math.abs)], Math.log, logarithmic),
    unary("log2", [...POSITIVE, ...large.map(Math.abs)], Math.log2, logarithmic),
    binary("pow($0, $1)", Math.pow, {
      domains: [
        [0.1, 0.9, 1, 2, 7.7],
        [-2.5, -1, 0, 0.5, 2, 3],
      ],
      error: ulps(by(64, 64, 16)),
    }),
    unary("sin", [0, ...angles], Math.sin, absolute(2 ** -11, 2 ** -7)),
    unary("cos", [0, ...angles], Math.cos, absolute(2 ** -11, 2 ** -7)),
    unary("tan", span(-1.2, 1.2), Math.tan, absolute(2 ** -7, 2 ** -3)),
    unary("asin", [0, ...span(-1, 1)], Math.asin, absolute(2 ** -11, 2 ** -7)),
    unary("acos", [0, ...span(-1, 1)], Math.acos, absolute(2 ** -10, 2 ** -6)),
    unary("atan", [...ANY, ...span(-3, 3)], Math.atan, ulps(by(4096, 5))),
    binary("atan2($0, $1)", Math.atan2, { domains: [NONZERO, NONZERO], error: ulps(by(4096, 5)) }),
    unary("sinh", [0, ...span(-6, 6)], Math.sinh, ulpsOfTerms(32)),
    unary("cosh", [0, ...span(-6, 6)], Math.cosh, ulpsOfTerms(32)),
    unary("tanh", [0, ...span(-6, 6)], Math.tanh, ulpsOfTerms(by(84, 32))),
    unary("asinh", [0, ...span(-1, 20)], Math.asinh, ulpsOfTerms(32)),
    unary("acosh", [1, ...span(1.5, 20)], Math.acosh, ulpsOfTerms(32)),
    unary("atanh", [0, ...span(-0.9, 0.9)], Math.atanh, ulpsOfTerms(16)),
    { text: "clamp($0, $1, $2)", domains: [ANY, [-2, 0], [0, 0.5, 9]], reference: clamp },
    {
      text: "fma($0, $1, $2)",
      domains: [ANY, ANY, [0, -0.3]],
      reference: (x, y, z) => x * y + z,
      error: ulpsOfTerms(2),
    },
    { text: "mix($0, $1, $2)", domains: [ANY, [-3, 0.7], [0, 0.3, 1]], ...mix },
    { text: "mix($0, $1, ($2))", domains: [ANY, [-3, 0.7], [0, 0.3, 1]], scalars: [2], ...mix },
    {
      text: "smoothstep($0, $1, $2)",
      domains: [[-2, 0, 5], [1, 3], span(-3, 6, 10)],
      reference(low, high, x) {
        const t = clamp((x - low) / (high - low), 0, 1);
        return t * t * (3 - 2 * t);
      },
      error: ulpsOfTerms(8),
    },
    {
      text: "select($0, $1, $2)",
      domains: [ANY, [3, -0.2], [0, 1]],
      elements: { 2: "bool" },
      reference: (no, yes, condition) => (condition ? yes : no),
    },
    ...(element === "f32"
      ? [
          unary(
            "quantizeToF16",
            [...ANY, 2049, 65_504],
            (x) => fit("f16", x),
            (result) => ulp("f16", result),
          ),
        ]
      : []),
  ];
}
