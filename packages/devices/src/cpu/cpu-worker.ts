import type { Arena } from "@millrace/memory";
import type { ExecutorListener, Failure, Job, JobOutcome, Program } from "@millrace/scheduler";
import { type Clock, clockSince } from "../clock.js";
import * as Ring from "./job-ring.js";
import { deliverReturned } from "./returned-value.js";
import { AXES, type CpuWorkerOptions, passArguments, Thread, writeArguments } from "./thread.js";

/** One CPU worker, as the runtime's thread sees it. It holds up to RING_CAPACITY jobs. */
export class CpuWorker {
  /** Set before anything is launched. */
  listener!: ExecutorListener;
  #thread: Thread | undefined;
  readonly #now: Clock;
  readonly #jobs: (Job | undefined)[] = Array.from({ length: Ring.RING_CAPACITY });
  /** The ring position of the oldest job that has not been reported, and how many there are from there. */
  #oldest = 0;
  #count = 0;
  #unpublished = 0;
  #halted = false;
  #timer: NodeJS.Timeout | undefined;
  /** Jobs whose threads are stuck, and have been replaced. */
  #abandoned: { readonly job: Job; readonly thread: Thread; readonly startedAt: number; readonly at: number }[] = [];
  readonly #closing = new Set<Promise<void>>();

  /** `onUnsupported` is called before the job whose WGSL could not be compiled is handed back. */
  constructor(
    private readonly options: CpuWorkerOptions,
    private readonly onUnsupported: (program: Program, reason: string) => void,
  ) {
    this.#now = clockSince(options.epoch);
  }

  async start(): Promise<void> {
    await this.#startThread().started;
  }

  /** Queues a job, which the thread sees after `flush`. A job with a time limit must be the only one. */
  launch(job: Job): void {
    const thread = this.#thread ?? this.#startThread();
    const { program, operands, shapes, params, passes } = job;
    const { entries } = thread.ring;
    const position = this.#oldest + this.#count++;
    const entry = Ring.entryAt(position);
    this.#jobs[position % Ring.RING_CAPACITY] = job;
    this.#unpublished++;
    if (!thread.knownPrograms.has(program.id)) thread.sendProgram(program);
    let words = Ring.ARGUMENTS + params.length + (program.cpu ? 0 : AXES);
    for (let slot = 0; slot < operands.length; slot++) words += 3 + (shapes?.[slot] ?? operands[slot].shape).length;
    const fits = !passes && words <= Ring.ENTRY_WORDS && params.every(isNumber);
    entries[entry + Ring.PROGRAM] = program.id;
    entries[entry + Ring.STATUS] = fits ? Ring.INLINE : Ring.BY_MESSAGE;
    if (fits) writeArguments(thread, job, entries, entry + Ring.ARGUMENTS);
    else {
      const values = passes ? passArguments(thread, passes) : writeArguments(thread, job, [], 0);
      thread.send({ type: "arguments", entry, values });
    }
    if (job.timeout === Infinity) return;
    entries[entry + Ring.STARTED_AT] = Infinity;
    this.#enforceTimeout(thread, job.timeout, job.timeout);
  }

