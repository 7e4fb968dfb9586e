import type { Kernel, Statement } from "../ir/ir.js";
import { type Body, mapBodies } from "../ir/walk.js";
import { findDependences, type Node } from "./dependences.js";

/**
 * Keeps only what can be seen from outside an invocation, and what that depends on. Statements are known by identity,
 * so none may stand in two places.
 */
export function removeDeadCode(kernel: Kernel): Kernel {
  const needed = new Set(findDependences(kernel).filter(hasEffect));
  const statements = new Set<Statement>();
  const memories = new Set<number>();
  for (const { statement, inputs, parent, exits } of needed) {
    for (const input of inputs) if (input) needed.add(input);
    if (!statement) continue;
    if (parent) needed.add(parent);
    for (const exit of exits ?? []) needed.add(exit);
    statements.add(statement);
    if ("address" in statement && "id" in statement.address.memory) memories.add(statement.address.memory.id);
  }
  const sweep = (body: Body): Body =>
    body.filter((statement) => statements.has(statement)).map((statement) => mapBodies(statement, sweep));
  return { ...kernel, body: sweep(kernel.body), memories: kernel.memories.filter(({ id }) => memories.has(id)) };
}

function hasEffect({ statement, exits }: Node): boolean {
  switch (statement?.kind) {
    case "store":
      return statement.address.memory.space !== "private";
    case "loop":
      // Without it, what follows could be reached.
      return exits?.length === 0;
    default:
      return statement?.kind === "atomic" || statement?.kind === "barrier";
  }
}
