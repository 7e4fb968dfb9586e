import { type Subgroup, SUBGROUP_SIZE, type Value } from "../ir/ir.js";
import { expressionOf } from "./operations.js";

// Each invocation leaves its operands in `exchanged` and `lanes` at the end of one step, and finds its result in
// `exchanged` at the start of the next. In between, `exchange` works on each subgroup's invocations that are waiting
// for that next step.

export const SUBGROUP_HELPERS = `
const exchanged = new Float64Array(waitingFor.length), lanes = new Int32Array(waitingFor.length);
const active = new Int32Array(${SUBGROUP_SIZE}), given = new Float64Array(${SUBGROUP_SIZE});
const exchange = (step, operation, combine, identity) => {
  for (let first = 0; first < waitingFor.length; first += ${SUBGROUP_SIZE}) {
    let count = 0;
    for (let lane = 0; lane < ${SUBGROUP_SIZE} && first + lane < waitingFor.length; lane++) {
      given[lane] = exchanged[first + lane];
      if (waitingFor[first + lane] === step) active[count++] = lane;
    }
    let total = identity;
    for (let place = 0; place < count; place++) {
      const lane = active[place], before = total;
      if (operation === "shuffle") exchanged[first + lane] = given[lanes[first + lane] & ${SUBGROUP_SIZE - 1}];
      else if (operation === "ballot") total |= given[lane] << lane;
      else {
        total = place === 0 ? given[lane] : combine(total, given[lane]);
        exchanged[first + lane] = operation === "exclusiveScan" ? before : total;
      }
    }
    if (operation !== "ballot" && operation !== "reduce") continue;
    for (let place = 0; place < count; place++) exchanged[first + active[place]] = total;
  }
};`;

export function send({ operands }: Subgroup, nameOf: (value: Value) => string): string {
  const [value, lane] = operands.map(nameOf);
  return `exchanged[invocation] = +${value};${lane === undefined ? "" : ` lanes[invocation] = ${lane};`}`;
}

/** The exchange among the invocations that are waiting for `step`. */
export function exchange({ operation, combine, to }: Subgroup, step: number): string {
  // In `exchanged`, a bool is 0 or 1.
  const type = to.type === "bool" ? "i32" : to.type;
  const combination = combine && `(a, b) => ${expressionOf(combine, type, type, ["a", "b"])}`;
  return `exchange(${step}, "${operation}", ${combination}, ${combine === "mul" ? 1 : 0});`;
}

/** An expression for an invocation's result. */
export function received({ to: { type } }: Subgroup): string {
  if (type === "bool") return "exchanged[invocation] !== 0";
  return type === "i32" || type === "u32" ? "exchanged[invocation] | 0" : "exchanged[invocation]";
}
