import { defineKernel } from "@millrace/runtime";
import { cut, requireFewTasks, TILE_PARAM } from "./grid.js";
import { submitProduct } from "./leaves/product.js";
import { summariseDevices } from "./device-summary.js";
import { solveBackward, solveForward } from "./panels.js";
import { isSquare, requireShapes } from "./shapes.js";
import { triangleTiling } from "./tiling.js";

const NAME = "linalg.solve";

/**
 * Solves L·Lᵀ·x = b, where `l` is a factor from `cholesky`, and overwrites `b` with x. `b` is a vector, or a matrix with
 * a right-hand side in each column. `tile` is the side of the tiles; by default it suits the devices.
 */
export const solve = defineKernel({
  name: NAME,
  buffers: { l: { access: "read", type: "f32" }, b: { access: "readwrite", type: "f32" } },
  params: TILE_PARAM,
  validate({ l, b }): void {
    requireShapes(isSquare(l), NAME, "a square factor", { l });
    requireShapes(b.shape.length === 1 || b.shape.length === 2, NAME, "a vector or a matrix in b", { b });
    requireShapes(b.shape[0] === l.shape[0], NAME, "as many rows in b as in l", { l, b });
  },
  expand(scope, { l, b }, { tile }): void {
    if (b.length === 0) return;
    const side = triangleTiling(summariseDevices(scope.devices), l, tile);
    const [factor, x] = [cut(l, side), cut(b, side)];
    requireFewTasks(NAME, x.rows ** 2 * x.columns);

    for (let column = 0; column < x.columns; column++) {
      for (let row = 0; row < x.rows; row++) {
        const c = x.at(row, column);
        for (let k = 0; k < row; k++) {
          submitProduct(scope, "subtractProduct", { a: factor.at(row, k), b: x.at(k, column), c });
        }
        solveForward(scope, factor.at(row, row), c);
      }
      for (let row = x.rows - 1; row >= 0; row--) {
        const c = x.at(row, column);
        for (let k = x.rows - 1; k > row; k--) {
          submitProduct(scope, "subtractTransposedA", { a: factor.at(k, row), b: x.at(k, column), c });
        }
        solveBackward(scope, factor.at(row, row), c);
      }
    }
  },
});
