import { defineKernel, type ExpandScope } from "@millrace/runtime";
import { Block, type Matrix } from "./block.js";
import { summariseDevices } from "./device-summary.js";
import { requireFewTasks, TILE_PARAM } from "./grid.js";
import { areMatchingMatrices, type Axes, axesOf, BATCH, COLUMNS, INNER, type Role, ROWS } from "./product/axes.js";
import { submitBatches } from "./product/batches.js";
import { forEachProduct } from "./product/order.js";
import type { ProductOptions } from "./product/product.js";
import { submitProduct } from "./product/submit.js";
import { productSides, staysWhole, tileShapeOf } from "./product/tiling.js";
import { FLOATS, requireOneType } from "./shapes.js";

const NAME = "linalg.matmul";

type Buffers = Readonly<Record<Role, Matrix>>;

/** Gives the tile at a position in the product's grid. */
function tilesOf(buffer: Matrix, axes: readonly number[], sides: readonly number[]): (at: readonly number[]) => Matrix {
  const tileShape = tileShapeOf(buffer, axes, sides);
  if (buffer.length === 0 || tileShape.every((side, at) => side === buffer.shape[at])) return () => buffer;
  const tiles = buffer.tiles(tileShape);
  return (position) => tiles.at(...axes.map((axis, at) => (tiles.grid[at] > 1 ? position[axis] : 0)));
}

function submitTiles(
  scope: ExpandScope,
  buffers: Buffers,
  axes: Axes,
  sides: readonly number[],
  options: ProductOptions,
): void {
  const counts = axes.extents.map((extent, axis) => Math.ceil(extent / sides[axis]) || 1);
  requireFewTasks(
    NAME,
    counts.reduce((tasks, count) => tasks * count),
  );
  const [a, b, c] = (["a", "b", "c"] as const).map((role) => tilesOf(buffers[role], axes[role], sides));
  const largestTile = Math.max(...[a, b, c].map((tileAt) => tileAt(counts.map(() => 0)).length));
  const capacity = summariseDevices(scope.devices, buffers.c.type).memory / largestTile;
  const grid = { rows: counts[ROWS], columns: counts[COLUMNS], inner: counts[INNER] };
  const visit = (batch: readonly number[]): void => {
    const axis = counts.length - 1 - batch.length;
    if (axis >= BATCH) {
      for (let at = 0; at < counts[axis]; at++) visit([at, ...batch]);
      return;
    }
    forEachProduct(grid, capacity, (row, column, k) => {
      const at = [row, column, k, ...batch];
      submitBatches(scope, { a: a(at), b: b(at), c: c(at) }, axes, k === 0 ? options : { ...options, beta: 1 });
    });
  };
  visit([]);
}

/**
 * c = alpha·a·b + beta·c, for f32 or f64 arrays of any size, with vectors and batches as in NumPy's `matmul`. `tile` is
 * the side of the tiles; by default it suits the devices.
 */
export const matmul = defineKernel({
  name: NAME,
  buffers: {
    a: { access: "read", type: FLOATS },
    b: { access: "read", type: FLOATS },
    c: { access: "write", type: FLOATS },
  },
  params: {
    ...TILE_PARAM,
    transposeA: { type: "u32", default: 0 },
    transposeB: { type: "u32", default: 0 },
    alpha: { type: "f64", default: 1 },
    beta: { type: "f64", default: 0 },
    tensorCores: { type: "u32", default: 1 },
  },
  validate(buffers, { transposeA, transposeB }): void {
    requireOneType(NAME, buffers);
    if (!areMatchingMatrices(buffers, transposeA !== 0, transposeB !== 0))
      axesOf(NAME, buffers, transposeA !== 0, transposeB !== 0);
  },
  replay: true,
  expand(scope, buffers, { tile, transposeA, transposeB, alpha, beta, tensorCores }): void {
    const { a, b, c } = buffers;
    if (c.length === 0 || (a.length === 0 && beta === 0)) return void scope.fill(c, 0);
    const summary = summariseDevices(scope.devices, c.type);
    const options = { alpha, beta, tensorCores: tensorCores !== 0 };
    // The host's time is all that a small product takes, so two plain matrices go the shortest way.
    if (a.shape.length === 2 && b.shape.length === 2) {
      const left = Block.of(a, transposeA !== 0);
      if (tile === 0 && staysWhole(summary, buffers, left.columns)) {
        return void submitProduct(scope, Block.of(c), left, Block.of(b, transposeB !== 0), options);
      }
    }
    const axes = axesOf(NAME, buffers, transposeA !== 0, transposeB !== 0);
    if (tile === 0 && staysWhole(summary, buffers, axes.extents[INNER])) submitBatches(scope, buffers, axes, options);
    else submitTiles(scope, buffers, axes, productSides(summary, buffers, axes, tile), options);
  },
});
