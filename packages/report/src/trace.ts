import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import type { Track } from "./tracks.js";
import { durationOf, groupBy, type Run, type Span, sumOf } from "./run.js";
import type { TaskGraph } from "./task-graph.js";

/** Above this many arrows, each task keeps only the one from the predecessor that ended last. */
const MOST_ARROWS = 500_000;

interface TraceThread {
  readonly pid: number;
  readonly tid: number;
}

/** One entry of the Trace Event Format. */
type TraceEvent = Record<string, unknown>;

function microseconds(ms: number): number {
  return Math.round(ms * 1e6) / 1e3;
}

function slice(span: Span, thread: TraceThread): TraceEvent {
  const ts = microseconds(span.startedAt);
  return { ph: "X", ...thread, ts, dur: microseconds((microseconds(span.endedAt) - ts) / 1e3) };
}

function taskSlice(task: TaskEvent, thread: TraceThread): TraceEvent {
  const args = { id: task.id, index: task.index, status: task.status, error: task.error?.message };
  return { name: task.kernel, cat: "kernel", ...slice(task, thread), args };
}

function transferSlice(transfer: TransferEvent, thread: TraceThread): TraceEvent {
  const { buffer, from, to, bytes, task } = transfer;
  return { name: buffer, cat: "transfer", ...slice(transfer, thread), args: { from, to, bytes, task } };
}

function rowName(track: Track, row: number, hasWorkers: boolean): string {
  if (track.kind === "kernels" && hasWorkers) return `kernels, worker ${track.rows[row][0].worker}`;
  return row === 0 ? track.kind : `${track.kind} ${row + 1}`;
}

function* arrows(graph: TaskGraph, threads: ReadonlyMap<TaskEvent, TraceThread>): Generator<TraceEvent> {
  const all = sumOf([...graph.predecessors.values()], (tasks) => tasks.length) <= MOST_ARROWS;
  // A viewer attaches each end of an arrow to the slice that contains its time. The middle of a task is used, because
  // its start and end may also belong to the neighbouring slices.
  const end = (task: TaskEvent): TraceEvent => ({
    name: "dependency",
    cat: "dependency",
    ...threads.get(task),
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

function* traceEvents(run: Run, tracks: readonly Track[], graph: TaskGraph): Generator<TraceEvent> {
  const tracksByOwner = groupBy(tracks, (track) => track.owner);
  const owners = [...new Set([...tracksByOwner.keys(), ...run.memory.map(({ space }) => space)])];
  const threads = new Map<TaskEvent, TraceThread>();
  // Thread ids start above the process ids, because viewers show a thread with its process's id as the main thread.
  let tid = owners.length;
  for (const [index, owner] of owners.entries()) {
    const pid = index + 1;
    const device = run.devices.find(({ id }) => id === owner);
    const name = `${device ? `${owner}: ${device.name}` : owner}${run.simulated ? " (simulated)" : ""}`;
    yield { ph: "M", name: "process_name", pid, args: { name } };
    yield { ph: "M", name: "process_sort_index", pid, args: { sort_index: pid } };
    for (const track of tracksByOwner.get(owner) ?? []) {
      for (const [row, spans] of track.rows.entries()) {
        const thread = { pid, tid: ++tid };
        yield {
          ph: "M",
          name: "thread_name",
          ...thread,
          args: { name: rowName(track, row, (device?.workers ?? 1) > 1) },
        };
        yield { ph: "M", name: "thread_sort_index", ...thread, args: { sort_index: tid } };
        for (const span of spans) {
          if ("kernel" in span) threads.set(span, thread);
          yield "kernel" in span ? taskSlice(span, thread) : transferSlice(span, thread);
        }
      }
    }
  }
  for (const { space, inUse, at } of run.memory) {
    yield { ph: "C", name: "memory", pid: owners.indexOf(space) + 1, ts: microseconds(at), args: { bytes: inUse } };
  }
  yield* arrows(graph, threads);
}

/** The run as Chrome trace JSON. */
export function traceOf(run: Run, tracks: readonly Track[], graph: TaskGraph): string {
  const events = Array.from(traceEvents(run, tracks, graph), (event) => JSON.stringify(event));
  const otherData = JSON.stringify({ producer: "Millrace", simulated: run.simulated });
  return `{"displayTimeUnit":"ms","otherData":${otherData},"traceEvents":[\n${events.join(",\n")}\n]}\n`;
}
