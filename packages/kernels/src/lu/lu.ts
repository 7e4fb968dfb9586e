import { defineKernel, type ExpandScope } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import { type DeviceSummary, isHardwareGpu, summariseDevices } from "../device-summary.js";
import { requireFewTasks, TILE_PARAM } from "../grid.js";
import { FLOATS, requireShapes } from "../shapes.js";
import { judgePivots, tracePivots } from "./leaves.js";
import { choosePanels, eliminate, factorTile, type PanelMethod, type Pivots } from "./panels.js";
import { TRACE_LENGTH } from "./pivot-rule.js";
import { cutColumns, inGroups, interchange, type PivotTile, type Tile, tileWidth, withPivots } from "./tiling.js";

const NAME = "linalg.lu";

/** About how many tasks each pair of tiles needs. */
const TASKS_FOR_PAIR = 5;

function eliminateTile(scope: ExpandScope, source: PivotTile, { buffer }: Tile): void {
  const lower = Block.of(source.buffer).part(source.first, 0, Infinity, source.pivots.length);
  interchange(scope, source, buffer);
  eliminate(scope, lower, Block.of(buffer).part(source.first, 0));
}

/** Fails at the first pivot that is lost in rounding. The tiles must have had all their interchanges. */
function judge(scope: ExpandScope, summary: DeviceSummary, tiles: readonly PivotTile[], last: Matrix): void {
  const { type } = summary;
  const judged = tiles.map((tile) => {
    const shape = [tile.pivots.length, TRACE_LENGTH];
    return { ...tile, traces: scope.buffer({ name: `traces of ${tile.pivots.name}`, type, shape }) };
  });
  for (const group of inGroups(judged, summary, tiles)) {
    for (const { buffer: l, first: lFirst } of tiles.toReversed()) {
      for (const { buffer: u, first: uFirst, traces } of group) {
        if (lFirst <= uFirst) scope.submit(tracePivots(type), { l, u, traces }, { lFirst, uFirst });
      }
    }
  }
  // They all take the same tile, so they run in order and only the first failure is reported.
  for (const { traces, pivots, first } of judged) {
    scope.submit(judgePivots(type), { traces, a: last, pivots }, { firstPivot: first + 1 });
  }
}

export function submitLu(scope: ExpandScope, a: Matrix, pivots: Pivots, tile: number, method?: PanelMethod): void {
  const summary = summariseDevices(scope.devices, a.type);
  const width = tileWidth(summary, a.shape, tile);
  requireFewTasks(NAME, (TASKS_FOR_PAIR * Math.ceil(pivots.length / width) * (a.shape[1] - pivots.length / 2)) / width);
  const tiles = cutColumns(a, width);
  const diagonal = withPivots(tiles, pivots, width);
  const gpu = scope.devices.find(isHardwareGpu);
  if (gpu && summary.accelerated && summary.lanes === 1 && a.length < summary.memory) {
    for (const { buffer } of tiles) scope.stage(buffer, gpu.id);
  }
  // Left-looking order between groups, and right-looking within one.
  for (const group of inGroups(tiles, summary, tiles)) {
    for (const source of diagonal) {
      if (group.some(({ first }) => first === source.first)) {
        factorTile(scope, method ?? choosePanels(summary), source.buffer, source.first, source.pivots);
      }
      for (const target of group) if (source.first < target.first) eliminateTile(scope, source, target);
    }
  }
  // A tile's L is used in the order of rows that it was made in, so the later interchanges come last.
  diagonal.forEach(({ buffer }, index) => {
    for (const later of diagonal.slice(index + 1)) interchange(scope, later, buffer);
  });
  judge(scope, summary, diagonal, tiles[tiles.length - 1].buffer);
}

/**
 * Overwrites a matrix with the factors of P·a = L·U: U on and above the diagonal, and below it L, whose diagonal is ones.
 * Row i was interchanged with row `pivots[i]`, in turn. `tile` is the width of the tiles; by default it suits the devices.
 */
export const lu = defineKernel({
  name: NAME,
  buffers: { a: { access: "readwrite", type: FLOATS }, pivots: { access: "write", type: "i32" } },
  params: TILE_PARAM,
  validate({ a, pivots }): void {
    requireShapes(a.shape.length === 2, NAME, "a matrix", { a });
    const steps = Math.min(...a.shape);
    requireShapes(pivots.shape.length === 1 && pivots.shape[0] === steps, NAME, `pivots of shape [${steps}]`, {
      a,
      pivots,
    });
  },
  expand(scope, { a, pivots }, { tile }): void {
    if (a.length > 0) submitLu(scope, a, pivots, tile);
  },
});
