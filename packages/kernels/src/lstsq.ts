import { defineKernel, type ExpandScope } from "@millrace/runtime";
import { Block, type Matrix } from "./block.js";
import { type DeviceSummary, summariseDevices } from "./device-summary.js";
import { cut, type Grid, requireFewTasks, TILE_PARAM } from "./grid.js";
import { PRECISIONS } from "./precision.js";
import { rankTolerance } from "./qr/conventions.js";
import { chooseLayout, countTasks } from "./qr/layout.js";
import { Mosaic } from "./qr/mosaic.js";
import { leastNorm, leastSquares } from "./qr/systems.js";
import { FLOATS, requireOneType, requireShapes } from "./shapes.js";
import { roomForTile } from "./tile-size.js";

const NAME = "linalg.lstsq";

/** The operands are only copied from and to, so any tiles will do. Keeping those that they have saves moving them. */
function tileShapeFor(
  summary: DeviceSummary,
  matrix: Matrix,
  tile: number,
  strip: readonly number[],
): readonly number[] {
  if (tile > 0) return [tile, tile];
  const [height, width = 1] = matrix.tileShape ?? (matrix.isOnGpu ? matrix.shape : strip);
  return height * width <= roomForTile(summary) ? [height, width] : strip;
}

function copyResult(scope: ExpandScope, result: Mosaic, x: Grid): void {
  const { rows: height, columns: width } = Block.of(x.at(0, 0));
  for (let row = 0; row < x.rows; row++) {
    for (let column = 0; column < x.columns; column++) {
      scope.fill(x.at(row, column), 0);
      result.copyTo(scope, x.at(row, column), row * height, column * width);
    }
  }
}

/**
 * Finds the x that minimises ‖a·x − b‖ by QR, or the shortest that solves it if `a` has fewer rows than columns. `b` is a
 * vector, or a matrix with a right-hand side in each column. It fails unless `a` has full rank. `tile` is the side of
 * the tiles; by default it suits the devices.
 */
export const lstsq = defineKernel({
  name: NAME,
  buffers: {
    a: { access: "read", type: FLOATS },
    b: { access: "read", type: FLOATS },
    x: { access: "write", type: FLOATS },
  },
  params: TILE_PARAM,
  validate({ a, b, x }): void {
    requireOneType(NAME, { a, b, x });
    requireShapes(a.shape.length === 2, NAME, "a matrix in a", { a });
    requireShapes(b.shape.length === 1 || b.shape.length === 2, NAME, "a vector or a matrix in b", { b });
    requireShapes(b.shape[0] === a.shape[0], NAME, "as many rows in b as in a", { a, b });
    const shape = [a.shape[1], ...b.shape.slice(1)].join(", ");
    requireShapes(x.shape.join(", ") === shape, NAME, `x of shape [${shape}]`, { x });
  },
  expand(scope, { a, b, x }, { tile }): void {
    if (a.length === 0 || x.length === 0) {
      scope.fill(x, 0);
      return;
    }

    const isWide = a.shape[0] < a.shape[1];
    const size = { rows: Math.max(...a.shape), columns: Math.min(...a.shape), systems: Block.of(b).columns };
    const summary = summariseDevices(scope.devices, a.type);
    const layout = chooseLayout(summary, size, tile);
    const copies = tile > 0 ? (a.length + b.length + x.length) / tile ** 2 : 0;
    requireFewTasks(NAME, countTasks(layout, size) + copies);

    const strip = [layout.height, layout.width];
    const tilesOf = (matrix: Matrix, preferred = strip): Grid => {
      const [height, width] = tileShapeFor(summary, matrix, tile, preferred);
      return cut(
        matrix,
        () => height,
        () => width,
      );
    };
    const left = Mosaic.ofTiles(a, tilesOf(a, isWide ? strip.toReversed() : strip));
    const right = Mosaic.ofTiles(b, tilesOf(b));
    const plan = { ...layout, tolerance: rankTolerance(PRECISIONS[a.type], size.rows) };
    const result = isWide ? leastNorm(scope, plan, left.transposed(), right) : leastSquares(scope, plan, left, right);
    copyResult(scope, result, tilesOf(x));
  },
});
