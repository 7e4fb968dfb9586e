import { isInteger } from "../ir/evaluate.js";
import type { Assign, Value } from "../ir/ir.js";
import { type Body, findVariables } from "../ir/walk.js";
import { FULL_RANGE } from "./ranges.js";

/**
 * The ids of those `variables` that a loop's body only ever increases. Each is compared with a limit in every round,
 * and then takes one step that the limit keeps from wrapping, as in `for (var i = 0; i < n; i++)`.
 */
export function findCounters(body: Body, variables: ReadonlySet<number>): Set<number> {
  const reassigned = findVariables(body);
  /** Of the registers that are not variables, with each copy among the operands replaced by its origin. */
  const definitions = new Map<number, Assign>();
  const definitionOf = (value: Value): Assign | undefined =>
    value.kind === "register" ? definitions.get(value.id) : undefined;
  const originOf = (value: Value): Value => {
    const definition = definitionOf(value);
    return definition?.operation === "move" ? definition.operands[0] : value;
  };
  /** For each register that has been found to be within a limit, the most that it can be. */
  const ceilings = new Map<number, number>();
  const counters = new Set<number>();

  const noteCondition = (condition: Value, holds: boolean): void => {
    const { operation, operands: [value, limit] = [] } = definitionOf(originOf(condition)) ?? {};
    if (operation === "not") noteCondition(value, !holds);
    if (!holds || value?.kind !== "register" || (operation !== "lt" && operation !== "le")) return;
    const most = limit.kind === "constant" ? limit.value : FULL_RANGE[limit.type][1];
    ceilings.set(value.id, operation === "lt" ? most - 1 : most);
  };

  const isSafeStep = ({ to, operation, operands }: Assign): boolean => {
    const step = operation === "move" && isInteger(to.type) ? definitionOf(operands[0]) : undefined;
    if (step?.operation !== "add") return false;
    const [from, by] = step.operands;
    if (from.kind !== "register" || from.id !== to.id || by.kind !== "constant" || by.value < 0) return false;
    return (ceilings.get(to.id) ?? Infinity) + by.value <= FULL_RANGE[to.type][1];
  };

  for (const statement of body) {
    if (statement.kind === "if") {
      if (statement.consequent.at(-1)?.kind === "exit") noteCondition(statement.condition, false);
      if (statement.alternative.at(-1)?.kind === "exit") noteCondition(statement.condition, true);
    } else if (statement.kind === "assign") {
      const { id } = statement.to;
      const assign = { ...statement, operands: statement.operands.map(originOf) };
      if (!variables.has(id)) definitions.set(id, assign);
      else if (!reassigned.has(id) && isSafeStep(assign)) counters.add(id);
    }
  }
  return counters;
}
