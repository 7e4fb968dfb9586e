import { formatBytes } from "@millrace/base";
import { formatCount, formatMs, formatNames, formatShare } from "./page/format.js";
import type { Limit, Profile } from "./profile-types.js";

type Figures = Omit<Profile, "limit">;

interface Candidate extends Limit {
  /** How much of the run's time this cause accounts for. */
  readonly ms: number;
}

/** The critical path wins a near tie with the busiest device, since it is then what keeps other workers idle. */
const CRITICAL_PATH_WEIGHT = 1.1;

function partOf(ms: number, { spanMs }: Figures): string {
  return `${formatMs(ms)} of ${formatMs(spanMs)} (${formatShare(ms, spanMs)})`;
}

function busyDevices(figures: Figures): Candidate[] {
  return figures.devices.map(({ id, workers, kernelMs }) => {
    const top = figures.kernels.find(({ device }) => device === id);
    const who = workers > 1 ? `On average its ${workers} workers` : "It";
    return {
      ms: kernelMs,
      cause: "device",
      headline: `limited by the speed of ${id}`,
      detail:
        `${who} ran kernels for ${partOf(kernelMs, figures)}, ${top?.kernel} above all. ` +
        "A faster kernel or another device would help.",
    };
  });
}

function busyLinks(figures: Figures): Candidate[] {
  const busiestFirst = figures.links.toSorted((a, b) => b.busyMs - a.busyMs);
  return busiestFirst.map(({ device, direction, from, bytes, busyMs }) => {
    const moved = from
      ? `${device} received ${formatBytes(bytes)} from ${formatNames(from)}`
      : `The ${direction} of ${device} moved ${formatBytes(bytes)}`;
    // More memory does not help with data that is made in one space and needed in another.
    const remedy = from ? "running tasks where their inputs are" : "room to keep data where it is used";
    return {
      ms: Math.max(busyMs, figures.transferOnlyMs),
      cause: "transfers",
      headline: "limited by transfers",
      detail:
        `${moved} in ${partOf(busyMs, figures)}, and for ${formatMs(figures.transferOnlyMs)} data moved while no ` +
        `kernel ran. More work for each byte moved, or ${remedy}, would help.`,
    };
  });
}

function longCriticalPath(figures: Figures): Candidate {
  const { tasks, ms } = figures.criticalPath;
  if (tasks === 1) {
    const detail = `One task took ${partOf(ms, figures)}. A faster kernel, or cutting the task up, would help.`;
    return { ms: ms * CRITICAL_PATH_WEIGHT, cause: "device", headline: "limited by its longest task", detail };
  }
  return {
    ms: ms * CRITICAL_PATH_WEIGHT,
    cause: "dependencies",
    headline: "limited by dependencies",
    detail:
      `The critical path, ${formatCount(tasks, "task")} long, took ${partOf(ms, figures)}. ` +
      "More devices would not help; faster or smaller tasks on that path would.",
  };
}

function overhead(figures: Figures): Candidate {
  return {
    ms: figures.idleMs,
    cause: "overhead",
    headline: "limited by the time between tasks",
    detail:
      `No kernel or transfer was under way for ${partOf(figures.idleMs, figures)}. ` +
      "The tasks are very short, were submitted slowly, or waited for kernels to compile.",
  };
}

export function limitOf(figures: Figures, workers: number): Limit {
  if (figures.devices.length + figures.links.length === 0) {
    return { cause: "none", headline: "nothing ran", detail: "No kernel or transfer was recorded." };
  }
  const candidates = [
    ...busyDevices(figures),
    ...busyLinks(figures),
    ...(workers > 1 ? [longCriticalPath(figures)] : []),
    overhead(figures),
  ];
  const { cause, headline, detail } = candidates.reduce((best, next) => (next.ms > best.ms ? next : best));
  return { cause, headline, detail };
}
