import { invalid, MillraceError, serialName } from "@millrace/base";
import { type Prerequisite, Task, type TaskOutcome } from "@millrace/scheduler";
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

  get children(): [first: number, end: number] {
    const end = this.waitGroup.nextIndex;
    // A copy makes this object after its steps, of which the last waits for the others.
    return [end === 0 ? 0 : Math.min(this.#index, end - 1), end];
  }

  get gate(): Task | undefined {
    if (this.waitGroup.pending > 0) this.#gate ??= this.context.core.graph.join(this.waitGroup.tasks);
    return this.#gate;
  }
}

/** A promise that knows whether anything has waited for it. `await` calls `then` only on a promise of a subclass. */
class WatchedPromise<T> extends Promise<T> {
  static override readonly [Symbol.species] = Promise;
  #isAwaited = false;
  #onAwaited: (() => void) | undefined;
  /** Called for each `then`. An `await` gives both handlers, and a callback seldom does. */
  onThen: ((isCallback: boolean) => void) | undefined;

  /** Lets it reject without that being an unhandled rejection. `onAwaited` is called if anything does handle it. */
  markHandled(onAwaited: () => void): void {
    if (this.#isAwaited) return onAwaited();
    this.#onAwaited = onAwaited;
    super.then(undefined, () => {});
  }

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<A = T, B = never>(
    onFulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#isAwaited = true;
    this.#onAwaited?.();
    this.onThen?.(!onFulfilled || !onRejected);
    return super.then(onFulfilled, onRejected);
  }
}

const NO_OUTPUTS = Object.freeze({});

/** What only some tasks need. */
interface Extras {
  done?: Promise<void>;
  result?: Promise<unknown>;
  outputs?: object;
  /** What to call when the task settles. They share one watcher, because a task can have no more. */
  waiting?: (() => void)[];
}

/**
 * What `submit` returns. Its promises are made only if they are asked for. `outputs` and `result` have the type `never`
 * so that it can stand for the task of any kernel.
 */
export class UserTask implements PublicTask {
  readonly #context: Context;
  readonly #subject: Task | ExpandedTask;
  #extras: Extras | undefined;

  static prerequisiteOf(value: unknown, context: Context): Prerequisite | undefined {
    return value instanceof UserTask && value.#context === context ? value.#subject : undefined;
  }

  static setOutputs(task: UserTask, outputs: object): void {
    (task.#extras ??= {}).outputs = outputs;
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
    return ((this.#extras ??= {}).done ??= this.#promiseOf(() => {}));
  }

  get result(): Promise<never> {
    return ((this.#extras ??= {}).result ??= this.#promiseOf(() => this.#returnedValue())) as Promise<never>;
  }

  get outputs(): never {
    return (this.#extras?.outputs ?? NO_OUTPUTS) as never;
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

  /** A promise of `value()` once the task has succeeded. */
  #promiseOf<T>(value: () => T): Promise<T> {
    let resolve!: (value: T) => void;
    let reject!: (error: unknown) => void;
    const promise = new WatchedPromise<T>((...ends) => ([resolve, reject] = ends));
    const resume = this.#context.core.graph.tracers && this.#traceWaitsFor(promise);
    this.#whenSettled(() => {
      resume?.();
      try {
        if (this.status !== "done") throw this.#rejection();
        resolve(value());
      } catch (error) {
        promise.markHandled(() => this.#observeFailures());
        reject(error);
      }
    });
    return promise;
  }

  /** Tells the tracers if the program waits for the promise. Returns what to call as the task settles. */
  #traceWaitsFor(promise: WatchedPromise<unknown>): () => void {
    let resume: (() => void) | undefined;
    promise.onThen = (isCallback) => {
      if (!(resume && isCallback)) resume = this.#context.noteWaiting(this.#subject, isCallback);
    };
    return () => {
      // A promise that the program holds must not keep its task alive.
      promise.onThen = undefined;
      resume?.();
    };
  }

  #returnedValue(): unknown {
    const subject = this.#subject;
    if (subject instanceof ExpandedTask || !subject.work.program?.returns)
      throw invalid(`task "${this.id}" has no result, which takes a kernel with a cpu body and returns: true`);
    const value = Task.returnedValues.get(subject);
    Task.returnedValues.delete(subject);
    return value;
  }

  #whenSettled(then: () => void): void {
    const subject = this.#subject;
    if (subject.outcome !== undefined) return then();
    if (subject instanceof ExpandedTask) return void subject.waitGroup.whenSettled().then(then);
    const waiting = ((this.#extras ??= {}).waiting ??= []);
    if (waiting.push(then) === 1) this.#context.root.watch(subject, () => waiting.forEach((each) => each()));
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
