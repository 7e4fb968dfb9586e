import type { PageData, PageTrack, PageMemory } from "./data.js";
import { Row } from "./row.js";

export const AXIS_HEIGHT = 26;

const GROUP_GAP = 16;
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
  readonly kind: PageTrack["kind"] | "critical";
  readonly rows: readonly Row[];
}

export interface MemoryBand extends Band {
  readonly memory: PageMemory;
}

export interface Layout {
  readonly tracks: readonly TrackBand[];
  readonly memory: readonly MemoryBand[];
  /** For each span, the row of its device's track in which it is drawn, never that of the critical path. */
  readonly rowOf: readonly Row[];
  readonly height: number;
}

function heightOf(kind: TrackBand["kind"], rows: number): number {
  return kind === "kernels" ? Math.min(144, Math.max(32, rows * 18)) : Math.min(44, Math.max(22, rows * 13));
}

/** Stacks the bands from the top: the critical path, each owner's tracks, then the memory of each space. */
export function layOut(data: PageData): Layout {
  let bottom = AXIS_HEIGHT - GROUP_GAP / 2;
  let lastOwner: string | undefined;
  const addBand = (owner: string, label: string, height: number): Band => {
    const top = bottom + (owner === lastOwner ? TRACK_GAP : GROUP_GAP);
    [bottom, lastOwner] = [top + height, owner];
    return { owner, label, top, height };
  };
  const critical = { owner: "", isDevice: false, kind: "critical", rows: [data.criticalPath] } as const;
  const tracks = [critical, ...data.lanes].map(({ owner, isDevice, kind, rows }) => {
    const band = addBand(owner, kind === "critical" ? "critical path" : kind, heightOf(kind, rows.length));
    const pitch = band.height / rows.length;
    const height = Math.max(1, pitch > 4 && rows.length > 1 ? pitch - 1 : pitch);
    return {
      ...band,
      isDevice,
      kind,
      rows: rows.map((spans, row) => new Row(spans, data.spans, band.top + row * pitch, height)),
    };
  });
  const memory = data.memory.map((space) => ({ ...addBand("memory", space.space, MEMORY_HEIGHT), memory: space }));
  const rowOf = Array.from<Row>({ length: data.spans.start.length });
  for (const row of tracks.slice(1).flatMap((track) => track.rows)) for (const span of row.spans) rowOf[span] = row;
  return { tracks, memory, rowOf, height: bottom + GROUP_GAP / 2 };
}
