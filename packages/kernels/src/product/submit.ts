import type { ExpandScope, Task, TaskOptions } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import { type DeviceSummary, summariseDevices } from "../device-summary.js";
import type { Form, ProductArguments } from "./form.js";
import { productKernel, sumSlicesKernel } from "./kernels.js";
import { type Plan, plan } from "./plan.js";

/** The most multiply-adds in one task. That is a second's work for a weak GPU, which the system may reset after two. */
export const MOST_TERMS = 2 ** 37;
/** A sum that is too long for one task is cut at a multiple of this. */
const SHORTEST_PART = 128;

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
  readonly priority?: number;
  readonly batch?: Batch;
}

interface Product {
  readonly a: Block;
  readonly b: Block;
  readonly c: Block;
  readonly alpha: number;
  readonly beta: number;
  readonly lower: boolean;
  readonly batch: Batch;
  readonly lastInner: number;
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

function replacesAll({ c, beta, lower, batch }: Product): boolean {
  return beta === 0 && !lower && batch.count * c.rows * c.columns === c.buffer.length;
}

function argumentsOf(product: Product, { isFlipped, width, lanes }: Plan): ProductArguments {
  const { batch } = product;
  const a = isFlipped ? product.b.transposed() : product.a;
  const b = isFlipped ? product.a.transposed() : product.b;
  const c = isFlipped ? product.c.transposed() : product.c;
  return {
    alpha: product.alpha,
    beta: product.beta,
    rows: c.rows,
    columns: c.columns,
    inner: a.columns,
    lastInner: product.lastInner,
    count: batch.count,
    aStart: a.start,
    aStep: isFlipped ? batch.b : batch.a,
    aDown: a.rowStride,
    aAcross: a.columnStride,
    bStart: b.start,
    bStep: isFlipped ? batch.a : batch.b,
    bDown: b.rowStride,
    bAcross: b.columnStride,
    cStart: c.start,
    cStep: batch.c,
    cDown: c.rowStride,
    cAcross: c.columnStride,
    lower: Number(product.lower && !isFlipped),
    width,
    lanes,
  };
}

function submitTask(
  scope: ExpandScope,
  summary: DeviceSummary,
  product: Product,
  chosen: Plan,
  options?: TaskOptions,
): Task {
  const { method, isFlipped } = chosen;
  const a = (isFlipped ? product.b : product.a).buffer;
  const b = (isFlipped ? product.a : product.b).buffer;
  const c = product.c.buffer;
  const isStaged = "suits" in method;
  const form: Form = {
    type: c.type,
    isAlongInner: { a: isStaged && !product.a.isTransposed, b: isStaged && product.b.isTransposed },
    slots: { a: a === c ? "c" : "a", b: b === c ? "c" : "b" },
    isAligned: product.isAligned && method.alignment !== undefined,
  };
  const buffers: Record<string, Matrix> = a === c ? (b === c ? { c } : { b, c }) : b === c ? { a, c } : { a, b, c };
  const kernel = productKernel(method, form, replacesAll(product), summary);
  return scope.submit(kernel, buffers, argumentsOf(product, chosen), options);
}

/** Different workgroups sum slices of the inner dimension, as a batch, and a second task adds their results. */
function submitInSlices(
  scope: ExpandScope,
  summary: DeviceSummary,
  product: Product,
  chosen: Plan,
  options?: TaskOptions,
): Task {
  const { a, b, c } = product;
  const { depth } = chosen;
  const count = Math.ceil(a.columns / depth);
  const parts = scope.buffer({
    name: `partial sums of ${c.buffer.name}`,
    type: c.buffer.type,
    shape: [count * c.rows, c.columns],
  });
  const slices: Product = {
    a: a.part(0, 0, a.rows, depth),
    b: b.part(0, 0, depth),
    c: Block.of(parts).part(0, 0, c.rows),
    alpha: 1,
    beta: 0,
    lower: false,
    batch: { count, a: depth * a.columnStride, b: depth * b.rowStride, c: c.rows * c.columns },
    lastInner: a.columns - (count - 1) * depth,
    isAligned: product.isAligned,
  };
  submitTask(scope, summary, slices, chosen, options);
  const params = { ...argumentsOf(product, { ...chosen, isFlipped: false }), count };
  const task = scope.submit(
    sumSlicesKernel(c.buffer.type, replacesAll(product)),
    { parts, c: c.buffer },
    params,
    options,
  );
  parts.dispose();
  return task;
}

/**
 * Submits c = alpha·a·b + beta·c, by the method that suits the shapes and the devices, and returns the last task. `a` and
 * `b` may lie in the buffer of `c` if they do not overlap it. An empty `c` needs no task.
 */
export function submitProduct(
  scope: ExpandScope,
  c: Block,
  a: Block,
  b: Block,
  options: ProductOptions = {},
): Task | undefined {
  const { alpha = 1, beta = 0, lower = false, tensorCores = true, priority, batch = SINGLE } = options;
  const entries = batch.count * c.rows * c.columns;
  if (entries === 0) return undefined;
  if (c.isTransposed) {
    const flipped = { ...options, lower: false, batch: { ...batch, a: batch.b, b: batch.a } };
    return submitProduct(scope, c.transposed(), b.transposed(), a.transposed(), flipped);
  }
  // As in a BLAS, the factors are not read if they cannot count, so their NaNs do not come through.
  if (alpha === 0 || a.columns === 0) [a, b] = [c.part(0, 0, c.rows, 0), c.part(0, 0, 0)];
  const summary = summariseDevices(scope.devices, c.buffer.type);
  const problem = { a, b, count: batch.count, isAligned: isAligned(a, b, c, batch), tensorCores };
  const chosen = plan(problem, summary);
  // A card with tensor cores is far from weak, and sums at its full rate only over many terms.
  const mostTerms = chosen.method.name === "tensor" ? 64 * MOST_TERMS : MOST_TERMS;
  if (entries * a.columns > mostTerms && a.columns > SHORTEST_PART) {
    const half = Math.ceil(a.columns / 2 / SHORTEST_PART) * SHORTEST_PART;
    submitProduct(scope, c, a.part(0, 0, a.rows, half), b.part(0, 0, half), options);
    return submitProduct(scope, c, a.part(0, half), b.part(half, 0), { ...options, beta: 1 });
  }
  const product = { a, b, c, alpha, beta, lower, batch, lastInner: a.columns, isAligned: problem.isAligned };
  const submit = chosen.depth < a.columns ? submitInSlices : submitTask;
  return submit(scope, summary, product, chosen, priority === undefined ? undefined : { priority });
}
