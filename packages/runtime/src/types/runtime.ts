import type { ArrayOf, ByteSize, ElementType } from "@millrace/base";
import type { PolicyFactory, PolicyName } from "@millrace/scheduler";
import type { TaskBuffer } from "./buffer.js";
import type { ClusterOptions } from "./cluster.js";
import type { RuntimeEvents } from "./events.js";
import type { Stats } from "./stats.js";
import type { ExpandScope } from "./task.js";

export interface RuntimeOptions {
  /**
   * `"auto"` (default): every hardware adapter, and a software one only for tasks that have no other place. `"all"`
   * includes software adapters. A list takes indices from `listAdapters`; an index given twice opens two devices.
   */
  readonly gpus?: "auto" | "all" | "none" | readonly number[];
  /**
   * How GPUs are opened. `"auto"` takes CUDA for a card whose driver offers it, and WebGPU for the rest. Default: the
   * environment variable `MILLRACE_GPU_API`, or else `"auto"`.
   */
  readonly gpuApi?: "auto" | "cuda" | "webgpu";
  /** CPU worker threads; 0 is allowed. Default: the cores that the GPUs' threads leave. */
  readonly workers?: number;
  /**
   * Modules that each CPU worker imports, in order, before its first task: a loader, say. As with Node's `--import`,
   * package names and relative paths are resolved from the working directory.
   */
  readonly workerImports?: readonly (string | URL)[];
  /** How many tasks may be in flight on a GPU. Default 2. */
  readonly window?: number;
  readonly policy?: PolicyName | PolicyFactory;
  /** The budget for buffers on each GPU. */
  readonly gpuMemory?: ByteSize;
  /** The budget for buffers on the host. Borrowed arrays do not count. */
  readonly hostMemory?: ByteSize;
  /** Where buffers go when the host is full. Default: a temporary folder that is on disk, without a limit. */
  readonly spill?: false | { readonly dir?: string; readonly limit?: ByteSize };
  /** `ready()` resolves while fewer tasks than this are waiting. Default 65,536. */
  readonly maxPending?: number;
  /** `"planned"` (default) evicts what submitted tasks need last. `"lru"` ignores them, as a baseline. */
  readonly eviction?: "planned" | "lru";
  /** Beside a hardware GPU, starts the CPU workers only when a task first goes to one. That suits a short program. */
  readonly lazyWorkers?: boolean;
  /** Sends small tasks whose data is resident to a GPU as one launch, which counts as one in the window. */
  readonly coalesce?: boolean;
  /** Runs `commute` and `accumulate` groups in submission order. */
  readonly deterministic?: boolean;
  /** Keeps a copy of every result on the program's host, so that losing a GPU or an agent loses nothing. */
  readonly hostCopies?: boolean;
  /** Fails a kernel that writes to a `read` buffer or leaves part of a `write` buffer unwritten. Slow. */
  readonly check?: boolean;
  /** The default time limit of a task, in milliseconds. */
  readonly timeout?: number;
  /** The file that keeps measured costs between runs, or `false` for none. Default: in the user's cache folder. */
  readonly costs?: string | false;
  /** Adds the devices of agents on other machines. A string stands for `{ servers }`. */
  readonly cluster?: string | ClusterOptions;
}

/** A set of tasks and buffers whose failures stay apart from the rest. */
export interface Scope extends ExpandScope, AsyncDisposable {
  /** The buffer's value at this point of the submission order. */
  read<T extends ElementType>(buffer: TaskBuffer<T>, options?: { readonly into?: ArrayOf<T> }): Promise<ArrayOf<T>>;
  /** Writes that value as an `.npy` file, atomically. */
  save(buffer: TaskBuffer, path: string | URL): Promise<void>;
  /**
   * Resolves when fewer than `maxPending` tasks are waiting, and the host has room for `bytes` more: by default, as
   * much as the buffers that were lately made between two calls, if any of them was copied in.
   */
  ready(options?: { readonly bytes?: ByteSize }): Promise<void>;
  /** Resolves when all submitted work has settled. Rejects for failures, each reported once. */
  wait(): Promise<void>;
  /** Cancels every submitted task that has not started. */
  cancel(): void;
  /** Lets submitted work finish, then frees everything. Warns of failures that nothing has awaited. */
  close(): Promise<void>;
}

export interface CheckpointContents {
  /** By name, which may be any text. */
  readonly buffers?: Readonly<Record<string, TaskBuffer>>;
  /** JSON of the program's own, such as the number of the next step. It is copied at the call. */
  readonly state?: unknown;
  /** The checkpoint counts only once this has resolved, and fails if it rejects: the `done` of a task, say. */
  readonly commitAfter?: PromiseLike<unknown>;
}

export interface RestoredCheckpoint<State = unknown> {
  /** New buffers of the runtime, which read the checkpoint's files when their values are needed. */
  readonly buffers: Record<string, TaskBuffer>;
  readonly state: State;
}

export interface Runtime extends Scope {
  /** Why something that was asked for is missing or slower, such as a driver that would not load. */
  readonly warnings: readonly string[];
  scope(options?: { readonly signal?: AbortSignal }): Scope;
  /**
   * Stores the buffers as they are at this point of the submission order, while later tasks go on. It resolves once the
   * checkpoint is on the disk, and has replaced the folder's previous one. If it rejects, that one is still whole.
   */
  checkpoint(dir: string | URL, contents: CheckpointContents): Promise<void>;
  /** The folder's checkpoint, or undefined if it has none. Rejects with `FILE_INVALID` for a damaged one. */
  restore<State = unknown>(dir: string | URL): Promise<RestoredCheckpoint<State> | undefined>;
  stats(): Stats;
  /** Returns a function that removes the listener. */
  on<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): () => void;
  off<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): void;
  /** Gives cached memory back. */
  trim(): void;
}
