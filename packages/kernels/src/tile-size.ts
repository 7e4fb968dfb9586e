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
/** This many tiles must fit in memory: those of a running task, the next one's inputs, and a few to use again. */
export const TILES_IN_MEMORY = 12;
/** Sides are rounded up to a multiple of this, the block size of the fastest GPU product. */
export const SIDE_MULTIPLE = 128;

// A tile has no more entries than a square of the largest side. Tiles shrink to occupy more lanes, but stop at the
// `efficient` side; only a lack of memory makes them smaller.
export const SIDES = {
  gpu: { largestProduct: 4096, largestTriangle: 4096, efficient: 2048 },
  cpu: { largestProduct: 1024, largestTriangle: 512, efficient: 128 },
};

/** CPU workers on other machines get fewer and larger tiles of a product, which do more work for each byte that is sent. */
const LARGEST_REMOTE_SIDE = 2048;

/** The most entries that the memory allows a tile. */
export function roomForTile(summary: DeviceSummary): number {
  return Math.min(summary.tightestMemory / TILES_IN_MEMORY, summary.largestBuffer);
}

/** Cuts an axis into tiles of nearly equal size, at most `side` long, so that the last tile is not a sliver. */
export function upTo(side: number): TileSide {
  return (extent) => Math.min(side, Math.ceil(extent / Math.ceil(extent / side) / SIDE_MULTIPLE) * SIDE_MULTIPLE);
}

export function halveUntil(start: number, suits: (side: number) => boolean): TileSide {
  let side = start;
  while (side > 1 && !suits(side)) side /= 2;
  return upTo(side);
}

export function exactly(tile: number): TileSide {
  return () => Math.min(tile, LONGEST_SIDE);
}

/** The side of a product's tiles. In a thin matrix they grow along the long axis, so that tasks do not become tiny. */
export function productTileSide(summary: DeviceSummary, { rows, columns, inner }: ProductSize, tile: number): TileSide {
  if (tile > 0) return exactly(tile);
  const { largestProduct, efficient } = SIDES[summary.accelerated ? "gpu" : "cpu"];
  const isRemoteCpu = summary.isRemote && !summary.accelerated;
  const room = Math.min(roomForTile(summary), (isRemoteCpu ? LARGEST_REMOTE_SIDE : largestProduct) ** 2);
  // Even a single GPU needs several result tiles, so that its transfers can overlap its kernels.
  const wanted = isRemoteCpu ? 2 * summary.lanes : Math.max(summary.accelerated ? 16 : 1, 4 * summary.lanes - 3);
  return halveUntil(LONGEST_SIDE, (side) => {
    const [height, width, depth] = [rows, columns, inner].map((extent) => Math.min(extent, side));
    const entries = Math.max(height * width, height * depth, depth * width);
    const results = Math.ceil(rows / side) * Math.ceil(columns / side);
    return entries <= room && (results >= wanted || entries <= efficient ** 2);
  });
}

/**
 * The side along the inner dimension, given `outer` for the other two. Cutting that dimension adds no parallelism, and a
 * CPU task passes over its whole result, and rounds it, however few terms it adds. So on CPU workers it stays as long as
 * a tile's size allows.
 */
export function innerTileSide(summary: DeviceSummary, size: ProductSize, outer: TileSide, tile: number): TileSide {
  if (tile > 0 || summary.accelerated || summary.isRemote) return outer;
  const widest = Math.max(...[size.rows, size.columns].map((extent) => Math.min(extent, outer(extent))));
  const room = Math.min(roomForTile(summary), SIDES.cpu.largestProduct ** 2);
  return halveUntil(LONGEST_SIDE, (side) => Math.min(side, size.inner) * widest <= room);
}
