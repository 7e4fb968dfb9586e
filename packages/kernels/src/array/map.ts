import {
  type CheckedExpression,
  checkExpression,
  defineKernel,
  type ElementType,
  type ExpressionVariables,
  type Shape,
  type TaskBuffer,
} from "@millrace/runtime";
import { LRUCache } from "lru-cache";
import type { Float } from "../block.js";
import { type Described, isSameShape, listed, refusal, volume } from "../toolkit/arguments.js";
import { ALL_TYPES, isFloat, isPacked, WIDE_TYPES, widened, type WideType } from "../toolkit/elements.js";
import { type Formula, type Scalars, submitElementwise } from "./elementwise.js";

const NAME = "array.map";
const INPUTS = ["a", "b", "c", "d"] as const;
const INPUT = { access: "read", type: ALL_TYPES, optional: true } as const;

type Buffers = Readonly<Partial<Record<(typeof INPUTS)[number] | "y", Described | undefined>>>;

interface Checked {
  readonly formula: Formula;
  /** The inputs that it names. The others are not sent to a device. */
  readonly inputs: readonly (typeof INPUTS)[number][];
  /** That of `y`. */
  readonly type: ElementType;
}

const formulas = new LRUCache<string, Checked>({ max: 512 });

/** `p` and `q` take the first of these types with which the formula is sound. */
function parse(
  text: string,
  buffers: Buffers,
  reals: readonly Float[],
): CheckedExpression & { variables: ExpressionVariables; real: Float } {
  const [real, ...others] = reals;
  const given = INPUTS.flatMap((name) => (buffers[name] ? [[name, widened(buffers[name].type)] as const] : []));
  const variables = { ...Object.fromEntries(given), i: "u32", p: real, q: real } as const;
  try {
    return { ...checkExpression(text, variables), variables, real };
  } catch (error) {
    if (others.length > 0) return parse(text, buffers, others);
    throw refusal(NAME, `has a bad formula: ${(error as Error).message}`);
  }
}

function check(text: string, buffers: Buffers): Checked {
  const isDouble = text.includes("f64") || Object.values(buffers).some((buffer) => buffer?.type === "f64");
  const { wgsl, type, uses, variables, real } = parse(text, buffers, isDouble ? ["f64", "f32"] : ["f32"]);
  if (type !== "bool" && !WIDE_TYPES.includes(type as WideType))
    throw refusal(NAME, `needs a formula that gives one number or a bool, but ${JSON.stringify(text)} gives ${type}`);
  const result = buffers.y?.type ?? (type === "bool" ? "u8" : (type as WideType));
  try {
    checkExpression(`${isPacked(result) ? "i32" : widened(result)}(${wgsl})`, variables);
  } catch {
    throw refusal(NAME, `has a bad formula: y is ${result}, which cannot hold ${JSON.stringify(text)}`);
  }
  const usesScalars = uses.includes("p") || uses.includes("q");
  return {
    formula: {
      kernel: NAME,
      wgsl,
      real: usesScalars ? real : undefined,
      isFloat: isFloat(type),
      usesIndex: uses.includes("i"),
    },
    inputs: INPUTS.filter((name) => uses.includes(name)),
    type: result,
  };
}

function formulaOf(text: string, buffers: Buffers): Checked {
  const key = `${INPUTS.map((name) => buffers[name]?.type)} ${buffers.y?.type} ${text}`;
  let checked = formulas.get(key);
  if (!checked) formulas.set(key, (checked = check(text, buffers)));
  return checked;
}

/** An f32 would round a large seed or index, so such a parameter in `i32(p)` or `u32(p)` is replaced by its value. */
function withExactIntegers(formula: Formula, scalars: Scalars): Formula {
  if (formula.real !== "f32") return formula;
  const wgsl = formula.wgsl.replaceAll(/\b([iu])32\s*\(\s*([pq])\s*\)/g, (cast, sign: string, name: "p" | "q") => {
    const whole = Math.trunc(scalars[name]);
    const isHeld = (sign === "i" ? whole | 0 : whole >>> 0) === whole;
    return isHeld && Math.abs(whole) > 2 ** 24 ? `${sign}32(${whole})` : cast;
  });
  return { ...formula, wgsl };
}

/** Undefined if the two cannot be broadcast together. */
function broadcast(a: Shape, b: Shape): Shape | undefined {
  if (a.length < b.length) return broadcast(b, a);
  const padded = a.map((_, axis) => b[axis - a.length + b.length] ?? 1);
  if (!a.every((extent, axis) => extent === padded[axis] || extent === 1 || padded[axis] === 1)) return undefined;
  return a.map((extent, axis) => (extent === 1 ? padded[axis] : extent));
}

function resultShape(buffers: Buffers): Shape {
  const { y } = buffers;
  let shape = y?.shape ?? INPUTS.map((name) => buffers[name]).find(Boolean)?.shape;
  if (!shape) throw refusal(NAME, "needs y or an input, to know the shape of its result");
  for (const name of INPUTS) shape &&= buffers[name] ? broadcast(shape, buffers[name].shape) : shape;
  if (shape && (!y || isSameShape(shape, y.shape))) return shape;
  const shapes = Object.entries(buffers).flatMap(([name, buffer]) =>
    buffer ? `${name} is ${listed(buffer.shape)}` : [],
  );
  throw refusal(
    NAME,
    `needs inputs that broadcast ${y ? "to the shape of y" : "together"}, but ${shapes.join(" and ")}`,
  );
}

/**
 * y = formula(a, b, c, d), element by element, with the inputs broadcast as in NumPy. The formula is one WGSL expression,
 * which may also use the element's index `i`, and the parameters `p` and `q`.
 */
export const map = defineKernel({
  name: NAME,
  buffers: { a: INPUT, b: INPUT, c: INPUT, d: INPUT, y: { access: "write", type: ALL_TYPES, shape: "computed" } },
  params: { formula: "string", p: { type: "f64", default: 0 }, q: { type: "f64", default: 0 } },
  outputs(buffers, params) {
    const { formula, type } = formulaOf(params.formula, buffers);
    const shape = resultShape(buffers);
    if (formula.usesIndex && volume(shape) > 2 ** 32)
      throw refusal(NAME, `cannot count the ${volume(shape)} elements of y in i, which is a u32`);
    return { y: { shape, type } };
  },
  replay: true,
  expand(scope, buffers, { formula: text, p, q }): void {
    if (buffers.y.length === 0) return;
    const { formula, inputs } = formulaOf(text, buffers);
    const used: Record<string, TaskBuffer> = {};
    for (const name of inputs) used[name] = buffers[name] as TaskBuffer;
    submitElementwise(scope, withExactIntegers(formula, { p, q }), used, buffers.y, formula.real && { p, q });
  },
});
