import type { ArrayOf, ElementType, Shape } from "@millrace/base";
import type { DeviceInfo, TaskOutcome } from "@millrace/scheduler";
import type { CopyOptions, DataSource, ElementTypeOf, FileSource, FillSource, TaskBuffer } from "./buffer.js";
import type { ArgumentsOf, BuffersOf, GivenBuffersOf, Kernel, OutputsOf, Params, Slots } from "./kernel.js";

export interface TaskOptions {
  /** A name for errors, events and reports. */
  readonly id?: string;
  /** Higher runs first. Default 0. */
  readonly priority?: number;
  /** Tasks that must succeed first. */
  readonly after?: readonly Task[];
  /** `"cpu"`, `"gpu"` or a device id. */
  readonly on?: string;
  /** Fails the task with `TIMEOUT` once it has run for this many milliseconds. */
  readonly timeout?: number;
}

export interface Task<Outputs = unknown, Result = unknown> {
  readonly id: string;
  readonly status: "pending" | TaskOutcome;
  /** Rejects unless the task succeeds. Safe to ignore. */
  readonly done: Promise<void>;
  /** A copy of what the body returned, if the kernel has `returns: true`. It rejects as `done` does, and is safe to ignore. */
  readonly result: Promise<Result>;
  /** The buffers of the `write` slots that have shapes, whether they were given or made. */
  readonly outputs: Outputs;
  /** Returns false once the task runs. */
  cancel(): boolean;
}

type SubmitRest<P extends Params> = keyof P extends never
  ? [params?: Record<string, never>, options?: TaskOptions]
  : Record<string, never> extends ArgumentsOf<P>
    ? [params?: ArgumentsOf<P>, options?: TaskOptions]
    : [params: ArgumentsOf<P>, options?: TaskOptions];

/** What lists the passes of one task. */
export interface Passes {
  /** The devices that the task may run on. */
  readonly devices: readonly DeviceInfo[];
  /** A buffer that only these passes can use. It starts with arbitrary bytes, and never leaves the device. */
  scratch<T extends ElementType>(type: T, shape: Shape): TaskBuffer<T>;
  /** Adds a pass, which starts when the one before it has ended. */
  submit<S extends Slots, P extends Params>(
    kernel: Kernel<S, P>,
    buffers: NoInfer<BuffersOf<S>>,
    params?: NoInfer<ArgumentsOf<P>>,
  ): void;
}

/** What a recursive task builds its children with. Buffers made here are disposed when `expand` returns. */
export interface ExpandScope {
  /** The devices that the work may run on. */
  readonly devices: readonly DeviceInfo[];
  /** A Uint16Array holds `f16` unless it is said to be `u16`. */
  buffer(source: Omit<DataSource<Uint16Array>, "type"> & { readonly type: "u16" }): TaskBuffer<"u16">;
  buffer<A extends ArrayOf>(source: A | DataSource<A>): TaskBuffer<ElementTypeOf<A>>;
  buffer<T extends ElementType>(source: FillSource<T> | FileSource<T>): TaskBuffer<T>;
  submit<S extends Slots, P extends Params, R = unknown>(
    kernel: Kernel<S, P, R>,
    buffers: NoInfer<GivenBuffersOf<S>>,
    ...rest: NoInfer<SubmitRest<P>>
  ): Task<OutputsOf<S>, R>;
  /** Submits one task that runs several kernels in turn, on one device. `describe` is called at once, and lists them. */
  submitPasses(name: string, describe: (passes: Passes) => void, options?: TaskOptions): Task;
  write<T extends ElementType>(buffer: TaskBuffer<T>, data: ArrayOf<T>): Task;
  fill(buffer: TaskBuffer, value: number): Task;
  copy<T extends ElementType>(source: TaskBuffer<T>, target: TaskBuffer<NoInfer<T>>, block?: CopyOptions): Task;
  /** A hint to start moving the buffer to a device: by default the first GPU, or else the host. */
  stage(buffer: TaskBuffer, device?: string): void;
}
