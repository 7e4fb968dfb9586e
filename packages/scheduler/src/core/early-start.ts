import type { CostModel } from "../costs/cost-model.js";
import type { Graph } from "../graph/graph.js";
import type { Task } from "../graph/task.js";
import type { Device } from "./device.js";

/** The question is asked once, when this many tasks are pending. */
export const TASKS_BEFORE_EARLY_START = 4;
/** Beside a longer kernel, the time that its submission takes does not count. */
const LONGEST_MS = 0.25;

/**
 * Whether the pending tasks look like the first turns of a loop on a GPU: they have no priorities, at least half of them
 * wait for the others, and the first is short, has run there before, and has its inputs there. A policy gains nothing by
 * seeing the rest of such a loop, and submitting it takes nearly as long as running it, so the two should overlap.
 */
export function shouldStartEarly({ tasks, unblocked }: Graph, devices: readonly Device[], costs: CostModel): boolean {
  const first = tasks.count === TASKS_BEFORE_EARLY_START ? unblocked.first : undefined;
  if (!first || 2 * unblocked.length > tasks.count) return false;
  return (
    devices.some((device) => isRoutineOn(device, first) && costs.runMs(first, device) < LONGEST_MS) &&
    tasks.toArray().every(({ priority }) => priority === 0)
  );
}

function isRoutineOn(device: Device, task: Task): boolean {
  const { kernel } = task.work;
  if (!kernel || !device.proven.has(kernel) || !device.accepts(task)) return false;
  return task.operands.every((operand, slot) => !task.reads(slot) || operand.validIn(device.space) !== undefined);
}
