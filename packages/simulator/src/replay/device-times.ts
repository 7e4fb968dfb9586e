import { getOrInsert } from "@millrace/base";
import type { JobEntry, PreparationEntry, TaskEntry } from "@millrace/runtime/engine";
import { Means, median, trimmedMean } from "./averages.js";
import type { DeviceModel } from "./recorded-machine.js";

/** A delay that is this much longer than any staging copy is its own job's, as for a large allocation. Others are averaged. */
const LONGEST_OVERHEAD_MS = 3;

export type RanTask = TaskEntry & { readonly job: JobEntry };

/** What one job's own time on its lane was. */
export interface JobTime {
  readonly kernelMs: number;
  /** A delay before the kernel that other jobs did not have. */
  readonly stallMs: number;
}

/** What a GPU has sent and received. */
export interface Traffic {
  readonly bytes: number;
  readonly largestBytes: number;
  /** Its link's nominal speed. No staging copy is slower. */
  readonly msPerByte: number;
}

/** A job, among the others of its lane. */
interface Observed {
  readonly task: RanTask;
  /** When it had its inputs, and the job before it had ended. */
  readonly freeAt: number;
  /** Whether it waited for compiling, or for a thread to start. */
  readonly isCold: boolean;
}

function observe(tasks: readonly RanTask[], preparations: readonly PreparationEntry[]): Observed[] {
  const lastEnds = new Map<number, number>();
  const preparedAt = preparations.reduce((last, { endedAt }) => Math.max(last, endedAt), 0);
  return tasks
    .toSorted((a, b) => a.job.startedAt - b.job.startedAt)
    .map((task) => {
      const { lane, launchedAt, inputsAt, startedAt, endedAt } = task.job;
      const freeAt = Math.max(inputsAt, lastEnds.get(lane) ?? 0);
      lastEnds.set(lane, endedAt);
      const isCold =
        launchedAt < preparedAt && preparations.some((each) => each.startedAt < startedAt && each.endedAt > launchedAt);
      return { task, freeAt, isCold };
    });
}

/**
 * Divides the time of a device's jobs into kernels, and the overheads that a change could spare or hide. A launch's
 * overhead holds the lane, and so a wider window hides only the round trip.
 */
export class DeviceTimes {
  readonly jobs = new Map<RanTask, JobTime>();
  /** The time for a job to reach an idle lane, and for the core to hear that it has ended. */
  readonly roundTripMs: number;
  /** For how long a launch holds the lane besides its kernels. */
  readonly launchMs: number;
  /** For how long a byte that it sends or receives does. That is next to nothing unless it is staged, as under WebGPU. */
  readonly msPerByte: number;
  /** By kernel: what a lane's first job waited for compiling, or for its thread to start. */
  readonly warmUpMs = new Means<string>();
  /** What the start of each further worker's thread added to that wait. It is undefined unless they started in the run. */
  readonly workerStartMs: number | undefined;

  constructor(
    { traits }: DeviceModel,
    tasks: readonly RanTask[],
    preparations: readonly PreparationEntry[],
    traffic: Traffic,
  ) {
    const observed = observe(tasks, preparations);
    const wakeMs = wakeMsOf(observed) ?? traits.launchMs / 2;
    this.roundTripMs = wakeMs + (reportMsOf(observed) ?? traits.launchMs / 2);
    this.workerStartMs = workerStartMsOf(preparations, observed.at(0)?.task.job.launchedAt ?? Infinity);

    const longestOverheadMs = LONGEST_OVERHEAD_MS + traffic.largestBytes * traffic.msPerByte;
    const warmed = new Set<string>();
    let [overheadMs, launches] = [0, 0];
    const marginalMs = marginalTimes(observed, traits.awaitsInputs ? traits.smallJobMs : 0);
    for (const { task, freeAt, isCold } of observed) {
      const { job, work } = task;
      const lateMs = Math.max(0, job.startedAt - Math.max(job.launchedAt + wakeMs, freeAt));
      const isStalled = !isCold && lateMs > longestOverheadMs;
      const kernelMs = kernelMsOf(job, longestOverheadMs, marginalMs.get(keyOf(task)));
      this.jobs.set(task, { kernelMs, stallMs: isStalled ? lateMs : 0 });
      if (isCold) {
        const place = `${job.lane} ${work.name}`;
        this.warmUpMs.add(work.name, lateMs, warmed.has(place) ? 0 : 1);
        warmed.add(place);
      } else {
        overheadMs += (isStalled ? 0 : lateMs) + job.endedAt - job.startedAt - kernelMs;
        if (!job.joins) launches++;
      }
    }
    // What launches usually take is theirs. The rest is put down to staging, as far as the bytes can account for it.
    const stagingMs = Math.min(Math.max(0, overheadMs - launches * traits.launchMs), traffic.bytes * traffic.msPerByte);
    this.launchMs = launches > 0 ? (overheadMs - stagingMs) / launches : 0;
    this.msPerByte = traffic.bytes > 0 ? stagingMs / traffic.bytes : 0;
  }
}

/** From a launch on an idle lane to the start of its kernel. */
function wakeMsOf(observed: readonly Observed[]): number | undefined {
  const alone = observed.filter(({ task, freeAt, isCold }) => !isCold && freeAt <= task.job.launchedAt);
  return trimmedMean(alone.map(({ task: { job } }) => job.startedAt - job.launchedAt));
}

/** From the end of a launch's last job, with which the others are reported, until the core hears of it. */
function reportMsOf(observed: readonly Observed[]): number | undefined {
  const last = observed.filter((_, at) => !observed[at + 1]?.task.job.joins);
  return trimmedMean(last.map(({ task: { job } }) => job.reportedAt - job.endedAt));
}

/** The program's thread makes the workers' threads one after another, and none runs a job until it has made them all. */
function workerStartMsOf(preparations: readonly PreparationEntry[], firstLaunchAt: number): number | undefined {
  const starts = preparations.filter(
    ({ preparation, startedAt }) => preparation === "starting" && startedAt >= firstLaunchAt,
  );
  const times = starts.map(({ startedAt }) => startedAt);
  return times.length > 1 ? (Math.max(...times) - Math.min(...times)) / (times.length - 1) : undefined;
}

function keyOf({ work, job }: RanTask): string {
  return `${job.size} ${work.name}`;
}

/** A job that the device's own clock did not time seems to last for its launch too, so the cost model knows better. */
function kernelMsOf(
  { startedAt, endedAt, expectedMs }: JobEntry,
  longestOverheadMs: number,
  marginalMs = Infinity,
): number {
  const seenMs = endedAt - startedAt;
  return seenMs - expectedMs < longestOverheadMs ? Math.min(seenMs, expectedMs, marginalMs) : seenMs;
}

/** What a small job adds when it is queued behind another. Timing it takes longer than that, which misleads the cost model. */
function marginalTimes(observed: readonly Observed[], smallJobMs: number): Map<string, number | undefined> {
  const times = new Map<string, number[]>();
  for (const { task, freeAt } of observed) {
    const { expectedMs, launchedAt, startedAt, endedAt } = task.job;
    if (expectedMs < smallJobMs && freeAt > launchedAt)
      getOrInsert(times, keyOf(task), () => []).push(endedAt - startedAt);
  }
  return new Map(Array.from(times, ([key, each]) => [key, median(each)]));
}
