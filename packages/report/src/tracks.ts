import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import { groupBy, inStartOrder, type Run, type Span, tasksThatRan } from "./run.js";

export type Direction = "uploads" | "downloads" | "reads" | "writes" | "copies";

/** One kind of work of one device, the host or the disk. The spans of a row are in order and never overlap. */
export type Track =
  | { readonly owner: string; readonly kind: "kernels"; readonly rows: readonly (readonly TaskEvent[])[] }
  | { readonly owner: string; readonly kind: Direction; readonly rows: readonly (readonly TransferEvent[])[] };

const TRACK_ORDER: readonly Track["kind"][] = ["uploads", "reads", "kernels", "downloads", "writes", "copies"];

/** Times that differ by rounding alone do not count as overlapping. */
const ROUNDING_MS = 1e-6;

function trackOf({ from, to }: TransferEvent): [owner: string, kind: Direction] {
  if (from === to) return [to, "copies"];
  if (to === "disk") return ["disk", "writes"];
  if (to !== "host") return [to, "uploads"];
  return from === "disk" ? ["disk", "reads"] : [from, "downloads"];
}

function packIntoRows<S extends Span>(spans: readonly S[]): S[][] {
  const rows: S[][] = [];
  for (const span of inStartOrder(spans)) {
    const free = rows.find((row) => row[row.length - 1].endedAt <= span.startedAt + ROUNDING_MS);
    if (free === undefined) rows.push([span]);
    else free.push(span);
  }
  return rows;
}

/** The tracks that have work: for each device its uploads, kernels and downloads, and then the host's and the disk's. */
export function tracksOf(run: Run): Track[] {
  const tracks: Track[] = [];
  for (const [owner, tasks] of groupBy(tasksThatRan(run), (task) => task.device ?? "")) {
    const byWorker = [...groupBy(tasks, (task) => task.worker ?? 0)].toSorted(([a], [b]) => a - b);
    tracks.push({ owner, kind: "kernels", rows: byWorker.flatMap(([, own]) => packIntoRows(own)) });
  }
  for (const transfers of groupBy(run.transfers, (transfer) => trackOf(transfer).join()).values()) {
    const [owner, kind] = trackOf(transfers[0]);
    tracks.push({ owner, kind, rows: packIntoRows(transfers) });
  }
  const owners = [...new Set([...run.devices.map(({ id }) => id), ...tracks.map(({ owner }) => owner)])];
  const rankOf = (track: Track): number =>
    owners.indexOf(track.owner) * TRACK_ORDER.length + TRACK_ORDER.indexOf(track.kind);
  return tracks.toSorted((a, b) => rankOf(a) - rankOf(b));
}
