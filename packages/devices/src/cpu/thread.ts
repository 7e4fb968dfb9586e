import { MessageChannel, type MessagePort, receiveMessageOnPort, type Worker } from "node:worker_threads";
import { type Arena, byteOffsetIn, type MemoryStore } from "@millrace/memory";
import type { Call, ExecutorListener, Failure, Program } from "@millrace/scheduler";
import { Piscina } from "piscina";
import { clockSince } from "../clock.js";
import type { Doorbell } from "../doorbell.js";
import * as Ring from "./job-ring.js";
import type { CallReport, WorkerMessage, WorkerRefusal, WorkerReport, WorkerSetup } from "./protocol.js";
import { describeThrown, unpackFailure, unpackThrown } from "./thrown.js";

/** A thread that has not ended this long after being stopped is in a system call, which nothing can interrupt. */
const STOP_TIMEOUT_MS = 50;
/** Of a grid of workgroups. */
export const AXES = 3;

export interface CpuWorkerOptions {
  readonly doorbell: Doorbell;
  readonly epoch: bigint;
  readonly check: boolean;
  /** The absolute URLs of modules that every thread imports, in order, before it takes a job. */
  readonly imports?: readonly string[];
}

/** One life of a worker's thread. A replacement starts afresh. */
export class Thread {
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
  /** What its jobs have returned, and what it has said of its calls, oldest first. Its owner takes them out. */
  readonly returned: Uint8Array[] = [];
  readonly callReports: CallReport[] = [];
  #received = 0;
  /** When it was made and when it was ready for jobs, until that has been reported. */
  #startUp: readonly [number, number] | undefined;
  readonly #pool: Piscina;
  readonly #worker: Worker;

  constructor(
    module: URL,
    private readonly options: CpuWorkerOptions,
  ) {
    const { doorbell, epoch, check, imports = [] } = options;
    const now = clockSince(epoch);
    const madeAt = now();
    const { port1, port2 } = new MessageChannel();
    this.port = port1;
    // A pool for each thread ties the thread to its ring, and lets it be stopped alone.
    this.#pool = new Piscina({
      filename: module.href,
      minThreads: 1,
      maxThreads: 1,
      atomics: "disabled",
      recordTiming: false,
      // Workers inherit Node's flags, and this one would stop them from loading a file.
      execArgv: process.execArgv.some((flag) => flag.startsWith("--input-type")) ? [] : undefined,
    });
    this.#worker = this.#pool.threads[0];
    this.#pool.on("error", (cause: unknown) => this.#crashed(cause));
    // The pool passes a crash on through a promise, which can settle after the exit that follows it.
    this.#worker.on("error", (cause: unknown) => this.#crashed(cause));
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
    this.started.then(
      () => (this.#startUp = [madeAt, now()]),
      (cause: unknown) => this.#crashed(cause),
    );
  }

  sendProgram(program: Program): void {
    this.knownPrograms.add(program.id);
    for (const pass of program.passes ?? []) if (!this.knownPrograms.has(pass.id)) this.sendProgram(pass);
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

  release({ id }: Program): void {
    if (this.knownPrograms.delete(id)) this.#sendAndWake({ type: "forget-program", id });
  }

  forget({ id }: Arena): void {
    if (this.knownArenas.delete(id)) this.#sendAndWake({ type: "forget-arena", id });
  }

  send(message: WorkerMessage): void {
    this.port.postMessage(message);
  }

  /** Passes on what its kernels have printed, and keeps what it says of its jobs. */
  receive(listener: ExecutorListener): void {
    if (this.#startUp) listener.prepared?.("starting", ...this.#startUp);
    this.#startUp = undefined;
    for (const { posted } = this.ring; this.#received !== posted; this.#received = (this.#received + 1) | 0) {
      const { message } = receiveMessageOnPort(this.port) as { message: WorkerReport };
      if ("stream" in message) (listener.printed ?? print)(message.stream, message.chunk);
      else if ("warning" in message) listener.warning(message.warning, unpackThrown(message.thrown));
      else if ("unsupported" in message) this.failure = message;
      else if ("loaded" in message) listener.prepared?.("compiling", ...message.loaded);
      else if ("call" in message) this.callReports.push(message);
      else if ("returned" in message) this.returned.push(message.returned);
      else this.failure = unpackFailure(message);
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

  /** For a message that no job follows. */
  #sendAndWake(message: WorkerMessage): void {
    this.send(message);
    this.ring.wake();
  }

  #crashed(cause: unknown): void {
    this.stop({ code: "WORKER_CRASHED", message: `its worker thread crashed: ${describeThrown(cause)}`, cause });
  }
}

function print(stream: "stdout" | "stderr", chunk: Uint8Array): void {
  process[stream].write(chunk);
}

/** The arguments of a job that has passes: for each of them, how many it has, and then its own. */
export function passArguments(thread: Thread, passes: readonly Call[]): (number | string)[] {
  return passes.flatMap((pass) => {
    const values = writeArguments<(number | string)[]>(thread, pass, [], 0);
    return [values.length, ...values];
  });
}

export function writeArguments<T extends { [index: number]: number | string }>(
  thread: Thread,
  call: Call,
  into: T,
  start: number,
): T {
  const { operands, shapes, replicas, params } = call;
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
  if (call.program.cpu) return into;
  const { workgroups } = call;
  for (let axis = 0; axis < AXES; axis++) into[at++] = workgroups[axis] ?? 1;
  return into;
}
