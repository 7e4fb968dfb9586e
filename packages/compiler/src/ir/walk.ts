import type { Address, Register, Statement, Value } from "./ir.js";

export type Body = readonly Statement[];

/** The bodies directly within a statement. */
export function bodiesOf(statement: Statement): readonly Body[] {
  if (statement.kind === "if") return [statement.consequent, statement.alternative];
  return "body" in statement ? [statement.body] : [];
}

/** Visits every statement at every depth, in order, and each before those within it. */
export function visit(body: Body, visitor: (statement: Statement) => void): void {
  for (const statement of body) {
    visitor(statement);
    for (const inner of bodiesOf(statement)) visit(inner, visitor);
  }
}

export function mapBodies(statement: Statement, map: (body: Body) => Body): Statement {
  if (statement.kind === "if") {
    return { ...statement, consequent: map(statement.consequent), alternative: map(statement.alternative) };
  }
  return "body" in statement ? { ...statement, body: map(statement.body) } : statement;
}

/** Replaces every statement at every depth, each after those within it. */
export function mapStatements(body: Body, map: (statement: Statement) => Statement | Body): Body {
  return body.flatMap((statement) => map(mapBodies(statement, (inner) => mapStatements(inner, map))));
}

export function addressValues({ terms, guard }: Address): readonly Value[] {
  const indices = terms.map(({ index }) => index);
  return guard ? [...indices, guard] : indices;
}

/** The values that a statement reads, apart from those within it. */
export function readsOf(statement: Statement): readonly Value[] {
  switch (statement.kind) {
    case "assign":
    case "subgroup":
      return statement.operands;
    case "load":
      return addressValues(statement.address);
    case "store":
      return [...statement.values, ...addressValues(statement.address)];
    case "atomic":
      return [...statement.operands, ...addressValues(statement.address)];
    case "if":
      return [statement.condition];
    default:
      return [];
  }
}

/** The registers that a statement assigns, apart from those within it. */
export function writesOf(statement: Statement): readonly Register[] {
  if (statement.kind === "load") return statement.to;
  return "to" in statement ? [statement.to] : [];
}

export function mapReads(statement: Statement, map: (value: Value) => Value): Statement {
  const mapAll = (values: readonly Value[]): Value[] => values.map((value) => map(value));
  switch (statement.kind) {
    case "assign":
    case "subgroup":
      return { ...statement, operands: mapAll(statement.operands) };
    case "load":
      return { ...statement, address: mapAddress(statement.address, map) };
    case "store":
      return { ...statement, values: mapAll(statement.values), address: mapAddress(statement.address, map) };
    case "atomic":
      return { ...statement, operands: mapAll(statement.operands), address: mapAddress(statement.address, map) };
    case "if":
      return { ...statement, condition: map(statement.condition) };
    default:
      return statement;
  }
}

export function mapWrites(statement: Statement, map: (register: Register) => Register): Statement {
  if (statement.kind === "load") return { ...statement, to: statement.to.map((register) => map(register)) };
  return "to" in statement ? { ...statement, to: map(statement.to) } : statement;
}

function mapAddress(address: Address, map: (value: Value) => Value): Address {
  const terms = address.terms.map(({ index, stride }) => ({ index: map(index), stride }));
  return address.guard ? { ...address, terms, guard: map(address.guard) } : { ...address, terms };
}

/** The registers that a body assigns at any depth, by id. */
export function assignedIn(body: Body): Map<number, Register> {
  const assigned = new Map<number, Register>();
  visit(body, (statement) => {
    for (const register of writesOf(statement)) assigned.set(register.id, register);
  });
  return assigned;
}

/** The ids of the registers that more than one statement assigns. */
export function findVariables(body: Body): Set<number> {
  const assigned = new Set<number>();
  const variables = new Set<number>();
  visit(body, (statement) => {
    for (const { id } of writesOf(statement)) (assigned.has(id) ? variables : assigned).add(id);
  });
  return variables;
}
