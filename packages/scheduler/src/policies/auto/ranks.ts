import type { PolicyTask } from "../policy.js";
import { MAX_RANK } from "../sorted-tasks.js";
import type { Forecast } from "./forecast.js";

/** A path is critical when it is at least this share of the time that all the work needs on all the devices. */
const CRITICAL_SHARE = 0.25;

/**
 * Gives each task on a critical path a rank in proportion to that path's length. The others get 0, and so keep the
 * submission order, which needs less memory. `tasks` are in submission order.
 */
export function rankCriticalPaths(tasks: readonly PolicyTask[], forecast: Forecast): void {
  const { machine, devices } = forecast;
  const lengths = new Float64Array(tasks.length);
  let evenlySharedMs = 0;
  let longest = 0;
  // Until the last loop, `rank` holds the task's index in `lengths`.
  for (let at = 0; at < tasks.length; at++) tasks[at].rank = at;
  for (let at = tasks.length - 1; at >= 0; at--) {
    const task = tasks[at];
    let tasksPerMs = 0;
    let fastest = Infinity;
    for (const device of devices) {
      const ms = forecast.workMs(task, device);
      tasksPerMs += device.workers / ms;
      fastest = Math.min(fastest, ms);
    }
    let after = 0;
    for (const successor of task.successors) after = Math.max(after, lengths[successor.rank] ?? 0);
    if (fastest < Infinity) {
      if (task.pending) evenlySharedMs += 1 / tasksPerMs;
      after += fastest + (after > 0 ? handOverMs(task) : 0);
    }
    lengths[at] = after;
    longest = Math.max(longest, after);
  }
  for (let at = 0; at < tasks.length; at++) {
    const isCritical = lengths[at] > CRITICAL_SHARE * evenlySharedMs;
    tasks[at].rank = isCritical ? Math.ceil((lengths[at] / longest) * (MAX_RANK - 1)) | 0 : 0;
  }

  /** The time that a result needs to reach another device, given an even chance that it must. */
  function handOverMs(task: PolicyTask): number {
    if (devices.length < 2) return 0;
    let ms = 0;
    for (const [slot, buffer] of task.buffers.entries()) {
      // A buffer that the only successor updates need not move, because that task should run on the same device.
      const isUpdated =
        task.successors.length === 1 && task.successors[0].writes(task.successors[0].buffers.indexOf(buffer));
      if (task.writes(slot) && !isUpdated) ms = Math.max(ms, machine.transferMs(buffer, devices[0], devices[1]));
    }
    return ms / 2;
  }
}
