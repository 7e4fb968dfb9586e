import type { PolicyTask } from "../types/policy.js";

/** Negative when `a` should run before `b`. */
export type TaskOrder = (a: PolicyTask, b: PolicyTask) => number;

export const bySubmission: TaskOrder = (a, b) => b.priority - a.priority || a.index - b.index;

export class TaskHeap {
  readonly #tasks: PolicyTask[] = [];

  constructor(private readonly order: TaskOrder) {}

  get first(): PolicyTask | undefined {
    return this.#tasks.at(0);
  }

  push(task: PolicyTask): void {
    const tasks = this.#tasks;
    let at = tasks.length;
    for (; at > 0 && this.order(task, tasks[(at - 1) >> 1]) < 0; at = (at - 1) >> 1) tasks[at] = tasks[(at - 1) >> 1];
    tasks[at] = task;
  }

  pop(): PolicyTask | undefined {
    const tasks = this.#tasks;
    const { first } = this;
    const moved = tasks.pop();
    if (moved === undefined || tasks.length === 0) return first;
    let at = 0;
    for (let child = 1; child < tasks.length; at = child, child = 2 * at + 1) {
      if (child + 1 < tasks.length && this.order(tasks[child + 1], tasks[child]) < 0) child++;
      if (this.order(tasks[child], moved) >= 0) break;
      tasks[at] = tasks[child];
    }
    tasks[at] = moved;
    return first;
  }
}
