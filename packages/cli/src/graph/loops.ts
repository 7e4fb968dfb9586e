import { evaluate } from "./buffer-facts.js";
import { LIMITS } from "./limits.js";
import { type Counters, type Loop, type Statement, type TaskTemplate, describeTurn } from "./plan.js";
import { formatCount } from "./wording.js";

interface Range {
  readonly start: number;
  readonly increment: number;
  readonly turns: number;
}

/** Returns undefined unless the bounds are whole numbers and the step is not 0. */
function rangeOf({ range }: Loop, counters: Counters): Range | undefined {
  try {
    const [start, end, increment] = [range[0](counters), range[1](counters), range[2](counters)];
    if (!Number.isInteger(start) || !Number.isInteger(end) || !Number.isInteger(increment) || increment === 0)
      return undefined;
    return { start, increment, turns: Math.max(0, Math.ceil((end - start) / increment)) };
  } catch {
    // A bound names a member that is missing. `checkLoops` evaluates it again to report that.
    return undefined;
  }
}

/** Yields every repetition of every task, in order. `counters` holds the loop variables of the task just yielded. */
export function* unroll(statements: readonly Statement[], counters: number[]): Generator<TaskTemplate> {
  for (const statement of statements) {
    if (statement.kind === "task") {
      yield statement;
      continue;
    }
    const range = rangeOf(statement, counters);
    for (let turn = 0; range && turn < range.turns; turn++) {
      counters[statement.variables.length - 1] = range.start + turn * range.increment;
      // A generator for each turn would take longer than checking the turn's task.
      for (let index = 0; index < statement.body.length; index++) {
        const inner = statement.body[index];
        if (inner.kind === "task") yield inner;
        else yield* unroll([inner], counters);
      }
    }
  }
}

/**
 * Checks every range, and that unrolling stays within the limit. A loop whose turns are all alike is counted by
 * multiplying, and counting stops at the limit, so that an absurdly long loop is refused at once.
 */
export function checkLoops(statements: readonly Statement[]): boolean {
  const counters: number[] = [];
  const reported = new Set<Loop>();

  // A turn that holds no task counts as one, since it takes time too.
  function countTasks(statement: Statement): number {
    if (statement.kind === "task") return 1;
    const range = rangeOf(statement, counters);
    if (range === undefined) return reportRange(statement);
    if (range.turns > LIMITS.tasks) return range.turns;
    let total = 0;
    for (let turn = 0; turn < range.turns && total <= LIMITS.tasks; turn++) {
      counters[statement.variables.length - 1] = range.start + turn * range.increment;
      let tasksInTurn = 0;
      for (const inner of statement.body) tasksInTurn += countTasks(inner);
      total += Math.max(1, tasksInTurn);
      if (!statement.boundsInnerLoops) return total * range.turns;
    }
    return Math.max(1, total);
  }

  function reportRange(loop: Loop): number {
    if (reported.has(loop)) return 1;
    reported.add(loop);
    const turn = describeTurn(loop.variables.slice(0, -1), counters);
    const [start, end, increment] = loop.range.map((bound) => evaluate(bound, counters, turn));
    if ([start, end, increment].includes(undefined)) return 1;
    const problem =
      increment === 0 ? "the step is 0" : `from ${start} to ${end} by ${increment} is not a range of whole numbers`;
    loop.location.report(problem + turn);
    return 1;
  }

  let total = 0;
  const excess = statements.find((statement) => (total += countTasks(statement)) > LIMITS.tasks);
  excess?.location.report(`this takes the graph over the limit of ${formatCount(LIMITS.tasks)} tasks`);
  return excess === undefined;
}
