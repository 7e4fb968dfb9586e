// The CPU bodies of the product's kernels. Workers load this module.
import { multiply } from "../cpu/product.js";
import { type Floats, View } from "../cpu/view.js";
import type { ProductArguments } from "./form.js";

export function product({ c, a = c, b = c }: { a?: Floats; b?: Floats; c: Floats }, params: ProductArguments): void {
  const { rows, columns, count, alpha, beta } = params;
  const options = { alpha, beta, lower: params.lower !== 0 };
  for (let item = 0; item < count; item++) {
    const inner = item === count - 1 ? params.lastInner : params.inner;
    multiply(
      new View(c, rows, columns, params.cStart + item * params.cStep, params.cDown, params.cAcross),
      new View(a, rows, inner, params.aStart + item * params.aStep, params.aDown, params.aAcross),
      new View(b, inner, columns, params.bStart + item * params.bStep, params.bDown, params.bAcross),
      options,
    );
  }
}

export function sumSlices({ parts, c }: { parts: Floats; c: Floats }, params: ProductArguments): void {
  const { rows, columns, alpha, beta } = params;
  const entries = rows * columns;
  for (let entry = 0; entry < entries; entry++) {
    let sum = 0;
    for (let at = entry; at < parts.length; at += entries) sum += parts[at];
    const to = params.cStart + Math.floor(entry / columns) * params.cDown + (entry % columns) * params.cAcross;
    c[to] = beta === 0 ? alpha * sum : alpha * sum + beta * c[to];
  }
}
