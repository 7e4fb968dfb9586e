import type { Device } from "../core/device.js";
import type { Program } from "../executor/program.js";
import type { Graph } from "../graph/graph.js";

/** Looking further ahead would cost time for each new program, in proportion to the whole graph. */
export const TASKS_CONSULTED = 1024;

/** About `most` programs that the oldest pending tasks may ask of a device, in the order of those tasks. */
export function upcomingPrograms({ tasks }: Graph, device: Device, most: number): Set<Program> {
  const programs = new Set<Program>();
  for (const task of tasks.oldest(TASKS_CONSULTED)) {
    if (programs.size >= most) break;
    const { kernel } = task.work;
    if (kernel && device.accepts(task))
      for (const each of kernel.program.passes ?? [kernel.program]) programs.add(each);
  }
  return programs;
}
