import { checkFinite } from "./builtins/overloads.js";
import { type Code, MAX_STATEMENTS } from "./code.js";
import { coerce, commonType, convert, scalarConverts, zeroOf } from "./conversions.js";
import { allocateMemory, MAX_UNROLLED, offsetBy, write, zerosOf } from "./places.js";
import {
  areConstants,
  CONSTANT,
  type Data,
  data,
  describeTypes,
  type Loaded,
  phaseOf,
  RUNTIME,
  type Snapshot,
  typeOf,
} from "./terms.js";
import {
  array,
  type ArrayType,
  hasArray,
  isConstructible,
  isNumeric,
  numeric,
  type NumericType,
  type Scalar,
  type StructType,
  type Type,
} from "./types.js";

export function construct(code: Code, type: Type, args: readonly Loaded[]): Loaded {
  if (!isConstructible(type)) code.fail(`There are no values of ${type.name} to construct.`);
  if (type.count > MAX_STATEMENTS) code.unsupported(`A value of ${type.name} is too large to construct.`);
  if (args.length === 0) return data(type, zerosOf(type), CONSTANT);
  return isNumeric(type)
    ? constructNumeric(code, type, args)
    : constructComposite(code, type as ArrayType | StructType, args);
}

/** For `vec3(...)` and `mat2x2(...)`, whose scalar is that of their arguments. */
export function constructInferred(code: Code, rows: number, columns: number, args: readonly Loaded[]): Loaded {
  const scalars = args.map((arg) =>
    arg.kind === "data" && isNumeric(arg.type) ? numeric(arg.type.scalar) : typeOf(arg),
  );
  if (columns > 1) scalars.push(numeric("abstract-float"));
  const common = scalars.length > 0 ? commonType(scalars) : numeric("abstract-int");
  if (common?.kind !== "scalar" || (columns > 1 && args.length === 0)) {
    return code.fail(
      `${columns > 1 ? `mat${columns}x${rows}` : `vec${rows}`} cannot be made of ${describeTypes(args)}.`,
    );
  }
  const type = numeric(common.scalar, rows, columns);
  return args.length > 0
    ? constructNumeric(code, type, args)
    : data(type, Array(rows).fill(zeroOf(code, type.scalar)), CONSTANT);
}

export function constructInferredArray(code: Code, args: readonly Loaded[]): Loaded {
  const element = args.length > 0 ? commonType(args.map(typeOf)) : undefined;
  return construct(
    code,
    array(element ?? code.fail(`An array cannot be made of ${describeTypes(args)}.`), args.length),
    args,
  );
}

function constructNumeric(code: Code, type: NumericType, given: readonly Loaded[]): Data {
  const refuse = (): never => code.fail(`${type.name} cannot be made of ${describeTypes(given)}.`);
  const args = given.map((arg) => (arg.kind === "data" && isNumeric(arg.type) ? { ...arg, type: arg.type } : refuse()));
  const [first] = args;
  if (args.length === 1 && first.type.rows === type.rows && first.type.columns === type.columns) {
    return checkFinite(code, "The conversion", args, convert(code, first, type));
  }
  const fits = (rows: number): boolean => args.every((arg) => arg.type.rows === rows);
  const convertible = (scalar: Scalar): boolean => scalarConverts(scalar, type.scalar);
  if (!args.every((arg) => arg.type.columns === 1 && convertible(arg.type.scalar))) refuse();
  if (type.kind === "matrix" && !fits(1) && !fits(type.rows)) refuse();
  const parts = args.flatMap((arg) => convert(code, arg, numeric(type.scalar, arg.type.rows)).parts);
  if (type.kind === "vector" && parts.length === 1) return data(type, Array(type.rows).fill(parts[0]), first.phase);
  return parts.length === type.count ? data(type, parts, phaseOf(args)) : refuse();
}

function constructComposite(code: Code, type: ArrayType | StructType, given: readonly Loaded[]): Loaded {
  const wanted = type.kind === "array" ? type.length : type.members.length;
  if (given.length !== wanted) code.fail(`${type.name} is made of ${wanted} values, but is given ${given.length}.`);
  const slots =
    type.kind === "struct" ? type.members : given.map((_, at) => ({ type: type.element, offset: at * type.stride }));
  const args = given.map(
    (arg, at) => coerce(code, arg, slots[at].type, `Value ${at + 1} of ${type.name}`) as Data | Snapshot,
  );
  const phase = phaseOf(args);
  if (args.every((arg) => arg.kind === "data")) {
    const parts = args.flatMap((arg) => arg.parts);
    const isSmall = !hasArray(type) && type.count <= MAX_UNROLLED;
    if (isSmall || phase < RUNTIME || areConstants(parts)) return data(type, parts, phase);
  }
  const place = allocateMemory(code, type);
  for (const [at, arg] of args.entries()) write(code, { address: offsetBy(place.address, slots[at].offset) }, arg);
  return { kind: "snapshot", type, place };
}
