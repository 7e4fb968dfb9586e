import { formatBytes } from "@millrace/base";
import { formatCount, formatMs, formatNames, formatShare } from "./page/format.js";
import type { Limit, Profile } from "./profile-types.js";

type Figures = Omit<Profile, "limit">;

/** What the limit is chosen by, besides the profile's own figures. */
export interface Occupancy {
  /** Of all the devices. */
  readonly workers: number;
  /** The time during which a task had been submitted, and had yet to start. It is undefined if that is unknown. */
  readonly queuedMs: number | undefined;
}

interface Candidate extends Limit {
  /** How much of the run's time this cause accounts for. */
  readonly ms: number;
}

/** A part that is this much of a time is what sets it. */
const MOSTLY = 0.8;

function partOf(ms: number, { spanMs }: Figures): string {
  return `${formatMs(ms)} of ${formatMs(spanMs)} (${formatShare(ms, spanMs)})`;
}

/** Why kernels were running for as long as they were. */
function kernels(figures: Figures, { workers, queuedMs }: Occupancy): Candidate[] {
  const { spanMs, idleMs, transferOnlyMs, criticalPath, devices } = figures;
  const [busiest] = devices.toSorted((a, b) => b.kernelMs - a.kernelMs);
  if (!busiest) return [];
  const ms = spanMs - idleMs - transferOnlyMs;
  if (workers > 1 && criticalPath.ms >= MOSTLY * ms) {
    const longestMs = figures.kernels.reduce((most, kernel) => Math.max(most, kernel.longestMs), 0);
    if (longestMs >= MOSTLY * criticalPath.ms) {
      const detail = `One task took ${partOf(longestMs, figures)}.`;
      return [{ ms, cause: "device", headline: "limited by its longest task", detail }];
    }
    const detail = `The critical path, ${formatCount(criticalPath.tasks, "task")} long, took ${partOf(criticalPath.ms, figures)}.`;
    return [{ ms, cause: "dependencies", headline: "limited by dependencies", detail }];
  }
  const { id, kernelMs } = busiest;
  const who = busiest.workers > 1 ? `On average the ${busiest.workers} workers of ${id}` : id;
  const busy = `${who} ran kernels for ${partOf(kernelMs, figures)}`;
  if (queuedMs !== undefined && queuedMs < ms / 2 && kernelMs < MOSTLY * spanMs) {
    const detail = `${busy}. For ${formatMs(spanMs - queuedMs)}, every task that had been submitted had already started.`;
    return [{ ms, cause: "overhead", headline: "limited by submitting few tasks at a time", detail }];
  }
  const detail = `${busy}, ${figures.kernels.find(({ device }) => device === id)?.kernel} above all.`;
  return [{ ms, cause: "device", headline: `limited by the speed of ${id}`, detail }];
}

function busyLinks(figures: Figures): Candidate[] {
  const busiestFirst = figures.links.toSorted((a, b) => b.busyMs - a.busyMs);
  return busiestFirst.map(({ device, direction, from, bytes, busyMs }) => {
    const moved = from
      ? `${device} received ${formatBytes(bytes)} from ${formatNames(from)}`
      : `The ${direction} of ${device} moved ${formatBytes(bytes)}`;
    const alone = `for ${formatMs(figures.transferOnlyMs)} data moved while no kernel ran`;
    return {
      ms: Math.max(busyMs, figures.transferOnlyMs),
      cause: "transfers",
      headline: "limited by transfers",
      detail: `${moved} in ${partOf(busyMs, figures)}, and ${alone}.`,
    };
  });
}

function overhead(figures: Figures): Candidate {
  const { idleMs: ms, idle } = figures;
  const detail = `No kernel or transfer was under way for ${partOf(ms, figures)}.`;
  if (!idle) return { ms, cause: "overhead", headline: "limited by the time between tasks", detail };
  const parts = [
    { ms: idle.compilingMs, limit: "compiling", spent: "compiling or loading kernels" },
    { ms: idle.startingMs, limit: "starting workers", spent: "starting workers" },
    { ms: idle.programMs, limit: "slow submission", spent: "waiting for the program to submit" },
    { ms: idle.dispatchMs, limit: "the time between tasks", spent: "scheduling and launching" },
  ].toSorted((a, b) => b.ms - a.ms);
  const shares = parts.filter((part) => part.ms >= ms / 100).map((part) => `${formatMs(part.ms)} ${part.spent}`);
  const headline = `limited by ${parts[0].limit}`;
  return { ms, cause: "overhead", headline, detail: `${detail} That went on ${formatNames(shares)}.` };
}

/** What took most of the run's time. It says only what was measured: what would help is for a replay to tell. */
export function limitOf(figures: Figures, occupancy: Occupancy): Limit {
  if (figures.devices.length + figures.links.length === 0) {
    return { cause: "none", headline: "nothing ran", detail: "No kernel or transfer was recorded." };
  }
  const candidates = [...kernels(figures, occupancy), ...busyLinks(figures), overhead(figures)];
  const { cause, headline, detail } = candidates.reduce((best, next) => (next.ms > best.ms ? next : best));
  return { cause, headline, detail };
}
