import { formatBytes } from "@millrace/base";
import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import type { Track } from "./tracks.js";
import { type PageData, type PageMemory, STATUSES, type TaskColumns } from "./page/data.js";
import type { Problem } from "./problems.js";
import { extentOf, groupBy, isDevice, type Run } from "./run.js";
import { type TaskGraph, taskGraphOf } from "./task-graph.js";

/** The views of a run that its page is made from. */
export interface PageParts {
  readonly tracks: readonly Track[];
  readonly graph: TaskGraph;
  /** The kernels' names, in the order of their colours. */
  readonly kernels: readonly string[];
  readonly problems: readonly Problem[];
}

/** Nanoseconds are fine enough, and more digits would only make the page larger. */
function rounded(ms: number): number {
  return Math.round(ms * 1e6) / 1e6;
}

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
  return spaces.filter(({ peak }) => peak > 0);
}

function taskColumnsOf(
  run: Run,
  predecessors: TaskGraph["predecessors"],
  problems: readonly Problem[],
  intern: (name: string) => number,
): TaskColumns {
  const { tasks } = run;
  const problemOf = new Map<TaskEvent | undefined, number>();
  for (const [index, { task, stopped }] of problems.entries()) {
    for (const each of [task, ...stopped]) problemOf.set(each, index);
  }
  const shared = new Set(run.devices.filter(({ workers }) => workers > 1).map(({ id }) => id));
  const submissions = tasks.map((task) => run.submissionOf(task));
  const waitMs = tasks.map((task, span) => {
    const { device, startedAt } = task;
    const submittedAt = submissions[span]?.submittedAt;
    if (device === undefined || submittedAt === undefined) return null;
    const readyAt = Math.max(submittedAt, predecessors.get(task)?.[0].endedAt ?? -Infinity);
    return rounded(Math.max(0, startedAt - readyAt));
  });
  return {
    status: tasks.map(({ status }) => STATUSES.indexOf(status)),
    device: tasks.map(({ device, worker = 0 }) =>
      device === undefined ? null : intern(shared.has(device) ? `${device}, worker ${worker}` : device),
    ),
    waitMs,
    // A device may take a task while a predecessor still runs, and that time is no part of the wait.
    fetchMs: tasks.map((task, span) => Math.min(rounded(task.startedAt - task.enteredAt), waitMs[span] ?? Infinity)),
    buffers: submissions.map((submission) =>
      (submission?.buffers ?? []).map(({ name, access, bytes }) =>
        intern(`${name} (${access}, ${formatBytes(bytes)})`),
      ),
    ),
    problem: tasks.map((task) => problemOf.get(task) ?? null),
  };
}

export function pageDataOf(run: Run, { tracks, graph, kernels, problems }: PageParts): PageData {
  // A task that failed before it could start has a mark on the timeline too.
  const shown = run.tasks.filter(({ device, status }) => device !== undefined || status === "failed");
  const extent = extentOf(run, shown);
  const timeOf = (time: number): number => rounded(time - extent.startedAt);
  const names = new Map(kernels.map((name, index) => [name, index]));
  const intern = (name: string): number => names.get(name) ?? names.set(name, names.size).size - 1;

  const events = [...run.tasks, ...run.transfers];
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

  // The run's own graph leaves out the tasks that never ran, but those can be pinned too.
  const { predecessors } = run.tasks.every(({ device }) => device !== undefined) ? graph : taskGraphOf(run, run.tasks);
  const fetches = groupBy(run.transfers, (transfer) => transfer.task);
  const edges = { from: [] as number[], to: [] as number[] };
  for (const [span, task] of run.tasks.entries()) {
    const inputs = (fetches.get(task.index) ?? []).filter(({ startedAt }) => startedAt <= task.startedAt);
    for (const needed of [...(predecessors.get(task) ?? []), ...inputs]) {
      edges.from.push(spanOf(needed));
      edges.to.push(span);
    }
  }

  return {
    spanMs: timeOf(extent.endedAt),
    spans,
    tasks: taskColumnsOf(run, predecessors, problems, intern),
    lanes: tracks.map(({ owner, kind, rows }) => ({
      owner,
      isDevice: isDevice(run, owner),
      kind,
      rows: rows.map((row) => row.map(spanOf)),
    })),
    edges,
    criticalPath: graph.criticalPath.map(spanOf),
    problems: problems.map(({ kind, message, task, place, stopped }) => ({
      kind,
      message,
      span: task && spanOf(task),
      place: place ? intern(place) : undefined,
      stopped: stopped.map(spanOf),
    })),
    memory: memoryOf(run, timeOf),
    // This comes last, because the columns above add to it.
    names: [...names.keys()],
  };
}
