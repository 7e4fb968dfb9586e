import type { ExpandScope, Task, TaskOptions } from "@millrace/runtime";
import type { Matrix } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import { swapRows } from "./leaves.js";
import type { Pivots } from "./panels.js";

// An interchange may involve any two rows, so a tile of LU has whole columns, and none is final before the last pivot
// is known.

/** Tiles narrow to occupy more lanes, but stop at the `efficient` width. Only a lack of memory makes them narrower. */
export const WIDTHS = { gpu: { widest: 2048, efficient: 512 }, cpu: { widest: 512, efficient: 128 } };
/** An automatic tile is at most this share of the memory, so that several can be kept while another passes through. */
const USUAL_SHARE = 1 / 8;
/** A tile that is asked for is narrowed only beyond this share. A task takes two, and another may be on its way. */
const LARGEST_SHARE = 1 / 4;
/** The room, in tiles, for the one that passes through, the one after it, and the temporaries. */
const PASSING_TILES = 3;

/** It depends on the matrix's shape alone, so that `luSolve` uses the tiles in which `lu` left the factors. */
export function tileWidth(summary: DeviceSummary, [rows, columns]: readonly number[], tile: number): number {
  const { widest, efficient } = WIDTHS[summary.accelerated ? "gpu" : "cpu"];
  const room = Math.min(summary.tightestMemory * (tile > 0 ? LARGEST_SHARE : USUAL_SHARE), summary.largestBuffer);
  const isTooFew = (width: number): boolean =>
    tile === 0 && width > efficient && columns / width < 4 * (summary.lanes - 1);
  let width = tile > 0 ? Math.min(tile, columns) : widest;
  while (width > 1 && (rows * Math.min(width, columns) > room || isTooFew(width))) width = Math.ceil(width / 2);
  return width;
}

/** A block of columns, and the number of its first. */
export interface Tile {
  readonly buffer: Matrix;
  readonly first: number;
}

/** A tile that has a part of the diagonal, with the interchanges of that part. */
export interface PivotTile extends Tile {
  readonly pivots: Pivots;
}

/** A vector is one tile. */
export function cutColumns(matrix: Matrix, width: number): Tile[] {
  const [rows, columns = 1] = matrix.shape;
  if (columns <= width) return [{ buffer: matrix, first: 0 }];
  const { grid, at } = matrix.tiles([rows, width]);
  return Array.from({ length: grid[1] }, (_, index) => ({ buffer: at(0, index), first: index * width }));
}

export function withPivots(tiles: readonly Tile[], pivots: Pivots, width: number): PivotTile[] {
  if (pivots.length <= width) return [{ ...tiles[0], pivots }];
  const { grid, at } = pivots.tiles([width]);
  return tiles.slice(0, grid[0]).map((tile, index) => ({ ...tile, pivots: at(index) }));
}

export function interchange(scope: ExpandScope, { pivots, first }: PivotTile, x: Matrix, options?: TaskOptions): Task {
  return scope.submit(swapRows, { pivots, x }, { firstRow: first, firstPivot: 0, count: pivots.length }, options);
}

/**
 * Groups tiles that are to be worked on together while others pass through memory, so that each pass serves as many as
 * there is room for. If everything fits, each is its own group, and work starts when the first has arrived.
 */
export function inGroups<T extends Tile>(tiles: readonly T[], summary: DeviceSummary, passing: readonly Tile[]): T[][] {
  const room = Math.floor(summary.memory / Math.max(tiles[0].buffer.length, passing[0].buffer.length));
  const size =
    room > new Set([...tiles, ...passing].map(({ buffer }) => buffer)).size ? 1 : Math.max(1, room - PASSING_TILES);
  return Array.from({ length: Math.ceil(tiles.length / size) }, (_, group) =>
    tiles.slice(group * size, (group + 1) * size),
  );
}
