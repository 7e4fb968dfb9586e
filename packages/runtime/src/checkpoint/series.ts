import { MillraceError } from "@millrace/base";
import { CheckpointFolder, type ValueFile } from "@millrace/formats";
import { Alias, type Operand, unshaped } from "@millrace/scheduler";
import type { FileUses } from "../api/file-uses.js";
import { allOver, reasonOf, type RunStep, save } from "../api/save.js";
import type { TaskBuffer } from "../types/buffer.js";
import type { RestoredCheckpoint } from "../types/runtime.js";
import type { Contents } from "./contents.js";

/** What a series needs of its runtime. */
export interface SeriesHost {
  readonly files: FileUses;
  readonly run: RunStep;
  load(file: string, name: string): { readonly buffer: TaskBuffer; readonly operand: Operand };
}

/** A buffer's value, in a file that is written or being written. */
interface StoredValue {
  readonly file: string;
  readonly sealed: Promise<ValueFile>;
}

/** A stored value that the next checkpoint may name again, if the watch on its buffer is still intact. */
interface KnownValue extends StoredValue {
  readonly watch: ReturnType<Operand["watch"]>;
}

const rootNumbers = new WeakMap<Operand, number>();
let rootCount = 0;

/**
 * The same for all buffers that have the same elements in the same shape. It is undefined for those that are always
 * written: a halo tile, which has no handle to watch, and a borrowed array, which may change unseen.
 */
function keyOf(operand: Operand): string | undefined {
  const handle = unshaped(operand);
  const root = handle.root ?? handle;
  if (handle instanceof Alias || root.isBorrowed) return undefined;
  if (!rootNumbers.has(root)) rootNumbers.set(root, rootCount++);
  return JSON.stringify([rootNumbers.get(root), operand.shape, handle.footprint]);
}

/** The checkpoints that one runtime writes to one folder, and restores from it, in the order of the calls. */
export class CheckpointSeries {
  readonly #folder: CheckpointFolder;
  /** By key, the values of the latest call of `write`, and those restored since. Each holds its file. */
  readonly #known = new Map<string, KnownValue>();
  /** The end of the latest call. It never rejects. */
  #latest: Promise<unknown> = Promise.resolve();

  constructor(
    path: string,
    private readonly host: SeriesHost,
  ) {
    this.#folder = new CheckpointFolder(path);
  }

  /** The values take their place in the submission order before this returns. */
  async write({ buffers, state, commitAfter }: Contents): Promise<void> {
    const folder = this.#folder;
    const condition = Promise.resolve(commitAfter);
    condition.catch(() => {});
    try {
      folder.prepare();
      const keys = new Set(buffers.map(({ operand }) => keyOf(operand)));
      this.#forget(({ file, watch }, key) => !keys.has(key) || !watch.isIntact || folder.isSpoilt(file));
    } catch (error) {
      throw this.#explain("write", error);
    }
    const values = buffers.map(({ name, operand }) => this.#valueOf(name, operand));
    await this.#inTurn(async () => {
      try {
        await allOver(values.map(({ sealed }) => sealed));
        await condition;
        const files = await Promise.all(values.map(({ sealed }) => sealed));
        await folder
          .commit({ buffers: buffers.map(({ name }, index) => ({ name, ...files[index] })), state })
          .catch((error: unknown) => Promise.reject(this.#explain("write", error)));
      } catch (error) {
        // The disk may be full, so drafts are not kept for another try.
        const own = new Set(values.map(({ file }) => file));
        this.#forget(({ file }) => own.has(file) && folder.isDraft(file));
        throw error;
      } finally {
        for (const { file } of values) folder.release(file);
        await folder.sweep();
      }
    });
  }

  restore(): Promise<RestoredCheckpoint | undefined> {
    const folder = this.#folder;
    return this.#inTurn(async () => {
      const manifest = await folder.read().catch((error: unknown) => Promise.reject(this.#explain("read", error)));
      if (!manifest) return undefined;
      const loaded: [string, TaskBuffer][] = [];
      try {
        for (const { name, ...stored } of manifest.buffers) loaded.push([name, this.#load(name, stored)]);
      } catch (error) {
        for (const [, buffer] of loaded) buffer.dispose();
        throw error;
      } finally {
        for (const { file } of manifest.buffers) folder.release(file);
      }
      return { buffers: Object.fromEntries(loaded), state: manifest.state };
    });
  }

  /** To be called when tasks are cancelled: a draft's steps may be among them, which its promise tells only later. */
  forgetDrafts(): void {
    this.#forget(({ file }) => this.#folder.isDraft(file));
  }

  /** Call it once nothing can read a restored buffer. */
  close(): Promise<void> {
    return this.#inTurn(() => this.#folder.close());
  }

  /** The buffer's value as of now, with a hold on its file for the caller. */
  #valueOf(name: string, operand: Operand): StoredValue {
    const folder = this.#folder;
    const key = keyOf(operand);
    const known = key === undefined ? undefined : this.#known.get(key);
    const file = known?.file ?? folder.newFile();
    folder.hold(file);
    if (known) return known;
    const subject = `cannot write "${name}" to the checkpoint in ${folder.path}`;
    const sealed = save(this.host.files, operand, folder.draftPathOf(file), this.host.run, subject).then(() =>
      folder.seal(file).catch((error: unknown) => Promise.reject(this.#explain("write", error))),
    );
    sealed.catch(() => key !== undefined && this.#known.get(key)?.file === file && this.#drop(key));
    // The watch starts after the save's steps, because they end any accumulate group, whose merge is a write.
    this.#remember(operand, { file, sealed });
    return { file, sealed };
  }

  #load(name: string, stored: ValueFile): TaskBuffer {
    const folder = this.#folder;
    const { file } = stored;
    const { buffer, operand } = this.host.load(folder.pathOf(file), name);
    const reader = this.host.files.readersOf(folder.pathOf(file)).find((each) => each.operand === operand);
    if (!reader || folder.isSpoilt(file)) {
      buffer.dispose();
      throw new MillraceError(
        "FILE_INVALID",
        `cannot read ${folder.pathOf(file)}: it has changed since it was checked`,
      );
    }
    folder.hold(file);
    void reader.returned.then(() => folder.release(file));
    this.#remember(operand, { file, sealed: Promise.resolve(stored) });
    return buffer;
  }

  #remember(operand: Operand, value: StoredValue): void {
    const key = keyOf(operand);
    if (key === undefined) return;
    this.#folder.hold(value.file);
    this.#known.set(key, { ...value, watch: unshaped(operand).watch() });
  }

  #forget(test: (value: KnownValue, key: string) => boolean): void {
    for (const [key, value] of this.#known) if (test(value, key)) this.#drop(key);
  }

  #drop(key: string): void {
    const { file, watch } = this.#known.get(key) as KnownValue;
    this.#known.delete(key);
    watch.end();
    this.#folder.release(file);
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#latest.then(work);
    this.#latest = result.catch(() => {});
    return result;
  }

  #explain(verb: "read" | "write", cause: unknown): MillraceError {
    if (cause instanceof MillraceError) return cause;
    const isInTheWay = ["EEXIST", "ENOTDIR"].includes((cause as NodeJS.ErrnoException).code ?? "");
    const reason = isInTheWay ? "it is not a folder" : reasonOf(cause);
    return new MillraceError("IO_FAILED", `cannot ${verb} the checkpoint in ${this.#folder.path}: ${reason}`, {
      cause,
    });
  }
}
