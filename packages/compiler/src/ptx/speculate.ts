import type { Builder } from "../ir/builder.js";
import { BYTES, type If, type Load, type Register, type Statement, type Value } from "../ir/ir.js";
import { COSTLY } from "../ir/operations.js";
import { type Body, mapReads, mapStatements, mapWrites } from "../ir/walk.js";

// A thread waits for a load only when it uses the value, so loads in straight code overlap. The assembler does not move
// a load out of a branch, and so each branch of a stencil would wait for memory in its turn.

const MAX_STATEMENTS = 16;
const MAX_LOADS = 2;

function isCheap(body: Body): boolean {
  return (
    body.length <= MAX_STATEMENTS &&
    body.filter(({ kind }) => kind === "load").length <= MAX_LOADS &&
    body.every(
      (statement) =>
        statement.kind === "load" || (statement.kind === "assign" && !COSTLY.includes(statement.operation)),
    )
  );
}

/** Where an `if` is short and only loads and computes, this runs both branches, and chooses between their results. */
export function speculate(b: Builder, body: Body): Body {
  return mapStatements(body, (statement) => {
    const isShort = statement.kind === "if" && isCheap(statement.consequent) && isCheap(statement.alternative);
    return isShort ? b.collect(() => runBoth(b, statement)) : statement;
  });
}

function runBoth(b: Builder, { condition, consequent, alternative }: If): void {
  // A branch may assign the condition's own register.
  const holds = b.variable(condition);
  const whenTrue = runAside(b, consequent, holds);
  const whenFalse = runAside(b, alternative, b.op("not", holds));
  for (const [id, { type }] of new Map([...whenTrue, ...whenFalse])) {
    const to: Register = { kind: "register", type, id };
    b.emit({
      kind: "assign",
      to,
      operation: "select",
      operands: [holds, whenTrue.get(id) ?? to, whenFalse.get(id) ?? to],
    });
  }
}

/** Any other load may owe its safety to the branch, which may have compared an index with an array's length. */
function isAlwaysWithin({ to, address: { memory, offset, terms } }: Load): boolean {
  return terms.length === 0 && offset + to.length * BYTES[to[0].type] <= memory.bytes;
}

/** Writes a branch with new registers in place of those that it assigns, and returns them by the old ones' ids. */
function runAside(b: Builder, body: Body, isTaken: Value): Map<number, Register> {
  const renamed = new Map<number, Register>();
  const guarded = (statement: Statement): Statement => {
    if (statement.kind !== "load" || isAlwaysWithin(statement)) return statement;
    const { address } = statement;
    return {
      ...statement,
      address: { ...address, guard: address.guard ? b.op("and", address.guard, isTaken) : isTaken },
    };
  };
  for (const statement of body) {
    const reading = mapReads(statement, (value) => (value.kind === "register" && renamed.get(value.id)) || value);
    b.emit(mapWrites(guarded(reading), ({ id, type }) => renamed.set(id, b.register(type)).get(id)!));
  }
  return renamed;
}
