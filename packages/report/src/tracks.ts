import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import { groupBy, inStartOrder, type Run, type RunDevice, type Span, tasksThatRan } from "./run.js";

/** `"receives"` arrive over a direct link, such as from one GPU or one network node to another. */
export type Direction = "uploads" | "downloads" | "reads" | "writes" | "copies" | "receives";

/** One kind of work of one device or memory space. The spans of a row are in order and never overlap. */
export type Track =
  | { readonly owner: string; readonly kind: "kernels"; readonly rows: readonly (readonly TaskEvent[])[] }
  | { readonly owner: string; readonly kind: Direction; readonly rows: readonly (readonly TransferEvent[])[] };

const TRACK_ORDER: readonly Track["kind"][] = [
  "uploads",
  "receives",
  "reads",
  "kernels",
  "downloads",
  "writes",
  "copies",
];

/** Times that differ by rounding alone do not count as overlapping. */
const ROUNDING_MS = 1e-6;

/**
 * The one track that a transfer belongs to, so that it is counted once. An upload or a download has a GPU at one end
 * and a space that is no device, such as a host, at the other. A transfer of no special kind belongs to its receiver.
 */
function trackOf({ from, to }: TransferEvent, devices: readonly RunDevice[]): [owner: string, kind: Direction] {
  if (from === to) return [to, "copies"];
  // An agent's spaces have its name and a slash in front.
  const [[, machine, source], [, toMachine, target]] = [from, to].map(
    (id) => /^(.*\/|)(.*)$/s.exec(id) as RegExpExecArray,
  );
  if (machine !== toMachine) return [to, "receives"];
  if (target === "disk") return [to, "writes"];
  if (source === "disk" && target === "host") return [from, "reads"];
  const [sender, receiver] = [from, to].map((space) => devices.find(({ id }) => id === space));
  if (sender === undefined && receiver?.kind === "gpu") return [to, "uploads"];
  if (sender?.kind === "gpu" && receiver === undefined) return [from, "downloads"];
  return [to, "receives"];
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

/** The tracks that have work, grouped by owner: first the devices, then the other spaces. */
export function tracksOf(run: Run): Track[] {
  const tracks: Track[] = [];
  for (const [owner, tasks] of groupBy(tasksThatRan(run), (task) => task.device ?? "")) {
    const byWorker = [...groupBy(tasks, (task) => task.worker ?? 0)].toSorted(([a], [b]) => a - b);
    tracks.push({ owner, kind: "kernels", rows: byWorker.flatMap(([, own]) => packIntoRows(own)) });
  }
  for (const transfers of groupBy(run.transfers, (transfer) => trackOf(transfer, run.devices).join()).values()) {
    const [owner, kind] = trackOf(transfers[0], run.devices);
    tracks.push({ owner, kind, rows: packIntoRows(transfers) });
  }
  const owners = [...new Set([...run.devices.map(({ id }) => id), ...tracks.map(({ owner }) => owner)])];
  const rankOf = (track: Track): number =>
    owners.indexOf(track.owner) * TRACK_ORDER.length + TRACK_ORDER.indexOf(track.kind);
  return tracks.toSorted((a, b) => rankOf(a) - rankOf(b));
}
