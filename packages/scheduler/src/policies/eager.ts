import type { PolicyFactory } from "../types/policy.js";
import { byUrgency, TaskQueue } from "./task-queue.js";

/** The baseline: any device with room takes the oldest task that it can run. */
export const eager: PolicyFactory = (machine) => {
  const { devices } = machine;
  const queues = devices.map(() => new TaskQueue(machine));
  return {
    ready(task) {
      for (const device of devices) if (task.canRunOn(device)) queues[device.index].push(task);
    },
    next: (device) => queues[device.index].shift(),
    follow(task, device) {
      const { first } = queues[device.index];
      return !first || byUrgency(task, first) < 0;
    },
  };
};
