import type { Cursor } from "./cursor.js";
import { CLOSE_TEMPLATE, OPEN_TEMPLATE } from "./tokens.js";
import type { Attribute, Expression, Name } from "./tree.js";

type Parser = (cursor: Cursor) => Expression;

const UNARY = new Set(["-", "!", "~", "*", "&"]);
const BITWISE = new Set(["&", "|", "^"]);
const MULTIPLICATIVE = new Set(["*", "/", "%"]);
const SHIFT = new Set(["<<", ">>"]);
const RELATIONAL = new Set(["<", ">", "<=", ">=", "==", "!="]);
const LOGICAL = new Set(["&&", "||"]);
const BINARY = new Set([...BITWISE, ...MULTIPLICATIVE, ...SHIFT, ...RELATIONAL, ...LOGICAL, "+", "-"]);

/** WGSL gives many pairs of operators no order, so that they need parentheses to stand together. */
export function parseExpression(cursor: Cursor): Expression {
  const first = parseUnary(cursor);
  let result = first;
  if (!BITWISE.has(cursor.token.text)) result = parseRelational(cursor, first);
  const { text } = cursor.token;
  if (result === first && BITWISE.has(text)) {
    while (cursor.sees(text)) result = join(cursor, result, parseUnary);
  } else if (LOGICAL.has(text)) {
    while (cursor.sees(text)) result = join(cursor, result, parseRelational);
  }
  if (result.kind === "binary" && BINARY.has(cursor.token.text)) {
    cursor.fail(`'${result.operator}' and '${cursor.token.text}' need parentheses to say which comes first.`);
  }
  return result;
}

function join(cursor: Cursor, left: Expression, parseRight: Parser): Expression {
  const { text: operator, line } = cursor.next();
  return { kind: "binary", operator, left, right: parseRight(cursor), line };
}

function parseRelational(cursor: Cursor, first = parseUnary(cursor)): Expression {
  const left = parseShift(cursor, first);
  return RELATIONAL.has(cursor.token.text) ? join(cursor, left, parseShift) : left;
}

function parseShift(cursor: Cursor, first = parseUnary(cursor)): Expression {
  if (SHIFT.has(cursor.token.text)) return join(cursor, first, parseUnary);
  let left = parseProduct(cursor, first);
  for (;;) {
    cursor.splitDecrement();
    if (!cursor.sees("+") && !cursor.sees("-")) return left;
    left = join(cursor, left, parseProduct);
  }
}

function parseProduct(cursor: Cursor, first = parseUnary(cursor)): Expression {
  let left = first;
  while (MULTIPLICATIVE.has(cursor.token.text)) left = join(cursor, left, parseUnary);
  return left;
}

export function parseUnary(cursor: Cursor): Expression {
  cursor.splitDecrement();
  if (UNARY.has(cursor.token.text)) {
    const { text: operator, line } = cursor.next();
    return { kind: "unary", operator, operand: cursor.nested(() => parseUnary(cursor)), line };
  }
  let base = parsePrimary(cursor);
  for (;;) {
    const { line } = cursor.token;
    if (cursor.take(".")) base = { kind: "member", base, member: cursor.identifier("a member's name"), line };
    else if (cursor.take("[")) base = { kind: "index", base, index: parseEnclosed(cursor, "]"), line };
    else return base;
  }
}

function parseEnclosed(cursor: Cursor, close: string): Expression {
  const expression = cursor.nested(() => parseExpression(cursor));
  cursor.expect(close);
  return expression;
}

function parseList(cursor: Cursor, close: string): Expression[] {
  return cursor.nested(() => cursor.list(close, () => parseExpression(cursor)));
}

function parsePrimary(cursor: Cursor): Expression {
  const { kind, text, line } = cursor.token;
  if (kind === "number" || text === "true" || text === "false") {
    if (/^0\d+[iu]?$/.test(text)) cursor.fail(`The number ${text} cannot start with a zero.`);
    if (text.endsWith("lf")) cursor.hasF64Literal = true;
    cursor.next();
    return { kind: "literal", text, line };
  }
  if (cursor.take("(")) return parseEnclosed(cursor, ")");
  const callee = parseName(cursor, "an expression");
  return cursor.take("(") ? { kind: "call", callee, args: parseList(cursor, ")"), line } : callee;
}

export function parseName(cursor: Cursor, what: string): Name {
  const { line } = cursor.token;
  const name = cursor.identifier(what);
  cursor.use(cursor.previous);
  return { kind: "name", name, template: parseTemplate(cursor), line };
}

export function parseTemplate(cursor: Cursor): Expression[] | undefined {
  if (!cursor.take(OPEN_TEMPLATE)) return undefined;
  if (cursor.sees(CLOSE_TEMPLATE)) cursor.expected("an argument");
  return parseList(cursor, CLOSE_TEMPLATE);
}

/** For each attribute, the fewest and the most arguments that it takes. */
const ATTRIBUTES = new Map<string, readonly [number, number]>([
  ...["compute", "vertex", "fragment", "invariant", "must_use"].map((name) => [name, [0, 0]] as const),
  ...["align", "size", "binding", "group", "id", "builtin", "location", "blend_src", "color", "subgroup_size"].map(
    (name) => [name, [1, 1]] as const,
  ),
  ["interpolate", [1, 2]],
  ["workgroup_size", [1, 3]],
]);

export function parseAttributes(cursor: Cursor): Attribute[] {
  const attributes: Attribute[] = [];
  while (cursor.take("@")) {
    const { line } = cursor.token;
    if (cursor.take("diagnostic")) {
      parseDiagnostic(cursor);
      continue;
    }
    const name = cursor.token.text;
    const [least, most] = ATTRIBUTES.get(name) ?? cursor.fail(`There is no attribute @${name}.`);
    if (attributes.some((other) => other.name === name)) cursor.fail(`@${name} is given twice.`);
    cursor.next();
    if (most > 0) cursor.expect("(");
    const start = cursor.previous.end;
    // The words in these two are not names of declarations, even if some are spelt alike.
    const takesWords = name === "builtin" || name === "interpolate";
    const args = takesWords
      ? cursor.list(")", (): Name => ({ kind: "name", name: cursor.word(), line }))
      : most > 0
        ? parseList(cursor, ")")
        : [];
    if (args.length < least || args.length > most) {
      cursor.fail(`@${name} takes ${least === most ? "one argument" : `${least} to ${most} arguments`}.`);
    }
    attributes.push({ name, args, span: { start, end: Math.max(start, cursor.previous.start) }, line });
  }
  return attributes;
}

export function parseDiagnostic(cursor: Cursor): void {
  cursor.expect("(");
  if (!["error", "warning", "info", "off"].includes(cursor.token.text)) cursor.expected("error, warning, info or off");
  const severity = cursor.word();
  cursor.expect(",");
  const rule = cursor.word();
  if (cursor.take(".")) cursor.word();
  else if (rule === "subgroup_uniformity" && severity !== "error") cursor.allowsDivergentSubgroups = true;
  cursor.take(",");
  cursor.expect(")");
}
