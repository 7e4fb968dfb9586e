import type { Code } from "./code.js";
import { coerce, concretize } from "./conversions.js";
import type { Expressions } from "./expressions.js";
import { allocate, load, peek, write, writeZero } from "./places.js";
import type { Assertion, Variable } from "./syntax/tree.js";
import {
  CONSTANT,
  type Data,
  knownParts,
  type Loaded,
  newRoot,
  OVERRIDE,
  phaseOf,
  type Reference,
  RUNTIME,
  type Snapshot,
  typeOf,
} from "./terms.js";
import { checkStorable, resolveType } from "./type-names.js";

// The declarations that can stand both inside and outside a function.

/** The value that a declaration starts with, converted to its type if it has one. */
export function initialValue(expressions: Expressions, { kind, name, type, initializer, line }: Variable): Loaded {
  const { code } = expressions;
  const declared = type && resolveType(expressions, type);
  const term = expressions.term(initializer!);
  const value = term.kind !== "reference" ? term : kind === "var" ? peek(code, term) : load(code, term);
  code.line = line;
  if (declared) return coerce(code, value, declared, `The value of '${name}'`);
  return kind === "const" ? value : concretize(code, value);
}

export function atRuntime<Given extends Loaded>(value: Given): Given {
  return value.kind === "data" ? { ...value, phase: RUNTIME } : value;
}

export function declareConstant(expressions: Expressions, declaration: Variable): Loaded {
  const value = initialValue(expressions, declaration);
  if (phaseOf([value]) === CONSTANT) return value;
  return expressions.code.fail(`The value of the const '${declaration.name}' must be a constant expression.`);
}

/** A variable of one invocation, which is set to its first value each time that this is reached. */
export function declareOwn(expressions: Expressions, declaration: Variable, space: "function" | "private"): Reference {
  const code: Code = expressions.code;
  const value = declaration.initializer && initialValue(expressions, declaration);
  const type = value ? typeOf(value) : resolveType(expressions, declaration.type!);
  checkStorable(code, type, space, true);
  if (value && space === "private" && phaseOf([value]) > OVERRIDE) {
    code.fail(`The first value of '${declaration.name}' must be made of constants and overrides.`);
  }
  const place = allocate(code, type);
  if (value) write(code, place, value as Data | Snapshot);
  else writeZero(code, type, place);
  return { kind: "reference", type, place, space, isWritable: true, root: newRoot(declaration.name) };
}

export function checkAssertion(expressions: Expressions, { condition, line }: Assertion): void {
  const value = expressions.condition(condition, "The condition of const_assert");
  if (value.phase !== CONSTANT)
    expressions.code.fail("The condition of const_assert must be a constant expression.", line);
  if (!knownParts(value)![0].value) expressions.code.fail("This const_assert does not hold.", line);
}
