import { MillraceError, serialName } from "@millrace/base";
import type { Prerequisite, Task, TaskOutcome } from "@millrace/scheduler";
import type { Task as PublicTask } from "../types/task.js";
import type { Context } from "./context.js";
import type { WaitGroup } from "./wait-group.js";

/** Cancels those of the tasks that have not started. True if there were any. */
export function cancelAll({ core, engine }: Context, tasks: readonly Task[], error: MillraceError): boolean {
  let any = false;
  for (const task of tasks) any = core.cancel(task, error) || any;
  engine.requestPump();
  return any;
}

/** The children of a recursive task. */
export class ExpandedTask implements Prerequisite {
  readonly #index: number;
  #gate: Task | undefined;

  /** Without an id, it is named after its kernel and its place in the order, if anything asks. */
  constructor(
    private readonly context: Context,
    readonly waitGroup: WaitGroup,
    private readonly givenId: string | undefined,
    private readonly kernelName?: string,
  ) {
    this.#index = context.core.graph.nextIndex;
  }

  get id(): string {
    return this.givenId ?? serialName(`${this.kernelName}#`, this.#index);
  }

  get outcome(): TaskOutcome | undefined {
    return this.waitGroup.pending === 0 ? this.waitGroup.worst : undefined;
  }

  get error(): MillraceError | undefined {
    return this.waitGroup.error;
  }

  get gate(): Task | undefined {
    if (this.waitGroup.pending > 0) this.#gate ??= this.context.core.graph.join(this.waitGroup.tasks);
    return this.#gate;
  }
}

/** A promise that knows whether anything has waited for it. `await` calls `then` only on a promise of a subclass. */
class WatchedPromise extends Promise<void> {
  static override readonly [Symbol.species] = Promise;
  #isAwaited = false;
  #onAwaited: (() => void) | undefined;

  /** Lets it reject without that being an unhandled rejection. `onAwaited` is called if anything does handle it. */
  markHandled(onAwaited: () => void): void {
    if (this.#isAwaited) return onAwaited();
    this.#onAwaited = onAwaited;
    super.then(undefined, () => {});
  }

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = void, B = never>(
    onFulfilled?: ((value: void) => A | PromiseLike<A>) | null,
    onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#isAwaited = true;
    this.#onAwaited?.();
    return super.then(onFulfilled, onRejected);
  }
}

/** What `submit` returns. Its promise is made only if it is asked for. */
export class UserTask implements PublicTask {
  readonly #context: Context;
  readonly #subject: Task | ExpandedTask;
  #done: WatchedPromise | undefined;

  static prerequisiteOf(value: unknown, context: Context): Prerequisite | undefined {
    return value instanceof UserTask && value.#context === context ? value.#subject : undefined;
  }

  constructor(context: Context, subject: Task | ExpandedTask) {
    this.#context = context;
    this.#subject = subject;
  }

  get id(): string {
    return this.#subject.id;
  }

  get status(): PublicTask["status"] {
    return this.#subject.outcome ?? "pending";
  }

  get done(): Promise<void> {
    if (this.#done) return this.#done;
    let resolve!: () => void;
    let reject!: (error: unknown) => void;
    const done = (this.#done = new WatchedPromise((...ends) => ([resolve, reject] = ends)));
    this.#whenSettled(() => {
      if (this.status === "done") return resolve();
      done.markHandled(() => this.#observeFailures());
      reject(this.#rejection());
    });
    return done;
  }

  cancel(): boolean {
    const subject = this.#subject;
    if (subject.outcome !== undefined) return false;
    const error = new MillraceError("CANCELLED", `task "${this.id}" was cancelled`, { task: this.id });
    return cancelAll(this.#context, subject instanceof ExpandedTask ? subject.waitGroup.tasks : [subject], error);
  }

  [Symbol.for("nodejs.util.inspect.custom")](): object {
    return { id: this.id, status: this.status };
  }

  #whenSettled(then: () => void): void {
    const subject = this.#subject;
    if (subject.outcome !== undefined) then();
    else if (subject instanceof ExpandedTask) void subject.waitGroup.whenSettled().then(then);
    else this.#context.root.watch(subject, then);
  }

  #observeFailures(): void {
    const subject = this.#subject;
    if (subject.error === undefined) return;
    const others = subject instanceof ExpandedTask ? subject.waitGroup.failures : [];
    for (const error of [subject.error, ...others]) this.#context.unobserved.observe(error);
  }

  #rejection(): MillraceError | undefined {
    const { outcome, error: cause } = this.#subject;
    if (outcome !== "skipped") return cause;
    return new MillraceError("SKIPPED", `task "${this.id}" was skipped because ${cause?.message}`, {
      task: this.id,
      cause,
    });
  }
}
