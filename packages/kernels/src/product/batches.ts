import type { ExpandScope } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import { requireFewTasks } from "../grid.js";
import { type Axes, BATCH, COLUMNS, INNER, type Role, ROWS } from "./axes.js";
import type { Batch, ProductOptions } from "./product.js";
import { submitProduct } from "./submit.js";

type Buffers = Readonly<Record<Role, Matrix>>;

function extentAlong({ shape }: Matrix, axes: readonly number[], axis: number): number {
  const at = axes.indexOf(axis);
  return at < 0 ? 1 : shape[at];
}

/** The distance between neighbours along an axis of the product, which is 0 where the buffer is repeated. */
function strideAlong(buffer: Matrix, axes: readonly number[], axis: number): number {
  if (extentAlong(buffer, axes, axis) === 1) return 0;
  return buffer.shape.slice(axes.indexOf(axis) + 1).reduce((stride, extent) => stride * extent, 1);
}

/** The first matrix of a buffer, or its first `repeats` as one, stacked along the axis `down`. */
function matrixIn(
  buffer: Matrix,
  axes: readonly number[],
  down: number,
  across: number,
  start = 0,
  repeats = 1,
): Block {
  const [rows, columns] = [repeats * extentAlong(buffer, axes, down), extentAlong(buffer, axes, across)];
  const isTransposed = axes[axes.length - 1] === down;
  return new Block(buffer, rows, columns, start, isTransposed ? rows : columns, isTransposed);
}

/** The batch axes as loops, from the innermost out. Axes along which every buffer runs on evenly become one loop. */
function loopsOf(buffers: Buffers, axes: Axes): Batch[] {
  const loops: Batch[] = [];
  for (let axis = BATCH; axis < axes.extents.length; axis++) {
    const count = extentAlong(buffers.c, axes.c, axis);
    if (count === 1) continue;
    const [a, b, c] = (["a", "b", "c"] as const).map((role) => strideAlong(buffers[role], axes[role], axis));
    const inner = loops.at(-1);
    if (inner && a === inner.a * inner.count && b === inner.b * inner.count) {
      loops[loops.length - 1] = { ...inner, count: inner.count * count };
    } else loops.push({ count, a, b, c });
  }
  return loops;
}

/** Submits the products of these buffers or tiles. It is one task unless they are repeated along different axes. */
export function submitBatches(scope: ExpandScope, buffers: Buffers, axes: Axes, options: ProductOptions): void {
  const loops = loopsOf(buffers, axes);
  // Matrices that are all multiplied by the same one are as good as one tall matrix.
  const repeats = loops[0]?.b === 0 && axes.a.at(-2) === ROWS ? (loops.shift() as Batch).count : 1;
  const submitAt = (a: number, b: number, c: number, batchOptions: ProductOptions): void => {
    const result = matrixIn(buffers.c, axes.c, ROWS, COLUMNS, c, repeats);
    const [left, right] = [
      matrixIn(buffers.a, axes.a, ROWS, INNER, a, repeats),
      matrixIn(buffers.b, axes.b, INNER, COLUMNS, b),
    ];
    submitProduct(scope, result, left, right, batchOptions);
  };
  if (loops.length === 0) return submitAt(0, 0, 0, options);

  const [batch, ...others] = loops.toSorted((x, y) => y.count - x.count);
  requireFewTasks(
    "linalg.matmul",
    others.reduce((tasks, { count }) => tasks * count, 1),
  );
  // Each task then keeps the rest of `c`, which must not be its earlier value: that may be poisoned, or far away.
  if (others.length > 0 && !options.beta) scope.fill(buffers.c, 0);
  const visit = (depth: number, a: number, b: number, c: number): void => {
    const loop = others.at(depth);
    if (!loop) return submitAt(a, b, c, { ...options, batch });
    for (let at = 0; at < loop.count; at++) visit(depth + 1, a + at * loop.a, b + at * loop.b, c + at * loop.c);
  };
  visit(0, 0, 0, 0);
}
