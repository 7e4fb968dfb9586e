import type { ExpandScope, Task } from "@millrace/runtime";
import type { Block } from "../block.js";
import { summariseDevices } from "../device-summary.js";
import { plan } from "./plan.js";
import { productOf, type ProductOptions } from "./product.js";
import { submitPlanned } from "./tasks.js";

/** The most multiply-adds in one task. That is a second's work for a weak GPU, which the system may reset after two. */
export const MOST_TERMS = 2 ** 37;
/** A sum that is too long for one task is cut at a multiple of this. */
const SHORTEST_PART = 128;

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
  const product = productOf(c, a, b, options);
  const entries = product.batch.count * c.rows * c.columns;
  if (entries === 0) return undefined;
  const summary = summariseDevices(scope.devices, c.buffer.type);
  const chosen = plan(product, summary);
  const inner = product.a.columns;
  const { mostTerms = MOST_TERMS, longestSum = Infinity } = chosen.method;
  if (inner > SHORTEST_PART && (entries * inner > mostTerms || chosen.depth > longestSum)) {
    const half = Math.ceil(inner / 2 / SHORTEST_PART) * SHORTEST_PART;
    submitProduct(scope, c, a.part(0, 0, a.rows, half), b.part(0, 0, half), options);
    return submitProduct(scope, c, a.part(0, half), b.part(half, 0), { ...options, beta: 1 });
  }
  return submitPlanned(scope, summary, product, chosen);
}
