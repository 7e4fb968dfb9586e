import { isCut } from "./grid.js";
import type { DeviceSummary } from "./device-summary.js";
import type { Matrix } from "./shapes.js";
import { innerTileSide, productTileSide, roomForTile, triangleTileSide, upTo, type TileSide } from "./tile-size.js";

// A lone GPU shares its tiles with no one, so a large product there takes wider ones than usual: they have more
// arithmetic to hide each upload behind. What follows keeps to the tiles that it finds, because changing them moves
// the matrix through the host.

export interface ProductTiling {
  readonly side: TileSide;
  /** Along the dimension that is summed over. */
  readonly depth: TileSide;
}

const WIDEST = 8192;
const NARROWEST = 2048;

/** At least two to an axis, so that one part of the result goes back to the host while another is computed. */
const wide: TileSide = (extent) => upTo([WIDEST, WIDEST / 2].find((side) => side < extent) ?? NARROWEST)(extent);

const SQUARE = { side: wide, depth: wide };
/** The first kernel starts sooner, and on the widest tiles each still outlasts the upload of both its operands. */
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
  // Only square tiles serve a matrix as both operands.
  return Math.min(rows, columns) > WIDEST && a !== b ? SHALLOW : SQUARE;
}

/** Depends on the triangle alone, so that `solve` finds the tiles of a factor where `cholesky` left them. */
export function triangleTiling(summary: DeviceSummary, triangle: Matrix, tile: number): TileSide {
  const [size] = triangle.shape;
  return mayBeWide(summary, [size], tile) && isCut(triangle, wide) ? wide : triangleTileSide(summary, size, tile);
}
