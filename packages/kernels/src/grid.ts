import { MillraceError } from "@millrace/runtime";
import type { Matrix } from "./block.js";
import type { TileSide } from "./tile-size.js";

/** All the children of a recursive task are submitted at once, and each takes memory until it has run. */
const MAX_TASKS = 4_000_000;

/** The parameter that every algorithm takes. */
export const TILE_PARAM = { tile: { type: "u32", default: 0 } } as const;

/** A matrix or a vector, cut into tiles. */
export interface Grid {
  readonly rows: number;
  readonly columns: number;
  at(row: number, column: number): Matrix;
}

function tileShapeOf({ shape }: Matrix, ...sides: TileSide[]): number[] {
  return shape.map((extent, axis) => Math.min(extent, sides[axis](extent)));
}

/** Whether the matrix is already held in the tiles that `cut` would give. */
export function isCut(matrix: Matrix, height: TileSide, width = height): boolean {
  return matrix.tileShape?.join() === tileShapeOf(matrix, height, width).join();
}

export function cut(matrix: Matrix, height: TileSide, width = height): Grid {
  const tileShape = tileShapeOf(matrix, height, width);
  const [rows, columns = 1] = matrix.shape.map((extent, axis) => Math.ceil(extent / tileShape[axis]));
  if (rows * columns === 1) return { rows, columns, at: () => matrix };
  const tiles = matrix.tiles(tileShape);
  return {
    rows,
    columns,
    at: matrix.shape.length === 1 ? (row) => tiles.at(row) : (row, column) => tiles.at(row, column),
  };
}

export function requireFewTasks(kernel: string, tasks: number): void {
  if (tasks <= MAX_TASKS) return;
  throw new MillraceError(
    "INVALID_ARGUMENT",
    `${kernel} would need about ${Math.round(tasks)} tasks, over the limit of ${MAX_TASKS}: ` +
      "give it a larger tile, or a larger memory budget",
    { kernel },
  );
}
