import { constant } from "../ir/evaluate.js";
import { type Kernel, type Position, SUBGROUP_SIZE, type Value } from "../ir/ir.js";
import { laneOf } from "./builtins/subgroups.js";
import type { Code } from "./code.js";
import { commonType } from "./conversions.js";
import { inline } from "./inlining.js";
import type { Context, UserFunction } from "./scope.js";
import { type Attribute, findAttribute, type FunctionDeclaration, type Name } from "./syntax/tree.js";
import { data, OVERRIDE } from "./terms.js";
import { resolveInteger } from "./type-names.js";
import { numeric, type Type } from "./types.js";

type Size = Kernel["workgroupSize"];

/** The most that any card runs in one workgroup. */
const MAX_INVOCATIONS = 1024;
const AXES = [0, 1, 2] as const;

function position(name: Position["name"]): Value[] {
  return AXES.map((axis) => ({ kind: "position", type: "u32", name, axis }));
}

function localId(size: Size): Value[] {
  return position("local").map((value, axis) => (size[axis] === 1 ? constant("u32", 0) : value));
}

function globalId(code: Code, size: Size): Value[] {
  const local = localId(size);
  return position("group").map((group, axis) => code.op("add", code.op("mul", group, size[axis]), local[axis]));
}

function linearize(code: Code, [x, y, z]: readonly Value[], [width, height]: readonly (Value | number)[]): Value {
  return code.op("add", x, code.op("mul", code.op("add", y, code.op("mul", z, height)), width));
}

function gridSize(code: Code, size: Size): Value[] {
  return position("groups").map((groups, axis) => code.op("mul", groups, size[axis]));
}

const INPUTS = new Map<string, (code: Code, size: Size) => Value[]>([
  ["local_invocation_id", (_code, size) => localId(size)],
  ["local_invocation_index", (code) => [code.localIndex]],
  ["global_invocation_id", globalId],
  ["global_invocation_index", (code, size) => [linearize(code, globalId(code, size), gridSize(code, size))]],
  ["workgroup_id", () => position("group")],
  ["workgroup_index", (code) => [linearize(code, position("group"), position("groups"))]],
  ["num_workgroups", () => position("groups")],
  ["subgroup_size", () => [constant("u32", SUBGROUP_SIZE)]],
  ["subgroup_invocation_id", (code) => [laneOf(code)]],
  ["subgroup_id", (code) => [code.op("div", code.localIndex, SUBGROUP_SIZE)]],
  ["num_subgroups", (_code, [x, y, z]) => [constant("u32", Math.ceil((x * y * z) / SUBGROUP_SIZE))]],
]);

function workgroupSize(context: Context, declaration: FunctionDeclaration): Size {
  const code: Code = context.code;
  const attribute = findAttribute(declaration, "workgroup_size");
  if (!attribute) code.fail(`The entry point '${declaration.name}' needs a @workgroup_size.`, declaration.line);
  const sizes = attribute.args.map((argument) => resolveInteger(context, argument, "A workgroup's size", 1, OVERRIDE));
  code.line = attribute.line;
  if (!commonType(sizes.map(({ type }) => type))) code.fail("The sizes of a workgroup must be all i32 or all u32.");
  const [x, y = 1, z = 1] = sizes.map(({ value = 1 }) => value);
  if (x * y * z > MAX_INVOCATIONS)
    code.fail(`A workgroup has at most ${MAX_INVOCATIONS} invocations, not ${x * y * z}.`);
  return [x, y, z];
}

/** Writes a compute entry point, and returns the size of its workgroups. */
export function lowerEntryPoint(context: Context, entry: UserFunction): Size {
  const code: Code = context.code;
  const { declaration } = entry;
  const size = workgroupSize(context, declaration);
  if (entry.result) code.fail(`The compute entry point '${declaration.name}' cannot return a value.`, declaration.line);
  code.localIndex = linearize(code, localId(size), size);
  const seen = new Set<string>();

  function input(owner: { name: string; attributes: readonly Attribute[] }, type: Type): Value[] {
    const attribute = findAttribute(owner, "builtin") ?? code.fail(`The input '${owner.name}' needs a @builtin.`);
    const { name } = attribute.args[0] as Name;
    code.line = attribute.line;
    const compute = INPUTS.get(name) ?? code.fail(`A compute shader has no built-in input '${name}'.`);
    if (seen.has(name)) code.fail(`@builtin(${name}) is taken twice.`);
    seen.add(name);
    if (name.includes("subgroup")) code.require("subgroups", name);
    const parts = compute(code, size);
    const wanted = numeric("u32", parts.length).name;
    if (type.name !== wanted) code.fail(`@builtin(${name}) must be ${wanted}, but is ${type.name}.`);
    return parts;
  }

  const args = declaration.parameters.map((parameter, at) => {
    const type = entry.parameters[at];
    code.line = parameter.line;
    const isGroup = type.kind === "struct" && !findAttribute(parameter, "builtin");
    return data(type, isGroup ? type.members.flatMap((member) => input(member, member.type)) : input(parameter, type));
  });
  inline(code, entry, args);
  return size;
}
