import { isCut } from "./grid.js";
import type { DeviceSummary } from "./device-summary.js";
import type { Matrix } from "./shapes.js";
import { innerTileSide, productTileSide, roomForTile, triangleTileSide, upTo, type TileSide } from "./tile-size.js";

// A single GPU need not share tiles with other devices, so a large product there takes wider tiles than usual, which
// have more arithmetic to hide each upload behind. Later algorithms keep the tiling that their operands already have,
// because changing it moves the matrix through the host.

export interface ProductTiling {
  readonly side: TileSide;
  /** The side along the inner dimension, which is the one that is summed over. */
  readonly depth: TileSide;
}

export const WIDEST = 8192;
export const NARROWEST = 2048;

/** Wide tiles, but at least two to an axis, so that one part of the result is downloaded while another is computed. */
const wide: TileSide = (extent) => upTo([WIDEST, WIDEST / 2].find((side) => side < extent) ?? NARROWEST)(extent);

const SQUARE = { side: wide, depth: wide };
/**
 * Wide result tiles with a short inner side, so that the first kernel starts sooner. On the widest tiles a kernel still
 * takes longer than the upload of its two operands.
 */
const SHALLOW = { side: wide, depth: upTo(NARROWEST) };

function mayBeWide(summary: DeviceSummary, extents: readonly number[], tile: number): boolean {
  return (
    tile === 0 && summary.isSingleDiscreteGpu && extents.every((extent) => wide(extent) ** 2 <= roomForTile(summary))
  );
}

export function productTiling(summary: DeviceSummary, a: Matrix, b: Matrix, tile: number): ProductTiling {
  const [[rows, inner], [, columns]] = [a.shape, b.shape];
  const outer = productTileSide(summary, { rows, columns, inner }, tile);
  const usual = { side: outer, depth: innerTileSide(summary, { rows, columns, inner }, outer, tile) };
  if (!mayBeWide(summary, [rows, columns, inner], tile)) return usual;

  const tilings = [usual, SQUARE, SHALLOW];
  const entriesAlreadyCut = tilings.map(
    ({ side, depth }) => (isCut(a, side, depth) ? a.length : 0) + (isCut(b, depth, side) ? b.length : 0),
  );
  const mostAlreadyCut = Math.max(...entriesAlreadyCut);
  if (mostAlreadyCut > 0) return tilings[entriesAlreadyCut.indexOf(mostAlreadyCut)];
  if (Math.min(rows, columns, inner) <= WIDEST / 2) return usual;
  // A matrix that is both operands gets square tiles, since any other shape would need two tilings of it.
  return Math.min(rows, columns) > WIDEST && a !== b ? SHALLOW : SQUARE;
}

/** The tiling depends on the triangle alone, so that `solve` uses the tiles in which `cholesky` left the factor. */
export function triangleTiling(summary: DeviceSummary, triangle: Matrix, tile: number): TileSide {
  const [size] = triangle.shape;
  return mayBeWide(summary, [size], tile) && isCut(triangle, wide) ? wide : triangleTileSide(summary, size, tile);
}
