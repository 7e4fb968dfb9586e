import { isRecord, volume } from "@millrace/base";
import type { Runtime, Shape, TaskBuffer } from "@millrace/library";
import type { Graph } from "../../graph/load-graph.js";
import { InputError } from "../../input-error.js";
import { type Fingerprint, mismatchOf } from "./fingerprint.js";

const VERSION = 1;
/** Of a buffer with more tiles than this, only so many are marked as in use. */
const MOST_TILES_MARKED = 65_536;

/** What `run` keeps as a checkpoint's state. */
export interface SavedRun {
  readonly fingerprint: Fingerprint;
  /** How many of the graph's tasks are done. */
  readonly tasks: number;
  /** The buffers that were held in tiles, by name. */
  readonly tileShapes: readonly (readonly [string, Shape])[];
}

export function stateOf(run: SavedRun): unknown {
  return { millraceRun: VERSION, ...run };
}

/** The run that `dir` holds, if any. Throws if this one cannot go on from it. */
export async function restoreRun(
  runtime: Runtime,
  dir: string,
  graph: Graph,
  fingerprint: Fingerprint,
): Promise<(SavedRun & { readonly buffers: Record<string, TaskBuffer> }) | undefined> {
  const restored = await runtime.restore(dir);
  if (!restored) return undefined;
  const { state, buffers } = restored;
  const version = isRecord(state) ? state.millraceRun : undefined;
  const reason =
    version === VERSION
      ? mismatchOf(graph, (state as SavedRun).fingerprint, fingerprint)
      : `it was written by ${version === undefined ? 'a program, not by "millrace run"' : "a newer Millrace"}`;
  if (reason === undefined) return { ...(state as SavedRun), buffers };
  throw new InputError(
    `cannot go on from the checkpoint in ${dir}: ${reason}. To start afresh, delete it or name another folder.`,
  );
}

/**
 * Gives a buffer the `tileShape` that it had, because built-ins choose their tiles by that, and round accordingly. A
 * tile counts as in use from the moment it is staged, so the transfers themselves are cancelled.
 */
export function cutAgain(runtime: Runtime, buffer: TaskBuffer, tileShape: Shape): void {
  const scope = runtime.scope();
  const tiles = buffer.tiles(tileShape);
  const count = Math.min(volume(tiles.grid), MOST_TILES_MARKED);
  for (let index = 0; index < count; index++) {
    const at = tiles.grid.map((extent, axis) => Math.floor(index / volume(tiles.grid.slice(axis + 1))) % extent);
    scope.stage(tiles.at(...at), "cpu");
  }
  scope.cancel();
}
