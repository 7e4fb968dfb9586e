import type { Builder } from "../../ir/builder.js";
import type { Assign, Value } from "../../ir/ir.js";
import type { Operation } from "../../ir/operations.js";
import type { Body } from "../../ir/walk.js";
import { cosh, exp, exp2, pow, sinh, tanh } from "./exponentials.js";
import { Floats } from "./floats.js";
import { acosh, asinh, atanh, log, log2 } from "./logarithms.js";
import { acos, asin, atan, atan2, cos, sin, tan } from "./trigonometry.js";

// The card has no instruction for most math functions, and those for sines and logarithms are accurate only in a narrow
// range. These expansions are within a few units in the last place for every argument.

type Expansions = Partial<Record<Operation, (f: Floats, x: Value, y: Value) => Value>>;

const FOR_F32: Expansions = {
  exp: (f, x) => exp(f, x),
  log,
  log2,
  pow,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
};

const FOR_F64: Expansions = {
  ...FOR_F32,
  exp2: (f, x) => exp2(f, [x, 0]),
  inverseSqrt: (f, x) => f.div(1, f.op("sqrt", x)),
};

/** The statements to put in place of an operation, if PTX has no instruction for it. An `f16` goes through `f32`. */
export function expandMath(b: Builder, { to, operation, operands }: Assign): Body | undefined {
  const type = to.type === "f64" ? "f64" : "f32";
  const expansion = (type === "f64" ? FOR_F64 : FOR_F32)[operation];
  if (!expansion) return undefined;
  return b.collect(() => {
    // Constants go into registers too, because the builder would fold an `fma` of them with two roundings.
    const [x, y] = operands.map((operand) => b.variable(b.convert(type, operand)));
    b.assign(to, b.convert(to.type, expansion(new Floats(b, type), x, y)));
  });
}
