import type { Program } from "@millrace/devices";
import type { Device } from "../core/device.js";
import type { Graph } from "../core/graph.js";

const TASKS_CONSULTED = 1024;
/** Some of them may end up elsewhere, and closing waits for whatever is being compiled. */
const MOST_PROGRAMS = 16;

/** What the oldest pending tasks may ask of a GPU. While it has to wait for one shader, it can compile these too. */
export function programsAhead({ tasks }: Graph, device: Device): Set<Program> {
  const programs = new Set<Program>();
  // A software adapter may take seconds over each, on the cores that run the tasks.
  if (device.spec.software) return programs;
  for (const task of tasks.oldest(TASKS_CONSULTED)) {
    const { kernel } = task.work;
    if (kernel && device.accepts(task)) programs.add(kernel.program);
    if (programs.size === MOST_PROGRAMS) break;
  }
  return programs;
}
