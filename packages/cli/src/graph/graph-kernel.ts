import type { Kernel, Shape } from "@millrace/library";

/**
 * Returns what is wrong with the shapes given to a built-in. If nothing is, it returns the extents of the algorithm's
 * loops, from which the number of its tile tasks is estimated.
 */
export type ShapeRule = (buffers: Readonly<Record<string, { readonly shape: Shape }>>) => string | readonly number[];

/** A kernel that a graph's tasks may name: one of the file's own, or a built-in. */
export interface GraphKernel {
  readonly name: string;
  readonly buffers: Kernel["buffers"];
  readonly params: Kernel["params"];
  /** A kernel with a mistake counts as having both bodies, so that its tasks are not reported for the lack of one. */
  readonly bodies: { readonly cpu: boolean; readonly gpu: boolean };
  /** Absent if the kernel has a mistake. Its tasks are still checked against its slots and parameters. */
  readonly kernel: Kernel | undefined;
  /** Only a built-in has one. */
  readonly shapeRule?: ShapeRule;
}
