import { checkExpression, defineKernel, type ElementType, type Shape, type TaskBuffer } from "@millrace/runtime";
import { LRUCache } from "lru-cache";
import { type Described, isSameShape, listed, refusal, volume } from "../toolkit/arguments.js";
import { ALL_TYPES, isFloat, WIDE_TYPES, widened, type WideType } from "../toolkit/elements.js";
import { type Formula, submitElementwise } from "./elementwise.js";

const NAME = "array.map";
const INPUTS = ["a", "b", "c", "d"] as const;
const INPUT = { access: "read", type: ALL_TYPES, optional: true } as const;

type Buffers = Readonly<Partial<Record<(typeof INPUTS)[number] | "y", Described | undefined>>>;

interface Checked {
  readonly formula: Formula;
  /** The inputs that it names. The others are not sent to a device. */
  readonly inputs: readonly (typeof INPUTS)[number][];
  /** The type that `y` is made with. */
  readonly type: ElementType;
}

const formulas = new LRUCache<string, Checked>({ max: 512 });

function check(text: string, buffers: Buffers, real: "f32" | "f64"): Checked {
  const given = INPUTS.flatMap((name) => (buffers[name] ? [[name, widened(buffers[name].type)] as const] : []));
  let expression;
  try {
    expression = checkExpression(text, { ...Object.fromEntries(given), i: "u32", p: real, q: real });
  } catch (error) {
    throw refusal(NAME, `has a bad formula: ${(error as Error).message}`);
  }
  const { wgsl, type, uses } = expression;
  if (type !== "bool" && !WIDE_TYPES.includes(type as WideType))
    throw refusal(NAME, `needs a formula that gives one number or a bool, but ${JSON.stringify(text)} gives ${type}`);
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
    type: type === "bool" ? "u8" : (type as WideType),
  };
}

function formulaOf(text: string, buffers: Buffers): Checked {
  const types = INPUTS.map((name) => buffers[name]?.type);
  const floats = types.filter((type) => type !== undefined && isFloat(type));
  const real = (floats.length > 0 ? floats : [buffers.y?.type]).includes("f64") ? "f64" : "f32";
  const key = `${types} ${real} ${text}`;
  let checked = formulas.get(key);
  if (!checked) formulas.set(key, (checked = check(text, buffers, real)));
  return checked;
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
    return { y: { shape, type: buffers.y?.type ?? type } };
  },
  replay: true,
  expand(scope, buffers, { formula: text, p, q }): void {
    if (buffers.y.length === 0) return;
    const { formula, inputs } = formulaOf(text, buffers);
    const used: Record<string, TaskBuffer> = {};
    for (const name of inputs) used[name] = buffers[name] as TaskBuffer;
    submitElementwise(scope, formula, used, buffers.y, formula.real && { p, q });
  },
});
