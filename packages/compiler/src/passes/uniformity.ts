import { CompileError } from "../errors.js";
import { type Assign, type Kernel, type Statement, SUBGROUP_SIZE, type Value } from "../ir/ir.js";
import { readsOf, writesOf } from "../ir/walk.js";
import { findDependences, type Node } from "./dependences.js";

/** The widest set of invocations that are sure to agree on something. */
export type Scope = "workgroup" | "subgroup" | "invocation";

const WIDTH: Record<Scope, number> = { invocation: 0, subgroup: 1, workgroup: 2 };

function narrower(a: Scope, b: Scope): Scope {
  return WIDTH[a] < WIDTH[b] ? a : b;
}

/** Statements are known by identity. One that cannot be reached has the scope `workgroup`. */
export interface Uniformity {
  /** Those that all reach the statement together, or else all pass it by. */
  control(statement: Statement): Scope;
  /**
   * Those that reach it together and agree on its outcome: the result, or an `if`'s condition. For a loop, those that
   * go round it together.
   */
  outcome(statement: Statement): Scope;
  /** Those that agree on it everywhere. For a register that is the narrowest outcome of the statements that assign it. */
  value(value: Value): Scope;
}

/** @throws CompileError if a barrier or a subgroup operation stands where only some invocations may reach it. */
export function checkUniformity(kernel: Kernel): void {
  const nodes = findDependences(kernel);
  const scopeOf = solve(kernel, nodes);
  for (const { statement, control } of nodes) {
    if (statement?.kind === "barrier" && scopeOf(control) !== "workgroup") {
      throw new CompileError(
        "A barrier must be in uniform control flow, but some invocations of the workgroup may not reach this one.",
        statement.line,
      );
    }
    if (statement?.kind === "subgroup" && scopeOf(control) === "invocation" && !kernel.allowsDivergentSubgroups) {
      throw new CompileError(
        "A subgroup operation must be in uniform control flow, but some invocations of the subgroup may not reach " +
          "this one. To allow that, write `diagnostic(off, subgroup_uniformity);`.",
        statement.line,
      );
    }
  }
}

export function analyseUniformity(kernel: Kernel): Uniformity {
  const nodes = findDependences(kernel);
  const scopeOf = solve(kernel, nodes);
  const controls = new Map<Statement, Scope>();
  const outcomes = new Map<Statement, Scope>();
  const registers = new Map<number, Scope>();
  for (const node of nodes) {
    const { statement, control, parent } = node;
    if (!statement) continue;
    narrow(controls, statement, scopeOf(control));
    narrow(outcomes, statement, scopeOf(node));
    if (parent?.statement?.kind === "loop") narrow(outcomes, parent.statement, scopeOf(control));
    for (const { id } of writesOf(statement)) narrow(registers, id, scopeOf(node));
  }
  return {
    control: (statement) => controls.get(statement) ?? "workgroup",
    outcome: (statement) => outcomes.get(statement) ?? "workgroup",
    value: (value) => (value.kind === "register" ? registers.get(value.id) : undefined) ?? fixedScope(kernel, value),
  };
}

/** Returns whether that changed anything. */
function narrow<Key>(scopes: Map<Key, Scope>, key: Key, scope: Scope): boolean {
  if (WIDTH[scope] >= WIDTH[scopes.get(key) ?? "workgroup"]) return false;
  scopes.set(key, scope);
  return true;
}

/** Starts with everything uniform, and spreads each disagreement to whatever depends on it. */
function solve(kernel: Kernel, nodes: readonly Node[]): (node: Node | undefined) => Scope {
  const scopes = new Map<Node | undefined, Scope>();
  const users = new Map<Node, Node[]>(nodes.map((node) => [node, []]));
  const changed: Node[] = [];
  for (const node of nodes) {
    const { scope, inputs } = ruleFor(kernel, node);
    for (const input of [...inputs, node.control]) if (input) users.get(input)!.push(node);
    if (narrow(scopes, node, scope)) changed.push(node);
  }
  for (const node of changed) {
    for (const user of users.get(node)!) if (narrow(scopes, user, scopes.get(node)!)) changed.push(user);
  }
  return (node) => scopes.get(node) ?? "workgroup";
}

function fixedScope({ workgroupSize }: Kernel, value: Value): Scope {
  const varies = value.kind === "position" && value.name === "local" && workgroupSize[value.axis] > 1;
  return varies ? "invocation" : "workgroup";
}

/** A node's scope is the narrowest of `scope`, its control's, and those of these inputs. */
function ruleFor(kernel: Kernel, node: Node): { scope: Scope; inputs: Node["inputs"] } {
  const { statement, inputs } = node;
  if (!statement) return { scope: "workgroup", inputs };
  if (statement.kind === "subgroup") {
    const { operation, operands } = statement;
    if (operation !== "shuffle") return { scope: operation.endsWith("Scan") ? "invocation" : "subgroup", inputs: [] };
    return { scope: narrower("subgroup", fixedScope(kernel, operands[1])), inputs: [inputs[1]] };
  }
  if (statement.kind === "assign" && isSubgroupId(kernel, statement, node)) return { scope: "subgroup", inputs: [] };
  if (statement.kind === "atomic") return { scope: "invocation", inputs };
  if (statement.kind === "load" && !statement.isUniform) {
    const { memory } = statement.address;
    const othersWrite = "isWritable" in memory ? memory.isWritable : memory.space === "workgroup";
    if (othersWrite) return { scope: "invocation", inputs };
  }
  const scope = readsOf(statement).reduce<Scope>((all, value) => narrower(all, fixedScope(kernel, value)), "workgroup");
  return { scope, inputs };
}

/** Whether it divides `local_invocation_index` by the subgroup's size. */
function isSubgroupId({ workgroupSize }: Kernel, { operation, operands }: Assign, node: Node): boolean {
  const [index, by] = operands;
  if (by?.kind !== "constant") return false;
  if ((operation === "shr" ? 2 ** by.value : operation === "div" && by.value) !== SUBGROUP_SIZE) return false;
  const strides = [1, workgroupSize[0], workgroupSize[0] * workgroupSize[1]];
  return strides.every((stride, axis) => workgroupSize[axis] === 1 || weight(index, node.inputs[0], axis) === stride);
}

/** The index is a short expression, so there is no need to look further back than this. */
const INDEX_DEPTH = 8;

/** How many times a sum of multiples of `local_invocation_id` counts one axis. It is NaN for any other value. */
function weight(value: Value, maker: Node | undefined, axis: number, depth = INDEX_DEPTH): number {
  if (value.kind === "position" && value.name === "local") return value.axis === axis ? 1 : 0;
  if (value.kind === "constant" && value.value === 0) return 0;
  if (maker?.statement?.kind !== "assign" || depth === 0) return NaN;
  const { operation, operands } = maker.statement;
  const weightAt = (place: number): number => weight(operands[place], maker.inputs[place], axis, depth - 1);
  const [a, b] = operands;
  if (operation === "move") return weightAt(0);
  if (operation === "add") return weightAt(0) + weightAt(1);
  if (operation === "mul" && a.kind === "constant") return a.value * weightAt(1);
  if (operation === "mul" && b.kind === "constant") return b.value * weightAt(0);
  return NaN;
}
