import { MessageChannel, type MessagePort, receiveMessageOnPort, type Worker } from "node:worker_threads";
import { type Arena, byteOffsetIn, type MemoryStore } from "@millrace/memory";
import type { ExecutorListener, Failure, Job, Program } from "@millrace/scheduler";
import { Piscina } from "piscina";
import { type Clock, clockSince } from "../clock.js";
import type { Doorbell } from "../doorbell.js";
import * as Ring from "./job-ring.js";
import type { WorkerMessage, WorkerRefusal, WorkerReport, WorkerSetup } from "./protocol.js";
import { describeThrown, unpackThrown } from "./thrown.js";

/** A thread that has not ended this long after being stopped is in a system call, which nothing can interrupt. */
const STOP_TIMEOUT_MS = 50;
/** Of a grid of workgroups. */
const AXES = 3;

export interface CpuWorkerOptions {
  readonly doorbell: Doorbell;
  readonly epoch: bigint;
  readonly check: boolean;
  /** The absolute URLs of modules that every thread imports, in order, before it takes a job. */
  readonly imports?: readonly string[];
}

/** One life of a worker's thread. A replacement starts afresh. */
class Thread {
  readonly ring = new Ring.JobRing();
  readonly port: MessagePort;
  readonly started: Promise<void>;
  readonly knownPrograms = new Set<number>();
  readonly knownArenas = new Set<number>();
  /** Most jobs use the same arena as the last, and need no lookup. Ids are never reused, so this cannot go stale. */
  latestArena = -1;
  /** Why it is being stopped, or has crashed. */
  ending: Failure | undefined;
  gone = false;
  /** It was stopped a while ago, and has not gone. */
  isStuck = false;
  /** The failure of the job that halted it. */
  failure: Failure | WorkerRefusal | undefined;
  #received = 0;
  readonly #pool: Piscina;
  readonly #worker: Worker;

