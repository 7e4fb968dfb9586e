import { CompileError } from "../../errors.js";
import type { Cursor } from "./cursor.js";
import { parseAttributes, parseExpression, parseName, parseTemplate, parseUnary } from "./parse-expression.js";
import type { Attribute, Block, Expression, Statement, Switch, Variable } from "./tree.js";

const ASSIGNMENT = /^(?:[-+*/%&|^]|<<|>>)?=$/;

export function parseVariable(cursor: Cursor, attributes: readonly Attribute[] = []): Variable {
  const { text, line } = cursor.next();
  const kind = text as Variable["kind"];
  const template = (kind === "var" && parseTemplate(cursor)) || [];
  const name = cursor.identifier();
  const type = cursor.take(":") ? parseName(cursor, "a type") : undefined;
  if ((kind === "let" || kind === "const" || !type) && !cursor.sees("=")) cursor.expect("=");
  const initializer = cursor.take("=") ? parseExpression(cursor) : undefined;
  cursor.declare(name, line);
  return { kind, name, template, type, initializer, attributes, line };
}

/** Only diagnostic filters may stand before a statement, and the cursor keeps what matters of them. */
function skipAttributes(cursor: Cursor): void {
  const [other] = parseAttributes(cursor);
  if (other) throw new CompileError(`@${other.name} cannot stand before a statement.`, other.line);
}

/** Reads an opening brace, and the statements up to the closing one or to where `isEnd` holds. */
function parseStatements(cursor: Cursor, isEnd = (): boolean => false): Statement[] {
  skipAttributes(cursor);
  cursor.expect("{");
  const statements: Statement[] = [];
  while (!cursor.sees("}") && !isEnd()) {
    if (cursor.token.kind === "end") cursor.expect("}");
    if (!cursor.take(";")) statements.push(parseStatement(cursor));
  }
  return statements;
}

/** Reads a block whose declarations go into the current scope. */
export function parseBody(cursor: Cursor): Block {
  const statements = parseStatements(cursor);
  cursor.expect("}");
  return statements;
}

function parseBlock(cursor: Cursor): Block {
  return cursor.scoped(() => parseBody(cursor));
}

function parseStatement(cursor: Cursor): Statement {
  skipAttributes(cursor);
  const { line } = cursor.token;
  if (cursor.sees("{")) return { kind: "block", body: parseBlock(cursor), line };
  if (cursor.take("if")) return parseIf(cursor, line);
  if (cursor.take("switch")) return parseSwitch(cursor, line);
  if (cursor.take("loop")) return cursor.scoped(() => parseLoop(cursor, line));
  if (cursor.take("for")) return cursor.scoped(() => parseFor(cursor, line));
  if (cursor.take("while")) {
    return { kind: "loop", condition: parseExpression(cursor), body: parseBlock(cursor), continuing: [], line };
  }
  const statement = parseJump(cursor, line) ?? parseSimple(cursor);
  cursor.expect(";");
  return statement;
}

function parseJump(cursor: Cursor, line: number): Statement | undefined {
  for (const kind of ["break", "continue", "discard"] as const) if (cursor.take(kind)) return { kind, line };
  if (cursor.take("const_assert")) return { kind: "assert", condition: parseExpression(cursor), line };
  if (!cursor.take("return")) return undefined;
  return { kind: "return", value: cursor.sees(";") ? undefined : parseExpression(cursor), line };
}

/** A declaration, an assignment or a call: what the head of a `for` can hold. */
function parseSimple(cursor: Cursor): Statement {
  const { text, line } = cursor.token;
  if (text === "var" || text === "let" || text === "const") return parseVariable(cursor);
  if (cursor.take("_")) {
    cursor.expect("=");
    return { kind: "assign", operator: "", value: parseExpression(cursor), line };
  }
  const target = parseUnary(cursor);
  if (cursor.take("++") || cursor.take("--"))
    return { kind: "assign", target, operator: cursor.previous.text[0], line };
  if (ASSIGNMENT.test(cursor.token.text)) {
    const operator = cursor.next().text.slice(0, -1);
    return { kind: "assign", target, operator, value: parseExpression(cursor), line };
  }
  return target.kind === "call" && text !== "(" ? target : cursor.expected("an assignment or a call");
}

