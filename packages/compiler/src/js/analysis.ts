import { isFloat } from "../ir/evaluate.js";
import type { Assign, Statement, Value } from "../ir/ir.js";
import { type Body, mapStatements, readsOf, visit, writesOf } from "../ir/walk.js";

/** How many statements assign or read each register, by its id. */
function count(body: Body, valuesOf: (statement: Statement) => readonly Value[]): Map<number, number> {
  const counts = new Map<number, number>();
  visit(body, (statement) => {
    for (const value of valuesOf(statement)) {
      if (value.kind === "register") counts.set(value.id, (counts.get(value.id) ?? 0) + 1);
    }
  });
  return counts;
}

/**
 * Takes out the statements that give one result throughout a workgroup, to be run once before its invocations. V8 would
 * not move a parameter's load out of a loop, since for all that it knows any store may change it.
 */
export function hoistInvariants(body: Body): { readonly invariants: Body; readonly rest: Body } {
  const assignments = count(body, writesOf);
  const hoisted = new Set<number>();
  const invariants: Statement[] = [];
  const isInvariant = (value: Value): boolean => {
    if (value.kind === "register") return hoisted.has(value.id);
    return value.kind !== "position" || value.name !== "local";
  };
  const rest = mapStatements(body, (statement) => {
    const canMove =
      isHarmless(statement) &&
      readsOf(statement).every(isInvariant) &&
      writesOf(statement).every(({ id }) => assignments.get(id) === 1);
    if (!canMove) return statement;
    invariants.push(statement);
    for (const { id } of writesOf(statement)) hoisted.add(id);
    return [];
  });
  return { invariants, rest };
}

/** Whether a statement can be run early, and where the source would not have run it. */
function isHarmless(statement: Statement): boolean {
  if (statement.kind !== "load") return statement.kind === "assign";
  const { memory, terms } = statement.address;
  return "binding" in memory && !memory.isWritable && terms.length === 0;
}

/** The multiplications that are fused with the addition that follows, and so need no rounding of their own. */
export function fusedProducts(body: Body): Set<Assign> {
  const [assignments, reads] = [count(body, writesOf), count(body, readsOf)];
  const [products, fused] = [new Map<number, Assign>(), new Set<Assign>()];
  visit(body, (statement) => {
    if (statement.kind !== "assign" || !isFloat(statement.to.type)) return;
    const { to, operation, operands } = statement;
    if (operation === "mul" && assignments.get(to.id) === 1 && reads.get(to.id) === 1) products.set(to.id, statement);
    if (operation !== "add" && operation !== "sub") return;
    const product = operands.map((value) => value.kind === "register" && products.get(value.id)).findLast(Boolean);
    if (product) fused.add(product);
  });
  return fused;
}
