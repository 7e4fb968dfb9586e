import { defineKernel, type ExpandScope } from "@millrace/scheduler";
import { PANEL } from "./conventions.js";
import { cut, requireFewTasks, TILE_PARAM } from "./grid.js";
import { submitProduct } from "./leaves/product.js";
import { factorPanelTop, finishFactor, solvePanelRest, solveRows } from "./leaves/triangular.js";
import { describeMachine } from "./machine.js";
import { isSquare, requireShapes, type Matrix } from "./shapes.js";
import { triangleTileSide } from "./tile-size.js";

const NAME = "linalg.cholesky";

/** Workgroups cannot wait for each other, so each panel takes two tasks. */
function factorDiagonalTile(scope: ExpandScope, a: Matrix, firstPivot: number): void {
  const [size] = a.shape;
  for (let start = 0; start < size; start += PANEL) {
    scope.submit(factorPanelTop, { a }, { start });
    if (start + PANEL < size) scope.submit(solvePanelRest, { a }, { start });
  }
  scope.submit(finishFactor, { a }, { firstPivot });
}

/**
 * Overwrites a symmetric positive definite f32 matrix with its lower factor L, where a = L·Lᵀ, and zeros above. Only
 * the lower triangle is read. `tile` is the side of the tiles; by default it suits the devices.
 */
export const cholesky = defineKernel({
  name: NAME,
  buffers: { a: { access: "readwrite", type: "f32" } },
  params: TILE_PARAM,
  expand(scope, { a }, { tile }): void {
    requireShapes(isSquare(a), NAME, "a square matrix", { a });
    if (a.length === 0) return;
    const [size] = a.shape;
    const side = triangleTileSide(describeMachine(scope.devices), size, tile);
    const { rows: count, at } = cut(a, side);
    requireFewTasks(NAME, count ** 3 / 6);

    for (let row = 0; row < count; row++) {
      for (let column = row + 1; column < count; column++) scope.fill(at(row, column), 0);
    }
    // Each tile is finished in one go: it is fetched once and written back once, and the transfers spread over the run.
    for (let column = 0; column < count; column++) {
      for (let row = column; row < count; row++) {
        const c = at(row, column);
        for (let k = 0; k < column; k++) {
          submitProduct(scope, "subtractTransposedB", { a: at(row, k), b: at(column, k), c }, row === column);
        }
        if (row === column) factorDiagonalTile(scope, c, row * side(size) + 1);
        else scope.submit(solveRows, { l: at(column, column), b: c }, {});
      }
    }
  },
});
