// Plain loops, for products that are too small or too thin to repay packing. They sum in f64.
import { assign, type Method, type Update } from "./method.js";
import type { View } from "./view.js";

const SIDE = 1024;
/** A dot product is summed in pieces of this length, which keeps f64 as accurate as a vectorised sum. */
const PIECE = 64;
/** With fewer rows, a pass down a column is too short to be worth starting. */
const FEWEST_ROWS_BY_COLUMNS = 16;

const sums = new Float64Array(SIDE);

function dot(a: View, row: number, b: View, column: number): number {
  const { data: left, columns: inner, columnStride } = a;
  const { data: right, rowStride } = b;
  let [inLeft, inRight, total] = [a.index(row, 0), b.index(0, column), 0];
  for (let start = 0; start < inner; start += PIECE) {
    let sum = 0;
    for (let k = Math.min(PIECE, inner - start); k > 0; k--, inLeft += columnStride, inRight += rowStride) {
      sum += left[inLeft] * right[inRight];
    }
    total += sum;
  }
  return total;
}

/** Leaves a times one column of b in `sums`. Four rows at a time share each load from b. */
function sumByRows(a: View, b: View, column: number): void {
  const { data: left, rows, columns: inner, rowStride: down, columnStride } = a;
  const { data: right, rowStride } = b;
  const whole = rows - (rows % 4);
  for (let row = 0; row < whole; row += 4) {
    let [inLeft, inRight] = [a.index(row, 0), b.index(0, column)];
    sums[row] = sums[row + 1] = sums[row + 2] = sums[row + 3] = 0;
    for (let start = 0; start < inner; start += PIECE) {
      let [sum0, sum1, sum2, sum3] = [0, 0, 0, 0];
      for (let k = Math.min(PIECE, inner - start); k > 0; k--, inLeft += columnStride, inRight += rowStride) {
        const factor = right[inRight];
        sum0 += left[inLeft] * factor;
        sum1 += left[inLeft + down] * factor;
        sum2 += left[inLeft + 2 * down] * factor;
        sum3 += left[inLeft + 3 * down] * factor;
      }
      sums[row] += sum0;
      sums[row + 1] += sum1;
      sums[row + 2] += sum2;
      sums[row + 3] += sum3;
    }
  }
  for (let row = whole; row < rows; row++) sums[row] = dot(a, row, b, column);
}

/** The same for an `a` whose columns are contiguous, which it adds up four at a time. */
function sumByColumns(a: View, b: View, column: number): void {
  const { data: left, rows, columns: inner, columnStride } = a;
  const factorAt = (k: number): number => b.data[b.index(k, column)];
  const whole = inner - (inner % 4);
  sums.fill(0, 0, rows);
  for (let k = 0; k < whole; k += 4) {
    const [factor0, factor1, factor2, factor3] = [factorAt(k), factorAt(k + 1), factorAt(k + 2), factorAt(k + 3)];
    for (let row = 0, at = a.index(0, k); row < rows; row++, at++) {
      const pair = left[at] * factor0 + left[at + columnStride] * factor1;
      sums[row] += pair + (left[at + 2 * columnStride] * factor2 + left[at + 3 * columnStride] * factor3);
    }
  }
  for (let k = whole; k < inner; k++) {
    const factor = factorAt(k);
    for (let row = 0, at = a.index(0, k); row < rows; row++, at++) sums[row] += left[at] * factor;
  }
}

function run(c: View, a: View, b: View, update: Update): void {
  if (c.columns > c.rows) return run(c.transposed(), b.transposed(), a.transposed(), update);
  const byColumns = a.rowStride === 1 && a.rows >= FEWEST_ROWS_BY_COLUMNS;
  for (let column = 0; column < c.columns; column++) {
    if (byColumns) sumByColumns(a, b, column);
    else sumByRows(a, b, column);
    for (let row = 0; row < c.rows; row++) assign(c, c.index(row, column), sums[row], update);
  }
}

export const direct: Method = { side: SIDE, run };
