import type { View } from "./view.js";

export interface Update {
  readonly alpha: number;
  /** With 0, `c` is not read, so a NaN in it does not come through. */
  readonly beta: number;
  /** Only the entries on and below the diagonal are wanted. The others may or may not get their products. */
  readonly lower: boolean;
}

/** One way to compute c = alpha·a·b + beta·c. */
export interface Method {
  /** The most rows and columns of `c` that `run` takes. */
  readonly side: number;
  readonly run: (c: View, a: View, b: View, update: Update) => void;
}

/** Finishes the entry of `c` at this index, given its sum of products. */
export function assign({ data }: View, index: number, sum: number, { alpha, beta }: Update): void {
  data[index] = beta === 0 ? alpha * sum : alpha * sum + beta * data[index];
}
