import { defineKernel, type ExpandScope, type Task } from "@millrace/runtime";
import { Block } from "../block.js";
import { summariseDevices } from "../device-summary.js";
import { requireFewTasks, TILE_PARAM } from "../grid.js";
import { submitProduct } from "../product/submit.js";
import { FLOATS, isSquare, requireOneType, requireShapes } from "../shapes.js";
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { checkPivots } from "./leaves.js";
import { eliminate } from "./panels.js";
import { cutColumns, inGroups, interchange, type PivotTile, tileWidth, withPivots } from "./tiling.js";

const NAME = "linalg.luSolve";

/** About how many tasks each pair of a tile of the factors and a tile of `b` needs. */
const TASKS_FOR_PAIR = 5;

/** Finishes the unknowns of one tile of U, and subtracts their part from the rows above. */
function substituteBack(scope: ExpandScope, { buffer, first }: PivotTile, x: Block): void {
  const columns = Block.of(buffer);
  const solved = x.part(first, 0, columns.columns);
  solveTriangle(scope, columns.part(first, 0, columns.columns), solved, { upper: true });
  submitProduct(scope, x.part(0, 0, first), columns.part(0, 0, first), solved, SUBTRACT);
}

/**
 * Solves A·x = b, where `lu` and `pivots` are what `lu` made of a square A, and overwrites `b` with x. `b` is a vector, or
 * a matrix with a right-hand side in each column. `tile` is the width of the tiles; by default it suits the devices.
 */
export const luSolve = defineKernel({
  name: NAME,
  buffers: {
    lu: { access: "read", type: FLOATS },
    pivots: { access: "read", type: "i32" },
    b: { access: "readwrite", type: FLOATS },
  },
  params: TILE_PARAM,
  validate({ lu, pivots, b }): void {
    requireShapes(isSquare(lu), NAME, "the factors of a square matrix", { lu });
    const [size] = lu.shape;
    requireShapes(pivots.shape.length === 1 && pivots.shape[0] === size, NAME, "a pivot for each row", { lu, pivots });
    requireShapes(b.shape.length === 1 || b.shape.length === 2, NAME, "a vector or a matrix in b", { b });
    requireShapes(b.shape[0] === size, NAME, "as many rows in b as in lu", { lu, b });
    requireOneType(NAME, { lu, b });
  },
  expand(scope, { lu, pivots, b }, { tile }): void {
    if (b.length === 0) return;
    const [rows] = lu.shape;
    const summary = summariseDevices(scope.devices, lu.type);
    const [width, bWidth] = [lu, b].map(({ shape }) => tileWidth(summary, [rows, shape[1] ?? 1], tile));
    requireFewTasks(NAME, TASKS_FOR_PAIR * Math.ceil(rows / width) * Math.ceil(b.length / rows / bWidth));
    const factors = withPivots(cutColumns(lu, width), pivots, width);
    // Each check follows the one before, so that only the first failure is reported.
    let after: Task[] = [];
    for (const { pivots: part, first } of factors) {
      after = [scope.submit(checkPivots, { pivots: part }, { first, rows }, { after })];
    }
    for (const group of inGroups(cutColumns(b, bWidth), summary, factors)) {
      const sides = group.map(({ buffer }) => Block.of(buffer));
      for (const x of sides) for (const factor of factors) interchange(scope, factor, x.buffer, { after });
      for (const { buffer, first } of factors) {
        for (const x of sides) eliminate(scope, Block.of(buffer).part(first, 0), x.part(first, 0));
      }
      for (const factor of factors.toReversed()) for (const x of sides) substituteBack(scope, factor, x);
    }
  },
});
