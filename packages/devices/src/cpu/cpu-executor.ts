import { cpus } from "node:os";
import { messageOf, MillraceError } from "@millrace/base";
import type { Arena, DataHandle, Space } from "@millrace/memory";
import type { DeviceLabel, ExecutorListener, Job, Program, Traits } from "@millrace/scheduler";
import { clockSince } from "../clock.js";
import type { CopyDemand } from "../copy/copy-demand.js";
import type { PolledExecutor } from "../polled-executor.js";
import { CallThread, limitClassOf } from "./call-thread.js";
import { CpuWorker } from "./cpu-worker.js";
import type { CpuWorkerOptions } from "./thread.js";
import { cpuRefusal, cpuTraits } from "./traits.js";

export interface CpuOptions extends CpuWorkerOptions {
  readonly workers: number;
  /** The most workers that give their cores up to the copy threads while those feed a GPU. */
  readonly yieldingWorkers: number;
  readonly copyDemand: CopyDemand;
}

/** The CPU's worker threads. Each is a lane, and works in place on the host's memory. */
export class CpuExecutor implements PolledExecutor {
  readonly label: DeviceLabel = {
    id: "cpu",
    kind: "cpu",
    name: cpus()[0]?.model.trim() || "CPU",
    software: false,
    integrated: false,
    lastResort: false,
    // The longest typed array of bytes on Node 20.
    maxBufferBytes: 2 ** 32,
  };
  readonly traits: Traits;
  startMsPerLane: number | undefined;
  readonly #workers: CpuWorker[];
  #callThreads: CallThread[] = [];
  readonly #closing = new Set<Promise<void>>();
  /** By program id: why the compiler cannot take its WGSL. */
  readonly #unsupported = new Map<number, string>();
  /** No worker has a job. The tasks of a GPU then do not pay for a look at each worker. */
  #isIdle = true;
  #starting: Promise<unknown> | undefined;
  #listener!: ExecutorListener;

  constructor(
    readonly space: Space,
    private readonly options: CpuOptions,
  ) {
    this.traits = cpuTraits(options.workers);
    this.#workers = Array.from({ length: options.workers }, () => new CpuWorker(options, this.#decline));
  }

  /** If this is not called, the first launch starts the workers. */
  async start(): Promise<void> {
    const now = clockSince(this.options.epoch);
    const startedAt = now();
    try {
      await (this.#starting = Promise.all(this.#workers.map((worker) => worker.start())));
      this.startMsPerLane = (now() - startedAt) / Math.max(1, this.#workers.length);
    } catch (cause) {
      throw new MillraceError("WORKER_CRASHED", `cannot start a CPU worker: ${messageOf(cause)}`, { cause });
    }
  }

  attach(listener: ExecutorListener): void {
    this.#listener = listener;
    for (const worker of this.#workers) worker.listener = listener;
  }

  refusal(program: Program, operands: readonly DataHandle[]): string | undefined {
    const unsupported = program.cpu ? undefined : this.#unsupported.get(program.id);
    return unsupported ?? cpuRefusal(this.label, program, operands);
  }

  launch(job: Job, lane: number): void {
    // A worker that cannot start fails its job with the reason.
    if (!this.#starting) this.start().catch(() => {});
    this.#isIdle = false;
    this.#workers[lane].launch(job);
  }

  launchBeside(job: Job, lane: number): void {
    const limitClass = limitClassOf(job);
    let calls = this.#callThreads.find(
      (each) => each.lane === lane && each.limitClass === limitClass && !each.isRetired,
    );
    if (!calls) this.#callThreads.push((calls = new CallThread(this.options, this.#listener, lane, limitClass)));
    this.#isIdle = false;
    calls.launch(job);
  }

  recall(lane: number): number {
    return this.#workers[lane].recall();
  }

  release(program: Program): void {
    this.#unsupported.delete(program.id);
    for (const worker of this.#workers) worker.release(program);
    for (const { thread } of this.#callThreads) thread.release(program);
  }

  usableLanes(now: number): number {
    const { workers, yieldingWorkers, copyDemand } = this.options;
    return Math.max(1, workers - Math.min(yieldingWorkers, copyDemand.threadsAt(now)));
  }

  flush(): void {
    if (!this.#isIdle) for (const worker of this.#workers) worker.flush();
  }

  poll(isQuick = false): boolean {
    if (isQuick && this.#isIdle) return false;
    const workers = this.#workers;
    let heard = false;
    this.#isIdle = true;
    for (let at = 0; at < workers.length; at++) {
      if (!(isQuick && workers[at].isIdle)) heard = workers[at].poll() || heard;
      if (!workers[at].isIdle) this.#isIdle = false;
    }
    return (this.#callThreads.length > 0 && this.#pollCalls()) || heard;
  }

  forget(arena: Arena): void {
    for (const worker of this.#workers) worker.forget(arena);
    for (const { thread } of this.#callThreads) thread.forget(arena);
  }

  async close(): Promise<void> {
    // A thread that is terminated while it loads leaks its open files.
    await Promise.allSettled([this.#starting]);
    await Promise.all([...[...this.#workers, ...this.#callThreads].map((each) => each.close()), ...this.#closing]);
  }

  #pollCalls(): boolean {
    let heard = false;
    for (const calls of this.#callThreads) {
      heard = calls.poll() || heard;
      if (!calls.isIdle) this.#isIdle = false;
      if (!calls.thread.gone) continue;
      this.#callThreads = this.#callThreads.filter((each) => each !== calls);
      const closing = calls.close().finally(() => this.#closing.delete(closing));
      this.#closing.add(closing);
    }
    return heard;
  }

  readonly #decline = (program: Program, reason: string): void => {
    if (this.#unsupported.has(program.id)) return;
    this.#unsupported.set(program.id, `${this.label.id} cannot compile its WGSL (${reason})`);
    this.#listener.declined(program, reason);
  };
}
