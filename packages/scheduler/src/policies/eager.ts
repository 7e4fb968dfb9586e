import { fairSharesOf } from "./fair-share.js";
import type { PolicyFactory } from "./policy.js";
import { byUrgency } from "./sorted-tasks.js";
import { TaskQueue } from "./task-queue.js";

/** The baseline: any device with room takes the oldest task that it can run. */
export const eager: PolicyFactory = (machine) => {
  const { devices } = machine;
  const queues = fairSharesOf(machine).map((share) => new TaskQueue(share));
  return {
    ready(task) {
      for (const device of devices) if (task.canRunOn(device)) queues[device.index].push(task);
    },
    next: (device) => queues[device.index].shift(),
    follow(task, device) {
      const queue = queues[device.index];
      const { first } = queue;
      return !first || (byUrgency(task, first) < 0 && !queue.hasOtherScopeThan(task));
    },
  };
};