  flush(): void {
    // A thread that is being stopped could still start a job, which would then die with it.
    if (this.#unpublished === 0 || this.#thread?.ending) return;
    this.#thread?.ring.publish(this.#unpublished);
    this.#unpublished = 0;
  }

  /** Takes back the jobs that have not started, which are the newest, and says how many. It must follow a failure. */
  recall(): number {
    const ring = this.#thread?.ring;
    const recalled = ring ? ring.recall() + this.#unpublished : this.#count;
    this.#unpublished = 0;
    for (let left = recalled; left > 0; left--)
      this.#jobs[(this.#oldest + --this.#count) % Ring.RING_CAPACITY] = undefined;
    if (this.#count === 0) clearTimeout(this.#timer);
    if (this.#halted) ring?.resume();
    this.#halted = false;
    return recalled;
  }

  get isIdle(): boolean {
    return this.#count === 0;
  }

  /** Reports the jobs that have finished. True if there were any. */
  poll(): boolean {
    const heard = this.#abandoned.length > 0 && this.#reportAbandoned();
    const thread = this.#thread;
    if (thread === undefined) return heard;
    const { entries } = thread.ring;
    const completed = this.#count === 0 ? 0 : thread.ring.completedSince(this.#oldest);
    thread.receive(this.listener);
    for (let left = completed; left > 0; left--) {
      const entry = Ring.entryAt(this.#oldest);
      this.#halted = entries[entry + Ring.STATUS] === Ring.FAILED;
      const job = this.#takeOldest();
      let outcome: JobOutcome = this.#halted ? this.#outcomeOfHalt(job, thread) : "done";
      if (job.program.returns && !this.#halted) outcome = deliverReturned(job, thread.returned.shift() as Uint8Array);
      const [startedAt, endedAt] = [entries[entry + Ring.STARTED_AT], entries[entry + Ring.ENDED_AT]];
      const measuredMs = this.options.check ? NaN : endedAt - startedAt;
      this.listener.finished(job, outcome, startedAt, endedAt, measuredMs);
    }
    if (thread.gone) this.#reportDeath(thread);
    else if (thread.isStuck && thread.ring.claimedSince(this.#oldest) > 0) this.#abandon(thread);
    return heard || completed > 0 || this.#thread !== thread;
  }

  release(program: Program): void {
    this.#thread?.release(program);
  }

  forget(arena: Arena): void {
    this.#thread?.forget(arena);
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await Promise.all([this.#thread?.close(), ...this.#closing]);
  }

  #outcomeOfHalt({ program }: Job, { failure }: Thread): Failure | "returned" {
    if (!failure || !("unsupported" in failure)) return failure as Failure;
    this.onUnsupported(program.passes?.find(({ id }) => id === failure.program) ?? program, failure.unsupported);
    return "returned";
  }

  #startThread(): Thread {
    this.#oldest = 0;
    return (this.#thread = new Thread(new URL("./worker.js", import.meta.url), this.options));
  }

  #takeOldest(): Job {
    const index = this.#oldest % Ring.RING_CAPACITY;
    const job = this.#jobs[index] as Job;
    this.#jobs[index] = undefined;
    this.#oldest = (this.#oldest + 1) & 0xffff;
    this.#count--;
    if (job.timeout < Infinity) clearTimeout(this.#timer);
    return job;
  }

  #dropThread(thread: Thread): void {
    const closing = thread.close().finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
    this.#thread = undefined;
  }

  #abandon(thread: Thread): void {
    const startedAt = thread.ring.entries[Ring.entryAt(this.#oldest) + Ring.STARTED_AT];
    const [job, at] = [this.#takeOldest(), this.#now()];
    this.#dropThread(thread);
    this.#abandoned.push({ job, thread, startedAt, at });
    this.listener.abandoned(job, thread.ending as Failure, startedAt, at);
  }

  #reportAbandoned(): boolean {
    const over = this.#abandoned.filter(({ thread }) => thread.gone);
    this.#abandoned = this.#abandoned.filter(({ thread }) => !thread.gone);
    for (const { job, thread, startedAt, at } of over)
      this.listener.finished(job, thread.ending as Failure, startedAt, at, NaN);
    return over.length > 0;
  }

  /** Fails the job that a dead thread was running. Its replacement starts with the next launch. */
  #reportDeath(thread: Thread): void {
    const startedAt = thread.ring.entries[Ring.entryAt(this.#oldest) + Ring.STARTED_AT];
    const wasRunning = thread.ring.claimedSince(this.#oldest) > 0;
    // A thread that never took a job could not start, and its replacement might not either. So a job is failed with
    // the reason, where handing it back could go on for ever.
    const neverStarted = this.#oldest === 0 && !wasRunning && thread.ending?.cause !== undefined;
    this.#dropThread(thread);
    if (this.#count === 0) return;
    const now = this.#now();
    const outcome = wasRunning || neverStarted ? (thread.ending as Failure) : "returned";
    this.listener.finished(this.#takeOldest(), outcome, wasRunning ? Math.min(startedAt, now) : now, now, NaN);
  }

  /** The limit counts from the job's start, which a new thread may delay. */
  #enforceTimeout(thread: Thread, limit: number, delay: number): void {
    this.#timer = setTimeout(() => {
      const { ring } = thread;
      if (ring.completedSince(this.#oldest) > 0) return;
      const startedAt = ring.entries[Ring.entryAt(this.#oldest) + Ring.STARTED_AT];
      const left = Math.min(limit, startedAt + limit - this.#now());
      if (left > 0) this.#enforceTimeout(thread, limit, left);
      else thread.stop({ code: "TIMEOUT", message: `it was stopped at its time limit of ${limit} ms` });
    }, delay);
  }
}

function isNumber(value: unknown): boolean {
  return typeof value === "number";
}
