import type { ElementType, Shape } from "@millrace/base";
import type { Store } from "@millrace/memory";
import type { Constraints, KernelPlan, Preparation, Program, StepTraits, Work } from "@millrace/scheduler";

// What a journal keeps. None of it refers to the run's own tasks, kernels or buffers, so those are freed as usual.
// Devices and spaces are given by their indices, and times are on the runtime's clock.

/** A buffer, as it was when a task first named it. */
export interface BufferEntry {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly bytes: number;
  /** Set for a tile or a slice: the arguments of `Tiling.of`, and its place in that tiling. */
  readonly cut?: {
    readonly parent: BufferEntry;
    readonly shape: Shape;
    readonly extent: Shape;
    readonly from: readonly number[] | undefined;
    readonly at: readonly number[];
  };
  /** The spaces in which it had a replica. */
  readonly heldIn: readonly number[];
  /** What else held its value. */
  readonly source: "borrowed" | "root" | "fill" | "file" | undefined;
  /** The task after whose submission it was disposed of. */
  disposedAfter: TaskEntry | undefined;
  /** When its latest transfer ended. */
  arrivedAt: number;
}

/** What the tasks of one kernel or step share. */
export interface WorkEntry {
  readonly name: string;
  readonly modes: readonly number[];
  readonly kernel?: Pick<KernelPlan, "concurrency"> & {
    readonly program: Program;
    /** By slot: the name of the kernel that merges its partials, if it has any. */
    readonly combines: readonly (string | undefined)[];
  };
  readonly step?: Pick<StepTraits, "readsBack" | "stagesTo">;
  /** The step itself, if it `isPortable`. */
  readonly portable?: Work;
}

export interface JobEntry {
  readonly device: number;
  readonly lane: number;
  /** See `KernelPlan.size`. */
  readonly size: number;
  /** What the cost model expected, or NaN if the device's own clock timed the job. */
  readonly expectedMs: number;
  /** Whether it shared the launch of the job before it. */
  readonly joins: boolean;
  /** The start of the pump that launched it. */
  readonly launchedAt: number;
  /** When the last of its inputs arrived. */
  readonly inputsAt: number;
  readonly startedAt: number;
  readonly endedAt: number;
  /** When the core heard of its end. It is NaN if that had to wait for the program to call the runtime. */
  readonly reportedAt: number;
}

/** A task, or one of the runtime's own steps. */
export interface TaskEntry {
  /** Negative for a step that the graph would have had if no task had finished yet. */
  readonly index: number;
  readonly work: WorkEntry;
  readonly buffers: readonly BufferEntry[];
  /** What it waits for, besides the earlier users of its buffers. */
  readonly after: readonly TaskEntry[];
  /** What it was held behind only to bound the memory in use, as the copies into a halo tile are. */
  readonly throttledBy: readonly TaskEntry[];
  readonly constraints: Pick<Constraints, "scope" | "priority" | "on">;
  /** The core made it while running, as it does to merge partials. It is outside the submission order. */
  readonly isSpawned: boolean;
  readonly submittedAt: number;
  settledAt: number | undefined;
  job: JobEntry | undefined;
  /** For a step: the last copy that it made. */
  copy: { readonly shape: Shape; readonly into: Store["kind"] } | undefined;
}

/** What the program submitted between two pumps of the core, and what it did before that. */
export interface Burst {
  readonly tasks: readonly TaskEntry[];
  /** The program began it only once these had settled, and this many in all. */
  readonly awaited: readonly TaskEntry[];
  readonly awaitedCount: number;
  /** When the core first saw it. */
  readonly releasedAt: number;
  /** The time until then from the end of that wait, or from the burst before. It is the sum of these two. */
  readonly programMs: number;
  readonly schedulerMs: number;
}

export interface TransferEntry {
  readonly from: number;
  readonly to: number;
  readonly isFill: boolean;
  readonly bytes: number;
  /** The start of the pump that asked for it. */
  readonly requestedAt: number;
  readonly startedAt: number;
  readonly endedAt: number;
  /** As for a job. */
  readonly reportedAt: number;
}

export interface PreparationEntry {
  readonly device: number;
  readonly preparation: Preparation;
  readonly startedAt: number;
  readonly endedAt: number;
}
