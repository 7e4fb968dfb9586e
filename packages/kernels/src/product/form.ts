import type { ArgumentsOf } from "@millrace/runtime";
import type { Float } from "../block.js";

/** What a product's code is generated for. All else about a task is in its parameters. */
export interface Form {
  readonly type: Float;
  /** Whether the operand's entries lie next to each other along the inner dimension, and not along its other one. */
  readonly isAlongInner: Readonly<Record<Factor, boolean>>;
  /** The slot that holds each operand, which is `c` for one that lies in the result's buffer. */
  readonly slots: Readonly<Record<Factor, string>>;
  /** Whether every stored row starts and ends at a multiple of four entries, and so can be read as vectors. */
  readonly isAligned: boolean;
}

export type Factor = "a" | "b";

/**
 * A task computes `count` products, c = alpha·a·b + beta·c. An operand's entry (i, j) in product p has the index
 * `Start + p * Step + i * Down + j * Across` in its buffer.
 */
export const EXTENTS = {
  rows: "u32",
  columns: "u32",
  inner: "u32",
  /** The inner extent of the last product. It is shorter if the products are slices of one long sum. */
  lastInner: "u32",
  count: "u32",
  aStart: "u32",
  aStep: "u32",
  aDown: "u32",
  aAcross: "u32",
  bStart: "u32",
  bStep: "u32",
  bDown: "u32",
  bAcross: "u32",
  cStart: "u32",
  cStep: "u32",
  cDown: "u32",
  cAcross: "u32",
  /** If this is 1, the entries above the diagonal need not be computed. */
  lower: "u32",
  /** How the direct kernels share out a workgroup: threads along a row of the result, and along each sum. */
  width: "u32",
  lanes: "u32",
} as const;

export type ProductParams<T extends Float = Float> = typeof EXTENTS & { readonly alpha: T; readonly beta: T };
export type ProductArguments = ArgumentsOf<ProductParams>;

export function paramsOf<T extends Float>(type: T): ProductParams<T> {
  return { alpha: type, beta: type, ...EXTENTS };
}

/** The parameters that hold an operand's strides along the result's axis, and along the inner dimension. */
export const STRIDES = {
  a: { outer: "aDown", inner: "aAcross" },
  b: { outer: "bAcross", inner: "bDown" },
} as const;
