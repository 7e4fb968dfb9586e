import type { ScalarType } from "../ir/ir.js";
import type { Code } from "./code.js";
import type { Context } from "./scope.js";
import type { Expression, Name } from "./syntax/tree.js";
import { CONSTANT, knownParts, OVERRIDE, phaseOf, typeOf } from "./terms.js";
import {
  array,
  atomic,
  buffer,
  hasAtomic,
  isConstructible,
  isSizedBy,
  numeric,
  pointer,
  scalarsWithin,
  type SizedBy,
  type Space,
  type Type,
} from "./types.js";

// From the names of types to the types.

const SCALARS: readonly string[] = ["bool", "i32", "u32", "f16", "f32", "f64"];
const SUFFIXES: Readonly<Record<string, ScalarType>> = { i: "i32", u: "u32", f: "f32", h: "f16" };
const SPACES: readonly string[] = ["function", "private", "workgroup", "uniform", "storage"];
const SHAPE = /^(?:vec([234])([iufh])?|mat([234])x([234])([fh])?)$/;
const UNSUPPORTED_TYPE = /^(?:texture_(?:\w*[123]d\w*|\w*cube\w*|external)|sampler|sampler_comparison|binding_array)$/;
const MAX_BYTES = 2 ** 32 - 1;

/** What the name of a vector or a matrix says, as in `vec3` or `mat2x2f`. */
export function shapeNamed(name: string): { rows: number; columns: number; scalar?: ScalarType } | undefined {
  const [, size, vectorSuffix, columns = 1, rows = size, suffix = vectorSuffix] = SHAPE.exec(name) ?? [];
  return rows ? { rows: Number(rows), columns: Number(columns), scalar: SUFFIXES[suffix] } : undefined;
}

export function isPredeclaredType(name: string): boolean {
  return (
    [...SCALARS, "array", "atomic", "buffer", "ptr"].includes(name) || SHAPE.test(name) || UNSUPPORTED_TYPE.test(name)
  );
}

export function resolveType(context: Context, expression: Expression): Type {
  const code: Code = context.code;
  code.line = expression.line;
  if (expression.kind !== "name") code.fail("Expected a type, but found an expression.");
  const { name, template = [] } = expression;
  const takes = (least: number, most = least): void => {
    if (template.length >= least && template.length <= most) return;
    const count = most === 0 ? "no arguments" : most === 1 ? "one argument" : `${least} or ${most} arguments`;
    code.fail(`'${name}' takes ${count} in angle brackets.`);
  };
  const meaning = context.scope.find(name);
  if (meaning) {
    takes(0);
    return meaning.kind === "type" ? meaning.type : code.fail(`'${name}' is not a type.`);
  }
  const shape = SCALARS.includes(name) ? { rows: 1, columns: 1, scalar: name as ScalarType } : shapeNamed(name);
  if (shape) {
    takes(shape.scalar ? 0 : 1);
    if (shape.scalar === "f16") code.require("f16", name);
    const scalar =
      shape.scalar ?? scalarArgument(context, expression, shape.columns > 1 ? ["f32", "f16", "f64"] : SCALARS);
    return numeric(scalar, shape.rows, shape.columns);
  }
  switch (name) {
    case "atomic":
      takes(1);
      return atomic(scalarArgument(context, expression, ["i32", "u32", "f64"]));
    case "array":
      takes(1, 2);
      return checkSize(code, resolveArray(context, template[0], template[1]));
    case "buffer":
      takes(0, 1);
      return template[0] ? resolveBuffer(context, template[0]) : buffer();
    case "ptr": {
      takes(2, 3);
      const { space, isWritable } = resolveSpace(code, template[0], template[2]);
      const target = resolveType(context, template[1]);
      // A view of a buffer can be runtime-sized in any space that the buffer is in.
      checkStorable(code, target, space, isWritable, space !== "function" && space !== "private");
      return pointer(space, target, isWritable);
    }
    default:
      if (UNSUPPORTED_TYPE.test(name)) code.unsupported(`The type ${name} is not supported.`);
      return code.fail(`There is no type named '${name}'.`);
  }
}

function scalarArgument(context: Context, { name, template }: Name, allowed: readonly string[]): ScalarType {
  const argument = resolveType(context, template![0]).name;
  if (!allowed.includes(argument)) context.code.fail(`${name} cannot hold ${argument}, only ${allowed.join(", ")}.`);
  return argument as ScalarType;
}

