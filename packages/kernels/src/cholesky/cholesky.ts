import { defineKernel, type ExpandScope, type Task } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import { type DeviceSummary, isHardwareGpu, summariseDevices } from "../device-summary.js";
import { cut, type Grid, requireFewTasks, TILE_PARAM } from "../grid.js";
import { submitProduct } from "../product/submit.js";
import { FLOATS, isSquare, requireShapes } from "../shapes.js";
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { factorPanel, finishFactor, keepDiagonal } from "./leaves.js";
import { triangleTiling } from "./tiling.js";

const NAME = "linalg.cholesky";

/** The largest triangle that one task factors. It has one workgroup, so its time grows with the cube of this. */
export const FACTOR_PANEL = 512;

/** Starts uploading the lower triangle in the order of use, if one GPU will do all the work and has room for it. */
function stageLowerTiles(scope: ExpandScope, summary: DeviceSummary, { rows: count, at }: Grid): void {
  const gpu = scope.devices.find(isHardwareGpu);
  const fits = ((count * (count + 1)) / 2) * at(0, 0).length <= summary.memory;
  if (!gpu || !summary.accelerated || summary.lanes > 1 || !fits) return;
  for (let column = 0; column < count; column++) {
    for (let row = column; row < count; row++) {
      if (row > column || row === 0) scope.stage(at(row, column), gpu.id);
      if (row > 0 && column === 0) scope.stage(at(row, row), gpu.id);
    }
  }
}

function copyDiagonal(scope: ExpandScope, a: Matrix, after?: Task): Matrix {
  const diagonal = scope.buffer({ name: `the diagonal of ${a.name}`, type: a.type, shape: [a.shape[0]] });
  scope.submit(keepDiagonal, { a, diagonal }, {}, { after: after ? [after] : [] });
  return diagonal;
}

/** Workgroups cannot wait for each other, so each panel takes three tasks: to factor, to solve below, and to update. */
function factorTile(scope: ExpandScope, a: Matrix, diagonal: Matrix, firstPivot: number): void {
  const tile = Block.of(a);
  for (let first = 0; first < tile.rows; first += FACTOR_PANEL) {
    const size = Math.min(FACTOR_PANEL, tile.rows - first);
    const below = tile.part(first + size, first, tile.rows, size);
    scope.submit(factorPanel(a.type), { a }, { first, size });
    solveTriangle(scope, tile.part(first, first, size, size), below.transposed());
    submitProduct(scope, tile.part(first + size, first + size), below, below.transposed(), {
      ...SUBTRACT,
      lower: true,
    });
  }
  scope.submit(finishFactor(a.type), { a, diagonal }, { firstPivot });
}

/**
 * Overwrites a symmetric positive definite matrix with its lower factor L, where a = L·Lᵀ, and zeros above. Only the
 * lower triangle is read. `tile` is the side of the tiles; by default it suits the devices.
 */
export const cholesky = defineKernel({
  name: NAME,
  buffers: { a: { access: "readwrite", type: FLOATS } },
  params: TILE_PARAM,
  validate({ a }): void {
    requireShapes(isSquare(a), NAME, "a square matrix", { a });
  },
  expand(scope, { a }, { tile }): void {
    if (a.length === 0) return;
    const summary = summariseDevices(scope.devices, a.type);
    const side = triangleTiling(summary, a, tile);
    const grid = cut(a, side);
    const { rows: count, at } = grid;
    requireFewTasks(NAME, count ** 3 / 6);

    const block = (row: number, column: number): Block => Block.of(at(row, column));
    const update = (row: number, column: number, k: number): void => {
      const options = { ...SUBTRACT, lower: row === column };
      submitProduct(scope, block(row, column), block(row, k), block(column, k).transposed(), options);
    };
    stageLowerTiles(scope, summary, grid);
    const diagonals = [copyDiagonal(scope, at(0, 0))];
    factorTile(scope, at(0, 0), diagonals[0], 1);
    // Left-looking order: a tile gets its updates together just before it is solved. So it is fetched once and written
    // back once, and the transfers spread over the run.
    for (let column = 0; column < count; column++) {
      for (let row = column + 1; row < count; row++) {
        for (let k = 0; k < column; k++) update(row, column, k);
        const solved = solveTriangle(scope, block(column, column), block(row, column).transposed());
        scope.fill(at(column, row), 0);
        if (column === 0) {
          // The diagonal is copied just before the tile's first update. If the copy were ready sooner, an idle CPU
          // worker would take it, and fetch the whole tile for it.
          diagonals[row] = copyDiagonal(scope, at(row, row), solved);
          update(row, row, 0);
        }
        if (row > column + 1) continue;
        // Look-ahead: the next corner is factored as soon as it can be, and the rest of this column fills its pauses.
        for (let k = 1; k < row; k++) update(row, row, k);
        factorTile(scope, at(row, row), diagonals[row], row * side(a.shape[0]) + 1);
      }
    }
  },
});
