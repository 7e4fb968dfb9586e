import type { Matrix } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import { isCut } from "../grid.js";
import { exactly, halveUntil, roomForTile, SIDES, type TileSide } from "../tile-size.js";
import { mayBeWide, wide } from "../wide-tiles.js";

export function triangleTileSide(summary: DeviceSummary, size: number, tile: number): TileSide {
  if (tile > 0) return exactly(tile);
  const { largestTriangle, efficient } = SIDES[summary.accelerated ? "gpu" : "cpu"];
  // This wants more tiles than a product does, because only those of the lower triangle hold work, and fewer remain
  // after each column. Even a single GPU needs several, so that its transfers can overlap its kernels.
  const wanted = summary.accelerated ? 32 * summary.lanes - 16 : 16 * (summary.lanes - 1);
  return halveUntil(
    largestTriangle,
    (side) => side ** 2 <= roomForTile(summary) && (Math.ceil(size / side) ** 2 >= wanted || side <= efficient),
  );
}

/** The tiling depends on the triangle alone, so that `solve` uses the tiles in which `cholesky` left the factor. */
export function triangleTiling(summary: DeviceSummary, triangle: Matrix, tile: number): TileSide {
  const [size] = triangle.shape;
  return mayBeWide(summary, [size], tile) && isCut(triangle, wide) ? wide : triangleTileSide(summary, size, tile);
}
