import type { JobEntry, PreparationEntry, TaskEntry } from "@millrace/runtime/engine";
import { Means, median } from "./averages.js";
import { type DeviceModel, makeOf } from "./recorded-machine.js";

type Ran = TaskEntry & { readonly job: JobEntry };

/** How long a job held its lane. */
interface Hold {
  readonly make: string;
  readonly kernelMs: number;
  /** Before its kernel, beyond the device's usual latency: for allocating, say. A job that joins a launch is spared it. */
  readonly setUpMs: number;
}

interface KernelTimes {
  readonly bySize: Means<number | "any">;
  /** The time for each unit of size. */
  readonly rate: Means<0>;
}

/** What the jobs of a recording say of its kernels and devices. */
export class JobTimes {
  /** Whether any job waited for compiling, or for a thread to start. */
  hasWarmUp = false;
  readonly #holds = new Map<TaskEntry, Hold>();
  /** These two are by recorded device. */
  readonly #roundTripMs = new Map<number, number>();
  readonly #warmUpMs = new Map<number, Means<string>>();
  /** By kernel, and then by make. */
  readonly #kernels = new Map<string, Map<string, KernelTimes>>();

  constructor(tasks: readonly TaskEntry[], preparations: readonly PreparationEntry[], devices: readonly DeviceModel[]) {
    const byDevice = new Map(devices.map(({ like }) => [like, [] as Ran[]]));
    for (const task of tasks) if (task.job) byDevice.get(task.job.device)?.push(task as Ran);
    for (const device of devices) {
      const own = (byDevice.get(device.like) as Ran[]).toSorted((a, b) => a.job.startedAt - b.job.startedAt);
      const prepared = preparations.filter((each) => each.device === device.like);
      this.#measure(device, own, prepared);
    }
  }

  /** The time to start a job on an idle lane, and to learn that it has ended. */
  roundTripMs({ like }: DeviceModel): number {
    return this.#roundTripMs.get(like) as number;
  }

  /** What a lane's first job of the kernel waited for compiling, or for its thread to start. */
  warmUpMs(kernel: string, { like }: DeviceModel): number {
    return this.#warmUpMs.get(like)?.get(kernel) ?? 0;
  }

  /** A kernel's time is known only where it ran. One that ran nowhere merges partials that the run did not need. */
  mayRunOn(kernel: string, make: string): boolean {
    return this.#kernels.get(kernel)?.has(make) ?? true;
  }

  /** What a cost model would have learnt. It cannot tell apart two tasks of one kernel and size. */
  usualMs(kernel: string, size: number | undefined, make: string): number {
    const known = this.#kernels.get(kernel)?.get(make);
    return known?.bySize.get(size ?? "any") ?? (known?.rate.get(0) ?? 0) * Math.max(1, size ?? 1);
  }

  /** Undefined if the task ran on another make of device. */
  holdOf(task: TaskEntry, make: string): Hold | undefined {
    const hold = this.#holds.get(task);
    return hold?.make === make ? hold : undefined;
  }

  #measure(
    { like, label, traits }: DeviceModel,
    tasks: readonly Ran[],
    preparations: readonly PreparationEntry[],
  ): void {
    const make = makeOf(label);
    const lastEnds = new Map<number, number>();
    const preparedAt = preparations.reduce((last, { endedAt }) => Math.max(last, endedAt), 0);
    const jobs = tasks.map(({ job }) => {
      const { lane, launchedAt, inputsAt, startedAt, endedAt, expectedMs } = job;
      const freeAt = Math.max(inputsAt, lastEnds.get(lane) ?? 0);
      lastEnds.set(lane, endedAt);
      const isCold =
        launchedAt < preparedAt && preparations.some((each) => each.startedAt < startedAt && each.endedAt > launchedAt);
      // A job that the device's own clock did not time seems to last for part of its round trip too.
      const seenMs = endedAt - startedAt;
      const kernelMs = Number.isNaN(expectedMs)
        ? seenMs
        : Math.min(seenMs, Math.max(expectedMs, seenMs - traits.launchMs));
      return { freeAt, isCold, isAlone: !isCold && freeAt <= launchedAt, kernelMs, unseenMs: seenMs - kernelMs };
    });
    const alone = <T>(value: (task: Ran, at: number) => T): T[] =>
      tasks.flatMap((task, at) => (jobs[at].isAlone ? [value(task, at)] : []));
    const wakeMs = median(alone(({ job }) => job.startedAt - job.launchedAt)) ?? traits.launchMs / 2;
    const reportMs = median(tasks.map(({ job, settledAt }) => (settledAt as number) - job.endedAt)) ?? 0;
    this.#roundTripMs.set(like, Math.max(0, wakeMs) + (median(jobs.map(({ unseenMs }) => unseenMs)) ?? 0) + reportMs);

    const warmUpMs = new Means<string>();
    const warmed = new Set<string>();
    for (const [at, task] of tasks.entries()) {
      const { job, work } = task;
      const { freeAt, isCold, kernelMs } = jobs[at];
      const lateMs = Math.max(0, job.startedAt - Math.max(job.launchedAt + wakeMs, freeAt));
      this.#holds.set(task, { make, kernelMs, setUpMs: isCold ? 0 : lateMs });
      this.#learn(make, work.name, job.size, kernelMs);
      if (!isCold) continue;
      const place = `${job.lane} ${work.name}`;
      warmUpMs.add(work.name, lateMs, warmed.has(place) ? 0 : 1);
      warmed.add(place);
      this.hasWarmUp = true;
    }
    this.#warmUpMs.set(like, warmUpMs);
  }

  #learn(make: string, kernel: string, size: number, ms: number): void {
    const makes = this.#kernels.get(kernel) ?? new Map<string, KernelTimes>();
    const known = makes.get(make) ?? { bySize: new Means(), rate: new Means() };
    this.#kernels.set(kernel, makes.set(make, known));
    for (const key of [size, "any"] as const) known.bySize.add(key, ms);
    known.rate.add(0, ms, Math.max(1, size));
  }
}
