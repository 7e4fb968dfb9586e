import { lu, luSolve } from "../src/index.js";
import { PRECISIONS } from "../src/precision.js";
import { ARRAYS, random } from "./support.js";

export function matrixOf(type, rows, columns, entry) {
  const data = ARRAYS[type].from({ length: rows * columns }, (_, i) => entry(Math.floor(i / columns), i % columns));
  return { type, data, shape: [rows, columns] };
}

export const entryOf =
  ({ data, shape }) =>
  (i, j) =>
    data[i * shape[1] + j];

/** Diagonal values from 1 down to 1 / `condition`, between random reflections, which keep them as singular values. */
export function conditioned(type, size, condition) {
  let rows = Array.from({ length: size }, (_, i) =>
    Array.from({ length: size }, (__, j) => (i === j ? condition ** (-i / (size - 1)) : 0)),
  );
  for (let round = 0; round < 24; round++) {
    const normal = Array.from({ length: size }, random);
    const along = (row) => row.reduce((sum, value, j) => sum + value * normal[j], 0);
    const length = along(normal);
    const shares = rows.map((row) => (2 * along(row)) / length);
    rows = normal.map((component, j) => rows.map((row, i) => row[j] - shares[i] * component));
  }
  return matrixOf(type, size, size, (i, j) => rows[i][j]);
}

/** Gaussian elimination as in a textbook, in f64. */
export function eliminated({ data, shape: [height, width] }) {
  const rows = Array.from({ length: height }, (_, i) => Array.from<number>(data.subarray(i * width, (i + 1) * width)));
  const pivots = Array.from({ length: Math.min(height, width) }, (_, k) => {
    let best = k;
    for (let i = k; i < height; i++) if (Math.abs(rows[i][k]) > Math.abs(rows[best][k])) best = i;
    [rows[k], rows[best]] = [rows[best], rows[k]];
    for (const row of rows.slice(k + 1)) {
      row[k] /= rows[k][k];
      for (let j = k + 1; j < width; j++) row[j] -= row[k] * rows[k][j];
    }
    return best;
  });
  return { data: rows.flat(), pivots };
}

export function submitFactor(scope, source, tile) {
  const a = scope.buffer(source);
  const pivots = scope.buffer({ type: "i32", shape: [Math.min(...a.shape)], fill: -1 });
  scope.submit(lu, { a, pivots }, { tile });
  return { a, pivots };
}

/** Gives the factors, and with `rightSides` the solution. It rejects with the task's own error. */
export async function factored(runtime, source, tile, rightSides?) {
  const scope = runtime.scope();
  try {
    const { a, pivots } = submitFactor(scope, source, tile);
    const b = rightSides && scope.buffer(rightSides);
    if (b) scope.submit(luSolve, { lu: a, pivots, b }, { tile });
    await scope.wait();
    return {
      data: await scope.read(a),
      shape: a.shape,
      pivots: await scope.read(pivots),
      x: b && (await scope.read(b)),
    };
  } finally {
    await scope.close();
  }
}

/** The largest sum of a column's magnitudes. */
function norm([rows, columns], entry) {
  let largest = 0;
  for (let j = 0; j < columns; j++) {
    let sum = 0;
    for (let i = 0; i < rows; i++) sum += Math.abs(entry(i, j));
    largest = Math.max(largest, sum);
  }
  return largest;
}

/** ‖P·A − L·U‖ / (n·‖A‖·ε), by which LAPACK's tests judge a factorisation. They accept up to 30. */
export function factorResidual(source, { data, pivots }) {
  const [rows, columns] = source.shape;
  const order = Array.from({ length: rows }, (_, i) => i);
  pivots.forEach((row, i) => ([order[i], order[row]] = [order[row], order[i]]));
  const original = entryOf(source);
  const error = (i, j) => {
    let sum = i <= j ? data[i * columns + j] : 0;
    for (let k = 0; k < i && k <= j; k++) sum += data[i * columns + k] * data[k * columns + j];
    return original(order[i], j) - sum;
  };
  return norm(source.shape, error) / (columns * norm(source.shape, original) * PRECISIONS[source.type].roundoff);
}

/** ‖b − A·x‖ / (n·‖A‖·‖x‖·ε), by which they judge a solution. */
export function solveResidual(source, { data: b, shape: [rows, columns = 1] }, x) {
  const a = entryOf(source);
  const error = (i, j) => {
    let sum = b[i * columns + j];
    for (let k = 0; k < rows; k++) sum -= a(i, k) * x[k * columns + j];
    return sum;
  };
  const scale = rows * norm(source.shape, a) * norm([rows, columns], (i, j) => x[i * columns + j]);
  return norm([rows, columns], error) / (scale * PRECISIONS[source.type].roundoff);
}
