import { multiply } from "./product.js";
import type { View } from "./view.js";

/** Below this size, packing for the SIMD product costs more than it saves. */
const SMALLEST_SPLIT = 16;
/** The smallest normal f32. GPUs flush smaller numbers to zero, so no device accepts them as pivots. */
const SMALLEST_PIVOT = 2 ** -126;

function halfOf({ rows }: View): number {
  return Math.ceil(rows / 2 / SMALLEST_SPLIT) * SMALLEST_SPLIT;
}

/** Overwrites `x` with L⁻¹·x, reading only the lower triangle of `l`. */
export function substitute(l: View, x: View): void {
  if (l.rows <= SMALLEST_SPLIT) return substituteDirectly(l, x);
  const half = halfOf(l);
  const [top, bottom] = [x.part(0, 0, half), x.part(half, 0)];
  substitute(l.part(0, 0, half, half), top);
  multiply(bottom, l.part(half, 0, l.rows, half), top, { alpha: -1, beta: 1 });
  substitute(l.part(half, half), bottom);
}

function substituteDirectly(l: View, x: View): void {
  const { data: triangle, columnStride } = l;
  const { data: values, rowStride } = x;
  for (let column = 0; column < x.columns; column++) {
    for (let row = 0; row < l.rows; row++) {
      let [inTriangle, inValues, sum] = [l.index(row, 0), x.index(0, column), 0];
      for (let k = 0; k < row; k++, inTriangle += columnStride, inValues += rowStride) {
        sum += triangle[inTriangle] * values[inValues];
      }
      values[inValues] = (values[inValues] - sum) / triangle[inTriangle];
    }
  }
}

/**
 * Overwrites the lower triangle with its Cholesky factor. A bad pivot is stored as zero, and the entries after it are
 * then meaningless.
 */
export function factor(a: View): void {
  if (a.rows <= 2 * SMALLEST_SPLIT) return factorDirectly(a);
  const half = halfOf(a);
  const [top, below, rest] = [a.part(0, 0, half, half), a.part(half, 0, a.rows, half), a.part(half, half)];
  factor(top);
  substitute(top, below.transposed());
  multiply(rest, below, below.transposed(), { alpha: -1, beta: 1, lower: true });
  factor(rest);
}

function factorDirectly(a: View): void {
  const { data, columnStride } = a;
  for (let row = 0; row < a.rows; row++) {
    for (let column = 0; column <= row; column++) {
      let [own, other, sum] = [a.index(row, 0), a.index(column, 0), 0];
      for (let k = 0; k < column; k++, own += columnStride, other += columnStride) sum += data[own] * data[other];
      const rest = data[own] - sum;
      if (column < row) {
        data[own] = rest / data[other];
      } else if (rest >= SMALLEST_PIVOT && rest < Infinity) {
        data[own] = Math.sqrt(rest);
      } else {
        data[own] = 0;
        return;
      }
    }
  }
}
