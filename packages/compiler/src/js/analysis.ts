import { isFloat, isInteger } from "../ir/evaluate.js";
import type { Assign, Load, Statement, Value } from "../ir/ir.js";
import { type Body, mapStatements, readsOf, visit, writesOf } from "../ir/walk.js";
import { bytesOf } from "./memory.js";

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

/** Finds the statement that gives a value, if it is a register that one operation assigns. */
function definitionsIn(body: Body): (value: Value | undefined) => Assign | undefined {
  const assignments = count(body, writesOf);
  const definitions = new Map<number, Assign>();
  visit(body, (statement) => {
    if (statement.kind === "assign" && assignments.get(statement.to.id) === 1)
      definitions.set(statement.to.id, statement);
  });
  return (value) => (value?.kind === "register" ? definitions.get(value.id) : undefined);
}

/**
 * The multiplications of floats that need no rounding of their own: those that are fused with an addition, and those
 * that scale by a power of two on the way to an integer.
 */
export function unroundedProducts(body: Body): Set<Assign> {
  const [definitionOf, reads] = [definitionsIn(body), count(body, readsOf)];
  const unrounded = new Set<Assign>();
  visit(body, (statement) => {
    if (statement.kind !== "assign") return;
    const { to, operation, operands } = statement;
    const product = operands.map(definitionOf).findLast((each) => {
      return each?.operation === "mul" && isFloat(each.to.type) && reads.get(each.to.id) === 1;
    });
    if (!product) return;
    const isScaling = product.to.type === "f32" && product.operands.some(isPowerOfTwo);
    const isTruncated = operation === "convert" && isInteger(to.type);
    if (operation === "add" || operation === "sub" || (isScaling && isTruncated)) unrounded.add(product);
  });
  return unrounded;
}

function isPowerOfTwo(value: Value): boolean {
  return value.kind === "constant" && value.value > 0 && 2 ** Math.round(Math.log2(value.value)) === value.value;
}

/** The loads from a plain array of scalars whose guard is the very check that a typed array makes. */
export function selfCheckingLoads(body: Body): Set<Load> {
  const definitionOf = definitionsIn(body);
  const loads = new Set<Load>();
  visit(body, (statement) => {
    if (statement.kind !== "load" || statement.to.length > 1) return;
    const { memory, offset, terms, guard } = statement.address;
    const comparison = definitionOf(guard);
    if (comparison?.operation !== "lt" || offset > 0 || terms.length !== 1) return;
    const [[index, length], [term]] = [comparison.operands, terms];
    const isOwnLength = length.kind === "length" && length.memory === memory;
    const stride = bytesOf(statement.to[0].type);
    const isPlain = isOwnLength && length.memory.array?.offset === 0 && length.memory.array.stride === stride;
    const isOwnIndex = index.kind === "register" && term.index.kind === "register" && index.id === term.index.id;
    if (isPlain && isOwnIndex && term.stride === stride) loads.add(statement);
  });
  return loads;
}
