import { Heap, Queue } from "@millrace/base";
import type { PolicyMachine, PolicyTask } from "./policy.js";

/** Negative when `a` should run before `b`. */
export function byUrgency(a: PolicyTask, b: PolicyTask): number {
  return b.priority - a.priority || b.rank - a.rank || a.index - b.index;
}

/** Ranks stay small integers, which V8 stores in the task itself. */
export const MAX_RANK = 2 ** 30 - 1;
/** The most tasks that `peek` shows. */
export const MAX_PEEK = 256;

/**
 * Offered tasks, the most urgent first. Those that are no longer offered drop out by themselves. Tasks that arrive in
 * order take constant time, and the others logarithmic.
 */
export class SortedTasks {
  /** The tasks that `peek` has shown, sorted. They are more urgent than all the rest. */
  #front: PolicyTask[] = [];
  readonly #inOrder = new Queue<PolicyTask>();
  #newestInOrder: PolicyTask | undefined;
  readonly #heap: Heap<PolicyTask>;

  constructor(
    private readonly machine: PolicyMachine,
    private readonly order: typeof byUrgency,
    /** A count of tasks that it shares with the other scopes of its `TaskQueue`. */
    private readonly size: { tasks: number },
  ) {
    this.#heap = new Heap(order);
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
    this.size.tasks++;
    if (front.length === 0 || this.order(task, front[front.length - 1]) > 0) return this.#pushToRest(task);
    front.splice(
      front.findIndex((other) => this.order(task, other) <= 0),
      0,
      task,
    );
    if (front.length > MAX_PEEK) this.#pushToRest(front.pop() as PolicyTask);
  }

  /** The most urgent tasks, in order. */
  peek(count: number): PolicyTask[] {
    const front = this.#front.filter((task) => this.machine.isOffered(task));
    this.size.tasks -= this.#front.length - front.length;
    this.#front = front;
    for (let task; front.length < Math.min(count, MAX_PEEK) && (task = this.#firstOfRest());) {
      this.#shiftRest(task);
      if (this.machine.isOffered(task)) front.push(task);
      else this.size.tasks--;
    }
    return front.slice(0, count);
  }

  /** The task must be the first, or one that `peek` has shown. */
  remove(task: PolicyTask): void {
    this.size.tasks--;
    if (this.#front.length > 0) this.#front.splice(this.#front.indexOf(task), 1);
    else this.#shiftRest(task);
  }

  #firstOfRest(): PolicyTask | undefined {
    const { first } = this.#inOrder;
    const { items } = this.#heap;
    return items.length === 0 || (first && this.order(first, items[0]) <= 0) ? first : items[0];
  }

  #pushToRest(task: PolicyTask): void {
    if (this.#inOrder.length === 0 || this.order(this.#newestInOrder as PolicyTask, task) < 0) {
      this.#inOrder.push((this.#newestInOrder = task));
    } else this.#heap.push(task);
  }

  #shiftRest(first: PolicyTask): void {
    if (first === this.#inOrder.first) this.#inOrder.shift();
    else this.#heap.deleteAt(0);
  }
}