  constructor(private readonly options: CpuWorkerOptions) {
    const { doorbell, epoch, check, imports = [] } = options;
    const { port1, port2 } = new MessageChannel();
    this.port = port1;
    // A pool for each thread ties the thread to its ring, and lets it be stopped alone.
    this.#pool = new Piscina({
      filename: new URL("./worker.js", import.meta.url).href,
      minThreads: 1,
      maxThreads: 1,
      atomics: "disabled",
      recordTiming: false,
      // Workers inherit Node's flags, and this one would stop them from loading a file.
      execArgv: process.execArgv.some((flag) => flag.startsWith("--input-type")) ? [] : undefined,
    });
    this.#worker = this.#pool.threads[0];
    this.#pool.on("error", (cause: unknown) => this.#crashed(cause));
    this.#worker.on("exit", (status) => {
      this.ending ??= { code: "WORKER_CRASHED", message: `its worker thread exited with status ${status}` };
      this.gone = true;
      doorbell.ring();
    });
    const setup: WorkerSetup = {
      ring: this.ring.memory,
      doorbell: doorbell.memory,
      port: port2,
      epoch,
      check,
      imports,
    };
    this.started = this.#pool.run(setup, { transferList: [port2] as never });
    this.started.catch((cause: unknown) => this.#crashed(cause));
  }

  sendProgram(program: Program): void {
    this.knownPrograms.add(program.id);
    this.send({
      type: "program",
      program: { ...program, gpu: program.cpu ? undefined : program.gpu, cuda: undefined },
    });
  }

  sendArena(arena: Arena): void {
    if (!this.knownArenas.has(arena.id)) this.send({ type: "arena", arena });
    this.knownArenas.add(arena.id);
    this.latestArena = arena.id;
  }

  send(message: WorkerMessage): void {
    this.port.postMessage(message);
  }

  /** Passes on what its kernels have printed, and notes a failure. */
  receive(listener: ExecutorListener): void {
    for (const { posted } = this.ring; this.#received !== posted; this.#received = (this.#received + 1) | 0) {
      const { message } = receiveMessageOnPort(this.port) as { message: WorkerReport };
      if ("stream" in message) process[message.stream].write(message.chunk);
      else if ("warning" in message) listener.warning(message.warning, unpackThrown(message.thrown));
      else if ("unsupported" in message) this.failure = message;
      else {
        const { thrown, ...failure } = message;
        this.failure = thrown ? { ...failure, cause: unpackThrown(thrown) } : failure;
      }
    }
  }

  stop(reason: Failure): void {
    this.ending ??= reason;
    const patience = setTimeout(() => {
      this.isStuck = true;
      this.options.doorbell.ring();
    }, STOP_TIMEOUT_MS);
    void this.#worker.terminate().then(() => clearTimeout(patience));
  }

  async close(): Promise<void> {
    this.port.close();
    await this.#pool.destroy();
  }

  #crashed(cause: unknown): void {
    this.stop({ code: "WORKER_CRASHED", message: `its worker thread crashed: ${describeThrown(cause)}`, cause });
  }
}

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
    const { program, operands, shapes, params } = job;
    const { entries } = thread.ring;
    const position = this.#oldest + this.#count++;
    const entry = Ring.entryAt(position);
    this.#jobs[position % Ring.RING_CAPACITY] = job;
    this.#unpublished++;
    if (!thread.knownPrograms.has(program.id)) thread.sendProgram(program);
    let words = Ring.ARGUMENTS + params.length + (program.cpu ? 0 : AXES);
    for (let slot = 0; slot < operands.length; slot++) words += 3 + (shapes?.[slot] ?? operands[slot].shape).length;
    const fits = words <= Ring.ENTRY_WORDS && params.every(isNumber);
    entries[entry + Ring.PROGRAM] = program.id;
    entries[entry + Ring.STATUS] = fits ? Ring.INLINE : Ring.BY_MESSAGE;
    if (fits) writeArguments(thread, job, entries, entry + Ring.ARGUMENTS);
    else thread.send({ type: "arguments", entry, values: writeArguments(thread, job, [], 0) });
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
      const outcome = this.#halted ? this.#outcomeOfHalt(job, thread) : "done";
      const [startedAt, endedAt] = [entries[entry + Ring.STARTED_AT], entries[entry + Ring.ENDED_AT]];
      const measuredMs = this.options.check ? NaN : endedAt - startedAt;
      this.listener.finished(job, outcome, startedAt, endedAt, measuredMs);
    }
    if (thread.gone) this.#reportDeath(thread);
    else if (thread.isStuck && thread.ring.claimedSince(this.#oldest) > 0) this.#abandon(thread);
    return heard || completed > 0 || this.#thread !== thread;
  }

  release({ id }: Program): void {
    if (this.#thread?.knownPrograms.delete(id)) this.#thread.send({ type: "forget-program", id });
  }

  forget(arena: Arena): void {
    if (this.#thread?.knownArenas.delete(arena.id)) this.#thread.send({ type: "forget-arena", id: arena.id });
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await Promise.all([this.#thread?.close(), ...this.#closing]);
  }

  #outcomeOfHalt({ program }: Job, { failure }: Thread): Failure | "returned" {
    if (!failure || !("unsupported" in failure)) return failure as Failure;
    this.onUnsupported(program, failure.unsupported);
    return "returned";
  }

  #startThread(): Thread {
    this.#oldest = 0;
    return (this.#thread = new Thread(this.options));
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

function writeArguments<T extends { [index: number]: number | string }>(
  thread: Thread,
  job: Job,
  into: T,
  start: number,
): T {
  const { operands, shapes, replicas, params } = job;
  let at = start;
  for (let slot = 0; slot < operands.length; slot++) {
    const { arena } = replicas[slot].store as MemoryStore;
    const shape = shapes?.[slot] ?? operands[slot].shape;
    if (arena.id !== thread.latestArena) thread.sendArena(arena);
    into[at++] = arena.id;
    into[at++] = byteOffsetIn(replicas[slot], operands[slot]);
    into[at++] = shape.length;
    for (let axis = 0; axis < shape.length; axis++) into[at++] = shape[axis];
  }
  for (let index = 0; index < params.length; index++) into[at++] = params[index];
  if (job.program.cpu) return into;
  const { workgroups } = job;
  for (let axis = 0; axis < AXES; axis++) into[at++] = workgroups[axis] ?? 1;
  return into;
}
