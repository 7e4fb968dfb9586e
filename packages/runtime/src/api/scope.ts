import { resolve } from "node:path";
import { types } from "node:util";
import {
  ARRAY_TYPES,
  type ArrayOf,
  type ByteSize,
  checkKeys,
  ChurnSet,
  type ElementType,
  formatBytes,
  MillraceError,
  parseByteSize,
  volume,
} from "@millrace/base";
import type { MemoryStore, Store } from "@millrace/memory";
import {
  exportTasks,
  inScopeOf,
  NO_PARAMS,
  type Operand,
  REFRESH,
  Task,
  unshaped,
  type Work,
} from "@millrace/scheduler";
import type { TaskBuffer } from "../types/buffer.js";
import type { Scope } from "../types/runtime.js";
import type { Context } from "./context.js";
import { checkArray, checkPath } from "./create-buffer.js";
import { allOver, save } from "./save.js";
import { Submitter } from "./submitter.js";
import { cancelAll } from "./user-task.js";
import { WaitGroup } from "./wait-group.js";

/** A submitter that can also hand values back, be waited for, and be cancelled. */
export class TaskScope extends Submitter implements Scope {
  #closed: Promise<void> | undefined;
  #stopListening: (() => void) | undefined;
  /** Callers of `ready`, who need not go on waiting once the scope is aborted. */
  readonly #heldBack = new ChurnSet<() => void>();

  static open(context: Context, signal: AbortSignal | undefined): TaskScope {
    const scope = new TaskScope(context, new WaitGroup(context.root, "scope"), { ...context.defaults, scope: {} });
    const abort = (): void => {
      const error = new MillraceError("CANCELLED", "the scope was aborted", { cause: signal?.reason });
      scope.refusal ??= error;
      scope.#cancel(error);
      context.hostRoom.withdraw(scope.inherited.scope);
      for (const wake of scope.#heldBack) wake();
    };
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort, { once: true });
    scope.#stopListening = () => signal?.removeEventListener("abort", abort);
    return scope;
  }

  async read<T extends ElementType>(
    buffer: TaskBuffer<T>,
    options: { readonly into?: ArrayOf<T> } = {},
  ): Promise<ArrayOf<T>> {
    const operand = this.operand(buffer, "the buffer to read");
    checkKeys(options, ["into"], "the options of read");
    const array =
      options.into === undefined ? newArray(operand) : checkArray(options.into, operand, "the array to read into");
    const shared = types.isSharedArrayBuffer(array.buffer) ? this.context.engine.borrow(array.buffer) : undefined;
    const target: Store = shared
      ? { kind: "memory", arena: shared.arena, offset: array.byteOffset }
      : { kind: "array", array };
    const base = unshaped(operand);
    const replica = base.replicas[this.context.core.residency.programHost.memory.index];
    const borrowed = replica?.borrowed ? (replica.store as MemoryStore) : undefined;
    const isInPlace = shared !== undefined && borrowed?.arena === shared.arena && borrowed.offset === array.byteOffset;
    try {
      const refreshed = borrowed && this.deliver(REFRESH, base);
      const parts = isInPlace ? [] : exportTasks("read", operand, () => target);
      await allOver([refreshed, ...parts.map((part) => this.deliver(part.work, part.operand))]);
    } finally {
      shared?.release();
    }
    return array as ArrayOf<T>;
  }

  async save(buffer: TaskBuffer, path: string | URL): Promise<void> {
    const operand = this.operand(buffer, "the buffer to save");
    const file = resolve(checkPath(path, "the file to save"));
    await this.cover(save(this.context.files, operand, file, (work, part) => this.deliver(work, part)));
  }

  async ready(request?: { readonly bytes?: ByteSize }): Promise<void> {
    const { root, options, engine, hostRoom } = this.context;
    if (request !== undefined) checkKeys(request, ["bytes"], "the options of ready");
    const bytes = request?.bytes === undefined ? undefined : parseByteSize(request.bytes, "bytes");
    const turn = engine.yieldIfDue();
    if (turn) await turn;
    if (root.pending >= options.maxPending && !this.refusal)
      await this.#unlessAborted(root.whenBelow(options.maxPending));
    const room = this.refusal ? undefined : hostRoom.request(this.inherited.scope, bytes);
    if (room) await this.#unlessAborted(room);
  }

