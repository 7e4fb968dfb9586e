import type { TaskEvent, TransferEvent } from "@millrace/runtime";
import type { Track } from "./tracks.js";
import { limitOf } from "./limit.js";
import type { DeviceProfile, IdleProfile, KernelProfile, LinkProfile, Profile } from "./profile-types.js";
import {
  type Activity,
  coveredMs,
  durationOf,
  extentOf,
  groupBy,
  isDevice,
  type Run,
  type RunDevice,
  type Span,
  sumOf,
  tasksThatRan,
} from "./run.js";

function profileDevice(device: RunDevice, tasks: readonly TaskEvent[], start: number, end: number): DeviceProfile {
  const byWorker = [...groupBy(tasks, (task) => task.worker).values()];
  const workers = Math.max(device.workers, byWorker.length);
  const kernelMs = sumOf(byWorker, coveredMs) / workers;
  const first = tasks.reduce((time, task) => Math.min(time, task.startedAt), end);
  const last = tasks.reduce((time, task) => Math.max(time, task.endedAt), start);
  const gapsMs = Math.max(0, last - first - kernelMs);
  const { id, name } = device;
  return { id, name, workers, tasks: tasks.length, kernelMs, headMs: first - start, gapsMs, tailMs: end - last };
}

function profileLink(
  transfers: readonly TransferEvent[],
  kernels: readonly TaskEvent[],
): Omit<LinkProfile, "device" | "direction"> {
  const busyMs = coveredMs(transfers);
  const hiddenMs = Math.max(0, busyMs + coveredMs(kernels) - coveredMs([...transfers, ...kernels]));
  return { transfers: transfers.length, bytes: sumOf(transfers, ({ bytes }) => bytes), busyMs, hiddenMs };
}

function sendersOf(transfers: readonly TransferEvent[]): string[] {
  return [...new Set(transfers.map(({ from }) => from))].toSorted((a, b) =>
    a.localeCompare(b, "en", { numeric: true }),
  );
}

function profileKernels(device: string, tasks: readonly TaskEvent[], critical: Set<TaskEvent>): KernelProfile[] {
  return Array.from(
    groupBy(tasks, (task) => task.kernel),
    ([kernel, own]) => ({
      kernel,
      device,
      tasks: own.length,
      totalMs: sumOf(own, durationOf),
      longestMs: own.reduce((longest, task) => Math.max(longest, durationOf(task)), 0),
      criticalMs: sumOf(own, (task) => (critical.has(task) ? durationOf(task) : 0)),
    }),
  );
}

function within(extent: Span, spans: readonly Span[]): Span[] {
  return spans
    .filter(({ startedAt, endedAt }) => startedAt < extent.endedAt && endedAt > extent.startedAt)
    .map(({ startedAt, endedAt }) => ({
      startedAt: Math.max(startedAt, extent.startedAt),
      endedAt: Math.min(endedAt, extent.endedAt),
    }));
}

function profileIdle({ preparations, holdUps, pending }: Activity, active: readonly Span[], extent: Span): IdleProfile {
  let explained = active;
  let explainedMs = coveredMs(active);
  const explain = (spans: readonly Span[]): number => {
    const before = explainedMs;
    explained = explained.concat(within(extent, spans));
    explainedMs = coveredMs(explained);
    return Math.max(0, explainedMs - before);
  };
  const compilingMs = explain(preparations.filter(({ preparation }) => preparation === "compiling"));
  const startingMs = explain(preparations.filter(({ preparation }) => preparation === "starting"));
  const heldUpMs = explain(holdUps);
  const dispatchMs = explain(pending);
  return { compilingMs, startingMs, programMs: heldUpMs + explain([extent]), dispatchMs };
}

export function profileOf(run: Run, tracks: readonly Track[], criticalPath: readonly TaskEvent[]): Profile {
  const extent = extentOf(run);
  const tasks = tasksThatRan(run);
  const byDevice = groupBy(tasks, (task) => task.device ?? "");
  const critical = new Set(criticalPath);
  const { activity } = run;
  const active = [...tasks, ...run.transfers];
  const activeMs = coveredMs(active);
  const figures = {
    simulated: run.simulated,
    spanMs: durationOf(extent),
    transferOnlyMs: Math.max(0, activeMs - coveredMs(tasks)),
    idleMs: Math.max(0, durationOf(extent) - activeMs),
    ...(activity && { idle: profileIdle(activity, active, extent) }),
    criticalPath: { tasks: criticalPath.length, ms: sumOf(criticalPath, durationOf) },
    devices: run.devices.flatMap((device) => {
      const own = byDevice.get(device.id);
      return own === undefined ? [] : [profileDevice(device, own, extent.startedAt, extent.endedAt)];
    }),
    links: tracks.flatMap(({ owner, kind, rows }) => {
      if (kind === "kernels") return [];
      const kernels = isDevice(run, owner) ? (byDevice.get(owner) ?? []) : tasks;
      const transfers = rows.flat();
      const link = { device: owner, direction: kind, ...profileLink(transfers, kernels) };
      return [kind === "receives" ? { ...link, from: sendersOf(transfers) } : link];
    }),
    kernels: [...byDevice]
      .flatMap(([device, own]) => profileKernels(device, own, critical))
      .toSorted((a, b) => b.totalMs - a.totalMs),
  };
  const workers = sumOf(run.devices, (device) => device.workers);
  const queuedMs = activity && coveredMs(within(extent, activity.queued));
  return { ...figures, limit: limitOf(figures, { workers, queuedMs }) };
}
