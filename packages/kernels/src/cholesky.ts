import { defineKernel, type ExpandScope, type Task } from "@millrace/runtime";
import { cut, type Grid, requireFewTasks, TILE_PARAM } from "./grid.js";
import { submitProduct } from "./leaves/product.js";
import { finishFactor, keepDiagonal } from "./leaves/triangular.js";
import { summariseDevices, isHardwareGpu, type DeviceSummary } from "./device-summary.js";
import { factor, solveRows } from "./panels.js";
import { isSquare, type Matrix, requireShapes } from "./shapes.js";
import { triangleTiling } from "./tiling.js";

const NAME = "linalg.cholesky";

/** Starts uploading the lower triangle in the order of use, if one GPU will do all the work and has room for it. */
function stageLowerTiles(scope: ExpandScope, summary: DeviceSummary, { rows: count, at }: Grid): void {
  const gpu = scope.devices.find(isHardwareGpu);
  if (!gpu || summary.lanes > 1 || ((count * (count + 1)) / 2) * at(0, 0).length > summary.memory) return;
  for (let column = 0; column < count; column++) {
    for (let row = column; row < count; row++) scope.stage(at(row, column), gpu.id);
  }
}

function copyDiagonal(scope: ExpandScope, a: Matrix, after: readonly Task[]): Matrix {
  const diagonal = scope.buffer({ name: `the diagonal of ${a.name}`, type: "f32", shape: [a.shape[0]] });
  scope.submit(keepDiagonal, { a, diagonal }, {}, { after });
  return diagonal;
}

/**
 * Overwrites a symmetric positive definite f32 matrix with its lower factor L, where a = L·Lᵀ, and zeros above. Only
 * the lower triangle is read. `tile` is the side of the tiles; by default it suits the devices.
 */
export const cholesky = defineKernel({
  name: NAME,
  buffers: { a: { access: "readwrite", type: "f32" } },
  params: TILE_PARAM,
  validate({ a }): void {
    requireShapes(isSquare(a), NAME, "a square matrix", { a });
  },
  expand(scope, { a }, { tile }): void {
    if (a.length === 0) return;
    const [size] = a.shape;
    const summary = summariseDevices(scope.devices);
    const side = triangleTiling(summary, a, tile);
    const grid = cut(a, side);
    const { rows: count, at } = grid;
    requireFewTasks(NAME, count ** 3 / 6);

    const update = (row: number, column: number, k: number): void => {
      const operands = { a: at(row, k), b: at(column, k), c: at(row, column) };
      submitProduct(scope, "subtractTransposedB", operands, row === column);
    };
    stageLowerTiles(scope, summary, grid);
    const diagonals = [copyDiagonal(scope, at(0, 0), [])];
    // Left-looking order: a tile gets its updates together just before it is solved. So it is fetched once and written
    // back once, and the transfers spread over the run.
    for (let column = 0; column < count; column++) {
      const corner = at(column, column);
      for (let k = 1; k < column; k++) update(column, column, k);
      factor(scope, corner);
      scope.submit(finishFactor, { a: corner, diagonal: diagonals[column] }, { firstPivot: column * side(size) + 1 });
      for (let row = column + 1; row < count; row++) {
        for (let k = 0; k < column; k++) update(row, column, k);
        const solved = solveRows(scope, corner, at(row, column));
        scope.fill(at(column, row), 0);
        if (column > 0) continue;
        // The diagonal is copied just before the tile's first update. If the copy were ready sooner, an idle CPU worker
        // would take it, and fetch the whole tile for it.
        diagonals[row] = copyDiagonal(scope, at(row, row), solved);
        update(row, row, 0);
      }
    }
  },
});
