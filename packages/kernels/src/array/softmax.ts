import { defineKernel } from "@millrace/runtime";
import type { Float } from "../block.js";
import { FLOATS } from "../shapes.js";
import { AXIS, axisOf } from "../toolkit/arguments.js";
import { normaliser } from "./normalise.js";

const NAME = "array.softmax";
/** Some GPUs' `exp` turns a NaN into a number. */
const EXPONENTIAL = "fn exponential(power: Real) -> Real { return select(exp(power), power, isNan(power)); }";

const submitLines = normaliser({
  kernel: NAME,
  header: EXPONENTIAL,
  begin: "",
  kept: "value",
  survey: { type: "Real", term: "v", combined: "max(a, b)", afterwards: "" },
  changed: "exponential(v - survey)",
  summed: "v",
  afterSum: "let factor = 1 / sum;",
  others: [],
  result: "v * factor",
  compose({ reduced, mapped }, { x, y }): void {
    const top = reduced("max", x);
    const sum = reduced("sum", x, { wgsl: "exponential(value - base)", base: top });
    mapped("exponential(x - top) * factor", { x, top, factor: mapped("1 / sum", { sum }) }, y);
  },
});

/** exp(x) over its sum along an axis. Each line's maximum is taken off first, so large values do not overflow. */
export const softmax = defineKernel({
  name: NAME,
  buffers: { x: { access: "read", type: FLOATS }, y: { access: "write", type: FLOATS, shape: "computed" } },
  params: { axis: AXIS },
  outputs({ x }, { axis }) {
    axisOf(NAME, axis, x);
    return { y: { shape: x.shape, type: x.type as Float } };
  },
  replay: true,
  expand: (scope, buffers, { axis }) => submitLines(scope, buffers, axisOf(NAME, axis, buffers.x)),
});
