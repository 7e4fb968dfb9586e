import type { CostModel, Device, Task } from "@millrace/scheduler";

/**
 * Call this before the tasks run, because a retired task drops its operands and successors. The function returned gives
 * a time that no schedule of the tasks that ran can beat: their longest path, or their work shared perfectly.
 */
export function prepareLowerBound(tasks: readonly Task[], devices: readonly Device[], costs: CostModel): () => number {
  const successors = tasks.map((task) => [...task.successors]);
  const times = devices.map((device) =>
    Float64Array.from(tasks, (task) => (device.accepts(task) ? costs.runMs(task, device) : Infinity)),
  );

  /** The task's least time on any device, where a device's time counts `weights` times. */
  const leastMs = (at: number, weights: readonly number[]): number => {
    let least = Infinity;
    for (const [index, weight] of weights.entries()) {
      if (times[index][at] < Infinity) least = Math.min(least, times[index][at] * weight);
    }
    return least < Infinity && tasks[at].outcome === "done" ? least : 0;
  };

  // For any weights, the workers' weighted busy time is at least the sum of each task's least weighted time. So every
  // choice of weights gives a lower bound.
  const sharedMs = (weights: readonly number[]): number => {
    const capacity = devices.reduce((sum, { workers }, index) => sum + workers * weights[index], 0);
    return capacity > 0 ? tasks.reduce((sum, _, at) => sum + leastMs(at, weights), 0) / capacity : 0;
  };

  return () => {
    const equal = devices.map(() => 1);
    const first = tasks.at(0)?.index ?? 0;
    const startsAt = new Float64Array((tasks.at(-1)?.index ?? 0) - first + 1);
    let longest = 0;
    for (const [at, { index }] of tasks.entries()) {
      const endsAt = startsAt[index - first] + leastMs(at, equal);
      for (const next of successors[at]) startsAt[next.index - first] = Math.max(startsAt[next.index - first], endsAt);
      longest = Math.max(longest, endsAt);
    }
    return Math.max(longest, sharedMs(equal), sharedMs(times.map(speedOf)));
  };
}

function speedOf(times: Float64Array): number {
  const possible = times.filter((ms) => ms < Infinity);
  const total = possible.reduce((sum, ms) => sum + ms, 0);
  return total > 0 ? possible.length / total : 0;
}
