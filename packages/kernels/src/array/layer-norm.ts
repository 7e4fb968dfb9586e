import { defineKernel } from "@millrace/runtime";
import { FLOATS, requireOneType } from "../shapes.js";
import { refusal } from "../toolkit/arguments.js";
import { normaliser } from "./normalise.js";

const NAME = "array.layerNorm";
const BUFFERS = {
  x: { access: "read", type: FLOATS, shape: ["...", "n"] },
  scale: { access: "read", type: FLOATS, shape: ["n"] },
  bias: { access: "read", type: FLOATS, shape: ["n"] },
  y: { access: "write", type: FLOATS, shape: ["...", "n"] },
} as const;

// Values are measured from one in their own line, so that a large mean costs no digits. The distances are halved, and
// shrunk by a power of two, so that neither they nor their squares overflow.
const HELPERS = `
  // Some drivers take a common factor out of plain products, and the sum of what is left may overflow.
  fn scaled(value: Real, factor: Real) -> Real { return select(value * factor, value, value == 0); }
  fn halfDistance(value: Real, origin: Real) -> Real { return 0.5 * value - scaled(origin, 0.5); }
  fn shrinkFor(farthest: Real) -> Real { return ldexp(Real(1), min(0, 20 - frexp(farthest).exp)); }
  fn factorFor(variance: Real, shrink: Real, epsilon: Real) -> Real {
    return 1 / sqrt(variance + 0.25 * epsilon * shrink * shrink);
  }`;

const submitLines = normaliser({
  kernel: NAME,
  header: HELPERS,
  begin: "let share = 1 / Real(count);",
  kept: "halfDistance(value, first)",
  survey: {
    type: "vec2<Real>",
    term: "vec2(select(0, scaled(v, share), isWithin), abs(v))",
    combined: "vec2(a.x + b.x, max(a.y, b.y))",
    afterwards: "let shrink = shrinkFor(survey.y);",
  },
  changed: "(v - survey.x) * shrink",
  summed: "v * v",
  afterSum: "let factor = factorFor(sum * share, shrink, params.epsilon);",
  others: ["scale", "bias"],
  result: "v * factor * scale + bias",
  compose({ reduced, mapped }, { x, scale, bias, y }): void {
    const [low, high] = [reduced("min", x), reduced("max", x)];
    const shrink = mapped("shrinkFor(halfDistance(high, low))", { low, high });
    const middle = mapped("0.5 * low + scaled(high, 0.5)", { low, high });
    const v = mapped("halfDistance(x, middle) * shrink", { x, middle, shrink });
    const mean = reduced("mean", v);
    const variance = reduced("mean", v, { wgsl: "(value - base) * (value - base)", base: mean });
    const factor = mapped("factorFor(variance, shrink, p)", { variance, shrink });
    mapped("(v - mean) * factor * scale + bias", { v, mean, factor, scale, bias }, y);
  },
});

/** (x − mean) / √(variance + epsilon) · scale + bias, along the last axis. */
export const layerNorm = defineKernel({
  name: NAME,
  buffers: BUFFERS,
  params: { epsilon: { type: "f64", default: 1e-5 } },
  validate(buffers, { epsilon }): void {
    requireOneType(NAME, buffers);
    if (!(epsilon >= 0)) throw refusal(NAME, `needs epsilon to be at least 0, not ${epsilon}`);
  },
  replay: true,
  expand: (scope, buffers, { epsilon }) => submitLines(scope, buffers, buffers.x.shape.length - 1, epsilon),
});
