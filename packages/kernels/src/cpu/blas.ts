// Products of views by the system's BLAS.
import { loadBlas, type Routines } from "./blas-library.js";
import type { Method, Update } from "./method.js";
import type { Floats, View } from "./view.js";

// The values of CBLAS's enumerations.
const ROW_MAJOR = 101;
const AS_STORED = 111;
const TRANSPOSED = 112;

/** Each call packs its operands anew, but a thread cannot be terminated during one. */
export const BLAS_SIDE = 2048;
/** A lower triangle is covered by bands of this many rows. Thinner ones would waste less, but pack `b` more often. */
const BAND = 128;

/** The stride of an axis with one entry means nothing. */
function isRowMajor({ rows, columns, rowStride, columnStride }: View): boolean {
  return (columnStride === 1 || columns === 1) && (rowStride >= columns || rows === 1);
}

function isColumnMajor({ rows, columns, rowStride, columnStride }: View): boolean {
  return (rowStride === 1 || rows === 1) && (columnStride >= rows || columns === 1);
}

const isDense = (view: View): boolean => isRowMajor(view) || isColumnMajor(view);
const formOf = (view: View): number => (isRowMajor(view) ? AS_STORED : TRANSPOSED);
const startOf = ({ data, origin }: View): Floats => (origin === 0 ? data : data.subarray(origin));

/** BLAS's leading dimension, which for a single column is also the step from entry to entry. */
function pitchOf(view: View): number {
  if (isRowMajor(view)) return view.rows === 1 ? view.columns : view.rowStride;
  return view.columns === 1 ? view.rows : view.columnStride;
}

function timesVector({ gemv }: Routines, y: View, a: View, x: View, { alpha, beta }: Update): void {
  // Some releases of OpenBLAS multiply by a beta of 0 here, which would let a NaN in `y` through.
  if (beta === 0) for (let row = 0; row < y.rows; row++) y.data[y.index(row, 0)] = 0;
  const { rows, columns } = isRowMajor(a) ? a : a.transposed();
  gemv(
    ROW_MAJOR,
    formOf(a),
    rows,
    columns,
    alpha,
    startOf(a),
    pitchOf(a),
    startOf(x),
    pitchOf(x),
    beta,
    startOf(y),
    pitchOf(y),
  );
}

function timesMatrix(routines: Routines, c: View, a: View, b: View, update: Update): void {
  if (c.columns === 1) return timesVector(routines, c, a, b, update);
  if (c.rows === 1 || !isRowMajor(c)) {
    return timesMatrix(routines, c.transposed(), b.transposed(), a.transposed(), update);
  }
  const { alpha, beta } = update;
  routines.gemm(
    ROW_MAJOR,
    formOf(a),
    formOf(b),
    c.rows,
    c.columns,
    a.columns,
    alpha,
    startOf(a),
    pitchOf(a),
    startOf(b),
    pitchOf(b),
    beta,
    startOf(c),
    pitchOf(c),
  );
}

function run(routines: Routines, c: View, a: View, b: View, update: Update): void {
  if (!update.lower) return timesMatrix(routines, c, a, b, update);
  for (let row = 0; row < c.rows; row += BAND) {
    const width = row + BAND;
    timesMatrix(routines, c.part(row, 0, BAND, width), a.part(row, 0, BAND), b.part(0, 0, b.rows, width), update);
  }
}

/** Undefined if there is no BLAS, or if it cannot take this product. */
export function blasMethod(c: View, a: View, b: View, alpha: number): Method | undefined {
  const blas = loadBlas();
  // With an alpha of 0 a BLAS does not read the operands, so it would lose their NaNs.
  if (blas === undefined || Math.fround(alpha) === 0 || !(isDense(c) && isDense(a) && isDense(b))) return undefined;
  return { side: BLAS_SIDE, run: run.bind(undefined, c.data instanceof Float32Array ? blas.f32 : blas.f64) };
}
