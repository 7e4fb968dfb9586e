import type { Burst, TaskEntry } from "./entries.js";

/** Asking the system for the processor time can take as long as a task, so it is asked at times that grow by this factor. */
const SAMPLING = { firstMs: 5, growth: 1.25 };

/** A moment, and the time that the scheduler had taken by then. */
interface Mark {
  readonly at: number;
  readonly schedulerMs: number;
}

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Divides the time of the program's thread into waiting for the runtime, the program's own work, and the scheduler's. */
export class ProgramLog {
  readonly bursts: Burst[] = [];
  /** The time spent on the devices' reports, and in pumps. */
  schedulerMs = 0;
  /** How many cores the process has kept busy on average, since the first burst. It is NaN for a very short run. */
  busyCores = NaN;
  #open: { tasks: TaskEntry[]; awaited: TaskEntry[]; awaitedCount: number; from: Mark | undefined } | undefined;
  /** What the program has waited for since it began the latest burst. */
  #awaited: TaskEntry[] = [];
  #awaitedCount = 0;
  #settledCount = 0;
  /** When that wait ended, or else when the latest burst was released. */
  #from: Mark | undefined;
  #isWaitOver = false;
  #schedulingSince = NaN;
  #processorAtStart = NaN;
  #sampledAfterMs = 0;

  constructor(private readonly now: () => number) {}

  noteSubmitted(task: TaskEntry): void {
    this.#begin().push(task);
  }

  noteSettled({ isSpawned }: TaskEntry, at: number): void {
    if (!isSpawned) this.#settledCount++;
    if (Number.isNaN(this.#schedulingSince)) this.#schedulingSince = at;
  }

  /** An empty burst keeps the time for which the program worked before it began to wait. */
  noteWaiting(): void {
    if (this.#open || this.bursts.length === 0) return;
    this.#begin();
    this.#release(this.now());
  }

  /** Without `awaited`, the program goes on because so many tasks have settled, whichever they are. */
  noteResumed(awaited: readonly TaskEntry[] | undefined): void {
    if (awaited) for (const task of awaited) this.#awaited.push(task);
    else this.#awaitedCount = this.#settledCount;
    const at = this.now();
    this.#from = { at, schedulerMs: this.schedulerMs + (at - this.#schedulingSince || 0) };
    this.#isWaitOver = true;
  }

  notePumpStarted(at: number): void {
    if (Number.isNaN(this.#schedulingSince)) this.#schedulingSince = at;
    this.#release(at);
  }

  notePumpEnded(): void {
    const at = this.now();
    this.schedulerMs += at - this.#schedulingSince;
    this.#schedulingSince = NaN;
    const elapsedMs = at - (this.bursts.at(0)?.releasedAt ?? at);
    if (elapsedMs < Math.max(SAMPLING.firstMs, SAMPLING.growth * this.#sampledAfterMs)) return;
    this.#sampledAfterMs = elapsedMs;
    this.busyCores = (processorMs() - this.#processorAtStart) / elapsedMs;
  }

  #begin(): TaskEntry[] {
    if (this.#open) return this.#open.tasks;
    this.#open = { tasks: [], awaited: this.#awaited, awaitedCount: this.#awaitedCount, from: this.#from };
    [this.#awaited, this.#awaitedCount, this.#isWaitOver] = [[], 0, false];
    return this.#open.tasks;
  }

  #release(at: number): void {
    if (!this.#open) return;
    if (this.bursts.length === 0) this.#processorAtStart = processorMs();
    const mark = { at, schedulerMs: this.schedulerMs + (at - this.#schedulingSince || 0) };
    const { tasks, awaited, awaitedCount, from = mark } = this.#open;
    const schedulerMs = mark.schedulerMs - from.schedulerMs;
    this.bursts.push({
      tasks,
      awaited,
      awaitedCount,
      releasedAt: at,
      programMs: at - from.at - schedulerMs,
      schedulerMs,
    });
    this.#open = undefined;
    if (!this.#isWaitOver) this.#from = mark;
  }
}
