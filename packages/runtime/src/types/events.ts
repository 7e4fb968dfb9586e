import type { MillraceError } from "@millrace/base";
import type { TaskOutcome } from "@millrace/scheduler";

// Times are in milliseconds since the runtime was created.

/** A leaf task has settled. One that never ran has no device, and all its times are the same. */
export interface TaskEvent {
  /** The task's place in the submission order. */
  readonly index: number;
  readonly id: string;
  readonly kernel: string;
  readonly status: TaskOutcome;
  readonly device?: string;
  /** Which CPU worker ran it; 0 on a GPU. */
  readonly worker?: number;
  /** When it began to reserve memory and fetch its inputs. */
  readonly enteredAt: number;
  readonly startedAt: number;
  readonly endedAt: number;
  readonly error?: MillraceError;
  /** Why it was skipped or cancelled. If that is another task's failure, it is the very `error` of that task's event. */
  readonly cause?: MillraceError;
}

/**
 * The task with index `to` waits for the one with index `from`, which had not finished when `to` was submitted. An
 * index that no `task` event carries is one of the runtime's own steps, such as a copy or the gathering of tiles.
 */
export interface DependencyEvent {
  readonly from: number;
  readonly to: number;
}

/**
 * Data has moved between two memory spaces: `"host"`, `"disk"`, or a device with its own memory, named by id. Those of the
 * agent `a` are `"a/host"` and `"a/disk"`.
 */
export interface TransferEvent {
  readonly buffer: string;
  readonly from: string;
  readonly to: string;
  readonly bytes: number;
  /** The index of the task that it was moved for, if any. */
  readonly task?: number;
  readonly startedAt: number;
  readonly endedAt: number;
}

/** The bytes held in a host's memory or on a GPU have changed. */
export interface MemoryEvent {
  readonly space: string;
  readonly inUse: number;
  readonly budget: number;
  readonly at: number;
}

export interface RuntimeEvents {
  task: TaskEvent;
  dependency: DependencyEvent;
  transfer: TransferEvent;
  memory: MemoryEvent;
  /** A device of an agent that has joined while the runtime was open. */
  deviceJoined: { readonly device: string };
  deviceLost: { readonly device: string; readonly error: MillraceError };
  /** Something went wrong that fails no task, such as a listener that threw. */
  warning: { readonly message: string; readonly cause?: unknown };
}
