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

type Lane = Pick<TrackBand, "isDevice" | "kind"> & Pick<PageTrack, "rows">;

function heightOf(kind: TrackBand["kind"], rows: number): number {
  return kind === "kernels" ? Math.min(144, Math.max(32, rows * 18)) : Math.min(44, Math.max(22, rows * 13));
}

/** The moments at which tasks failed, on whichever device or on none. */
function failuresTrack(band: Band, failed: readonly number[], { end }: SpanColumns): TrackBand {
  const inOrder = failed.toSorted((a, b) => end[a] - end[b]);
  const rows = [new Row(inOrder, { start: end, end }, band.top, band.height)];
  return { ...band, isDevice: false, kind: "failures", rows, failedRows: [] };
}

function hasFailed({ tasks }: PageData, span: number): boolean {
  return STATUSES[tasks.status[span]] === "failed";
}

function trackOf(data: PageData, band: Band, { isDevice, kind, rows }: Lane): TrackBand {
  const pitch = band.height / rows.length;
  const height = Math.max(1, pitch > 4 && rows.length > 1 ? pitch - 1 : pitch);
  const rowAt = (spans: readonly number[], row: number): Row =>
    new Row(spans, data.spans, band.top + row * pitch, height);
  const failed = rows.map((spans) => spans.filter((span) => hasFailed(data, span)));
  const failedRows = failed.map(rowAt).filter(({ spans }) => spans.length > 0);
  return { ...band, isDevice, kind, rows: rows.map(rowAt), failedRows };
}

/** The devices in their own order, and then the other spaces by name. */
function ownersOf({ lanes, memory }: PageData): Set<string> {
  const devices = lanes.filter(({ isDevice }) => isDevice).map(({ owner }) => owner);
  const all = [...lanes.map(({ owner }) => owner), ...memory.map(({ space }) => space)];
  return new Set([...devices, ...all.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }))]);
}

/** Stacks the bands from the top: any failures, the critical path, and then each owner's tracks and memory. */
export function layOut(data: PageData): Layout {
  const tracks: TrackBand[] = [];
  const memory: MemoryBand[] = [];
  let bottom = AXIS_HEIGHT;
  let lastOwner = "";
  const addBand = (owner: string, label: string, height: number): Band => {
    const top = bottom + (owner === lastOwner ? TRACK_GAP : HEADING_HEIGHT);
    [bottom, lastOwner] = [top + height, owner];
    return { owner, label, top, height };
  };
  const addTrack = (owner: string, label: string, lane: Lane): void =>
    void tracks.push(trackOf(data, addBand(owner, label, heightOf(lane.kind, lane.rows.length)), lane));

  const failed = [...data.tasks.status.keys()].filter((span) => hasFailed(data, span));
  if (failed.length > 0) tracks.push(failuresTrack(addBand("", "failures", FAILURES_HEIGHT), failed, data.spans));
  addTrack("", "critical path", { isDevice: false, kind: "critical", rows: [data.criticalPath] });
  for (const owner of ownersOf(data)) {
    for (const lane of data.lanes) if (lane.owner === owner) addTrack(owner, lane.kind, lane);
    const own = data.memory.find(({ space }) => space === owner);
    if (own) memory.push({ ...addBand(owner, "memory", MEMORY_HEIGHT), memory: own });
  }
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
