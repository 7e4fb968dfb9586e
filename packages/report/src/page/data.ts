// What the report hands to its script. Times are in milliseconds from the start of the run.

/** Every task and then every transfer, as columns. A span is known by its index in them. */
export interface SpanColumns {
  readonly start: readonly number[];
  readonly end: readonly number[];
  /** The name of the kernel or the buffer, as an index into `PageData.names`. */
  readonly name: readonly number[];
  /** A task's id, or a transfer's size and ends, as an index into `PageData.names`. */
  readonly detail: readonly number[];
}

export const STATUSES = ["failed", "skipped", "cancelled", "done"] as const;

/** More columns, for the spans that are tasks. What is unknown or does not apply is null. */
export interface TaskColumns {
  /** An index into `STATUSES`. */
  readonly status: readonly number[];
  /** The device, with its worker if it has several, as an index into `PageData.names`. Null if the task never ran. */
  readonly device: readonly (number | null)[];
  /** From when it had been submitted and its last predecessor had ended, until it started. */
  readonly waitMs: readonly (number | null)[];
  /** The part of the wait after its device had taken it. */
  readonly fetchMs: readonly number[];
  /** Each buffer's name, access and size, in words, as indices into `PageData.names`. */
  readonly buffers: readonly (readonly number[])[];
  /** Why it failed, was skipped or was cancelled, as an index into `PageData.problems`. */
  readonly problem: readonly (number | null)[];
}

export interface PageProblem {
  readonly kind: "error" | "failure" | "cancellation" | "warning";
  readonly message: string;
  /** The task that failed. */
  readonly span?: number;
  /** Where it was thrown, as an index into `PageData.names`. */
  readonly place?: number;
  /** The tasks that were skipped or cancelled because of it. */
  readonly stopped: readonly number[];
}

export interface PageTrack {
  readonly owner: string;
  /** A device's transfers are hidden only by its own kernels; those of a host or a disk, by any kernel. */
  readonly isDevice: boolean;
  readonly kind: "kernels" | "uploads" | "downloads" | "reads" | "writes" | "copies" | "receives";
  /** Each row lists spans that do not overlap, in order of time. */
  readonly rows: readonly (readonly number[])[];
}

export interface PageMemory {
  readonly space: string;
  readonly budget: number;
  readonly peak: number;
  /** The peak and the budget, in words. */
  readonly caption: string;
  readonly at: readonly number[];
  readonly inUse: readonly number[];
}

export interface PageData {
  readonly spanMs: number;
  /** Every string that the spans use. The kernels' names come first, so that a kernel's index also picks its colour. */
  readonly names: readonly string[];
  readonly spans: SpanColumns;
  readonly tasks: TaskColumns;
  /** The timeline's tracks, from the top. */
  readonly lanes: readonly PageTrack[];
  /** `to[k]` is a task that needs `from[k]`: an earlier task, or a transfer. */
  readonly edges: { readonly from: readonly number[]; readonly to: readonly number[] };
  readonly criticalPath: readonly number[];
  readonly problems: readonly PageProblem[];
  readonly memory: readonly PageMemory[];
}

/** The kernels with the most time have a colour each, and all the others share one more. */
export const KERNEL_COLOURS = 8;

/** The name of the style sheet's colour for the kernel at this index in the order. */
export function kernelColour(index: number): string {
  return index < KERNEL_COLOURS ? `kernel-${index}` : "kernel-other";
}

/** A budget of more than twice the peak is not drawn, because scaling to it would flatten the curve. */
export function showsBudget({ budget, peak }: PageMemory): boolean {
  return budget <= 2 * peak;
}
