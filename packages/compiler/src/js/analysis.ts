import { BYTES, type Load, type Statement, type Value } from "../ir/ir.js";
import { type Body, mapStatements, readsOf, visit, writesOf } from "../ir/walk.js";
import { type Definitions, isSame } from "./definitions.js";

/**
 * Takes out the statements that give one result throughout a workgroup, to be run once before its invocations. V8 would
 * not move a parameter's load out of a loop, since for all that it knows any store may change it.
 */
export function hoistInvariants(
  body: Body,
  definitions: Definitions,
): { readonly invariants: Body; readonly rest: Body } {
  const hoisted = new Set<number>();
  const invariants: Statement[] = [];
  const isInvariant = (value: Value): boolean => {
    if (value.kind === "register") return hoisted.has(value.id);
    return value.kind !== "position" || value.name !== "local";
  };
  const rest = mapStatements(body, (statement) => {
    const canMove =
      isHarmless(statement) && readsOf(statement).every(isInvariant) && writesOf(statement).every(definitions.isFixed);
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

/** The loads from a plain array of scalars whose guard is the very check that a typed array makes. */
export function selfCheckingLoads(body: Body, definitions: Definitions): Set<Load> {
  const loads = new Set<Load>();
  visit(body, (statement) => {
    if (statement.kind !== "load" || statement.to.length > 1) return;
    const { memory, offset, terms, guard } = statement.address;
    const comparison = definitions.of(guard);
    if (comparison?.operation !== "lt" || terms.length !== 1) return;
    const [[index, length], [term]] = [comparison.operands, terms];
    const stride = BYTES[statement.to[0].type];
    if (length.kind !== "length" || length.memory !== memory || term.stride !== stride) return;
    if (length.memory.array?.offset !== 0 || length.memory.array.stride !== stride) return;
    // The optimiser moves an index's constant part into the offset.
    const sum = definitions.of(index);
    const [base, step] = sum?.operation === "add" ? sum.operands : [];
    const isSplit = isSame(base, term.index) && step.kind === "constant" && step.value * stride === offset;
    if (isSplit || (offset === 0 && isSame(index, term.index))) loads.add(statement);
  });
  return loads;
}
