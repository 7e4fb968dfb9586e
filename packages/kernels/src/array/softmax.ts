import { defineKernel, type ExpandScope, type TaskBuffer } from "@millrace/runtime";
import type { Float } from "../block.js";
import { realDeclarations } from "../precision.js";
import { FLOATS } from "../shapes.js";
import { AXIS, axisOf } from "../toolkit/arguments.js";
import { submitElementwise } from "./elementwise.js";
import { normaliser } from "./normalise.js";
import { submitReduction } from "./reduce.js";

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
});

/** The same arithmetic as separate kernels, which take lines of any length. */
function submitLongLines(scope: ExpandScope, x: TaskBuffer<Float>, y: TaskBuffer, axis: number): void {
  const { type, shape } = x;
  const [top, sum] = ["maxima", "sums"].map((name) =>
    scope.buffer({ name: `${name} of ${NAME}`, type, shape: shape.with(axis, 1) }),
  );
  const powers = scope.buffer({ name: `exponentials of ${x.name}`, type, shape });
  const header = `${realDeclarations(type)} ${EXPONENTIAL}`;
  submitReduction(scope, "max", x, top, axis);
  submitElementwise(scope, { kernel: NAME, header, wgsl: "exponential(x - top)" }, { x, top }, powers);
  submitReduction(scope, "sum", powers, sum, axis);
  submitElementwise(scope, { kernel: NAME, wgsl: "power / sum" }, { power: powers, sum }, y);
}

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
  expand(scope, { x, y }, params): void {
    const axis = axisOf(NAME, params.axis, x);
    if (x.length > 0 && !submitLines(scope, { x, y }, axis)) submitLongLines(scope, x, y, axis);
  },
});
