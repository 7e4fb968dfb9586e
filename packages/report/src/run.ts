import type { DependencyEvent, MemoryEvent, TaskEvent, TransferEvent } from "@millrace/runtime";

export interface RunDevice {
  readonly id: string;
  readonly kind: "gpu" | "cpu";
  readonly name: string;
  readonly workers: number;
}

export interface BufferUse {
  readonly name: string;
  readonly access: "read" | "write" | "readwrite" | "commute" | "accumulate";
  readonly bytes: number;
}

/** What is known of a task from before it ran. */
export interface Submission {
  readonly submittedAt: number;
  readonly buffers: readonly BufferUse[];
}

export interface Preparation extends Span {
  readonly device: string;
  readonly preparation: "compiling" | "starting";
}

/** What went on apart from kernels and transfers. The spans of each list may overlap. */
export interface Activity {
  /** When the scheduler had work that had not ended. */
  readonly pending: readonly Span[];
  /** When it had a task that had not started. */
  readonly queued: readonly Span[];
  /** When a device's report lay unread, because the program kept the thread to itself. */
  readonly holdUps: readonly Span[];
  readonly preparations: readonly Preparation[];
}

/** Everything that was recorded. */
export interface Run {
  readonly simulated: boolean;
  readonly devices: readonly RunDevice[];
  readonly tasks: readonly TaskEvent[];
  readonly dependencies: readonly DependencyEvent[];
  readonly transfers: readonly TransferEvent[];
  readonly memory: readonly MemoryEvent[];
  readonly warnings: readonly string[];
  /** A source that a program has made itself has none. */
  readonly activity?: Activity;
  /** Undefined for a task from before the recording, and for any task of a source that a program has made itself. */
  submissionOf(task: TaskEvent): Submission | undefined;
}

export interface Span {
  readonly startedAt: number;
  readonly endedAt: number;
}

export function durationOf(span: Span): number {
  return span.endedAt - span.startedAt;
}

/** Whether `id` names a device, and not a space that runs no kernels of its own, such as a host or a disk. */
export function isDevice(run: Run, id: string): boolean {
  return run.devices.some((device) => device.id === id);
}

/** Whether the task did not run because all of a scope's work was cancelled, and not just some task of the program's choice. */
export function wasInterrupted({ status, cause }: TaskEvent): boolean {
  return status === "cancelled" && cause?.task === undefined;
}

export function tasksThatRan(run: Run): TaskEvent[] {
  return run.tasks.filter((task) => task.device !== undefined);
}

/** From the first fetch, transfer or kernel to the end of the last. */
export function extentOf(run: Run, tasks: readonly TaskEvent[] = tasksThatRan(run)): Span {
  let startedAt = Infinity;
  let endedAt = -Infinity;
  for (const span of [...tasks, ...run.transfers]) {
    startedAt = Math.min(startedAt, span.startedAt, "enteredAt" in span ? span.enteredAt : Infinity);
    endedAt = Math.max(endedAt, span.endedAt);
  }
  return startedAt <= endedAt ? { startedAt, endedAt } : { startedAt: 0, endedAt: 0 };
}

export function inStartOrder<S extends Span>(spans: readonly S[]): S[] {
  return spans.toSorted((a, b) => a.startedAt - b.startedAt || a.endedAt - b.endedAt);
}

/** How long at least one of the spans is under way. */
export function coveredMs(spans: readonly Span[]): number {
  let covered = 0;
  let reached = -Infinity;
  for (const { startedAt, endedAt } of inStartOrder(spans)) {
    if (endedAt <= reached) continue;
    covered += endedAt - Math.max(startedAt, reached);
    reached = endedAt;
  }
  return covered;
}

export function sumOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((sum, item) => sum + value(item), 0);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return groups;
}
