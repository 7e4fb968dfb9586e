import { formatBytes } from "@millrace/base";
import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import type { Track } from "./tracks.js";
import type { PageData, PageMemory } from "./page/data.js";
import { durationOf, extentOf, groupBy, isDevice, type Run, tasksThatRan } from "./run.js";
import type { TaskGraph } from "./task-graph.js";

function memoryOf(run: Run, timeOf: (time: number) => number): PageMemory[] {
  const spaces = Array.from(
    groupBy(run.memory, (event) => event.space),
    ([space, unordered]) => {
      const events = unordered.toSorted((a, b) => a.at - b.at);
      const peak = events.reduce((most, event) => Math.max(most, event.inUse), 0);
      // An unlimited budget is stored as the largest safe integer, because JSON has no infinity.
      const budget = Math.min(Number.MAX_SAFE_INTEGER, events[events.length - 1].budget);
      const limit = budget < Number.MAX_SAFE_INTEGER ? ` of ${formatBytes(budget)}` : "";
      const series = { at: events.map(({ at }) => timeOf(at)), inUse: events.map(({ inUse }) => inUse) };
      return { space, budget, peak, caption: `peak ${formatBytes(peak)}${limit}`, ...series };
    },
  );
  return spaces.filter(({ peak }) => peak > 0).toSorted((a, b) => a.space.localeCompare(b.space, "en"));
}

/** `kernels` are the kernels' names, in the order of their colours. */
export function pageDataOf(run: Run, tracks: readonly Track[], graph: TaskGraph, kernels: readonly string[]): PageData {
  const extent = extentOf(run);
  const timeOf = (time: number): number => Math.round((time - extent.startedAt) * 1e6) / 1e6;
  const names = new Map(kernels.map((name, index) => [name, index]));
  const intern = (name: string): number => names.get(name) ?? names.set(name, names.size).size - 1;

  const tasks = tasksThatRan(run);
  const events = [...tasks, ...run.transfers];
  const indices = new Map(events.map((event, index) => [event, index]));
  const spanOf = (event: TaskEvent | TransferEvent): number => indices.get(event) as number;
  const spans = {
    start: events.map(({ startedAt }) => timeOf(startedAt)),
    end: events.map(({ endedAt }) => timeOf(endedAt)),
    name: events.map((event) => intern("kernel" in event ? event.kernel : event.buffer)),
    detail: events.map((event) =>
      intern("kernel" in event ? event.id : `${formatBytes(event.bytes)} from ${event.from} to ${event.to}`),
    ),
  };

  const fetches = groupBy(run.transfers, (transfer) => transfer.task);
  const edges = { from: [] as number[], to: [] as number[] };
  const failures: Record<number, string> = {};
  for (const [span, task] of tasks.entries()) {
    const inputs = (fetches.get(task.index) ?? []).filter(({ startedAt }) => startedAt <= task.startedAt);
    for (const needed of [...(graph.predecessors.get(task) ?? []), ...inputs]) {
      edges.from.push(spanOf(needed));
      edges.to.push(span);
    }
    if (task.status !== "done") failures[span] = task.error?.message ?? task.status;
  }

  return {
    spanMs: durationOf(extent),
    names: [...names.keys()],
    spans,
    lanes: tracks.map(({ owner, kind, rows }) => ({
      owner,
      isDevice: isDevice(run, owner),
      kind,
      rows: rows.map((row) => row.map(spanOf)),
    })),
    edges,
    criticalPath: graph.criticalPath.map(spanOf),
    failures,
    memory: memoryOf(run, timeOf),
  };
}
