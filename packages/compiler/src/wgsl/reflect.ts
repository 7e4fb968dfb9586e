import type { BoundMemory, ScalarType } from "../ir/ir.js";
import { Code } from "./code.js";
import { Module } from "./module.js";
import { reachFrom, withinStack } from "./syntax/dependencies.js";
import { parse } from "./syntax/parse.js";
import { type Declaration, findAttribute, type Shader, type Span, type Variable } from "./syntax/tree.js";
import { elementsOf, scalarsWithin, type Type } from "./types.js";

/** A scalar or a vector in a uniform variable. */
export interface ReflectedField {
  /** Its path from the variable, as `scale`, `box.size` or `rows[2]`. If it is the whole variable, the variable's name. */
  readonly name: string;
  readonly type: ScalarType;
  readonly components: number;
  readonly offset: number;
}

export interface ReflectedVariable extends BoundMemory {
  readonly line: number;
  /** Whether the entry point uses it, itself or through what it calls. */
  readonly isReached: boolean;
  /** What stands between the parentheses of its `@group` and of its `@binding`. */
  readonly groupSpan: Span;
  readonly bindingSpan: Span;
  readonly isStruct: boolean;
  /** Each type of scalar in it, atomic or not, once. A `buffer` has none. */
  readonly scalarTypes: readonly ScalarType[];
  /** Empty for a storage variable. A matrix is listed by its columns. */
  readonly fields: readonly ReflectedField[];
}

export interface ReflectedOverride {
  readonly name: string;
  readonly id?: number;
  readonly hasDefault: boolean;
  readonly isReached: boolean;
}

export interface Reflection {
  /** The names of the `@compute` functions. */
  readonly entryPoints: readonly string[];
  readonly overrides: readonly ReflectedOverride[];
  /** The `storage` and `uniform` variables, in order of declaration. */
  readonly variables: readonly ReflectedVariable[];
  /** The names of the textures and samplers that the entry point uses. */
  readonly handles: readonly string[];
  /** Every name that is declared at module scope. */
  readonly names: readonly string[];
  /** Where each name is used, leaving out those that a function declares. It may be declared nowhere. */
  readonly references: ReadonlyMap<string, readonly Span[]>;
  readonly usesF64: boolean;
}

/** The most that WebGPU devices commonly bind as a uniform. The fields of a larger variable are listed up to here. */
const MAX_UNIFORM_BYTES = 65536;

/**
 * Describes a module's interface. It evaluates only what the buffers and the `@id`s depend on, so the rest may use names
 * that are not declared yet. Without `entryPoint`, a declaration is reached if any compute entry point reaches it.
 */
export function reflect(source: string, entryPoint?: string): Reflection {
  return withinStack(() => reflectShader(parse(source), entryPoint));
}

function reflectShader(shader: Shader, entryPoint?: string): Reflection {
  const declarations = [...shader.declarations.values()];
  const entries = declarations.filter(
    (declaration) => declaration.kind === "fn" && findAttribute(declaration, "compute"),
  );
  const reached = reachFrom(
    shader,
    entryPoint === undefined ? entries : entries.filter(({ name }) => name === entryPoint),
  );
  const buffers = declarations.filter(isBuffer);
  const overrides = declarations.filter(
    (declaration): declaration is Declaration & Variable => declaration.kind === "override",
  );
  const numbered = overrides.filter((override) => findAttribute(override, "id"));
  const module = new Module(new Code(true, new Set(["f16"])));
  for (const declaration of reachFrom(shader, [...buffers, ...numbered])) module.declare(declaration);
  const references = new Map<string, Span[]>();
  for (const { text, start, end } of shader.references) {
    if (!references.get(text)?.push({ start, end })) references.set(text, [{ start, end }]);
  }
  return {
    entryPoints: entries.map(({ name }) => name),
    overrides: overrides.map((override) => ({
      name: override.name,
      id: module.integer(override, "id"),
      hasDefault: override.initializer !== undefined,
      isReached: reached.has(override),
    })),
    variables: buffers.map((buffer) => describeVariable(module, buffer, reached.has(buffer))),
    handles: [...reached].filter(isHandle).map(({ name }) => name),
    names: [...shader.declarations.keys()],
    references,
    usesF64: shader.usesF64,
  };
}

function isBuffer(declaration: Declaration): declaration is Declaration & Variable {
  const space = declaration.kind === "var" ? declaration.template[0] : undefined;
  return space?.kind === "name" && (space.name === "storage" || space.name === "uniform");
}

function isHandle(declaration: Declaration): boolean {
  return (
    declaration.kind === "var" &&
    /^(texture_|sampler)/.test(declaration.type?.name ?? "") &&
    declaration.template.length === 0
  );
}

function describeVariable(module: Module, variable: Variable, isReached: boolean): ReflectedVariable {
  const { memory, type } = module.bindings.get(variable.name)!;

  return {
    ...memory,
    line: variable.line,
    isReached,
    groupSpan: findAttribute(variable, "group")!.span,
    bindingSpan: findAttribute(variable, "binding")!.span,
    isStruct: type.kind === "struct",
    scalarTypes: scalarsWithin(type) as ScalarType[],
    fields: memory.space === "uniform" ? [...fieldsOf(type, type.kind === "struct" ? "" : variable.name, 0)] : [],
  };
}

function* fieldsOf(type: Type, name: string, offset: number): Generator<ReflectedField> {
  if (offset >= MAX_UNIFORM_BYTES || type.kind === "buffer") return;
  if (type.kind === "scalar" || type.kind === "vector") {
    yield { name, type: type.scalar as ScalarType, components: type.rows, offset };
  } else if (type.kind === "struct") {
    for (const member of type.members) {
      yield* fieldsOf(member.type, name ? `${name}.${member.name}` : member.name, offset + member.offset);
    }
  } else {
    const { element, length, stride } = elementsOf(type)!;
    for (let at = 0; at < length && at * stride < MAX_UNIFORM_BYTES; at++) {
      yield* fieldsOf(element, `${name}[${at}]`, offset + at * stride);
    }
  }
}
