import { defineKernel, type ExpandScope } from "@millrace/scheduler";
import { cut, requireFewTasks, TILE_PARAM, type Grid } from "./grid.js";
import { submitProduct } from "./leaves/product.js";
import { finishFactor, keepDiagonal } from "./leaves/triangular.js";
import { describeMachine, isHardwareGpu, type Machine } from "./machine.js";
import { factor, solveRows } from "./panels.js";
import { isSquare, requireShapes } from "./shapes.js";
import { triangleTileSide } from "./tile-size.js";

const NAME = "linalg.cholesky";

/** Starts the uploads in the order of use, where it is plain which device will do the work and that it has room. */
function stageLowerTiles(scope: ExpandScope, machine: Machine, { rows: count, at }: Grid): void {
  const gpu = scope.devices.find(isHardwareGpu);
  if (!gpu || machine.lanes > 1 || ((count * (count + 1)) / 2) * at(0, 0).length > machine.memory) return;
  for (let column = 0; column < count; column++) {
    for (let row = column; row < count; row++) scope.stage(at(row, column), gpu.id);
  }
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
    const machine = describeMachine(scope.devices);
    const side = triangleTileSide(machine, size, tile);
    const grid = cut(a, side);
    const { rows: count, at } = grid;
    requireFewTasks(NAME, count ** 3 / 6);

    const update = (row: number, column: number): void => {
      for (let k = 0; k < column; k++) {
        const operands = { a: at(row, k), b: at(column, k), c: at(row, column) };
        submitProduct(scope, "subtractTransposedB", operands, row === column);
      }
    };
    stageLowerTiles(scope, machine, grid);
    // Each tile is finished in one go: it is fetched once and written back once, and the transfers spread over the run.
    for (let column = 0; column < count; column++) {
      const corner = at(column, column);
      const diagonal = scope.buffer({ name: `the diagonal of ${corner.name}`, type: "f32", shape: [corner.shape[0]] });
      scope.submit(keepDiagonal, { a: corner, diagonal }, {});
      update(column, column);
      factor(scope, corner);
      scope.submit(finishFactor, { a: corner, diagonal }, { firstPivot: column * side(size) + 1 });
      for (let row = column + 1; row < count; row++) {
        update(row, column);
        solveRows(scope, corner, at(row, column));
        scope.fill(at(column, row), 0);
      }
    }
  },
});
