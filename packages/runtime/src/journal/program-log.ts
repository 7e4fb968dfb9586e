import type { Burst, TaskEntry } from "./entries.js";

/** Asking the system for the processor time can take as long as a task, so it is asked at times that grow by this factor. */
const SAMPLING = { firstMs: 5, growth: 1.25 };
/** A submission that comes this soon after a callback was called is taken to be that callback's. */
const CALLBACK_MS = 1;

/** A moment, and the time that the scheduler had taken by then. */
interface Mark {
  readonly at: number;
  readonly schedulerMs: number;
}

/** What the program has waited for, and when its own time began again. */
interface Wait {
  readonly awaited: TaskEntry[];
  awaitedCount: number;
  endedAt: Mark | undefined;
}

function noWait(): Wait {
  return { awaited: [], awaitedCount: 0, endedAt: undefined };
}

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Divides the time of the program's thread into waiting for the runtime, the program's own work, and the scheduler's. */
export class ProgramLog {
  readonly bursts: Burst[] = [];
  /** The times for which a device's report lay unread, because the program kept the thread to itself. */
  readonly holdUps: { readonly startedAt: number; readonly endedAt: number }[] = [];
  /** The time spent on the devices' reports, and in pumps. */
  schedulerMs = 0;
  /** How many cores the process has kept busy on average, since the first burst. It is NaN for a very short run. */
  busyCores = NaN;
  #open: { readonly tasks: TaskEntry[]; readonly wait: Wait } | undefined;
  /** Since the program began the latest burst. */
  #wait = noWait();
  #latestCallback: { readonly awaited: readonly TaskEntry[]; readonly mark: Mark } | undefined;
  #latestRelease: Mark | undefined;
  #settledCount = 0;
  /** Set from the first report that the scheduler takes up, until the end of the next pump. */
  #schedulingSince: number | undefined;
  #processorAtStart = NaN;
  #sampledAfterMs = 0;

  constructor(private readonly now: () => number) {}

  noteSubmitted(task: TaskEntry): void {
    this.#begin().push(task);
  }

  noteSettled({ isSpawned }: TaskEntry, at: number): void {
    if (!isSpawned) this.#settledCount++;
    this.#schedulingSince ??= at;
  }

  /** Returns `at`, or NaN if the report was read only because the program has just submitted something. */
  noteReported(endedAt: number, at: number): number {
    if (!this.#open) return at;
    const last = this.holdUps.at(-1);
    const isJoined = last !== undefined && endedAt <= last.endedAt;
    if (isJoined) this.holdUps.pop();
    this.holdUps.push({ startedAt: isJoined ? Math.min(last.startedAt, endedAt) : endedAt, endedAt: at });
    return NaN;
  }

  /** An empty burst keeps the time for which the program worked before it began to wait. */
  noteWaiting(): void {
    if (this.#open || this.bursts.length === 0) return;
    this.#begin();
    this.#release(this.now());
  }

  /** Without `awaited`, the program goes on because so many tasks have settled, whichever they are. */
  noteResumed(awaited: readonly TaskEntry[] | undefined, mark = this.#markAt(this.now())): void {
    const wait = this.#wait;
    if (awaited) for (const task of awaited) wait.awaited.push(task);
    else wait.awaitedCount = this.#settledCount;
    if (!wait.endedAt || wait.endedAt.at < mark.at) wait.endedAt = mark;
  }

  noteCalledBack(awaited: readonly TaskEntry[]): void {
    this.#latestCallback = { awaited, mark: this.#markAt(this.now()) };
  }

  notePumpStarted(at: number): void {
    this.#schedulingSince ??= at;
    this.#release(at);
  }

  notePumpEnded(): void {
    const at = this.now();
    this.schedulerMs = this.#markAt(at).schedulerMs;
    this.#schedulingSince = undefined;
    const elapsedMs = at - (this.bursts.at(0)?.releasedAt ?? at);
    if (elapsedMs < Math.max(SAMPLING.firstMs, SAMPLING.growth * this.#sampledAfterMs)) return;
    this.#sampledAfterMs = elapsedMs;
    this.busyCores = (processorMs() - this.#processorAtStart) / elapsedMs;
  }

  #markAt(at: number): Mark {
    return { at, schedulerMs: this.schedulerMs + at - (this.#schedulingSince ?? at) };
  }

  #begin(): TaskEntry[] {
    if (this.#open) return this.#open.tasks;
    const callback = this.#latestCallback;
    if (callback && this.now() - callback.mark.at < CALLBACK_MS) this.noteResumed(callback.awaited, callback.mark);
    this.#open = { tasks: [], wait: this.#wait };
    this.#wait = noWait();
    this.#latestCallback = undefined;
    return this.#open.tasks;
  }

  #release(at: number): void {
    if (!this.#open) return;
    if (this.bursts.length === 0) this.#processorAtStart = processorMs();
    const { tasks, wait } = this.#open;
    const mark = this.#markAt(at);
    const previous = this.#latestRelease ?? mark;
    const from = wait.endedAt && wait.endedAt.at > previous.at ? wait.endedAt : previous;
    const schedulerMs = mark.schedulerMs - from.schedulerMs;
    const { awaited, awaitedCount } = wait;
    this.bursts.push({
      tasks,
      awaited,
      awaitedCount,
      releasedAt: at,
      programMs: at - from.at - schedulerMs,
      schedulerMs,
    });
    this.#open = undefined;
    this.#latestRelease = mark;
  }
}
