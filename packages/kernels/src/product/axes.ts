import type { Shape } from "@millrace/runtime";
import { requireShapes } from "../shapes.js";

/**
 * A product has the axes below, followed by its batch axes, counted from the last. Each buffer has some of them, in an
 * order of its own: that is all there is to transposes, vectors and batches.
 */
export const [ROWS, COLUMNS, INNER, BATCH] = [0, 1, 2, 3];

export type Role = "a" | "b" | "c";

export interface Axes extends Readonly<Record<Role, readonly number[]>> {
  /** By axis of the product. A buffer may have 1 in place of a batch axis's extent, and is then repeated along it. */
  readonly extents: readonly number[];
}

type Shapes = Readonly<Record<Role, { readonly shape: Shape }>>;

function withBatch(count: number, own: number[]): number[] {
  for (let axis = 0; axis < count; axis++) own.unshift(BATCH + axis);
  return own;
}

function factorAxes({ length }: Shape, down: number, across: number, isTransposed: boolean): number[] {
  return length === 1 ? [INNER] : withBatch(length - 2, isTransposed ? [across, down] : [down, across]);
}

/** A quick test for the usual case. If it fails, `axesOf` decides. */
export function areMatchingMatrices(
  { a: { shape: a }, b: { shape: b }, c: { shape: c } }: Shapes,
  transposeA: boolean,
  transposeB: boolean,
): boolean {
  const rowsInA = Number(transposeA);
  const innerInB = Number(transposeB);
  const areMatrices = a.length === 2 && b.length === 2 && c.length === 2;
  return areMatrices && a[1 - rowsInA] === b[innerInB] && c[0] === a[rowsInA] && c[1] === b[1 - innerInB];
}

/** The axes of NumPy's `matmul`. Throws unless the shapes go together. */
export function axesOf(kernel: string, buffers: Shapes, transposeA: boolean, transposeB: boolean): Axes {
  const { a, b, c } = buffers;
  requireShapes(a.shape.length > 0 && b.shape.length > 0, kernel, "vectors or matrices", { a, b });
  const [ofA, ofB] = [factorAxes(a.shape, ROWS, INNER, transposeA), factorAxes(b.shape, INNER, COLUMNS, transposeB)];
  const extents = [1, 1];
  for (let at = 0; at < ofA.length; at++) extents[ofA[at]] = a.shape[at];
  if (b.shape[ofB.indexOf(INNER)] !== extents[INNER]) {
    const [inA, inB] = [transposeA ? "rows" : "columns", transposeB ? "columns" : "rows"];
    requireShapes(false, kernel, `as many ${inB} in b as ${inA} in a`, { a, b });
  }
  for (let at = 0; at < ofB.length; at++) {
    const [extent, known = 1] = [b.shape[at], extents[ofB[at]]];
    requireShapes(extent === known || extent === 1 || known === 1, kernel, "batch axes that are equal or 1", { a, b });
    extents[ofB[at]] = extent === 1 ? known : extent;
  }

  const ofC = withBatch(extents.length - BATCH, []);
  if (ofA.length > 1) ofC.push(ROWS);
  if (ofB.length > 1) ofC.push(COLUMNS);
  // The product of two vectors may also go into a vector of one entry.
  else if (ofA.length === 1 && c.shape.length === 1 && c.shape[0] === 1) ofC.push(COLUMNS);
  if (c.shape.length !== ofC.length || ofC.some((axis, at) => c.shape[at] !== extents[axis])) {
    requireShapes(false, kernel, `c of shape [${ofC.map((axis) => extents[axis]).join(", ")}]`, { c });
  }
  return { a: ofA, b: ofB, c: ofC, extents };
}
