import { stripVTControlCharacters } from "node:util";
import { formatBytes } from "@millrace/base";
import type { Advice, DeviceInfo, SimulatedDevice, SimulationResult, Stats } from "@millrace/library";
import { formatCount, plural } from "../graph/wording.js";
import { stdoutColumns } from "./stdout.js";
import { formatDuration, formatPercent, formatTable, plain, stdoutColours } from "./text.js";

const { bold, dim, green, red } = stdoutColours;

const OPENINGS = {
  ok: "",
  failed: `${bold(red("The run failed:"))} `,
  interrupted: `${bold(red("The run was interrupted:"))} `,
};

type DeviceRow = Omit<SimulatedDevice, "workers" | "evictions">;

/** A table of each device's tasks, use and traffic. */
function formatDevices(devices: readonly DeviceRow[]): string[] {
  const heading = ["device", "name", "tasks", "busy", "in", "out", "peak memory"].map((title) => dim(title));
  const rows = devices.map(({ id, name, tasks, utilisation, bytesIn, bytesOut, peakMemory }) => [
    ...[id, name].map(plain),
    formatCount(tasks),
    formatPercent(utilisation),
    ...[bytesIn, bytesOut, peakMemory].map((bytes) => formatBytes(Math.round(bytes))),
  ]);
  const table = formatTable([heading, ...rows], 2);
  if (stripVTControlCharacters(table[0]).length <= stdoutColumns) return table;
  // A narrow terminal gets the table without the devices' names, which are long and which `millrace devices` shows.
  return formatTable(
    [heading, ...rows].map((row) => row.toSpliced(1, 1)),
    1,
  );
}

/** The time that opening the devices took is given apart, and does not count against how busy they were. */
export function formatSummary(
  status: keyof typeof OPENINGS,
  stats: Stats,
  infos: readonly DeviceInfo[],
  startUpMs: number,
): string[] {
  const wallMs = stats.wallMs - startUpMs;
  const time = `in ${formatDuration(wallMs)} ${dim(`(after ${formatDuration(startUpMs)} to open the devices)`)}`;
  const { done, ...others } = stats.tasks;
  const setbacks = Object.entries(others)
    .filter(([, count]) => count > 0)
    .map(([outcome, count]) => red(`, ${formatCount(count)} ${outcome}`));
  const lines = [`${OPENINGS[status]}${green(`${plural(done, "task")} done`)}${setbacks.join("")} ${time}`];
  const rows = stats.devices.map((device) => ({
    ...device,
    name: device.lost ? `${device.name} (lost)` : device.name,
    utilisation: device.busyMs / wallMs / (infos.find(({ id }) => id === device.id)?.workers || 1),
    peakMemory: device.memory.peak,
  }));
  lines.push(...formatDevices(rows));
  if (stats.disk.bytesIn > 0) lines.push(`${formatBytes(stats.disk.bytesIn)} went to disk for lack of host memory.`);
  return lines;
}

/** The best change. Its times are those of the tasks and transfers alone, and so are shorter than the summary's. */
export function formatAdvice({ helpful: [best], withheld }: Advice): string {
  if (withheld) return dim(`No advice, because ${plain(withheld)}.`);
  if (!best) return "No change that the simulator tried would save much of the time.";
  const { summary, flag, how, predictedMs, gain } = best;
  const ways = [flag && bold(flag), how && plain(how)].filter(Boolean).join(", ");
  const times = `${formatDuration(predictedMs)} in place of ${formatDuration(predictedMs / (1 - gain))}`;
  return `What would help: ${plain(summary)} (${ways}). A replay predicts that the tasks would take ${times}, ${formatPercent(gain)} less.`;
}

export function formatSimulation({ makespan, lowerBound, tasks, bytesMoved, devices }: SimulationResult): string[] {
  return [
    `Simulated: ${plural(tasks, "task")} in ${bold(formatDuration(1000 * makespan))}, moving ${formatBytes(bytesMoved)}. ` +
      `No schedule could take less than ${formatDuration(1000 * lowerBound)}.`,
    ...formatDevices(devices),
  ];
}
