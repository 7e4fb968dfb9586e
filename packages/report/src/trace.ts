import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import type { Lane } from "./lanes.js";
import { durationOf, groupBy, type Run, type Span, sumOf } from "./run.js";
import type { TaskGraph } from "./task-graph.js";

/** Above this many arrows, each task keeps only the one from the predecessor that ended last. */
const MOST_ARROWS = 500_000;

interface Track {
  readonly pid: number;
  readonly tid: number;
}

/** One entry of the Trace Event Format. */
type TraceEvent = Record<string, unknown>;

function microseconds(ms: number): number {
  return Math.round(ms * 1e6) / 1e3;
}

function slice(span: Span, track: Track): TraceEvent {
  const ts = microseconds(span.startedAt);
  return { ph: "X", ...track, ts, dur: microseconds((microseconds(span.endedAt) - ts) / 1e3) };
}

function taskSlice(task: TaskEvent, track: Track): TraceEvent {
  const args = { id: task.id, index: task.index, status: task.status, error: task.error?.message };
  return { name: task.kernel, cat: "kernel", ...slice(task, track), args };
}

function transferSlice(transfer: TransferEvent, track: Track): TraceEvent {
  const { buffer, from, to, bytes, task } = transfer;
  return { name: buffer, cat: "transfer", ...slice(transfer, track), args: { from, to, bytes, task } };
}

function rowName(lane: Lane, row: number, hasWorkers: boolean): string {
  if (lane.kind === "kernels" && hasWorkers) return `kernels, worker ${lane.rows[row][0].worker}`;
  return row === 0 ? lane.kind : `${lane.kind} ${row + 1}`;
}

function* arrows(graph: TaskGraph, tracks: ReadonlyMap<TaskEvent, Track>): Generator<TraceEvent> {
  const all = sumOf([...graph.predecessors.values()], (tasks) => tasks.length) <= MOST_ARROWS;
  // A viewer ties each end of an arrow to the slice around it, and the middle is in no neighbour's slice.
  const end = (task: TaskEvent): TraceEvent => ({
    name: "dependency",
    cat: "dependency",
    ...tracks.get(task),
    ts: microseconds(task.startedAt + durationOf(task) / 2),
  });
  let id = 0;
  for (const [task, predecessors] of graph.predecessors) {
    for (const predecessor of all ? predecessors : predecessors.slice(0, 1)) {
      yield { ph: "s", id: ++id, ...end(predecessor) };
      yield { ph: "f", bp: "e", id, ...end(task) };
    }
  }
}

function* traceEvents(run: Run, lanes: readonly Lane[], graph: TaskGraph): Generator<TraceEvent> {
  const lanesByOwner = groupBy(lanes, (lane) => lane.owner);
  const owners = [...new Set([...lanesByOwner.keys(), ...run.memory.map(({ space }) => space)])];
  const tracks = new Map<TaskEvent, Track>();
  // Viewers take a thread whose id is its process's for the main one, so the two ranges stay apart.
  let tid = owners.length;
  for (const [place, owner] of owners.entries()) {
    const pid = place + 1;
    const device = run.devices.find(({ id }) => id === owner);
    const name = `${device ? `${owner}: ${device.name}` : owner}${run.simulated ? " (simulated)" : ""}`;
    yield { ph: "M", name: "process_name", pid, args: { name } };
    yield { ph: "M", name: "process_sort_index", pid, args: { sort_index: pid } };
    for (const lane of lanesByOwner.get(owner) ?? []) {
      for (const [row, spans] of lane.rows.entries()) {
        const track = { pid, tid: ++tid };
        yield {
          ph: "M",
          name: "thread_name",
          ...track,
          args: { name: rowName(lane, row, (device?.workers ?? 1) > 1) },
        };
        yield { ph: "M", name: "thread_sort_index", ...track, args: { sort_index: tid } };
        for (const span of spans) {
          if ("kernel" in span) tracks.set(span, track);
          yield "kernel" in span ? taskSlice(span, track) : transferSlice(span, track);
        }
      }
    }
  }
  for (const { space, inUse, at } of run.memory) {
    yield { ph: "C", name: "memory", pid: owners.indexOf(space) + 1, ts: microseconds(at), args: { bytes: inUse } };
  }
  yield* arrows(graph, tracks);
}

/** The run as Chrome trace JSON. */
export function traceOf(run: Run, lanes: readonly Lane[], graph: TaskGraph): string {
  const events = Array.from(traceEvents(run, lanes, graph), (event) => JSON.stringify(event));
  const otherData = JSON.stringify({ producer: "Millrace", simulated: run.simulated });
  return `{"displayTimeUnit":"ms","otherData":${otherData},"traceEvents":[\n${events.join(",\n")}\n]}\n`;
}