export function checkSize<Checked extends Type>(code: Code, type: Checked): Checked {
  if (type.size > MAX_BYTES) code.fail(`${type.name} takes ${type.size} bytes, and a type may take ${MAX_BYTES}.`);
  return type;
}

function resolveArray(context: Context, elementName: Expression, count?: Expression): Type {
  const element = resolveType(context, elementName);
  if (element.count === 0 || isSizedBy(element, "runtime") || isSizedBy(element, "override")) {
    context.code.fail(`An array cannot hold ${element.name}.`);
  }
  return count
    ? array(element, ...resolveCount(context, count, "The length of an array", 1))
    : array(element, 1, "runtime");
}

function resolveBuffer(context: Context, size: Expression): Type {
  const unit = context.code.extensions.has("f16") ? 2 : 4;
  const type = buffer(...resolveCount(context, size, "The size of a buffer", unit));
  return type.size % unit === 0 ? type : context.code.fail(`The size of a buffer must be a multiple of ${unit}.`);
}

function resolveCount(
  context: Context,
  count: Expression,
  what: string,
  least: number,
): [number, SizedBy, label: string] {
  const { value = least, phase } = resolveInteger(context, count, what, least, OVERRIDE);
  if (phase === CONSTANT) return [value, "constant", String(value)];
  return [value, "override", count.kind === "name" ? count.name : `the size on line ${count.line}`];
}

/** An integer that is fixed before run time. A draft does not know the value of one that depends on an override. */
export function resolveInteger(
  context: Context,
  expression: Expression,
  what: string,
  least: number,
  latest = CONSTANT,
): { value?: number; phase: number; type: Type } {
  const term = context.value(expression);
  const [type, phase] = [typeOf(term), phaseOf([term])];
  const fail = (problem: string): never => context.code.fail(`${what} must be ${problem}.`, expression.line);
  if (!["i32", "u32", "abstract-int"].includes(type.name)) fail(`an integer, but is ${type.name}`);
  if (phase > latest) fail(latest === CONSTANT ? "a constant" : "a constant or an override");
  const value = knownParts(term)?.[0].value;
  if (value !== undefined && (value < least || value > MAX_BYTES)) fail(`${least} to ${MAX_BYTES}, but is ${value}`);
  return { value, phase, type };
}

export function resolveSpace(
  code: Code,
  spaceName: Expression,
  access?: Expression,
): { space: Space; isWritable: boolean } {
  const [space, mode] = [spaceName, access].map((word) => (word?.kind === "name" ? word.name : ""));
  if (space === "immediate") code.unsupported("The address space 'immediate' is not supported.");
  if (!SPACES.includes(space)) code.fail(`The address space must be one of ${SPACES.join(", ")}.`);
  if (access && space !== "storage") code.fail("Only the address space 'storage' takes an access mode.");
  if (access && mode !== "read" && mode !== "read_write") code.fail("The access mode must be read or read_write.");
  return { space: space as Space, isWritable: space === "storage" ? mode === "read_write" : space !== "uniform" };
}

export function checkStorable(
  code: Code,
  type: Type,
  space: Space,
  isWritable: boolean,
  mayBeUnsized = space === "storage",
): void {
  const refuse = (reason: string): never =>
    code.fail(`${type.name} cannot be in the address space '${space}': ${reason}.`);
  const isBuffer = space === "storage" || space === "uniform";
  if (hasAtomic(type) && !(isWritable && (space === "storage" || space === "workgroup"))) {
    refuse("an atomic needs 'workgroup' or 'storage, read_write'");
  }
  if (isSizedBy(type, "runtime") && !mayBeUnsized) refuse("a runtime-sized array needs 'storage'");
  if (isSizedBy(type, "override") && space !== "workgroup") refuse("an array sized by an override needs 'workgroup'");
  if (type.kind === "pointer") refuse("a variable cannot hold a pointer");
  if (type.kind === "buffer" && !isBuffer && space !== "workgroup")
    refuse("it needs 'storage', 'uniform' or 'workgroup'");
  if (isBuffer && scalarsWithin(type).includes("bool")) refuse("a buffer cannot hold bool");
}

export function resolveValueType(context: Context, name: Name, allowsPointer: boolean): Type {
  const type = resolveType(context, name);
  if (isConstructible(type) || (allowsPointer && type.kind === "pointer")) return type;
  return context.code.fail(`${type.name} cannot be passed as a value.`, name.line);
}
