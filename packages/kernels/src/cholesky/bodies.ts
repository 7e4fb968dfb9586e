// The CPU bodies of the kernels that leaves.ts defines and describes. Workers load this module.
import { multiply } from "../cpu/product.js";
import { type Floats, View } from "../cpu/view.js";
import { failure, precisionOf } from "../precision.js";
import { halfOf, SMALLEST_SPLIT, substitute } from "../triangular/bodies.js";
import { LOST_PIVOT, NOT_POSITIVE_DEFINITE } from "./pivot-rule.js";

/** A bad pivot is stored as zero, and the entries after it are then meaningless. */
function factor(a: View): void {
  if (a.rows <= 2 * SMALLEST_SPLIT) return factorDirectly(a);
  const half = halfOf(a);
  const [top, below, rest] = [a.part(0, 0, half, half), a.part(half, 0, a.rows, half), a.part(half, half)];
  factor(top);
  substitute(top, below.transposed());
  multiply(rest, below, below.transposed(), { alpha: -1, beta: 1, lower: true });
  factor(rest);
}

function factorDirectly(a: View): void {
  const { data } = a;
  const { smallest } = precisionOf(data);
  for (let row = 0; row < a.rows; row++) {
    for (let column = 0; column <= row; column++) {
      let own = a.index(row, 0);
      let other = a.index(column, 0);
      let sum = 0;
      for (let k = 0; k < column; k++) sum += data[own++] * data[other++];
      const rest = data[own] - sum;
      if (column < row) {
        data[own] = rest / data[other];
      } else if (rest >= smallest && rest < Infinity) {
        data[own] = Math.sqrt(rest);
      } else {
        data[own] = 0;
        return;
      }
    }
  }
}

export function factorPanel(
  { a }: { a: Floats },
  { first, size }: { first: number; size: number },
  { shapes }: { shapes: { a: readonly number[] } },
): void {
  factor(View.of(a, shapes.a).part(first, first, size, size));
}

export function keepDiagonal({ a, diagonal }: Record<"a" | "diagonal", Floats>): void {
  for (let row = 0; row < diagonal.length; row++) diagonal[row] = a[row * (diagonal.length + 1)];
}

export function finishFactor(
  { a, diagonal }: Record<"a" | "diagonal", Floats>,
  { firstPivot }: { firstPivot: number },
): void {
  const size = diagonal.length;
  const smallestShare = LOST_PIVOT * precisionOf(a).roundoff;
  for (let row = 0; row < size; row++) {
    const root = a[row * size + row];
    if (root === 0 || root * root <= smallestShare * diagonal[row])
      throw failure(NOT_POSITIVE_DEFINITE, firstPivot + row);
    a.fill(0, row * size + row + 1, (row + 1) * size);
  }
}
