import type { ExecutorListener, Failure, Job, JobOutcome } from "@millrace/scheduler";
import { type Clock, clockSince } from "../clock.js";
import { type CallReport, RUNNING_CALL } from "./protocol.js";
import { deliverReturned } from "./returned-value.js";
import { type CpuWorkerOptions, Thread, writeArguments } from "./thread.js";
import { unpackFailure } from "./thrown.js";

interface Call {
  readonly job: Job;
  startedAt: number | undefined;
  timer: NodeJS.Timeout | undefined;
  isOverdue: boolean;
  /** Set once its task has been failed. Its body may still be running, and so keeps its memory. */
  abandoned: { readonly failure: Failure; readonly at: number } | undefined;
}

/**
 * Calls share a thread only if their time limits are of one order of magnitude. A call that passes its limit without
 * yielding blocks its thread, and this way blocks only calls that will soon pass their own, so the thread can be stopped.
 */
export function limitClassOf({ timeout }: Job): number {
  return Math.floor(Math.log10(timeout));
}

/**
 * A thread for calls of kernels that have `concurrency`, as the runtime's thread sees it. One call cannot be stopped
 * alone. So when one must be, the thread is retired: it takes no more, and is stopped once the others have ended.
 */
export class CallThread {
  readonly thread: Thread;
  isRetired = false;
  /** Oldest first. */
  readonly #calls = new Map<number, Call>();
  readonly #now: Clock;
  #launched = 0;
  #hasStartedCall = false;
  #hasOverdue = false;

  constructor(
    private readonly options: CpuWorkerOptions,
    private readonly listener: ExecutorListener,
    readonly lane: number,
    readonly limitClass: number,
  ) {
    this.thread = new Thread(new URL("./call-worker.js", import.meta.url), options);
    this.#now = clockSince(options.epoch);
  }

  get isIdle(): boolean {
    return this.#calls.size === 0;
  }

  launch(job: Job): void {
    const { thread } = this;
    const id = this.#launched++;
    this.#calls.set(id, { job, startedAt: undefined, timer: undefined, isOverdue: false, abandoned: undefined });
    if (!thread.knownPrograms.has(job.program.id)) thread.sendProgram(job.program);
    const values = writeArguments(thread, job, [], 0);
    // The ring carries no jobs here. Its counters settle whether a call was started or taken back.
    thread.ring.publish(1);
    thread.send({ type: "call", id, program: job.program.id, values, hasTimeLimit: job.timeout < Infinity });
  }

  /** Reports the calls that have ended or failed. True if there were any. */
  poll(): boolean {
    const { thread } = this;
    const [count, hadOverdue] = [this.#calls.size, this.#hasOverdue];
    thread.receive(this.listener);
    const reports = thread.callReports.splice(0);
    for (const report of reports) this.#hear(report);
    if (thread.gone) this.#reportDeath();
    else if (hadOverdue) this.#failOverdue();
    const hasNews = reports.length > 0 || hadOverdue || this.#calls.size < count;
    if (hasNews && this.isRetired && !thread.ending && [...this.#calls.values()].every(({ abandoned }) => abandoned))
      thread.stop({ code: "WORKER_CRASHED", message: "its worker thread was stopped" });
    return hasNews;
  }

  async close(): Promise<void> {
    for (const { timer } of this.#calls.values()) clearTimeout(timer);
    // A thread that is terminated while it loads leaks its open files.
    await Promise.allSettled([this.thread.started]);
    await this.thread.close();
  }

  #hear(report: CallReport): void {
    const call = this.#calls.get(report.call) as Call;
    if ("fault" in report) this.#abandon(call, unpackFailure(report.fault));
    else if ("startedAt" in report) this.#noteStart(call, report.startedAt);
    else {
      const { returned, failure, endedAt } = report;
      const outcome = failure ? unpackFailure(failure) : returned ? deliverReturned(call.job, returned) : "done";
      this.#finish(report.call, outcome, endedAt);
    }
  }

  #noteStart(call: Call, at: number): void {
    this.#hasStartedCall = true;
    if (call.abandoned) return;
    call.startedAt = at;
    call.isOverdue = false;
    clearTimeout(call.timer);
    if (call.job.timeout === Infinity) return;
    const onLimit = (): void => {
      call.isOverdue = this.#hasOverdue = true;
      this.options.doorbell.ring();
    };
    call.timer = setTimeout(onLimit, Math.max(1, Math.ceil(at + call.job.timeout - this.#now())));
  }

  #failOverdue(): void {
    this.#hasOverdue = false;
    const running = this.#calls.get(this.thread.ring.entries[RUNNING_CALL]);
    for (const call of this.#calls.values()) {
      if (!call.isOverdue) continue;
      const blocked =
        running && running !== call ? `, while another task, of ${running.job.program.name}, held its thread` : "";
      this.#abandon(call, { code: "TIMEOUT", message: `it passed its time limit of ${call.job.timeout} ms${blocked}` });
    }
  }

  #abandon(call: Call, failure: Failure): void {
    if (call.abandoned) return;
    clearTimeout(call.timer);
    call.abandoned = { failure, at: this.#now() };
    this.listener.abandoned(call.job, failure, call.startedAt as number, call.abandoned.at);
    this.#retire("returned");
  }

  /** Ends the calls that have not started, which are the newest, with this outcome. */
  #retire(outcome: JobOutcome): void {
    this.isRetired = true;
    const unstarted = this.thread.ring.recall();
    for (let id = this.#launched - unstarted; id < this.#launched; id++) this.#finish(id, outcome, this.#now());
  }

  #reportDeath(): void {
    const ending = this.thread.ending as Failure;
    // If the thread could not start, its replacement might not either, and handing calls back could go on for ever.
    this.#retire(this.#hasStartedCall ? "returned" : ending);
    const { size } = this.#calls;
    const shared = size > 1 ? `. It was running ${size} calls, and any of them may be the cause` : "";
    for (const id of this.#calls.keys()) this.#finish(id, { ...ending, message: ending.message + shared }, this.#now());
  }

  #finish(id: number, outcome: JobOutcome, at: number): void {
    const { job, timer, startedAt = at, abandoned } = this.#calls.get(id) as Call;
    clearTimeout(timer);
    this.#calls.delete(id);
    // Its time is mostly waiting, and says nothing of how long it keeps a worker.
    this.listener.finished(job, abandoned?.failure ?? outcome, startedAt, abandoned?.at ?? at, NaN);
  }
}
