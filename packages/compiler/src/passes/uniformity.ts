import { CompileError } from "../errors.js";
import { type Assign, type Kernel, type Statement, SUBGROUP_SIZE, type Value } from "../ir/ir.js";
import { readsOf } from "../ir/walk.js";
import { findDependences, type Node } from "./dependences.js";

/** The invocations that must agree. */
type Scope = "workgroup" | "subgroup";

/**
 * Checks that whether a barrier or a subgroup operation is reached depends on nothing that differs among those who take
 * part. It accepts all that WGSL's own analysis does, and a little more, since it follows each scalar by itself.
 *
 * @throws CompileError at the first that only some of them may reach.
 */
export function checkUniformity(kernel: Kernel): void {
  const uniform = { workgroup: new Set<Node>(), subgroup: new Set<Node>() };

  /** The first failure ends the check, so every node that has been seen before is uniform. */
  const isUniform = (start: Node | undefined, scope: Scope): boolean => {
    const pending = [start];
    for (const node of pending) {
      if (!node || uniform[scope].has(node)) continue;
      uniform[scope].add(node);
      const inputs = uniformIf(kernel, node, scope);
      if (!inputs) return false;
      pending.push(node.control);
      for (const input of inputs) pending.push(input);
    }
    return true;
  };

  for (const { statement, control } of findDependences(kernel)) {
    if (statement?.kind === "barrier" && !isUniform(control, "workgroup")) {
      throw new CompileError(
        "A barrier must be in uniform control flow, but some invocations of the workgroup may not reach this one.",
        statement.line,
      );
    }
    if (statement?.kind === "subgroup" && !kernel.allowsDivergentSubgroups && !isUniform(control, "subgroup")) {
      throw new CompileError(
        "A subgroup operation must be in uniform control flow, but some invocations of the subgroup may not reach " +
          "this one. To allow that, write `diagnostic(off, subgroup_uniformity);`.",
        statement.line,
      );
    }
  }
}

/** The statements that a workgroup's invocations are sure to reach all together or not at all. */
export function findReachedTogether(kernel: Kernel): Set<Statement> {
  const nodes = findDependences(kernel);
  const dependents = new Map(nodes.map((node): [Node, Node[]] => [node, []]));
  const differing = new Set<Node | undefined>();
  for (const node of nodes) {
    const inputs = uniformIf(kernel, node, "workgroup");
    if (!inputs) differing.add(node);
    else for (const input of [node.control, ...inputs]) if (input) dependents.get(input)!.push(node);
  }
  for (const node of differing) for (const dependent of dependents.get(node!)!) differing.add(dependent);
  return new Set(nodes.flatMap(({ statement, control }) => (statement && !differing.has(control) ? statement : [])));
}

/** The inputs that must be uniform for the node to be, or `undefined` if it differs among invocations anyway. */
function uniformIf(kernel: Kernel, node: Node, scope: Scope): Node["inputs"] | undefined {
  const { statement, inputs } = node;
  const differs = (value: Value): boolean =>
    value.kind === "position" && value.name === "local" && kernel.workgroupSize[value.axis] > 1;
  if (!statement) return inputs;
  if (statement.kind === "atomic") return undefined;
  if (statement.kind === "subgroup") {
    const { operation, operands } = statement;
    if (scope === "workgroup" || operation.endsWith("Scan")) return undefined;
    if (operation !== "shuffle") return [];
    return differs(operands[1]) ? undefined : [inputs[1]];
  }
  if (statement.kind === "assign" && scope === "subgroup" && isSubgroupId(kernel, statement, node)) return [];
  if (statement.kind === "load" && !statement.isUniform) {
    const { memory } = statement.address;
    const othersWrite = "isWritable" in memory ? memory.isWritable : memory.space === "workgroup";
    if (othersWrite) return undefined;
  }
  return readsOf(statement).some(differs) ? undefined : inputs;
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
