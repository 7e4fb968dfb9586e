import type { Block } from "../block.js";

/** `count` products, whose operands each lie so many entries after those of the one before. */
export interface Batch {
  readonly count: number;
  readonly a: number;
  readonly b: number;
  readonly c: number;
}

export interface ProductOptions {
  readonly alpha?: number;
  /** If this is 0, as by default, `c` is not read. */
  readonly beta?: number;
  /** Whether entries above the diagonal may be left as they are. */
  readonly lower?: boolean;
  readonly tensorCores?: boolean;
  readonly batch?: Batch;
}

/** c = alpha·a·b + beta·c, for each product of a batch. The blocks are those of the first, and `c` is not transposed. */
export interface Product extends Required<ProductOptions> {
  readonly a: Block;
  readonly b: Block;
  readonly c: Block;
  /** The inner extent of the last product, which may be shorter than the others. */
  readonly lastInner: number;
  /** Whether the operands can be read as vectors of four, eight terms at a time. */
  readonly isAligned: boolean;
}

const SINGLE: Batch = { count: 1, a: 0, b: 0, c: 0 };

function placeOf({ start, pitch, buffer }: Block): number {
  return start | pitch | buffer.length;
}

function isAligned(a: Block, b: Block, c: Block, batch: Batch): boolean {
  const anyOf = placeOf(a) | placeOf(b) | placeOf(c) | c.columns | batch.a | batch.b | batch.c;
  return anyOf % 4 === 0 && a.columns % 8 === 0;
}

/** Fills in the defaults, and brings a product to the form that the kernels take. */
export function productOf(c: Block, a: Block, b: Block, options: ProductOptions): Product {
  const { alpha = 1, beta = 0, lower = false, tensorCores = true, batch = SINGLE } = options;
  if (c.isTransposed) {
    const flipped = { ...options, lower: false, batch: { ...batch, a: batch.b, b: batch.a } };
    return productOf(c.transposed(), b.transposed(), a.transposed(), flipped);
  }
  // As in a BLAS, the factors are not read if they cannot count, so their NaNs do not come through.
  if (alpha === 0 || a.columns === 0) [a, b] = [c.part(0, 0, c.rows, 0), c.part(0, 0, 0)];
  return {
    a,
    b,
    c,
    alpha,
    beta,
    lower,
    tensorCores,
    batch,
    lastInner: a.columns,
    isAligned: isAligned(a, b, c, batch),
  };
}
