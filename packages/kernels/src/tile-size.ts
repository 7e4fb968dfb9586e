import type { DeviceSummary } from "./device-summary.js";

/** The extents of a product's result, and of the dimension that is summed over. */
export interface ProductSize {
  readonly rows: number;
  readonly columns: number;
  readonly inner: number;
}

/** Gives the side of the tiles along an axis of this extent. */
export type TileSide = (extent: number) => number;

/** Keeps every dispatch within WebGPU's 65,535 workgroups along an axis. */
const LONGEST_SIDE = 2 ** 19;
/** Room for a running task, the next one's inputs, and a few tiles to use again. */
const TILES_IN_MEMORY = 12;
/** The block of the fastest GPU product. */
const SIDE_MULTIPLE = 128;

// Tiles are no larger than `largest` squared. They shrink to occupy more lanes, but not below `efficient`.
const SIDES = {
  gpu: { largestProduct: 4096, largestTriangle: 4096, efficient: 2048 },
  cpu: { largestProduct: 1024, largestTriangle: 512, efficient: 128 },
};

/** The most entries that the memory allows a tile. */
export function roomForTile(summary: DeviceSummary): number {
  return Math.min(summary.tightestMemory / TILES_IN_MEMORY, summary.largestBuffer);
}

/** Tiles of nearly equal size, so that no sliver is left at the edge. */
export function upTo(side: number): TileSide {
  return (extent) => Math.min(side, Math.ceil(extent / Math.ceil(extent / side) / SIDE_MULTIPLE) * SIDE_MULTIPLE);
}

function halveUntil(start: number, suits: (side: number) => boolean): TileSide {
  let side = start;
  while (side > 1 && !suits(side)) side /= 2;
  return upTo(side);
}

function exactly(tile: number): TileSide {
  return () => Math.min(tile, LONGEST_SIDE);
}

/** Tiles of a thin matrix grow along its long axis, so that tasks do not become tiny. */
export function productTileSide(summary: DeviceSummary, { rows, columns, inner }: ProductSize, tile: number): TileSide {
  if (tile > 0) return exactly(tile);
  const { largestProduct, efficient } = SIDES[summary.accelerated ? "gpu" : "cpu"];
  const room = Math.min(roomForTile(summary), largestProduct ** 2);
  // Even a lone GPU wants several result tiles, so that transfers overlap its kernels.
  const wanted = Math.max(summary.accelerated ? 16 : 1, 4 * summary.lanes - 3);
  return halveUntil(LONGEST_SIDE, (side) => {
    const [height, width, depth] = [rows, columns, inner].map((extent) => Math.min(extent, side));
    const entries = Math.max(height * width, height * depth, depth * width);
    const results = Math.ceil(rows / side) * Math.ceil(columns / side);
    return entries <= room && (results >= wanted || entries <= efficient ** 2);
  });
}

/**
 * The side along the dimension that is summed over, given `outer` for the others. Cutting it occupies no more lanes,
 * and a CPU task passes over its whole result however few terms it adds, so there it stays as long as memory allows.
 */
export function innerTileSide(summary: DeviceSummary, size: ProductSize, outer: TileSide, tile: number): TileSide {
  const { largestProduct } = SIDES.cpu;
  if (tile > 0 || summary.accelerated || outer(size.inner) >= largestProduct) return outer;
  const widest = Math.max(...[size.rows, size.columns].map((extent) => Math.min(extent, outer(extent))));
  return halveUntil(largestProduct, (side) => Math.min(side, size.inner) * widest <= roomForTile(summary));
}

export function triangleTileSide(summary: DeviceSummary, size: number, tile: number): TileSide {
  if (tile > 0) return exactly(tile);
  const { largestTriangle, efficient } = SIDES[summary.accelerated ? "gpu" : "cpu"];
  // Only half the tiles hold work, and fewer at each step. Even a lone GPU wants several, to overlap its transfers.
  const wanted = summary.accelerated ? 32 * summary.lanes - 16 : 16 * (summary.lanes - 1);
  return halveUntil(
    largestTriangle,
    (side) => side ** 2 <= roomForTile(summary) && (Math.ceil(size / side) ** 2 >= wanted || side <= efficient),
  );
}
