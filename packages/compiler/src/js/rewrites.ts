import { Builder } from "../ir/builder.js";
import type { Assign, Kernel, Statement } from "../ir/ir.js";
import { type Body, mapBodies } from "../ir/walk.js";
import { Definitions, isSame } from "./definitions.js";

/** The kernel, with a few patterns that V8 handles poorly put in other words. */
export function rewriteForV8(kernel: Kernel): Kernel {
  const definitions = new Definitions(kernel.body);
  const builder = new Builder(kernel.nextId);
  const rewrite = (body: Body): Body => {
    const inner = body.map((statement) => mapBodies(statement, rewrite));
    return shareDivisions(inner, definitions, builder);
  };
  return { ...kernel, body: rewrite(kernel.body), nextId: builder.nextId };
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
