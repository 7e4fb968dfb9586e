import { defineKernel } from "@millrace/runtime";
import { cut, requireFewTasks, TILE_PARAM } from "./grid.js";
import { submitProduct } from "./leaves/product.js";
import { summariseDevices } from "./device-summary.js";
import { forEachProduct } from "./product-order.js";
import { requireShapes } from "./shapes.js";
import { productTiling } from "./tiling.js";

const NAME = "linalg.matmul";

/** c = a·b, for f32 matrices of any size. `tile` is the side of the tiles; by default it suits the devices. */
export const matmul = defineKernel({
  name: NAME,
  buffers: {
    a: { access: "read", type: "f32" },
    b: { access: "read", type: "f32" },
    c: { access: "write", type: "f32" },
  },
  params: TILE_PARAM,
  validate({ a, b, c }): void {
    for (const [slot, matrix] of Object.entries({ a, b, c })) {
      requireShapes(matrix.shape.length === 2, NAME, "matrices, with two dimensions", { [slot]: matrix });
    }
    const [[rows, inner], [, columns]] = [a.shape, b.shape];
    requireShapes(b.shape[0] === inner, NAME, "as many rows in b as columns in a", { a, b });
    requireShapes(c.shape[0] === rows && c.shape[1] === columns, NAME, `c of shape [${rows}, ${columns}]`, { c });
  },
  expand(scope, { a, b, c }, { tile }): void {
    if (c.length === 0 || a.length === 0) {
      scope.fill(c, 0);
      return;
    }

    const summary = summariseDevices(scope.devices);
    const { side, depth } = productTiling(summary, a, b, tile);
    const [left, right, result] = [cut(a, side, depth), cut(b, depth, side), cut(c, side)];
    const grid = { rows: result.rows, columns: result.columns, inner: left.columns };
    requireFewTasks(NAME, grid.rows * grid.columns * grid.inner);
    const largestTile = Math.max(...[left, right, result].map((tiles) => tiles.at(0, 0).length));
    forEachProduct(grid, summary.memory / largestTile, (row, column, k) => {
      const operands = { a: left.at(row, k), b: right.at(k, column), c: result.at(row, column) };
      submitProduct(scope, k === 0 ? "setProduct" : "addProduct", operands);
    });
  },
});
