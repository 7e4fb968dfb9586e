import { randomUUID } from "node:crypto";
import { realpathSync, writeFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { types } from "node:util";
import {
  ARRAY_TYPES,
  type ArrayOf,
  type ElementType,
  formatBytes,
  type MemoryStore,
  messageOf,
  MillraceError,
  npyHeader,
  type Store,
  volume,
} from "@millrace/memory";
import { checkKeys, checkOneOf } from "../checks.js";
import type { Operand } from "../core/operand.js";
import { exportWork, REFRESH, stageWork } from "../core/operations.js";
import { Task, type Work } from "../core/task.js";
import type { TaskBuffer } from "../types/buffer.js";
import type { Scope } from "../types/runtime.js";
import type { Context } from "./context.js";
import { checkArray, checkPath } from "./create-buffer.js";
import { Submitter } from "./submitter.js";
import { Tally } from "./tally.js";
import { cancelAll } from "./task-handle.js";

/** A submitter that can also hand values back, be waited for, and be cancelled. */
export class TaskScope extends Submitter implements Scope {
  #closed: Promise<void> | undefined;
  #stopListening: (() => void) | undefined;

  static open(context: Context, signal: AbortSignal | undefined): TaskScope {
    const scope = new TaskScope(context, new Tally(context.root, "scope"));
    const abort = (): void => {
      const error = new MillraceError("CANCELLED", "the scope was aborted", { cause: signal?.reason });
      scope.refusal ??= error;
      scope.#cancel(error);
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
    const own = operand.replicas[this.context.core.residency.host.index]?.store as MemoryStore | undefined;
    const isBorrowed = loan !== undefined && own?.arena === loan.arena && own.offset === array.byteOffset;
    try {
      await this.#deliver(isBorrowed ? REFRESH : exportWork("read", () => target), operand);
    } finally {
      loan?.release();
    }
    return array as ArrayOf<T>;
  }

  async save(buffer: TaskBuffer, path: string | URL): Promise<void> {
    const saving = this.#save(this.operand(buffer, "the buffer to save"), resolve(checkPath(path, "the file to save")));
    this.context.chores.add(saving);
    try {
      await saving;
    } finally {
      this.context.chores.delete(saving);
    }
  }

  stage(buffer: TaskBuffer, device?: string): void {
    const operand = this.operand(buffer, "the buffer to stage");
    const { devices, residency } = this.context.core;
    const name = checkOneOf(
      device ?? "gpu",
      [...new Set(["cpu", "gpu", ...devices.map(({ id }) => id)])],
      "the device to stage to",
    );
    const target = devices.find(
      ({ id, kind, lost, spec }) => !lost && (id === name || (kind === name && !spec.lastResort)),
    );
    const space = target?.space ?? (device === undefined ? residency.host : undefined);
    if (!space || (target?.kind === "gpu" && (operand.type === "f64" || !target.fits([operand])))) return;
    // Nobody hears of a hint that comes to nothing.
    this.step(stageWork(space), [operand], new Tally(this.tally, "promise"));
  }

  async ready(): Promise<void> {
    const { root, options, driver } = this.context;
    const turn = driver.breathe();
    if (turn) await turn;
    if (root.pending >= options.maxPending) await root.whenBelow(options.maxPending);
  }

  async wait(): Promise<void> {
    await this.tally.whenSettled();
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
    await this.tally.whenSettled();
    this.#stopListening?.();
  }

  #cancel(error: MillraceError): void {
    const tasks = this.tally.tasks ?? this.context.core.graph.tasks.toArray().filter(({ owner }) => owner);
    cancelAll(this.context, tasks, error);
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

  async #save(operand: Operand, path: string): Promise<void> {
    const draft = join(dirname(path), `.${basename(path).slice(0, 100)}.${randomUUID()}.part`);
    const unwritable = (cause: unknown): MillraceError =>
      new MillraceError("IO_FAILED", `cannot save "${operand.name}" as ${path}: ${messageOf(cause)}`, { cause });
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
      await Promise.all([this.#detachFrom(path), this.#deliver(exportWork("save", begin), operand)]);
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw error instanceof MillraceError && error.code !== "SPILL_FAILED" ? error : unwritable(error);
    }
  }

  /** Buffers read their files lazily, so those loaded from a file must take their values out before it is replaced. */
  #detachFrom(path: string): Promise<void> | undefined {
    const { context } = this;
    let users;
    try {
      users = context.fileBuffers.get(realpathSync(path));
    } catch {
      return undefined;
    }
    if (!users) return undefined;
    const quiet = new Submitter(context, new Tally(context.root, "promise"));
    for (const user of users) quiet.copy(user, user);
    return context.root.whenSettled();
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
