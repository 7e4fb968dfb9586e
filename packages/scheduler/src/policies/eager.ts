import type { PolicyFactory } from "../types/policy.js";
import { bySubmission, TaskHeap } from "./task-heap.js";

/** The baseline: any device with room takes the oldest task that it can run. */
export const eager: PolicyFactory = ({ devices }) => {
  const heaps = devices.map(() => new TaskHeap(bySubmission));
  const firstPending = (heap: TaskHeap): ReturnType<TaskHeap["pop"]> => {
    while (heap.first && !waiting.has(heap.first)) heap.pop();
    return heap.first;
  };
  const waiting = new Set<unknown>();
  return {
    ready(task) {
      waiting.add(task);
      for (const device of devices) if (task.canRunOn(device)) heaps[device.index].push(task);
    },
    next(device) {
      const task = firstPending(heaps[device.index]);
      waiting.delete(task);
      return task;
    },
    follow(task, device) {
      const first = firstPending(heaps[device.index]);
      return !first || bySubmission(task, first) < 0;
    },
  };
};
