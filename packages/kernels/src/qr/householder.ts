// The Householder QR of one chunk on a CPU worker. It follows `factorShader`, but always computes in f64.
import type { View } from "../cpu/view.js";
import { precisionOf } from "../precision.js";
import { CHUNK_ROWS, negligibleSquares, WIDEST_PANEL } from "./conventions.js";

/** The chunk's columns, scaled to about 1. The padding keeps them from competing for the same lines of the cache. */
const columns = Array.from({ length: WIDEST_PANEL }, () => new Float64Array(CHUNK_ROWS + 8));
const scales = new Float64Array(WIDEST_PANEL);
const divisors = new Float64Array(WIDEST_PANEL);

/** Zero is stored past `end`, so the loop may overshoot. Four sums run at once, and each rounds less. */
function dot(x: Float64Array, y: Float64Array, start: number, end: number): number {
  let [first, second, third, fourth] = [0, 0, 0, 0];
  for (let i = start; i < end; i += 4) {
    first += x[i] * y[i];
    second += x[i + 1] * y[i + 1];
    third += x[i + 2] * y[i + 2];
    fourth += x[i + 3] * y[i + 3];
  }
  return first + second + (third + fourth);
}

/** Applies reflection j, whose vector is column j from the diagonal down, to the later columns. */
function reflect(j: number, rows: number, width: number): void {
  if (divisors[j] === 0) return;
  const v = columns[j];
  for (let column = j + 1; column < width; column++) {
    const y = columns[column];
    const multiple = dot(v, y, j, rows) / divisors[j];
    for (let i = j; i < rows; i += 4) {
      y[i] += multiple * v[i];
      y[i + 1] += multiple * v[i + 1];
      y[i + 2] += multiple * v[i + 2];
      y[i + 3] += multiple * v[i + 3];
    }
  }
}

/** A column that is not finite is loaded as zeros with a scale of infinity, which marks it in R. */
function load(chunk: View, column: number): void {
  const { data, rows, rowStride } = chunk;
  const values = columns[column];
  let largest = precisionOf(data).smallest;
  for (let row = 0, at = chunk.index(0, column); row < rows; row++, at += rowStride) {
    values[row] = data[at];
    largest = Math.max(largest, Math.abs(data[at]));
  }
  const isFinite = Number.isFinite(largest);
  scales[column] = isFinite ? 2 ** Math.floor(Math.log2(largest) - 0.5) : Infinity;
  const shrink = 1 / scales[column];
  for (let row = 0; row < rows; row++) values[row] *= shrink;
  values.fill(0, isFinite ? rows : 0);
}

/** `chunk` becomes Q, and the square `r` becomes R. */
export function factorChunk(chunk: View, r: View): void {
  const { data, rows, columns: width, rowStride } = chunk;
  const negligible = negligibleSquares(precisionOf(data));
  for (let column = 0; column < width; column++) load(chunk, column);

  for (let j = 0; j < width; j++) {
    const v = columns[j];
    const [pivot, squares] = [v[j], dot(v, v, j + 1, rows)];
    const norm = Math.sqrt(pivot * pivot + squares);
    const diagonal = squares < negligible ? pivot : pivot > 0 ? -norm : norm;
    v[j] = pivot - diagonal;
    divisors[j] = v[j] * diagonal;
    reflect(j, rows, width);
    for (let row = 0; row < width; row++) {
      r.data[r.index(row, j)] = row > j ? 0 : (row === j ? diagonal : v[row]) * scales[j];
    }
  }

  for (let j = width - 1; j >= 0; j--) {
    reflect(j, rows, width);
    const v = columns[j].fill(0, 0, j);
    const multiple = divisors[j] === 0 ? 0 : v[j] / divisors[j];
    for (let row = j; row < rows; row++) v[row] *= multiple;
    v[j] += 1;
  }

  for (let column = 0; column < width; column++) {
    const values = columns[column];
    for (let row = 0, at = chunk.index(0, column); row < rows; row++, at += rowStride) data[at] = values[row];
  }
}
