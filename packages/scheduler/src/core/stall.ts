import { MillraceError } from "@millrace/base";
import type { Residency, Topology } from "@millrace/memory";
import type { DeviceQueue } from "../dispatch/device-queue.js";
import type { Graph } from "../graph/graph.js";
import { totalBytes } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { DORMANT, OFFERED, QUEUED } from "../graph/task-state.js";

// A stall is when work is left, nothing is in flight, and nothing can start. These find what is in the way, so that
// failing it lets the rest go on.

export interface Stall {
  readonly tasks: readonly Task[];
  readonly error: MillraceError;
}

/** A task or a step that is waiting for memory, with the reason why it will never get it. */
export function memoryStall(
  queues: readonly DeviceQueue[],
  blockedSteps: readonly Task[],
  residency: Residency,
): Stall | undefined {
  const queue = queues.find(({ waitingTask }) => waitingTask);
  const task = queue?.waitingTask;
  const step = blockedSteps.find(({ state }) => state === QUEUED);
  if (queue && task && !(step && step.index < task.index)) {
    const { device } = queue;
    const bytes = device.bytesNeeded(task.operands, task.work.isGrouped);
    return { tasks: [task], error: residency.outOfMemory(bytes, device.space) };
  }
  if (!step) return undefined;
  const bytes = totalBytes(step.operands.map((each) => each.root ?? each));
  return { tasks: [step], error: residency.outOfMemory(bytes, residency.programHost.memory) };
}

/** For when nothing waits for memory: the offered tasks that the policy gave to no device, or else the oldest task. */
export function otherStall(graph: Graph): Stall {
  const pending = graph.tasks.toArray().filter(({ state }) => state !== DORMANT);
  const offered = pending.filter(({ state }) => state === OFFERED);
  const reason =
    offered.length > 0 ? "the policy gave it to no device, although all were idle" : "nothing could release it";
  return { tasks: offered.length > 0 ? offered : pending.slice(0, 1), error: new MillraceError("STALLED", reason) };
}

/** A number that changes whenever anything is evicted or a budget falls, either of which may end a stall. */
export function memoryFingerprint({ spaces }: Topology): number {
  return spaces.reduce((sum, { counters, budget }) => sum + counters.evictions - (budget < Infinity ? budget : 0), 0);
}
