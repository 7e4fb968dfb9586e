import type { CompileOptions } from "../compiled.js";
import { constant, isInteger } from "../ir/evaluate.js";
import type { BoundMemory, ScalarType, Value } from "../ir/ir.js";
import type { Code } from "./code.js";
import { Expressions } from "./expressions.js";
import { allocateMemory } from "./places.js";
import { type Meaning, Scope } from "./scope.js";
import {
  type Attribute,
  type Declaration,
  type Field,
  findAttribute,
  type FunctionDeclaration,
  stagesOf,
  type StructDeclaration,
  type Variable,
} from "./syntax/tree.js";
import { type Data, data, type Loaded, newRoot, OVERRIDE, phaseOf, type Reference, typeOf } from "./terms.js";
import { checkSize, checkStorable, resolveInteger, resolveSpace, resolveType, resolveValueType } from "./type-names.js";
import { isSizedBy, type MemberSpec, runtimeArrayOf, struct, type Type } from "./types.js";
import { declareConstant, declareOwn, initialValue } from "./variables.js";

/** The most whose bytes a `u32` can count. */
const MAX_WORDS = 2 ** 30 - 1;

/** Gives meanings to the declarations of a module. Each must come after those that it uses. */
export class Module {
  readonly scope = new Scope();
  readonly expressions: Expressions;
  readonly bindings = new Map<string, { readonly memory: BoundMemory; readonly type: Type }>();
  /** The names of the overrides that have an `@id`. */
  readonly overrideIds = new Map<number, string>();
  readonly #constants: NonNullable<CompileOptions["constants"]>;

  constructor(
    readonly code: Code,
    constants: CompileOptions["constants"] = {},
  ) {
    this.expressions = new Expressions(code, this.scope);
    this.#constants = constants;
  }

  declare(declaration: Declaration): void {
    this.code.line = declaration.line;
    this.scope.declare(declaration.name, this.#meaningOf(declaration));
  }

  /** The argument of an attribute, if it is there. */
  integer(owner: { readonly attributes: readonly Attribute[] }, name: string, least = 0): number | undefined {
    const attribute = findAttribute(owner, name);
    return attribute && resolveInteger(this.expressions, attribute.args[0], `@${name}`, least).value;
  }

  #meaningOf(declaration: Declaration): Meaning {
    switch (declaration.kind) {
      case "alias":
        return { kind: "type", type: resolveType(this.expressions, declaration.type) };
      case "struct":
        return { kind: "type", type: this.#struct(declaration) };
      case "fn":
        return this.#function(declaration);
      case "var":
        return this.#variable(declaration);
      case "override":
        return this.#override(declaration);
      default:
        return declareConstant(this.expressions, declaration);
    }
  }

  #struct({ name, members }: StructDeclaration): Type {
    const specs = members.map((member) => this.#member(member, member === members.at(-1)));
    return checkSize(this.code, struct(name, specs));
  }

  #member(member: Field, isLast: boolean): MemberSpec {
    const type = resolveType(this.expressions, member.type);
    const fail = (problem: string): never => this.code.fail(`The member '${member.name}' ${problem}.`, member.line);
    const isUnsized = isSizedBy(type, "runtime");
    if (type.count === 0 || isSizedBy(type, "override") || (isUnsized && type.kind === "struct")) {
      fail(`cannot be ${type.name}`);
    }
    if (isUnsized && !isLast) fail("is a runtime-sized array, and so must come last");
    const [align, size] = [this.integer(member, "align", 1), this.integer(member, "size", 1)];
    if (align && (align & (align - 1) || align < type.align))
      fail(`needs an @align that is a power of two, at least ${type.align}`);
    if (size && isUnsized) fail("is a runtime-sized array, and so has no @size");
    if (size && size < type.size) fail(`needs a @size of at least ${type.size}`);
    return { ...member, type, align, size };
  }

