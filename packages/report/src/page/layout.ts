import { type PageData, type PageMemory, type PageTrack, type SpanColumns, STATUSES } from "./data.js";
import { Row } from "./row.js";
import { GUTTER, type Viewport } from "./viewport.js";

export const AXIS_HEIGHT = 26;
/** The room above an owner's first band, which holds its name. */
export const HEADING_HEIGHT = 27;
/** A failed task is drawn at least this wide and high, so that no zoom hides it. */
export const LEAST_FAILED_SIZE = 5;

const FAILURES_HEIGHT = 18;
const TRACK_GAP = 3;
const MEMORY_HEIGHT = 46;

export interface Band {
  readonly owner: string;
  readonly label: string;
  readonly top: number;
  readonly height: number;
}

export interface TrackBand extends Band {
  readonly isDevice: boolean;
  readonly kind: PageTrack["kind"] | "critical" | "failures";
  readonly rows: readonly Row[];
  /** The rows that have failed tasks, with those tasks alone. */
  readonly failedRows: readonly Row[];
}

export interface MemoryBand extends Band {
  readonly memory: PageMemory;
}

export interface Layout {
  readonly tracks: readonly TrackBand[];
  readonly memory: readonly MemoryBand[];
  /**
   * For each span, the row of its device's track in which it is drawn, never that of the critical path. A task that
   * never ran has the row of failures if it failed, and otherwise none.
   */
  readonly rowOf: readonly (Row | undefined)[];
  readonly height: number;
}

function heightOf(kind: TrackBand["kind"], rows: number): number {
  return kind === "kernels" ? Math.min(144, Math.max(32, rows * 18)) : Math.min(44, Math.max(22, rows * 13));
}

/** The moments at which tasks failed, on whichever device or on none. */
function failuresTrack(band: Band, failed: readonly number[], { end }: SpanColumns): TrackBand {
  const inOrder = failed.toSorted((a, b) => end[a] - end[b]);
  const rows = [new Row(inOrder, { start: end, end }, band.top, band.height)];
  return { ...band, isDevice: false, kind: "failures", rows, failedRows: [] };
}

/** Stacks the bands from the top: any failures, the critical path, each owner's tracks, then each space's memory. */
export function layOut(data: PageData): Layout {
  let bottom = AXIS_HEIGHT;
  let lastOwner = "";
  const addBand = (owner: string, label: string, height: number): Band => {
    const top = bottom + (owner === lastOwner ? TRACK_GAP : HEADING_HEIGHT);
    [bottom, lastOwner] = [top + height, owner];
    return { owner, label, top, height };
  };
  const hasFailed = (span: number): boolean => STATUSES[data.tasks.status[span]] === "failed";
  const failed = [...data.tasks.status.keys()].filter(hasFailed);
  const tracks = failed.length > 0 ? [failuresTrack(addBand("", "failures", FAILURES_HEIGHT), failed, data.spans)] : [];
  const critical = { owner: "", isDevice: false, kind: "critical", rows: [data.criticalPath] } as const;
  for (const { owner, isDevice, kind, rows } of [critical, ...data.lanes]) {
    const band = addBand(owner, kind === "critical" ? "critical path" : kind, heightOf(kind, rows.length));
    const pitch = band.height / rows.length;
    const height = Math.max(1, pitch > 4 && rows.length > 1 ? pitch - 1 : pitch);
    const rowAt = (spans: readonly number[], row: number): Row =>
      new Row(spans, data.spans, band.top + row * pitch, height);
    const failedRows = rows
      .map((spans, row) => rowAt(spans.filter(hasFailed), row))
      .filter(({ spans }) => spans.length > 0);
    tracks.push({ ...band, isDevice, kind, rows: rows.map(rowAt), failedRows });
  }
  const memory = data.memory.map((space) => ({ ...addBand(space.space, "memory", MEMORY_HEIGHT), memory: space }));
  const rowOf = Array.from<Row | undefined>({ length: data.spans.start.length });
  for (const { rows } of tracks.filter(({ kind }) => kind !== "critical")) {
    for (const row of rows) for (const span of row.spans) rowOf[span] = row;
  }
  return { tracks, memory, rowOf, height: bottom + 2 * TRACK_GAP };
}

/** The span within `slack` pixels of a point. A failed task is preferred, since it is drawn over its neighbours. */
export function spanAt(layout: Layout, view: Viewport, x: number, y: number, slack: number): number | undefined {
  const track = layout.tracks.find(({ top, height }) => y >= top && y < top + height);
  if (track === undefined || x < GUTTER) return undefined;
  const reach = (track.kind === "failures" ? Math.max(slack, track.height / 2) : slack) * view.msPerPixel;
  const spanIn = (row: Row | undefined): number | undefined => row?.spanNear(view.timeAt(x), reach);
  const failedRows = track.failedRows.filter(
    ({ top, height }) =>
      Math.abs(top + height / 2 - y) <= (height < LEAST_FAILED_SIZE ? LEAST_FAILED_SIZE + slack : height) / 2,
  );
  return (
    failedRows.map(spanIn).find((span) => span !== undefined) ?? spanIn(track.rows.findLast(({ top }) => top <= y))
  );
}
