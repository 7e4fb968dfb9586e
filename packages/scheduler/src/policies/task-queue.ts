import { Queue } from "../core/queue.js";
import type { PolicyMachine, PolicyTask } from "../types/policy.js";

/** Negative when `a` should run before `b`. */
export function byUrgency(a: PolicyTask, b: PolicyTask): number {
  return b.priority - a.priority || b.rank - a.rank || a.index - b.index;
}

export function moreUrgent(a: PolicyTask | undefined, b: PolicyTask | undefined): PolicyTask | undefined {
  return a === undefined || (b !== undefined && byUrgency(b, a) < 0) ? b : a;
}

/** Ranks stay small integers, which V8 stores in the task itself. */
export const MAX_RANK = 2 ** 30 - 1;
/** The most tasks that `peek` shows. */
export const MAX_PEEK = 256;

/**
 * Offered tasks, the most urgent first. Those that are no longer offered drop out by themselves. Tasks that arrive in
 * order take constant time, and the others logarithmic.
 */
export class TaskQueue {
  /** Sorted, and more urgent than all the rest. It is empty unless someone peeks. */
  #front: PolicyTask[] = [];
  readonly #inOrder = new Queue<PolicyTask>();
  #newestInOrder: PolicyTask | undefined;
  readonly #heap: PolicyTask[] = [];

  constructor(
    private readonly machine: PolicyMachine,
    private readonly order = byUrgency,
  ) {}

  /** It may count tasks that have yet to drop out. */
  get length(): number {
    return this.#front.length + this.#inOrder.length + this.#heap.length;
  }

  get first(): PolicyTask | undefined {
    for (;;) {
      const task = this.#front.length > 0 ? this.#front[0] : this.#firstOfRest();
      if (task === undefined || this.machine.isOffered(task)) return task;
      this.remove(task);
    }
  }

  push(task: PolicyTask): void {
    const front = this.#front;
    if (front.length === 0 || this.order(task, front[front.length - 1]) > 0) return this.#pushToRest(task);
    front.splice(
      front.findIndex((other) => this.order(task, other) <= 0),
      0,
      task,
    );
    if (front.length > MAX_PEEK) this.#pushToRest(front.pop() as PolicyTask);
  }

  shift(): PolicyTask | undefined {
    const task = this.first;
    if (task) this.remove(task);
    return task;
  }

  /** The most urgent tasks, in order. */
  peek(count: number): PolicyTask[] {
    const front = (this.#front = this.#front.filter((task) => this.machine.isOffered(task)));
    for (let task; front.length < Math.min(count, MAX_PEEK) && (task = this.#firstOfRest());) {
      this.#shiftRest(task);
      if (this.machine.isOffered(task)) front.push(task);
    }
    return front.slice(0, count);
  }

  /** The task must be the first, or one that `peek` has shown. */
  remove(task: PolicyTask): void {
    if (this.#front.length > 0) this.#front.splice(this.#front.indexOf(task), 1);
    else this.#shiftRest(task);
  }

  #firstOfRest(): PolicyTask | undefined {
    const { first } = this.#inOrder;
    return this.#heap.length === 0 || (first && this.order(first, this.#heap[0]) <= 0) ? first : this.#heap[0];
  }

  #pushToRest(task: PolicyTask): void {
    if (this.#inOrder.length === 0 || this.order(this.#newestInOrder as PolicyTask, task) < 0) {
      this.#inOrder.push((this.#newestInOrder = task));
      return;
    }
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && this.order(task, heap[(at - 1) >> 1]) < 0; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = task;
  }

  #shiftRest(first: PolicyTask): void {
    if (first === this.#inOrder.first) return void this.#inOrder.shift();
    const heap = this.#heap;
    const moved = heap.pop() as PolicyTask;
    if (heap.length === 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && this.order(heap[child + 1], heap[child]) < 0) child++;
      if (this.order(heap[child], moved) >= 0) break;
      heap[at] = heap[child];
    }
    heap[at] = moved;
  }
}
