// How least squares cuts its copy of the matrix, or of the transpose if that is taller:
//
//   bands of rows      are factored at once. Their triangles are stacked, and factored in the same way (systems.ts).
//   strips of a band   go from left to right. Each updates the later ones and the right-hand sides (band.ts).
//   panels of a strip  do likewise within the strip.
//   chunks of a panel  are factored at once, one to a workgroup, by Householder reflections. Their triangles are stacked
//                      as those of bands are.
//
// A band has at least twice as many rows as columns, or all the rows, so that each level of stacking shrinks the matrix.
import type { DeviceSummary } from "../device-summary.js";
import { roomForTile } from "../tile-size.js";
import { WIDEST_PANEL } from "./conventions.js";

/** The extents of the matrix that is factored, which is never wide, and the number of right-hand sides. */
export type Size = Readonly<Record<"rows" | "columns" | "systems", number>>;

/** How the matrix is cut for its factorisation: into bands of rows, each band into strips, and each strip into panels. */
export interface Layout {
  readonly height: number;
  readonly width: number;
  readonly panel: number;
}

// A GPU wants few tasks. A CPU worker wants a strip that stays in its cache, and narrow panels, because it factors them
// much more slowly than it multiplies. Strips shrink to occupy more lanes, but stop at `efficient` entries.
const STRIPS = {
  gpu: { largest: 2 ** 24, efficient: 2 ** 22, height: 2 ** 20, width: 512, panel: WIDEST_PANEL },
  cpu: { largest: 2 ** 19, efficient: 2 ** 16, height: 2 ** 14, width: 128, panel: 16 },
};

/** A band is reduced to a square, so it is worth cutting only if it is several times as tall as it is wide. */
const LEAST_ASPECT = 4;

export function chooseLayout(summary: DeviceSummary, { rows, columns, systems }: Size, tile: number): Layout {
  const preferred = STRIPS[summary.accelerated ? "gpu" : "cpu"];
  const room = roomForTile(summary);
  const widest = Math.min(tile || Infinity, preferred.width, Math.max(columns, systems));
  const share = Math.max(preferred.efficient, (rows * widest) / summary.lanes);
  const entries = Math.min(tile ** 2 || Infinity, preferred.largest, share, room);
  const tallest = Math.max(Math.min(Math.ceil(entries / widest), preferred.height), LEAST_ASPECT * columns);
  // Bands are nearly equal, so that the last is not a sliver.
  const height = Math.ceil(rows / Math.ceil(rows / tallest));
  let width = widest;
  while (width > 1 && width * (height - 1) > room) width = 2 ** (Math.ceil(Math.log2(width)) - 1);
  return { height, width, panel: preferred.panel };
}

/** About how many tasks the factorisation and the solution take. */
export function countTasks({ height, width, panel }: Layout, { rows, columns, systems }: Size): number {
  const strips = Math.ceil(columns / width);
  const reflections = strips * (strips / 2 + Math.ceil(systems / width));
  return Math.ceil(rows / height) * (3 * reflections + 5 * Math.max(strips, columns / panel));
}
