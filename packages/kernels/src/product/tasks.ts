import type { ExpandScope, Passes, Task } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import type { Form, ProductArguments } from "./form.js";
import { type ProductKernel, productKernel, sumSlicesKernel } from "./kernels.js";
import type { Plan } from "./plan.js";
import type { Product } from "./product.js";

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

function taskFor(
  summary: DeviceSummary,
  product: Product,
  chosen: Plan,
): [ProductKernel, Record<string, Matrix>, ProductArguments] {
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
  return [kernel, buffers, argumentsOf(product, chosen)];
}

/** Different workgroups sum slices of the inner dimension, as a batch, and a second pass adds their results. */
function addSlices(passes: Passes, summary: DeviceSummary, product: Product, chosen: Plan): void {
  const { a, b, c } = product;
  const { depth } = chosen;
  const count = Math.ceil(a.columns / depth);
  const parts = passes.scratch(c.buffer.type, [count * c.rows, c.columns]);
  const slices: Product = {
    ...product,
    a: a.part(0, 0, a.rows, depth),
    b: b.part(0, 0, depth),
    c: Block.of(parts).part(0, 0, c.rows),
    alpha: 1,
    beta: 0,
    lower: false,
    batch: { count, a: depth * a.columnStride, b: depth * b.rowStride, c: c.rows * c.columns },
    lastInner: a.columns - (count - 1) * depth,
  };
  passes.submit(...taskFor(summary, slices, chosen));
  const params = { ...argumentsOf(product, { ...chosen, isFlipped: false }), count };
  passes.submit(sumSlicesKernel(c.buffer.type, replacesAll(product), count), { parts, c: c.buffer }, params);
}

/** Submits a product as the plan says. */
export function submitPlanned(scope: ExpandScope, summary: DeviceSummary, product: Product, chosen: Plan): Task {
  if (chosen.depth >= product.a.columns) return scope.submit(...taskFor(summary, product, chosen));
  return scope.submitPasses(`linalg.slicedProduct.${chosen.method.name}`, (passes) =>
    addSlices(passes, summary, product, chosen),
  );
}
