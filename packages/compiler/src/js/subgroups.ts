import { isFloat } from "../ir/evaluate.js";
import { type Subgroup, SUBGROUP_SIZE, type Value } from "../ir/ir.js";
import { expressionOf } from "./operations.js";

// Each invocation leaves its operands in `exchanged` and `lanes` at the end of one step, and finds its result in
// `exchanged` at the start of the next. In between, `exchange` works on each subgroup's invocations that are waiting
// for that next step.

export const SUBGROUP_HELPERS = `
const exchanged = new Float64Array(waitingFor.length), lanes = new Int32Array(waitingFor.length);
const given = new Float64Array(${SUBGROUP_SIZE});`;

export function send({ operands }: Subgroup, nameOf: (value: Value) => string): string {
  const [value, lane] = operands.map(nameOf);
  return `exchanged[invocation] = +${value};${lane === undefined ? "" : ` lanes[invocation] = ${lane};`}`;
}

/** The exchange among the invocations that are waiting for `step`. */
export function exchange(statement: Subgroup, step: number): string {
  const forEachActive = (body: string): string =>
    `for (let lane = first; lane < end; lane++) if (waitingFor[lane] === ${step}) { ${body} }`;
  return `for (let first = 0; first < waitingFor.length; first += ${SUBGROUP_SIZE}) {
const end = Math.min(first + ${SUBGROUP_SIZE}, waitingFor.length);
let total = ${statement.combine === "mul" ? 1 : 0}, isFirst = true;
${passesOf(statement).map(forEachActive).join("\n")}
}`;
}

/** What is done for each active lane of a subgroup, in one or two passes over them. */
function passesOf({ operation, combine, to }: Subgroup): string[] {
  const [own, mask] = ["exchanged[lane]", SUBGROUP_SIZE - 1];
  if (operation === "shuffle") return [`given[lane - first] = ${own};`, `${own} = given[lanes[lane] & ${mask}];`];
  if (operation === "ballot") return [`total |= ${own} << lane - first;`, `${own} = total;`];
  // In `exchanged`, a bool is 0 or 1.
  const type = to.type === "bool" ? "i32" : to.type;
  const take = `const value = ${own}${isFloat(type) ? "" : " | 0"};`;
  const add = `total = isFirst ? value : (${expressionOf(combine!, type, type, ["total", "value"])}); isFirst = false;`;
  if (operation === "reduce") return [`${take} ${add}`, `${own} = total;`];
  return [operation === "exclusiveScan" ? `${take} ${own} = total; ${add}` : `${take} ${add} ${own} = total;`];
}

/** An expression for an invocation's result. */
export function received({ to: { type } }: Subgroup): string {
  if (type === "bool") return "exchanged[invocation] !== 0";
  return type === "i32" || type === "u32" ? "exchanged[invocation] | 0" : "exchanged[invocation]";
}
