import { blasMethod } from "./blas.js";
import { direct } from "./direct.js";
import { assign, type Method, type Update } from "./method.js";
import { packed } from "./packed.js";
import { View } from "./view.js";

export type ProductOptions = Partial<Update>;

/** A product with no more multiply-adds than this is over before a native call, or packing, would be. */
const FEW_TERMS = 128;
/**
 * The most terms that a method sums by itself. Rounding errors grow with a sum's length, and a thread cannot be
 * terminated during a native call.
 */
export const LONGEST_RUN = 4096;

function multiplyInRuns({ run }: Method, c: View, a: View, b: View, update: Update): void {
  const { rows, columns } = c;
  const totals = new Float64Array(rows * columns);
  const part = c.data instanceof Float32Array ? new Float32Array(totals.length) : new Float64Array(totals.length);
  const overwrite = { alpha: 1, beta: 0, lower: update.lower };
  for (let k = 0; k < a.columns; k += LONGEST_RUN) {
    run(View.of(part, [rows, columns]), a.part(0, k, rows, LONGEST_RUN), b.part(k, 0, LONGEST_RUN), overwrite);
    for (let index = 0; index < totals.length; index++) totals[index] += part[index];
  }
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      assign(c, c.index(row, column), totals[row * columns + column], update);
    }
  }
}

function multiplyInBlocks(method: Method, c: View, a: View, b: View, update: Update): void {
  const { side } = method;
  if (c.rows <= side && c.columns <= side) {
    return a.columns <= LONGEST_RUN ? method.run(c, a, b, update) : multiplyInRuns(method, c, a, b, update);
  }
  for (let row = 0; row < c.rows; row += side) {
    for (let column = 0; column < c.columns && !(update.lower && column > row); column += side) {
      const [left, right] = [a.part(row, 0, side), b.part(0, column, b.rows, side)];
      const lower = update.lower && column === row;
      multiplyInBlocks(method, c.part(row, column, side, side), left, right, { ...update, lower });
    }
  }
}

/** Computes c = alpha·a·b + beta·c, for views of one element type. Neither `a` nor `b` may overlap `c`. */
export function multiply(c: View, a: View, b: View, { alpha = 1, beta = 0, lower = false }: ProductOptions = {}): void {
  // A BLAS takes no negative strides, and reversing all three matrices leaves the product as it is.
  if (c.rowStride < 0) return multiply(c.reversed(), a.reversed(), b.reversed(), { alpha, beta });
  const native = blasMethod(c, a, b, alpha);
  const isTiny = c.rows * c.columns * a.columns <= FEW_TERMS;
  // Packing a matrix would cost more than multiplying it by one vector.
  const isVector = c.rows === 1 || c.columns === 1;
  const method = isTiny ? direct : (native ?? (isVector ? direct : packed));
  multiplyInBlocks(method, c, a, b, { alpha, beta, lower });
}
