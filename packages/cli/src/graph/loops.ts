import { LIMITS } from "./limits.js";
import { type Counters, type Loop, type Step, type TaskStep, turnOf } from "./plan.js";
import { formatCount } from "./wording.js";

interface Range {
  readonly start: number;
  readonly step: number;
  readonly turns: number;
}

/** Undefined unless the bounds are whole numbers and the step is not 0. */
function rangeOf({ range }: Loop, counters: Counters): Range | undefined {
  const [start, end, step] = [range[0](counters), range[1](counters), range[2](counters)];
  if (!Number.isInteger(start) || !Number.isInteger(end) || !Number.isInteger(step) || step === 0) return undefined;
  return { start, step, turns: Math.max(0, Math.ceil((end - start) / step)) };
}

/** Every task in order, without holding more than one. `counters` has the loop variables of the task just yielded. */
export function* unroll(steps: readonly Step[], counters: number[]): Generator<TaskStep> {
  for (const item of steps) {
    if (item.kind === "task") {
      yield item;
      continue;
    }
    const range = rangeOf(item, counters);
    for (let turn = 0; range && turn < range.turns; turn++) {
      counters[item.variables.length - 1] = range.start + turn * range.step;
      yield* unroll(item.body, counters);
    }
  }
}

/**
 * Checks every range, and that unrolling stays within the limit. It multiplies where it can and stops at the limit,
 * so an absurd loop is refused at once.
 */
export function checkLoops(steps: readonly Step[]): boolean {
  const counters: number[] = [];
  const reported = new Set<Loop>();

  // A turn that holds no task counts as one, since it takes time too.
  function weigh(item: Step): number {
    if (item.kind === "task") return 1;
    const range = rangeOf(item, counters);
    if (range === undefined) return complainOfRange(item);
    if (range.turns > LIMITS.tasks) return range.turns;
    let total = 0;
    for (let turn = 0; turn < range.turns && total <= LIMITS.tasks; turn++) {
      counters[item.variables.length - 1] = range.start + turn * range.step;
      let weight = 0;
      for (const inner of item.body) weight += weigh(inner);
      total += Math.max(1, weight);
      if (!item.shapesInnerLoops) return total * range.turns;
    }
    return Math.max(1, total);
  }

  function complainOfRange(loop: Loop): number {
    if (reported.has(loop)) return 1;
    reported.add(loop);
    const [start, end, step] = loop.range.map((bound) => bound(counters));
    const problem = step === 0 ? "the step is 0" : `from ${start} to ${end} by ${step} is not a range of whole numbers`;
    loop.place.complain(problem + turnOf(loop.variables.slice(0, -1), counters));
    return 1;
  }

  let total = 0;
  const excess = steps.find((item) => (total += weigh(item)) > LIMITS.tasks);
  excess?.place.complain(`this takes the graph over the limit of ${formatCount(LIMITS.tasks)} tasks`);
  return excess === undefined;
}