  #function(declaration: FunctionDeclaration): Meaning {
    const { expressions, scope } = this;
    checkAttributes(this.code, declaration);
    const parameters = declaration.parameters.map(({ type }) => resolveValueType(expressions, type, true));
    const result = declaration.result && resolveValueType(expressions, declaration.result, false);
    return { kind: "function", declaration, parameters, result, scope };
  }

  #variable(declaration: Variable): Reference {
    const code: Code = this.code;
    const { name, template, line } = declaration;
    const declared = declaration.type && resolveType(this.expressions, declaration.type);
    code.line = line;
    if (template.length === 0 || template.length > 2)
      code.fail(`'${name}' needs an address space, as in var<private>.`);
    const { space, isWritable } = resolveSpace(code, template[0], template[1]);
    if (space === "function")
      code.fail(`'${name}' is outside any function, so its address space cannot be 'function'.`);
    const [group, binding] = [this.integer(declaration, "group"), this.integer(declaration, "binding")];
    code.line = line;
    const isBuffer = space === "storage" || space === "uniform";
    if (!isBuffer && declaration.attributes.length > 0)
      code.fail(`The ${space} variable '${name}' takes no @group or @binding.`);
    if (space === "private") return declareOwn(this.expressions, declaration, space);
    if (!declared || declaration.initializer)
      code.fail(`The ${space} variable '${name}' cannot be given a first value.`);
    const type = declared;
    checkStorable(code, type, space, isWritable);
    const reference = { kind: "reference", type, space, isWritable, root: newRoot(name) } as const;
    if (!isBuffer) return { ...reference, place: allocateMemory(code, type, space) };
    if (group === undefined || binding === undefined)
      code.fail(`The ${space} variable '${name}' needs @group and @binding.`);
    const array = runtimeArrayOf(type);
    const memory: BoundMemory = { space, name, group, binding, isWritable, bytes: type.size, ...(array && { array }) };
    this.bindings.set(name, { memory, type });
    let length: Value | undefined = array && { kind: "length", type: "u32", memory };
    if (length && type.kind === "buffer") length = code.op("mul", code.op("min", length, MAX_WORDS), 4);
    return { ...reference, place: { address: { memory, offset: 0, terms: [] }, length } };
  }

  #override(declaration: Variable): Data {
    const code: Code = this.code;
    const { name, line } = declaration;
    const id = this.integer(declaration, "id");
    if (id !== undefined) {
      if (id > 65535 || this.overrideIds.has(id))
        code.fail(`The @id of '${name}' must be unique, and at most 65535.`, line);
      this.overrideIds.set(id, name);
    }
    const key = [String(id ?? name), name].find((candidate) => Object.hasOwn(this.#constants, candidate));
    const lower = (): Loaded => initialValue(this.expressions, declaration);
    const initial = declaration.initializer && (key === undefined && !code.isDraft ? lower() : code.skipping(lower));
    const type = initial ? typeOf(initial) : resolveType(this.expressions, declaration.type!);
    code.line = line;
    if (type.kind !== "scalar") code.fail(`The override '${name}' must be a scalar, but is ${type.name}.`);
    if (initial && phaseOf([initial]) > OVERRIDE)
      code.fail(`The default of '${name}' must be made of constants and overrides.`);
    const scalar = type.scalar as ScalarType;
    if (code.isDraft) return data(type, [code.register(scalar)], OVERRIDE);
    if (key === undefined) {
      if (!initial) code.fail(`The override '${name}' has no default, and is given no value.`);
      return data(type, (initial as Data).parts, OVERRIDE);
    }
    const given = this.#constants[key];
    const part = constant(scalar, given);
    const fits =
      Number.isFinite(Number(given)) &&
      (isInteger(scalar) ? part.value === Math.trunc(given) : Number.isFinite(part.value));
    if (!fits) code.fail(`The override '${name}' is ${scalar}, and cannot be ${given}.`);
    return data(type, [part], OVERRIDE);
  }
}

function checkAttributes(code: Code, declaration: FunctionDeclaration): void {
  const { name, parameters, result } = declaration;
  const stages = stagesOf(declaration);
  if (stages.length > 1) code.fail(`'${name}' cannot be an entry point of two stages.`);
  if (stages[0] !== "compute" && findAttribute(declaration, "workgroup_size")) {
    code.fail(`'${name}' has a @workgroup_size, and so needs @compute.`);
  }
  if (!result && findAttribute(declaration, "must_use")) code.fail(`'${name}' has @must_use, but returns nothing.`);
  const [input] = stages.length > 0 ? [] : parameters.flatMap(({ attributes }) => attributes);
  if (input) code.fail(`'${name}' is not an entry point, so its parameters take no @${input.name}.`, input.line);
}
