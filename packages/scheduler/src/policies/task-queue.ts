import { ChurnMap, Heap } from "@millrace/base";
import type { FairShare } from "./fair-share.js";
import type { PolicyTask } from "./policy.js";
import { byUrgency, SortedTasks } from "./sorted-tasks.js";

/** One scope's tasks. `head` and `dueAt` are its keys in the two heaps, as of the last `#refresh`. */
interface ScopeQueue {
  readonly scope: object;
  readonly tasks: SortedTasks;
  head: PolicyTask;
  dueAt: number;
  indexByTurn: number;
  indexByOrder: number;
}

function byTurn(a: ScopeQueue, b: ScopeQueue): number {
  return b.head.priority - a.head.priority || a.dueAt - b.dueAt || a.head.index - b.head.index;
}

/**
 * Offered tasks for one device. Priority comes first, then the scope whose turn it is, and within a scope `order`.
 * Tasks that are no longer offered drop out by themselves.
 */
export class TaskQueue {
  readonly #size = { tasks: 0 };
  readonly #byScope = new ChurnMap<object, ScopeQueue>();
  readonly #byTurn = new Heap<ScopeQueue>(byTurn, (queue, at) => (queue.indexByTurn = at));
  readonly #byOrder: Heap<ScopeQueue>;
  /** The queue of the only scope, even while that is empty. This is the usual case, and it needs no heap. */
  #only: ScopeQueue | undefined;

  constructor(
    private readonly share: FairShare,
    private readonly order = byUrgency,
  ) {
    this.#byOrder = new Heap(
      (a, b) => order(a.head, b.head),
      (queue, at) => (queue.indexByOrder = at),
    );
  }

  /** It may count tasks that have yet to drop out. */
  get length(): number {
    return this.#size.tasks;
  }

  get first(): PolicyTask | undefined {
    return (this.#only ?? this.#next())?.tasks.first;
  }

  /** Whether a task of another scope waits here, which this one should not overtake. */
  hasOtherScopeThan(task: PolicyTask): boolean {
    const { first } = this;
    if (first === undefined || first.priority < task.priority) return false;
    return first.scope !== task.scope || this.#only === undefined;
  }

  push(task: PolicyTask): void {
    if (this.#only?.scope === task.scope) {
      if (this.length === 0) this.share.resume(task.scope);
      return this.#only.tasks.push(task);
    }
    const queue = this.#byScope.get(task.scope) ?? this.#open(task);
    queue.tasks.push(task);
    this.#refresh(queue);
  }

  shift(): PolicyTask | undefined {
    const task = this.first;
    if (task) this.remove(task);
    return task;
  }

  /** Some of the tasks that are next, starting with the first. */
  peek(count: number): PolicyTask[] {
    const { first } = this;
    if (first === undefined) return [];
    const own = this.#queueOf(first);
    const found = own.tasks.peek(count);
    for (const { tasks } of this.#byTurn.items) {
      if (found.length >= count) break;
      if (tasks !== own.tasks) found.push(...tasks.peek(count - found.length));
    }
    return found;
  }

  /** Takes a task that is about to start. It must be the first, or one that `peek` has shown. */
  remove(task: PolicyTask): void {
    this.#queueOf(task).tasks.remove(task);
    this.share.charge(task);
  }

  /** To be called before the queue is thrown away, so that its share stops counting its scopes as waiting. */
  close(): void {
    for (let left = this.#byScope.size; left > 0; left--) this.share.leave();
  }

  #next(): ScopeQueue | undefined {
    const { items } = this.share.isSuspended ? this.#byOrder : this.#byTurn;
    // A scope's key can go stale in the heap, but nearly always by becoming less urgent. So only the top is refreshed.
    while (items.length > 1 && this.#refresh(items[0]));
    return items.at(0);
  }

  #queueOf({ scope }: PolicyTask): ScopeQueue {
    return this.#only ?? (this.#byScope.get(scope) as ScopeQueue);
  }

  #open(head: PolicyTask): ScopeQueue {
    const { share } = this;
    const { scope } = head;
    if (this.#only) this.#refresh(this.#only);
    share.join(scope);
    const tasks = new SortedTasks(share.machine, this.order, this.#size);
    const queue = { scope, tasks, head, dueAt: share.dueAt(scope), indexByTurn: 0, indexByOrder: 0 };
    this.#byScope.set(scope, queue);
    this.#byTurn.push(queue);
    this.#byOrder.push(queue);
    this.#noteScopes();
    return queue;
  }

  /** Updates a scope's position in the heaps, or drops it if it has no task left. False if nothing had changed. */
  #refresh(queue: ScopeQueue): boolean {
    const head = queue.tasks.first;
    const dueAt = this.share.dueAt(queue.scope);
    if (head === queue.head && dueAt === queue.dueAt) return false;
    if (head) {
      queue.head = head;
      queue.dueAt = dueAt;
      this.#byTurn.reorderAt(queue.indexByTurn);
      this.#byOrder.reorderAt(queue.indexByOrder);
    } else {
      this.#byScope.delete(queue.scope);
      this.#byTurn.deleteAt(queue.indexByTurn);
      this.#byOrder.deleteAt(queue.indexByOrder);
      this.share.leave();
      this.#noteScopes();
    }
    return true;
  }

  #noteScopes(): void {
    const { items } = this.#byTurn;
    this.#only = items.length === 1 ? items[0] : undefined;
  }
}
