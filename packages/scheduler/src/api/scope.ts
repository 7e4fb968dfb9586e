import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { types } from "node:util";
import {
  ARRAY_TYPES,
  type ArrayOf,
  ChurnSet,
  type ElementType,
  formatBytes,
  type MemoryStore,
  messageOf,
  MillraceError,
  npyHeader,
  type Store,
  volume,
} from "@millrace/memory";
import { checkKeys } from "../checks.js";
import type { Operand } from "../core/operand.js";
import { exportTasks, REFRESH } from "../core/operations.js";
import { Task, type Work } from "../core/task.js";
import type { TaskBuffer } from "../types/buffer.js";
import type { Scope } from "../types/runtime.js";
import { BufferHandle } from "./buffer-handle.js";
import type { Context } from "./context.js";
import { checkArray, checkPath } from "./create-buffer.js";
import { Submitter } from "./submitter.js";
import { Tally } from "./tally.js";
import { cancelAll } from "./task-handle.js";

/** A submitter that can also hand values back, be waited for, and be cancelled. */
export class TaskScope extends Submitter implements Scope {
  #closed: Promise<void> | undefined;
  #stopListening: (() => void) | undefined;
  /** Callers of `ready`, who need not go on waiting once the scope is aborted. */
  readonly #heldBack = new ChurnSet<() => void>();

  static open(context: Context, signal: AbortSignal | undefined): TaskScope {
    const scope = new TaskScope(context, new Tally(context.root, "scope"));
    const abort = (): void => {
      const error = new MillraceError("CANCELLED", "the scope was aborted", { cause: signal?.reason });
      scope.refusal ??= error;
      scope.#cancel(error);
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
    const loan = types.isSharedArrayBuffer(array.buffer) ? this.context.driver.borrow(array.buffer) : undefined;
    const target: Store = loan
      ? { kind: "memory", arena: loan.arena, offset: array.byteOffset }
      : { kind: "array", array };
    const replica = operand.replicas[this.context.core.residency.host.index];
    const borrowed = replica?.borrowed ? (replica.store as MemoryStore) : undefined;
    const isInPlace = loan !== undefined && borrowed?.arena === loan.arena && borrowed.offset === array.byteOffset;
    try {
      const refreshed = borrowed && this.#deliver(REFRESH, operand);
      await allOver([refreshed, ...(isInPlace ? [] : this.#export("read", operand, () => target))]);
    } finally {
      loan?.release();
    }
    return array as ArrayOf<T>;
  }

  async save(buffer: TaskBuffer, path: string | URL): Promise<void> {
    const operand = this.operand(buffer, "the buffer to save");
    const file = resolve(checkPath(path, "the file to save"));
    const saving = this.context.files.replace(file, (readers, earlier) =>
      this.#save(operand, file, [earlier, this.#detach(readers)]),
    );
    this.context.chores.set(saving, this.tally);
    try {
      await saving;
    } finally {
      this.context.chores.delete(saving);
    }
  }

  async ready(): Promise<void> {
    const { root, options, driver } = this.context;
    const turn = driver.breathe();
    if (turn) await turn;
    if (root.pending < options.maxPending || this.refusal) return;
    await new Promise<void>((wake) => {
      this.#heldBack.add(wake);
      void root.whenBelow(options.maxPending).then(() => this.#heldBack.delete(wake) && wake());
    });
  }

  async wait(): Promise<void> {
    await this.whenOver();
    const failure = this.tally.takeFailures();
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
    this.disposeOwned();
    await this.whenOver();
    this.#stopListening?.();
  }

  /** Resolves when everything that has been asked of it so far is over. */
  protected whenOver(): Promise<unknown> {
    const { tally, context } = this;
    if (context.chores.size === 0) return tally.whenSettled();
    const chores = [...context.chores].filter(([, owner]) => tally === owner || tally === context.root);
    return Promise.allSettled([tally.whenSettled(), ...chores.map(([chore]) => chore)]);
  }

  #cancel(error: MillraceError): void {
    const tasks = this.tally.tasks ?? this.context.core.graph.tasks.toArray().filter(({ owner }) => owner);
    cancelAll(this.context, tasks, error);
  }

  #export(name: string, whole: Operand, open: () => Store | MillraceError): Promise<void>[] {
    return exportTasks(name, whole, open).map(({ work, operand }) => this.#deliver(work, operand));
  }

  /** Runs a step that takes the operand's value out of the runtime. */
  #deliver(work: Work, operand: Operand): Promise<void> {
    return new Promise((done, reject) => {
      const tally = new Tally(this.tally, "promise");
      const task = new Task(work, [operand], undefined, undefined, tally);
      tally.watch(task, ({ outcome, error }) => {
        const cause = outcome === "cancelled" ? undefined : operand.poison;
        if (outcome === "done") done();
        else if (!cause) reject(error);
        else
          reject(new MillraceError("POISONED", `"${operand.name}" has no value, because ${cause.message}`, { cause }));
      });
      this.enter(task);
    });
  }

  /** The file is replaced only once the `obstacles` are out of the way. */
  async #save(operand: Operand, path: string, obstacles: (Promise<unknown> | undefined)[]): Promise<void> {
    const draft = join(dirname(path), `.${basename(path).slice(0, 100)}.${randomUUID()}.part`);
    const unwritable = (cause: unknown): MillraceError => {
      // The system's message ends with the name of the draft, which the caller has never heard of.
      const reason = messageOf(cause).replace(/, \w+ '.*\.part'.*$/s, "");
      return new MillraceError("IO_FAILED", `cannot save "${operand.name}" as ${path}: ${reason}`, { cause });
    };
    const begin = (): Store | MillraceError => {
      const header = npyHeader(operand.type, operand.shape);
      try {
        writeFileSync(draft, header, { flag: "wx" });
        return { kind: "file", path: draft, offset: header.length };
      } catch (cause) {
        return unwritable(cause);
      }
    };
    try {
      await allOver([...obstacles, ...this.#export("save", operand, begin)]);
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      if (!(error instanceof MillraceError)) throw unwritable(error);
      throw error.code === "SPILL_FAILED" ? unwritable(error.cause ?? error) : error;
    }
  }

  /** Makes buffers take their values out of the file that they were loaded from. */
  #detach(readers: readonly BufferHandle[]): Promise<void> | undefined {
    if (readers.length === 0) return undefined;
    const { context } = this;
    const quiet = new Submitter(context, new Tally(context.root, "promise"));
    for (const reader of readers) if (BufferHandle.operandOf(reader, context)) quiet.copy(reader, reader);
    return context.root.whenSettled();
  }
}

/** Like `Promise.all`, but it rejects only when none is left running. */
async function allOver(work: readonly (Promise<unknown> | undefined)[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}

function newArray({ name, type, shape, bytes }: Operand): ArrayOf {
  try {
    return new ARRAY_TYPES[type](volume(shape));
  } catch (cause) {
    const message = `"${name}" (${formatBytes(bytes)}) does not fit in one array; read its tiles, or save it`;
    throw new MillraceError("OUT_OF_MEMORY", message, { cause });
  }
}
