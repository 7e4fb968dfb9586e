import { ChurnMap, type MillraceError, Queue } from "@millrace/base";
import type { Task, TaskCounter, TaskOutcome } from "@millrace/scheduler";
import { combined, type UnobservedFailures } from "./failures.js";

const SEVERITY: readonly TaskOutcome[] = ["done", "skipped", "cancelled", "failed"];

interface Waiter {
  /** It waits for the tasks submitted before this index. */
  readonly before: number;
  /** How many of those have not settled, leaving out the ones that an earlier waiter counts. */
  left: number;
  readonly resolve: () => void;
}

/**
 * Keeps count of a set of tasks. A failure is kept by the nearest `scope` for its `wait` to report; it passes through
 * an `expansion`, which is a recursive task, and stops at a `promise`, whose own rejection reports it.
 */
export class WaitGroup implements TaskCounter {
  pending = 0;
  /** How many recursive tasks enclose its tasks. */
  readonly depth: number;
  /** The worst outcome among its tasks, and the first error with that outcome. */
  worst: TaskOutcome = "done";
  error: MillraceError | undefined;
  /** Saves that are under way. They do part of their work outside the graph, which `wait` and `close` must cover. */
  saves: Set<Promise<unknown>> | undefined;
  /** An expansion keeps all its failures, and a scope those that its `wait` has yet to report. */
  failures: MillraceError[] = [];
  onSettled: (() => void) | undefined;
  /** The index after that of its latest task, or 0 if it has had none. */
  nextIndex = 0;
  readonly #watchers: ChurnMap<Task, (task: Task) => void>;
  /** Its tasks, of which the settled ones are swept out in bulk. The root keeps none, because the graph has them. */
  #tasks: Task[] | undefined;
  #waiters: Queue<Waiter> | undefined;
  /** The sum of the waiters' `left`. */
  #awaited = 0;
  #belowLimit: { readonly limit: number; readonly promise: Promise<void>; readonly resolve: () => void } | undefined;

  constructor(
    readonly parent: WaitGroup | undefined,
    private readonly kind: "scope" | "expansion" | "promise",
    private readonly unobserved: UnobservedFailures | undefined = parent?.unobserved,
  ) {
    this.depth = (parent?.depth ?? 0) + (kind === "expansion" ? 1 : 0);
    this.#watchers = parent ? parent.#watchers : new ChurnMap();
  }

  /** A snapshot of its unsettled tasks, unless it is the root. */
  get tasks(): Task[] {
    return this.#tasks?.filter(({ outcome }) => outcome === undefined) ?? [];
  }

  added(task: Task): void {
    this.pending++;
    this.nextIndex = task.index + 1;
    if (this.parent === undefined) return;
    if (this.#tasks) this.#tasks.push(task);
    else this.#tasks = [task];
    this.parent.added(task);
  }

  settled(task: Task): void {
    if (this.#watchers.size > 0) {
      this.#watchers.get(task)?.(task);
      this.#watchers.delete(task);
    }
    this.#count(task, true);
  }

  /** A task can have one watcher, which is called as it settles. */
  watch(task: Task, watcher: (task: Task) => void): void {
    this.#watchers.set(task, watcher);
  }

  /** Resolves when the tasks added so far have settled, however many follow. */
  whenSettled(): Promise<void> {
    if (this.pending === 0) return Promise.resolve();
    const left = this.pending - this.#awaited;
    this.#awaited = this.pending;
    return new Promise((resolve) => (this.#waiters ??= new Queue()).push({ before: this.nextIndex, left, resolve }));
  }

  /** Resolves once fewer than `limit` tasks are pending. Callers share one promise, so all must give the same limit. */
  whenBelow(limit: number): Promise<void> {
    if (this.pending < limit) return Promise.resolve();
    if (!this.#belowLimit) {
      let resolve!: () => void;
      const promise = new Promise<void>((done) => (resolve = done));
      this.#belowLimit = { limit, promise, resolve };
    }
    return this.#belowLimit.promise;
  }

  /** The failures that have not been reported, as one error. */
  takeFailures(): MillraceError | undefined {
    const errors = this.failures;
    this.failures = [];
    for (const error of errors) this.unobserved?.observe(error);
    return errors.length === 0 ? undefined : combined(errors);
  }

  /**
   * Counts a settled task here and in every ancestor. `recordsOutcome` is true up to the nearest scope or promise,
   * which reports the task's failure, and false above it.
   */
  #count(task: Task, recordsOutcome: boolean): void {
    if (--this.pending === 0) this.#tasks = undefined;
    else if (this.#tasks && this.#tasks.length > 2 * this.pending + 16) this.#tasks = this.tasks;
    if (recordsOutcome && task.outcome !== "done") this.#noteUnsuccessful(task.outcome as TaskOutcome, task.error);
    if (this.#awaited > 0) this.#release(task, this.#waiters as Queue<Waiter>);
    this.onSettled?.();
    if (this.#belowLimit && this.pending < this.#belowLimit.limit) {
      this.#belowLimit.resolve();
      this.#belowLimit = undefined;
    }
    if (this.parent) this.parent.#count(task, recordsOutcome && this.kind === "expansion");
  }

  #noteUnsuccessful(outcome: TaskOutcome, error: MillraceError | undefined): void {
    if (SEVERITY.indexOf(outcome) > SEVERITY.indexOf(this.worst)) [this.worst, this.error] = [outcome, error];
    if (outcome !== "failed" || error === undefined) return;
    this.failures.push(error);
    if (this.kind === "scope") this.unobserved?.add(error);
  }

  #release({ index }: Task, waiters: Queue<Waiter>): void {
    let low = 0;
    let high = waiters.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((waiters.at(middle) as Waiter).before > index) high = middle;
      else low = middle + 1;
    }
    if (low === waiters.length) return;
    (waiters.at(low) as Waiter).left--;
    this.#awaited--;
    while (waiters.first?.left === 0) waiters.shift()?.resolve();
  }
}
