import type { ProductSize } from "../tile-size.js";

/** Room to leave for tiles that are not kept for reuse: one in use, and one being transferred. */
const STREAMING_TILES = 2;

/**
 * The block of result tiles to finish together, given the grid and how many tiles fit in memory. Each block reads its
 * rows of `a` and its columns of `b` once, so the best one has the fewest of those reads in all.
 */
function chooseBlock({ rows, columns, inner }: ProductSize, capacity: number): [height: number, width: number] {
  // When all of `b` can stay, nothing is read twice, and single tiles spread the transfers most evenly.
  if (inner * (columns + 1) + STREAMING_TILES <= capacity) return [1, 1];
  let best = { height: 1, width: 1, reads: Infinity };
  for (let height = 1; height <= rows; height++) {
    // Beside the block of results, memory must hold one tile of `a` for each of the block's rows.
    const widest = Math.floor((capacity - STREAMING_TILES) / height) - 1;
    if (widest < 1) break;
    const blocksAcross = Math.ceil(columns / widest);
    const reads = rows * blocksAcross + columns * Math.ceil(rows / height);
    if (reads < best.reads) best = { height, width: Math.ceil(columns / blocksAcross), reads };
  }
  return [best.height, best.width];
}

/** Visits every tile product in an order that moves few bytes. For each result tile, `k` counts up from 0. */
export function forEachProduct(
  grid: ProductSize,
  capacity: number,
  visit: (row: number, column: number, k: number) => void,
): void {
  const [height, width] = chooseBlock(grid, capacity);
  const visitBlock = (top: number, left: number): void => {
    for (let k = 0; k < grid.inner; k++) {
      for (let column = left; column < Math.min(left + width, grid.columns); column++) {
        for (let row = top; row < Math.min(top + height, grid.rows); row++) visit(row, column, k);
      }
    }
  };
  for (let top = 0; top < grid.rows; top += height) {
    for (let left = 0; left < grid.columns; left += width) visitBlock(top, left);
  }
}
