// What the report hands to its script. Times are in milliseconds from the start of the run.

/** Tasks and transfers, as columns. A span is known by its index in them. */
export interface SpanColumns {
  readonly start: readonly number[];
  readonly end: readonly number[];
  /** The name of the kernel or the buffer, as an index into `PageData.names`. */
  readonly name: readonly number[];
  /** A task's id, or a transfer's size and ends, as an index into `PageData.names`. */
  readonly detail: readonly number[];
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
  /** The timeline's tracks, from the top. */
  readonly lanes: readonly PageTrack[];
  /** `to[k]` is a task that needs `from[k]`: an earlier task, or a transfer. */
  readonly edges: { readonly from: readonly number[]; readonly to: readonly number[] };
  readonly criticalPath: readonly number[];
  /** The errors of the tasks that failed, by span. */
  readonly failures: Readonly<Record<number, string>>;
  readonly memory: readonly PageMemory[];
}

export const KERNEL_COLOURS = 8;
