import type { PolicyBuffer, PolicyMachine } from "../policy.js";

/** Where a tile is in its grid. There is no column if the buffer is cut along one axis only. */
export interface TilePosition {
  readonly row: number;
  readonly column?: number;
}

/** Deals tiles out among some owners. It gives the owner's index, and the tile's position among that owner's tiles. */
export type TilePattern = (position: TilePosition) => TilePosition & { readonly owner: number };

export function positionOf(buffer: PolicyBuffer, machine: PolicyMachine): TilePosition | undefined {
  const tile = machine.tileOf(buffer);
  if (!tile) return undefined;
  const [row = 0, ...others] = tile.at.filter((_, axis) => tile.grid[axis] > 1);
  return { row, column: others.length === 0 ? undefined : others.reduce((sum, index) => sum + index) };
}

/** The rows of the squarest grid that has this many cells. It has at least as many columns. */
export function squarestRows(count: number): number {
  let rows = Math.floor(Math.sqrt(count));
  while (count % rows !== 0) rows--;
  return rows;
}

/** Repeats a grid of the owners over the tiles, so that each row and each column of tiles has few of them. */
export function blockCyclic(count: number, rows = squarestRows(count)): TilePattern {
  const columns = count / rows;
  return ({ row, column }) => {
    if (column === undefined) return { owner: row % count, row: Math.floor(row / count) };
    const owner = (row % rows) * columns + (column % columns);
    return { owner, row: Math.floor(row / rows), column: Math.floor(column / columns) };
  };
}

/**
 * Repeats a symmetric square of at least three owners, so that a row of tiles has the same owners as the column of that
 * number. A Cholesky factorisation sends each tile along both, and so to fewer owners: 3 of 8, where a grid needs 4.
 */
export function symmetricCyclic(count: number): TilePattern {
  const side = Math.floor((1 + Math.sqrt(1 + 8 * count)) / 2);
  const pairs = (side * (side - 1)) / 2;
  const ofPair = (a: number, b: number): number => (a > b ? (a * (a - 1)) / 2 + b : ofPair(b, a));
  const alongOneAxis = blockCyclic(count);
  return ({ row, column }) => {
    if (column === undefined) return alongOneAxis({ row });
    const [a, b] = [row % side, column % side];
    const within = { row: Math.floor(row / side), column: Math.floor(column / side) };
    if (a !== b) return { owner: ofPair(a, b), ...within };
    // Each owner that is left over takes two cells of the diagonal. Any other cell goes in turn to its row's owners.
    const spare = pairs + (a >> 1);
    const turn = 1 + ((within.row + within.column) % (side - 1));
    return { owner: spare < count ? spare : ofPair(a, (a + turn) % side), ...within };
  };
}
