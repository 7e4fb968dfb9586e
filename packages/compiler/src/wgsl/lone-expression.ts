import type { ScalarType } from "../ir/ir.js";
import { Code } from "./code.js";
import { concretize } from "./conversions.js";
import { Module } from "./module.js";
import { Cursor } from "./syntax/cursor.js";
import { withinStack } from "./syntax/dependencies.js";
import { parseExpression } from "./syntax/parse-expression.js";
import { tokenize } from "./syntax/tokens.js";
import { data, RUNTIME, typeOf } from "./terms.js";
import { isAbstract, numeric } from "./types.js";

export interface CheckedExpression {
  /** Its tokens on one line and in parentheses, without its comments. */
  readonly wgsl: string;
  /** As WGSL writes it. A constant such as `1` has the type that `let` would give it. */
  readonly type: string;
  /** The variables that it names. */
  readonly uses: readonly string[];
}

/** @throws CompileError unless the source is one expression, in these variables and WGSL's own types and functions. */
export function checkExpression(source: string, variables: Readonly<Record<string, ScalarType>>): CheckedExpression {
  const cursor = new Cursor(source);
  const code = new Code(true, new Set());
  const module = new Module(code);
  for (const [name, type] of Object.entries(variables))
    module.scope.declare(name, data(numeric(type), [code.register(type)], RUNTIME));
  const type = withinStack(() => {
    const expression = parseExpression(cursor);
    if (cursor.token.kind !== "end") cursor.expected("the end of the expression");
    const value = module.expressions.value(expression);
    const given = typeOf(value);
    // A scalar constant is not converted, because its user may want a type with more room than the default has.
    if (given.kind === "scalar" && isAbstract(given.scalar)) return given.scalar === "abstract-int" ? "i32" : "f32";
    return typeOf(concretize(code, value)).name;
  });
  const tokens = tokenize(source).map(({ start, end }) => source.slice(start, end));
  return { wgsl: `(${tokens.join(" ")})`, type, uses: Object.keys(variables).filter((name) => cursor.uses.has(name)) };
}
