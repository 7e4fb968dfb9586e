import { CompileError } from "../../errors.js";
import { Cursor } from "./cursor.js";
import { parseAttributes, parseDiagnostic, parseExpression, parseName } from "./parse-expression.js";
import { parseBody, parseVariable } from "./parse-statement.js";
import type { Assertion, Attribute, Declaration, Field, FunctionDeclaration, Shader } from "./tree.js";

/** The attributes that can stand before each thing. */
const ALLOWED_ATTRIBUTES: Readonly<Record<string, readonly string[]>> = {
  fn: ["compute", "vertex", "fragment", "workgroup_size", "subgroup_size", "must_use"],
  var: ["group", "binding"],
  override: ["id"],
  parameter: ["builtin", "location", "interpolate", "invariant", "color"],
  member: ["builtin", "location", "interpolate", "invariant", "color", "blend_src", "align", "size"],
};

export function parse(source: string): Shader {
  const cursor = new Cursor(source);
  const directives = parseDirectives(cursor);
  const declarations = new Map<string, Declaration>();
  const assertions: Assertion[] = [];
  while (cursor.token.kind !== "end") {
    if (cursor.take(";")) continue;
    cursor.uses = new Map();
    const { line } = cursor.token;
    if (cursor.take("const_assert")) {
      assertions.push({ kind: "assert", condition: parseExpression(cursor), line });
      cursor.expect(";");
      continue;
    }
    const declaration = parseDeclaration(cursor);
    const earlier = declarations.get(declaration.name);
    if (earlier)
      throw new CompileError(`'${earlier.name}' is already declared, on line ${earlier.line}.`, declaration.line);
    declarations.set(declaration.name, declaration);
  }
  const namesF64 = !declarations.has("f64") && [...declarations.values()].some(({ uses }) => uses.has("f64"));
  const { allowsDivergentSubgroups, hasF64Literal, references } = cursor;
  return {
    directives,
    declarations,
    assertions,
    references,
    allowsDivergentSubgroups,
    usesF64: namesF64 || hasF64Literal,
  };
}

function parseDirectives(cursor: Cursor): Shader["directives"] {
  const directives: Shader["directives"][number][] = [];
  for (;;) {
    const { text: keyword, line } = cursor.token;
    if (cursor.take("diagnostic")) {
      parseDiagnostic(cursor);
      cursor.expect(";");
    } else if (cursor.take("enable") || cursor.take("requires")) {
      if (cursor.sees(";")) cursor.expected("a name");
      directives.push(...cursor.list(";", () => ({ keyword, name: cursor.word(), line })));
    } else return directives;
  }
}

function checkAttributes(attributes: readonly Attribute[], owner: string): void {
  const stray = attributes.find(({ name }) => !ALLOWED_ATTRIBUTES[owner]?.includes(name));
  if (stray) throw new CompileError(`@${stray.name} cannot stand before this ${owner}.`, stray.line);
}

function parseDeclaration(cursor: Cursor): Declaration {
  const attributes = parseAttributes(cursor);
  const { text: kind, line } = cursor.token;
  const { uses } = cursor;
  if (["enable", "requires", "diagnostic"].includes(kind)) cursor.fail(`'${kind}' must come before all declarations.`);
  if (kind === "let") cursor.fail("'let' cannot stand outside a function. Use 'const'.");
  if (!["fn", "struct", "alias", "var", "const", "override"].includes(kind)) cursor.expected("a declaration");
  checkAttributes(attributes, kind);
  if (cursor.take("fn")) return { ...parseFunction(cursor, attributes, line), uses };
  if (cursor.take("struct")) {
    const name = cursor.identifier();
    cursor.expect("{");
    if (cursor.sees("}")) cursor.fail(`The struct '${name}' needs at least one member.`);
    return { kind: "struct", name, members: parseFields(cursor, "member", "}"), line, uses };
  }
  let declaration: Declaration;
  if (cursor.take("alias")) {
    const name = cursor.identifier();
    cursor.expect("=");
    declaration = { kind: "alias", name, type: parseName(cursor, "a type"), line, uses };
  } else declaration = { ...parseVariable(cursor, attributes), uses };
  cursor.expect(";");
  return declaration;
}

function parseFields(cursor: Cursor, owner: string, close: string): Field[] {
  const names = new Set<string>();
  return cursor.list(close, () => {
    const attributes = parseAttributes(cursor);
    checkAttributes(attributes, owner);
    const { text, line } = cursor.token;
    if (names.has(text)) cursor.fail(`There is already a ${owner} named '${text}'.`);
    names.add(cursor.identifier());
    cursor.expect(":");
    return { name: text, type: parseName(cursor, "a type"), attributes, line };
  });
}

function parseFunction(cursor: Cursor, attributes: readonly Attribute[], line: number): FunctionDeclaration {
  const name = cursor.identifier();
  cursor.expect("(");
  const parameters = parseFields(cursor, "parameter", ")");
  const hasResult = cursor.take("->");
  if (hasResult) checkAttributes(parseAttributes(cursor), "parameter");
  const result = hasResult ? parseName(cursor, "a type") : undefined;
  const body = cursor.scoped(() => {
    for (const parameter of parameters) cursor.declare(parameter.name, parameter.line);
    return parseBody(cursor);
  });
  return { kind: "fn", name, attributes, parameters, result, body, line };
}