function parseIf(cursor: Cursor, line: number): Statement {
  const condition = parseExpression(cursor);
  const consequent = parseBlock(cursor);
  let alternative: Block = [];
  if (cursor.take("else")) {
    alternative = cursor.take("if") ? [cursor.nested(() => parseIf(cursor, cursor.previous.line))] : parseBlock(cursor);
  }
  return { kind: "if", condition, consequent, alternative, line };
}

function parseSwitch(cursor: Cursor, line: number): Statement {
  const selector = parseExpression(cursor);
  const clauses: Switch["clauses"][number][] = [];
  skipAttributes(cursor);
  cursor.expect("{");
  while (!cursor.take("}")) {
    const cases: (Expression | "default")[] = [];
    if (cursor.take("default")) cases.push("default");
    else if (cursor.take("case")) {
      do cases.push(cursor.take("default") ? "default" : parseExpression(cursor));
      while (cursor.take(",") && !cursor.sees(":") && !cursor.sees("{") && !cursor.sees("@"));
    } else cursor.expected("'case' or 'default'");
    cursor.take(":");
    clauses.push({ cases, body: parseBlock(cursor) });
  }
  return { kind: "switch", selector, clauses, line };
}

function parseFor(cursor: Cursor, line: number): Statement {
  cursor.expect("(");
  const start = cursor.sees(";") ? [] : [parseSimple(cursor)];
  cursor.expect(";");
  const condition = cursor.sees(";") ? undefined : parseExpression(cursor);
  cursor.expect(";");
  if (["var", "let", "const"].includes(cursor.token.text)) cursor.expected("an assignment or a call");
  const continuing = cursor.sees(")") ? [] : [parseSimple(cursor)];
  cursor.expect(")");
  // The block hides the body's declarations from the update.
  const body: Block = [{ kind: "block", body: parseBlock(cursor), line }];
  return { kind: "block", body: [...start, { kind: "loop", condition, body, continuing, line }], line };
}

function parseLoop(cursor: Cursor, line: number): Statement {
  const body = parseStatements(cursor, () => cursor.sees("continuing"));
  let continuing: Block = [];
  let breakIf: Expression | undefined;
  if (cursor.take("continuing")) {
    const [, uses] = cursor.isolated(() =>
      cursor.scoped(() => {
        continuing = parseStatements(cursor, () => cursor.sees("break"));
        if (cursor.take("break")) {
          cursor.expect("if");
          breakIf = parseExpression(cursor);
          cursor.expect(";");
        }
        cursor.expect("}");
      }),
    );
    checkSkippedDeclarations(body, uses);
  }
  cursor.expect("}");
  return { kind: "loop", body, continuing, breakIf, line };
}

function checkSkippedDeclarations(body: Block, uses: ReadonlyMap<string, number>): void {
  const first = body.findIndex(mayContinue);
  for (const statement of first < 0 ? [] : body.slice(first)) {
    if ("name" in statement && uses.has(statement.name)) {
      const message = `A 'continue' skips the declaration of '${statement.name}', which the continuing block uses.`;
      throw new CompileError(message, uses.get(statement.name)!);
    }
  }
}

function mayContinue(statement: Statement): boolean {
  if (statement.kind === "block") return statement.body.some(mayContinue);
  if (statement.kind === "if") return statement.consequent.some(mayContinue) || statement.alternative.some(mayContinue);
  if (statement.kind === "switch") return statement.clauses.some(({ body }) => body.some(mayContinue));
  return statement.kind === "continue";
}
