import { Builder } from "../ir/builder.js";
import type { Assign, Kernel, Statement } from "../ir/ir.js";
import { type Body, mapBodies } from "../ir/walk.js";
import { Definitions, isSame } from "./definitions.js";

/** The most operations that are done needlessly in order to lose a branch. */
const SHORT_ARM = 4;

/** The kernel, with a few patterns that V8 handles poorly put in other words. */
export function rewriteForV8(kernel: Kernel): Kernel {
  const definitions = new Definitions(kernel.body);
  const builder = new Builder(kernel.nextId);
  const rewrite = (body: Body): Body => {
    const inner = body.map((statement) => mapBodies(statement, rewrite));
    return shareDivisions(joinConditions(inner, definitions), definitions, builder);
  };
  return { ...kernel, body: rewrite(kernel.body), nextId: builder.nextId };
}

function isMove(statement: Statement | undefined): statement is Assign {
  return statement?.kind === "assign" && statement.operation === "move";
}

/**
 * The source's `a || b` arrives as `v = a; if (!a) { v = b }; result = v`, and `&&` likewise. V8 would compute `v` and
 * then test it again, whereas it compiles one expression into plain jumps.
 */
function joinConditions(body: Body, definitions: Definitions): Body {
  const joined: Statement[] = [];
  for (const statement of body) {
    const [start, branch] = [joined.at(-2), joined.at(-1)];
    joined.push(statement);
    if (!isMove(start) || branch?.kind !== "if" || !isMove(statement)) continue;
    const { condition, consequent, alternative } = branch;
    const arm = [...consequent, ...alternative];
    const end = arm.pop();
    const isPattern =
      isMove(end) &&
      (consequent.length === 0 || alternative.length === 0) &&
      isSame(start.operands[0], condition) &&
      [end.to, statement.operands[0]].every((value) => isSame(value, start.to)) &&
      definitions.readsOf(start.to) === 1;
    const isShort =
      arm.length <= SHORT_ARM && arm.every((each) => each.kind === "assign" && definitions.isFixed(each.to));
    if (!isPattern || !isShort) continue;
    const operation = consequent.length === 0 ? "or" : "and";
    joined.splice(-3, 3, ...arm, { ...statement, operation, operands: [condition, end.operands[0]] });
  }
  return joined;
}

/** An index is often split into a row and a column, for which V8 would divide twice. */
function shareDivisions(body: Body, definitions: Definitions, builder: Builder): Body {
  const divisions = (operation: "div" | "rem"): Assign[] =>
    body.filter((each): each is Assign => {
      return (
        each.kind === "assign" && each.operation === operation && [each.to, ...each.operands].every(definitions.isFixed)
      );
    });
  const quotients = divisions("div");
  const shared = new Map<Statement, Body>();
  for (const remainder of divisions("rem")) {
    const [dividend, divisor] = remainder.operands;
    const quotient = quotients.find(({ operands }) => isSame(operands[0], dividend) && isSame(operands[1], divisor));
    if (!quotient || shared.has(quotient)) continue;
    const both = builder.collect(() => {
      builder.emit(quotient);
      builder.emit({ ...remainder, operation: "sub", operands: [dividend, builder.op("mul", quotient.to, divisor)] });
    });
    const [first, second] = body.filter((each) => each === quotient || each === remainder);
    shared.set(first, both).set(second, []);
  }
  return body.flatMap((statement) => shared.get(statement) ?? statement);
}
