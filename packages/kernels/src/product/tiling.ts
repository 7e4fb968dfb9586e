import type { Matrix } from "../block.js";
import type { DeviceSummary } from "../device-summary.js";
import { innerTileSide, productTileSide, roomForTile, SIDES, type TileSide, upTo } from "../tile-size.js";
import { mayBeWide, NARROWEST, wide, WIDEST } from "../wide-tiles.js";
import { type Axes, BATCH, COLUMNS, INNER, type Role, ROWS } from "./axes.js";

type Buffers = Readonly<Record<Role, Matrix>>;

/**
 * With fewer multiply-adds than this for each entry, a GPU's kernel is much shorter than the transfers, and tiles have
 * nothing to gain by overlapping the two.
 */
const FEWEST_TERMS_TO_OVERLAP = 512;

export function tileShapeOf({ shape }: Matrix, axes: readonly number[], sides: readonly number[]): number[] {
  return shape.map((extent, at) => Math.min(extent, sides[axes[at]]));
}

/** Putting a small buffer together again costs less than cutting the others. */
function isLargeAndCut(buffer: Matrix, entries: number): boolean {
  return 8 * buffer.length > entries && buffer.tileShape !== undefined;
}

function fitsWhole(summary: DeviceSummary, { a, b, c }: Buffers): boolean {
  const largest = Math.max(a.length, b.length, c.length);
  return 2 * (a.length + b.length + c.length) <= summary.tightestMemory && largest <= summary.largestBuffer;
}

/** Whether one device should take the buffers in one piece: they fit, and are there already or need no overlap. */
export function staysWhole(summary: DeviceSummary, buffers: Buffers, inner: number): boolean {
  const { a, b, c } = buffers;
  const entries = a.length + b.length + c.length;
  if (!fitsWhole(summary, buffers)) return false;
  if (entries <= SIDES[summary.accelerated ? "gpu" : "cpu"].efficient ** 2) return true;
  if (summary.lanes > 1) return false;
  if (!summary.accelerated) return true;
  if (isLargeAndCut(a, entries) || isLargeAndCut(b, entries) || isLargeAndCut(c, entries)) return false;
  if (c.length * inner < FEWEST_TERMS_TO_OVERLAP * entries) return true;
  return 2 * ((a.isOnGpu ? a.length : 0) + (b.isOnGpu ? b.length : 0)) >= a.length + b.length;
}

/**
 * How high CPU workers' bands of rows should be, if bands suit the product. They use a band where it lies, whereas other
 * tiles are copied. But each band passes over all of `b`, so they must not be thin.
 */
function bandHeight(summary: DeviceSummary, buffers: Buffers, axes: Axes): number | undefined {
  const rowsEach = axes.extents[ROWS] / summary.lanes;
  const { efficient } = SIDES.cpu;
  if (
    summary.accelerated ||
    summary.isRemote ||
    axes.a[0] !== ROWS ||
    rowsEach < efficient ||
    !fitsWhole(summary, buffers)
  )
    return undefined;
  return Math.ceil(rowsEach / Math.min(Math.ceil(rowsEach / (4 * efficient)), 4));
}

function matrixSides(summary: DeviceSummary, buffers: Buffers, axes: Axes, tile: number): number[] {
  const [rows, columns, inner] = [axes.extents[ROWS], axes.extents[COLUMNS], Math.max(1, axes.extents[INNER])];
  const { a, b } = buffers;
  const band = tile === 0 && bandHeight(summary, buffers, axes);
  if (band) return [band, columns, inner];

  const sidesOf = (side: TileSide, depth: TileSide): number[] => [side(rows), side(columns), depth(inner)];
  const outer = productTileSide(summary, { rows, columns, inner }, tile);
  const usual = sidesOf(outer, innerTileSide(summary, { rows, columns, inner }, outer, tile));
  if (axes.extents.length > BATCH || !mayBeWide(summary, [rows, columns, inner], tile)) return usual;

  // With a short inner side the first kernel starts sooner, and on the widest tiles it still hides an upload.
  const [square, shallow] = [sidesOf(wide, wide), sidesOf(wide, upTo(NARROWEST))];
  const tilings = [usual, square, shallow];
  const entriesCut = (buffer: Matrix, role: Role, sides: number[]): number =>
    buffer.tileShape?.join() === tileShapeOf(buffer, axes[role], sides).join() ? buffer.length : 0;
  const alreadyCut = tilings.map((sides) => entriesCut(a, "a", sides) + entriesCut(b, "b", sides));
  if (Math.max(...alreadyCut) > 0) return tilings[alreadyCut.indexOf(Math.max(...alreadyCut))];
  if (Math.min(rows, columns, inner) <= WIDEST / 2) return usual;
  // A matrix that is both operands gets square tiles, since any other shape would need two tilings of it.
  return Math.min(rows, columns) > WIDEST && a !== b ? shallow : square;
}

/** As many matrices go into a tile as fit, but few enough to give each lane several tiles. */
function batchSides(summary: DeviceSummary, { extents }: Axes, sides: readonly number[]): number[] {
  const [rows, columns, inner] = sides.map((side, axis) => Math.min(side, Math.max(1, extents[axis])));
  const entries = Math.max(rows * columns, rows * inner, inner * columns);
  const { largestProduct, efficient } = SIDES[summary.accelerated ? "gpu" : "cpu"];
  const count = extents.slice(BATCH).reduce((product, extent) => product * extent, 1);
  const shared = Math.max(count / (4 * summary.lanes), efficient ** 2 / entries);
  let matrices = Math.min(shared, Math.min(roomForTile(summary), largestProduct ** 2) / entries);
  return extents.slice(BATCH).map((extent) => {
    const side = Math.max(1, Math.min(extent, Math.floor(matrices)));
    matrices /= extent;
    return side;
  });
}

/** The side of the tiles along each axis of the product. */
export function productSides(summary: DeviceSummary, buffers: Buffers, axes: Axes, tile: number): number[] {
  const sides = matrixSides(summary, buffers, axes, tile);
  return [...sides, ...batchSides(summary, axes, sides)];
}
