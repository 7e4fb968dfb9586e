import { ChurnMap, ChurnSet, MillraceError } from "@millrace/memory";
import type { Owner, Task } from "../core/task.js";
import type { TaskOutcome } from "../types/runtime.js";

const FAILURES_LISTED = 5;
const SEVERITY: readonly TaskOutcome[] = ["done", "skipped", "cancelled", "failed"];

interface Waiter {
  /** It waits for the tasks submitted before this index, of which `left` have not settled. */
  readonly before: number;
  left: number;
  readonly resolve: () => void;
}

/**
 * Keeps count of a set of tasks. A failure is kept by the nearest `scope` for its `wait` to report; it passes through
 * a `group`, which is a recursive task, and stops at a `promise`, whose own rejection reports it.
 */
export class Tally implements Owner {
  pending = 0;
  /** How many groups it is, or is inside. */
  readonly depth: number;
  /** The worst that has become of any of its tasks, and the first error that goes with that. */
  worst: TaskOutcome = "done";
  error: MillraceError | undefined;
  /** Its unsettled tasks. The root keeps none, because the graph has them. */
  readonly tasks: ChurnSet<Task> | undefined;
  readonly #watchers: ChurnMap<Task, (task: Task) => void>;
  #failures: MillraceError[] = [];
  #waiters: Waiter[] = [];
  #belowLimit: { readonly limit: number; readonly promise: Promise<void>; readonly resolve: () => void } | undefined;
  #nextIndex = 0;

  constructor(
    readonly parent: Tally | undefined,
    private readonly kind: "scope" | "group" | "promise",
  ) {
    this.depth = (parent?.depth ?? 0) + (kind === "group" ? 1 : 0);
    this.tasks = parent && new ChurnSet();
    this.#watchers = parent ? parent.#watchers : new ChurnMap();
  }

  added(task: Task): void {
    this.pending++;
    this.#nextIndex = task.index + 1;
    this.tasks?.add(task);
    this.parent?.added(task);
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
    return new Promise((resolve) => this.#waiters.push({ before: this.#nextIndex, left: this.pending, resolve }));
  }

  /** All callers must give the same limit. */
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
    const errors = this.#failures;
    this.#failures = [];
    if (errors.length <= 1) return errors[0];
    const [first] = errors;
    const listed = errors.slice(0, FAILURES_LISTED).map(({ message }) => `\n  ${message}`);
    const more = errors.length > FAILURES_LISTED ? `\n  and ${errors.length - FAILURES_LISTED} more` : "";
    const { task, kernel, device, cause } = first;
    return new MillraceError(first.code, `${errors.length} tasks failed:${listed.join("")}${more}`, {
      task,
      kernel,
      device,
      cause,
      errors,
    });
  }

  /** `isConcerned` is false above the scope or the promise that answers for the task. */
  #count(task: Task, isConcerned: boolean): void {
    this.pending--;
    this.tasks?.delete(task);
    const outcome = task.outcome as TaskOutcome;
    if (outcome !== "done" && isConcerned && SEVERITY.indexOf(outcome) > SEVERITY.indexOf(this.worst)) {
      this.worst = outcome;
      this.error = task.error;
    }
    if (outcome === "failed" && isConcerned && this.kind === "scope") this.#failures.push(task.error as MillraceError);
    if (this.#waiters.length > 0) this.#release(task);
    if (this.#belowLimit && this.pending < this.#belowLimit.limit) {
      this.#belowLimit.resolve();
      this.#belowLimit = undefined;
    }
    if (this.parent) this.parent.#count(task, isConcerned && this.kind === "group");
  }

  #release({ index }: Task): void {
    let anyDone = false;
    for (const waiter of this.#waiters) {
      if (index >= waiter.before || --waiter.left > 0) continue;
      waiter.resolve();
      anyDone = true;
    }
    if (anyDone) this.#waiters = this.#waiters.filter(({ left }) => left > 0);
  }
}
