import type { DeviceInfo, Stats } from "@millrace/scheduler";
import { formatBytes } from "@millrace/scheduler/internal";
import { formatCount, plural } from "../graph/wording.js";
import { formatDuration, formatPercent, formatTable, plain, stdoutColours } from "./text.js";

const { dim, green, red } = stdoutColours;

/** Who did the work: a row for each device. */
export function formatDevices({ devices, wallMs }: Stats, infos: readonly DeviceInfo[]): string[] {
  const heading = ["device", "name", "tasks", "busy", "in", "out", "peak memory"].map((title) => dim(title));
  const rows = devices.map(({ id, name, lost, tasks, busyMs, bytesIn, bytesOut, memory }) => [
    id,
    plain(name) + (lost ? red(" (lost)") : ""),
    formatCount(tasks),
    formatPercent(busyMs / wallMs / (infos.find((info) => info.id === id)?.workers || 1)),
    ...[bytesIn, bytesOut, memory.peak].map(formatBytes),
  ]);
  return formatTable([heading, ...rows], 2);
}

/** The time that opening the devices took is given apart, and does not count against how busy they were. */
export function formatSummary(stats: Stats, infos: readonly DeviceInfo[], startUpMs: number): string[] {
  const wallMs = stats.wallMs - startUpMs;
  const time = `in ${formatDuration(wallMs)} ${dim(`(after ${formatDuration(startUpMs)} to open the devices)`)}`;
  const { done, ...others } = stats.tasks;
  const setbacks = Object.entries(others)
    .filter(([, count]) => count > 0)
    .map(([outcome, count]) => red(`, ${formatCount(count)} ${outcome}`));
  const lines = [`${green(`${plural(done, "task")} done`)}${setbacks.join("")} ${time}`];
  lines.push(...formatDevices({ ...stats, wallMs }, infos));
  if (stats.disk.bytesIn > 0) lines.push(`${formatBytes(stats.disk.bytesIn)} went to disk for lack of host memory.`);
  return lines;
}
