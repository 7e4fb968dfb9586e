import { defineKernel } from "@millrace/runtime";
import { Block } from "../block.js";
import { summariseDevices } from "../device-summary.js";
import { cut, requireFewTasks, TILE_PARAM } from "../grid.js";
import { submitProduct } from "../product/submit.js";
import { FLOATS, isSquare, requireOneType, requireShapes } from "../shapes.js";
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { triangleTiling } from "./tiling.js";

const NAME = "linalg.solve";

/**
 * Solves L·Lᵀ·x = b, where `l` is a factor from `cholesky`, and overwrites `b` with x. `b` is a vector, or a matrix with
 * a right-hand side in each column. `tile` is the side of the tiles; by default it suits the devices.
 */
export const solve = defineKernel({
  name: NAME,
  buffers: { l: { access: "read", type: FLOATS }, b: { access: "readwrite", type: FLOATS } },
  params: TILE_PARAM,
  validate({ l, b }): void {
    requireShapes(isSquare(l), NAME, "a square factor", { l });
    requireShapes(b.shape.length === 1 || b.shape.length === 2, NAME, "a vector or a matrix in b", { b });
    requireShapes(b.shape[0] === l.shape[0], NAME, "as many rows in b as in l", { l, b });
    requireOneType(NAME, { l, b });
  },
  expand(scope, { l, b }, { tile }): void {
    if (b.length === 0) return;
    const side = triangleTiling(summariseDevices(scope.devices, l.type), l, tile);
    const [lTiles, bTiles] = [cut(l, side), cut(b, side)];
    const count = bTiles.rows;
    requireFewTasks(NAME, count ** 2 * bTiles.columns);

    const factor = (row: number, column: number): Block => Block.of(lTiles.at(row, column));
    for (let column = 0; column < bTiles.columns; column++) {
      const x = (row: number): Block => Block.of(bTiles.at(row, column));
      for (let row = 0; row < count; row++) {
        for (let k = 0; k < row; k++) submitProduct(scope, x(row), factor(row, k), x(k), SUBTRACT);
        solveTriangle(scope, factor(row, row), x(row));
      }
      for (let row = count - 1; row >= 0; row--) {
        for (let k = count - 1; k > row; k--) submitProduct(scope, x(row), factor(k, row).transposed(), x(k), SUBTRACT);
        solveTriangle(scope, factor(row, row).transposed(), x(row), { upper: true });
      }
    }
  },
});