  async wait(): Promise<void> {
    await this.whenOver();
    const failure = this.waitGroup.takeFailures();
    if (failure) throw failure;
  }

  cancel(): void {
    this.#cancel(new MillraceError("CANCELLED", "the work was cancelled"));
  }

  close(): Promise<void> {
    return (this.#closed ??= this.shutDown());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected async shutDown(): Promise<void> {
    this.refusal = new MillraceError("CLOSED", "the scope has been closed");
    this.context.hostRoom.withdraw(this.inherited.scope);
    this.disposeOwned();
    await this.whenOver();
    this.#stopListening?.();
    await this.warnOfUnobserved(this.waitGroup.failures);
  }

  /** Warns of those of the failures that nothing has awaited. By default it looks at all in the runtime. */
  protected async warnOfUnobserved(failures?: readonly MillraceError[]): Promise<void> {
    const warning = this.context.unobserved.takeWarning(failures);
    if (!warning) return;
    this.context.core.observers.warning?.(warning.message, warning.cause);
    // Node prints a warning on the next tick, and the program may exit as soon as this resolves.
    await new Promise((printed) => process.nextTick(printed));
  }

  /** Resolves when everything that has been asked of it so far is over. */
  protected whenOver(): Promise<unknown> {
    const { waitGroup } = this;
    const settled = waitGroup.whenSettled();
    const resume = waitGroup.pending > 0 && this.context.noteWaiting();
    if (resume) void settled.then(resume);
    return waitGroup.saves?.size ? Promise.allSettled([settled, ...waitGroup.saves]) : settled;
  }

  /** Has `wait` and `close` cover work that is done partly outside the graph. */
  protected async cover<T>(work: Promise<T>): Promise<T> {
    const waitGroups = [this.waitGroup, this.context.root];
    for (const waitGroup of waitGroups) (waitGroup.saves ??= new Set()).add(work);
    try {
      return await work;
    } finally {
      for (const waitGroup of waitGroups) waitGroup.saves?.delete(work);
    }
  }

  #unlessAborted(promise: Promise<void>): Promise<void> {
    const resume = this.context.noteWaiting();
    if (resume) void promise.then(resume);
    return new Promise((wake) => {
      this.#heldBack.add(wake);
      void promise.then(() => this.#heldBack.delete(wake) && wake());
    });
  }

  #cancel(error: MillraceError): void {
    const { context, waitGroup } = this;
    const tasks = waitGroup.parent
      ? waitGroup.tasks
      : context.core.graph.tasks.toArray().filter(({ counter }) => counter);
    cancelAll(context, tasks, error);
  }

  /** Runs a step that takes the operand's value somewhere. Its failure is reported by the promise alone. */
  protected deliver(work: Work, operand: Operand): Promise<void> {
    return new Promise((done, reject) => {
      const waitGroup = new WaitGroup(this.waitGroup, "promise");
      const task = new Task(work, [operand], NO_PARAMS, inScopeOf(this.inherited), waitGroup);
      let resume: (() => void) | undefined;
      waitGroup.watch(task, ({ outcome, error }) => {
        resume?.();
        if (outcome === "done") return done();
        const cause = outcome === "cancelled" || work.step?.ignoresPoison ? undefined : task.operands[0].poison;
        if (!cause) return reject(error);
        this.context.unobserved.observe(cause);
        reject(new MillraceError("POISONED", `"${operand.name}" has no value, because ${cause.message}`, { cause }));
      });
      this.enter(task);
      if (task.outcome === undefined) resume = this.context.noteWaiting(task);
    });
  }
}

function newArray({ name, type, shape, bytes }: Operand): ArrayOf {
  try {
    return new ARRAY_TYPES[type](volume(shape));
  } catch (cause) {
    const message = `"${name}" (${formatBytes(bytes)}) does not fit in one array; read its tiles, or save it`;
    throw new MillraceError("OUT_OF_MEMORY", message, { cause });
  }
}
