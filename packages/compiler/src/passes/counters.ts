import { isInteger } from "../ir/evaluate.js";
import type { Assign, Value } from "../ir/ir.js";
import { type Body, findVariables } from "../ir/walk.js";
import { FULL_RANGE } from "./ranges.js";

/**
 * The ids of the variables that a loop only ever increases. Each is compared with a limit at every round, and then
 * takes one step that the limit keeps from wrapping, as in `for (var i = 0; i < n; i++)`.
 */
export function findCounters(body: Body): Set<number> {
  const reassigned = findVariables(body);
  const definitions = new Map<number, Assign>();
  const definitionOf = (value: Value): Assign | undefined =>
    value.kind === "register" && !reassigned.has(value.id) ? definitions.get(value.id) : undefined;
  /** For each register that has been found less than a limit, the most that it can be. */
  const ceilings = new Map<number, number>();
  const counters = new Set<number>();

  const noteCondition = (condition: Value, holds: boolean): void => {
    const { operation, operands: [value, limit] = [] } = definitionOf(condition) ?? {};
    if (operation === "not") noteCondition(value, !holds);
    if (!holds || value?.kind !== "register" || (operation !== "lt" && operation !== "le")) return;
    const most = limit.kind === "constant" ? limit.value : FULL_RANGE[limit.type][1];
    ceilings.set(value.id, operation === "lt" ? most - 1 : most);
  };

  for (const statement of body) {
    if (statement.kind === "if") {
      if (statement.consequent.at(-1)?.kind === "exit") noteCondition(statement.condition, false);
      if (statement.alternative.at(-1)?.kind === "exit") noteCondition(statement.condition, true);
    }
    if (statement.kind !== "assign") continue;
    const { to } = statement;
    const step = statement.operation === "move" ? definitionOf(statement.operands[0]) : undefined;
    definitions.set(to.id, statement);
    if (step?.operation !== "add" || reassigned.has(to.id) || !isInteger(to.type)) continue;
    const [from, by] = step.operands;
    if (from.kind !== "register" || from.id !== to.id || by.kind !== "constant" || by.value < 0) continue;
    if ((ceilings.get(to.id) ?? Infinity) + by.value <= FULL_RANGE[to.type][1]) counters.add(to.id);
  }
  return counters;
}
