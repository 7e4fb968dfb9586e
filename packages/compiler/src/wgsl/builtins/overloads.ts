import type { Constant, Value } from "../../ir/ir.js";
import type { Code } from "../code.js";
import { CONVERSIONS, convert, scalarConverts } from "../conversions.js";
import { CONSTANT, type Data, data, describeTypes, knownParts, type Loaded, phaseOf, RUNTIME } from "../terms.js";
import { isAbstract, isNumeric, numeric, type NumericType, type Scalar, type Type } from "../types.js";

// Operators and most built-in functions are tables of overloads, and each serves constant expressions and run time
// alike. A signature reads "float: matCR vecC -> vecR". It starts with the scalars that T may be. `one` is a T, `vecN`
// a vector of them, and `anyN` either; a suffix such as `<u32>` replaces T. A size is a digit, or a letter that must
// stand for the same size throughout.

const FLOATS = ["f32", "f16", "f64"] as const;
const INTEGERS = ["i32", "u32"] as const;
const SCALAR_SETS: Readonly<Record<string, readonly Scalar[]>> = {
  float: [...FLOATS, "abstract-float"],
  integer: [...INTEGERS, "abstract-int"],
  word: INTEGERS,
  signed: [...FLOATS, "abstract-float", "i32", "abstract-int"],
  number: [...FLOATS, ...INTEGERS, "abstract-float", "abstract-int"],
  scalar: [...FLOATS, ...INTEGERS, "abstract-float", "abstract-int", "bool"],
};

const LETTERS = "NCRK";

/** An index into the sizes of a call: 1 to 4 stand for themselves, and the letters follow. */
type Size = number;

interface Pattern {
  readonly shape: string;
  readonly rows: Size;
  readonly columns: Size;
  readonly scalar?: Scalar;
}

/** The scalars of a value. */
export type Parts = readonly Value[];

/** An argument, with its type. */
export type Argument = Data & { readonly type: NumericType };

export interface Overload {
  readonly scalars: readonly Scalar[];
  readonly parameters: readonly Pattern[];
  readonly result: Pattern;
  readonly body: (code: Code, ...args: Argument[]) => Parts;
  /** Says what is wrong with the arguments that are known before run time. */
  readonly check?: (...known: (readonly Constant[] | undefined)[]) => string | false | undefined;
  /** Makes a struct of the result's type. */
  readonly wrap?: (type: NumericType) => Type;
  readonly isRuntimeOnly?: boolean;
}

export type Table = Readonly<Record<string, Overload | readonly Overload[]>>;

function parsePattern(text: string): Pattern {
  const [, shape, first = "1", second, scalar] = /^(one|vec|any|mat)(\w)?(\w)?(?:<(\w+)>)?$/.exec(text)!;
  const [rows, columns] = (second ? [second, first] : [first, "1"]).map(
    (size) => Number(size) || 5 + LETTERS.indexOf(size),
  );
  return { shape, rows, columns, scalar: scalar as Scalar | undefined };
}

export function overload(
  signature: string,
  body: Overload["body"],
  options?: Pick<Overload, "check" | "wrap" | "isRuntimeOnly">,
): Overload {
  const [set, parameters, result] = signature.split(/:|->/).map((piece) => piece.trim());
  return {
    scalars: SCALAR_SETS[set] ?? [set as Scalar],
    parameters: parameters ? parameters.split(" ").map(parsePattern) : [],
    result: parsePattern(result),
    body,
    ...options,
  };
}

export type ScalarFunction = (code: Code, ...operands: Value[]) => Value;

/** Applies a function to each component. A scalar argument stands for every component. */
export function each(compute: ScalarFunction): Overload["body"] {
  return (code, ...args) => {
    const widest = args.find(({ parts }) => parts.length > 1) ?? args[0];
    return widest.parts.map((_, at) => compute(code, ...args.map(({ parts }) => parts[at] ?? parts[0])));
  };
}

/** The types of the parameters and then of the result, if the overload takes these arguments. */
function match(
  { scalars, parameters, result, isRuntimeOnly }: Overload,
  args: readonly Loaded[],
): NumericType[] | undefined {
  if (parameters.length !== args.length) return undefined;
  const sizes = [0, 1, 2, 3, 4, 0, 0, 0, 0];
  let shared: Scalar | undefined;
  for (let at = 0; at < args.length; at++) {
    const { shape, rows, columns, scalar } = parameters[at];
    const { kind, type } = args[at];
    if (kind !== "data" || !isNumeric(type)) return undefined;
    if ((shape === "vec" && type.rows === 1) || (shape === "mat" && type.columns === 1)) return undefined;
    if ((sizes[rows] ||= type.rows) !== type.rows || (sizes[columns] ||= type.columns) !== type.columns)
      return undefined;
    if (!scalar && (!shared || scalarConverts(shared, type.scalar))) shared = type.scalar;
    if (!scalarConverts(type.scalar, scalar ?? shared!)) return undefined;
  }
  const isConstant = !isRuntimeOnly && phaseOf(args) === CONSTANT;
  const fits = (scalar: Scalar): boolean => scalars.includes(scalar) && (isConstant || !isAbstract(scalar));
  const chosen = !shared ? scalars[0] : fits(shared) ? shared : CONVERSIONS[shared]?.find(fits);
  if (!chosen) return undefined;
  return [...parameters, result].map(({ scalar, rows, columns }) =>
    numeric(scalar ?? chosen, sizes[rows], sizes[columns]),
  );
}

/** `name` is how a message speaks of the function or operator. */
export function applyOverloads(code: Code, name: string, overloads: Table[string], given: readonly Loaded[]): Data {
  for (const candidate of "body" in overloads ? [overloads] : overloads) {
    const types = match(candidate, given);
    if (!types) continue;
    const args = given.map((arg, at) => convert(code, arg as Data, types[at]) as Argument);
    const complaint = candidate.check?.(...args.map(knownParts));
    if (complaint) code.reject(complaint);
    const type = candidate.wrap?.(types[args.length]) ?? types[args.length];
    const result = data(type, candidate.body(code, ...args), candidate.isRuntimeOnly ? RUNTIME : phaseOf(args));
    return checkFinite(code, name, args, result);
  }
  return code.fail(`${name} cannot take ${describeTypes(given)}.`);
}

/** What is evaluated before run time may not be infinite or NaN. */
export function checkFinite(code: Code, name: string, args: readonly Loaded[], result: Data): Data {
  if (
    result.phase < RUNTIME &&
    args.every(knownParts) &&
    !knownParts(result)?.every(({ value }) => Number.isFinite(value))
  ) {
    code.reject(`${name} has no finite ${result.type.name} as its result for these constants.`);
  }
  return result;
}
