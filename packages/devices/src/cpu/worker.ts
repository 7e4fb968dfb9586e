import { Writable } from "node:stream";
import { receiveMessageOnPort } from "node:worker_threads";
import { ARRAY_TYPES, type ArrayOf, type Shape } from "@millrace/base";
import type { Program } from "@millrace/scheduler";
import { type Clock, clockSince } from "../clock.js";
import { Doorbell } from "../doorbell.js";
import { checkedCall } from "./checked-call.js";
import * as Ring from "./job-ring.js";
import { type Arrays, type Body, loadBody, outerVariableAdvice } from "./load-body.js";
import type {
  Arguments,
  WorkerFailure,
  WorkerMessage,
  WorkerOutput,
  WorkerRefusal,
  WorkerReport,
  WorkerSetup,
} from "./protocol.js";
import { StrayErrors } from "./stray-errors.js";
import { describeThrown, failCodeOf, JobFailure, packThrown } from "./thrown.js";

/**
 * How long an idle worker spins before it sleeps. It is longer than the gap between a submit loop's batches, so that
 * the loop never pays to wake the worker.
 */
const SPIN_MS = 0.25;
/**
 * A spinning worker may be keeping the runtime's thread off its core, which would be why no job comes. So after two
 * empty spins the worker spins only briefly, and tries full spins again once in each SPIN_RETRY_INTERVAL.
 */
const [BRIEF_SPIN_MS, SPIN_RETRY_INTERVAL] = [0.005, 16];
const BLOCK_MS = 2;

interface LoadedProgram {
  readonly program: Program;
  body?: Body;
  /**
   * For each slot, the typed array that the last job used. Making a typed array is much of a short job's cost, and the
   * next job often needs the same one.
   */
  cachedViews: (
    | { readonly arena: number; readonly offset: number; readonly length: number; readonly array: ArrayOf }
    | undefined
  )[];
}

/** The third argument of a body. It decodes the shapes only if the body reads them. */
class Context {
  #shapes: Record<string, Shape> | undefined;

  constructor(
    private readonly program: Program,
    private readonly values: Arguments,
    private readonly start: number,
  ) {}

  get shapes(): Record<string, Shape> {
    if (this.#shapes) return this.#shapes;
    this.#shapes = {};
    let at = this.start;
    for (const { name } of this.program.slots) {
      const shape: number[] = [];
      at += 2;
      for (let rank = this.values[at++] as number; rank > 0; rank--) shape.push(this.values[at++] as number);
      this.#shapes[name] = shape;
    }
    return this.#shapes;
  }
}

/** Runs the jobs of one ring, for the life of the thread. */
class RingWorker {
  readonly #ring: Ring.JobRing;
  readonly #doorbell: Doorbell;
  readonly #now: Clock;
  readonly #programs = new Map<number, LoadedProgram>();
  readonly #arenas = new Map<number, SharedArrayBuffer>();
  readonly #sentArguments = new Map<number, Arguments>();
  readonly #strayErrors = new StrayErrors((warning) => this.#post(warning));
  /** How many spins in a row have ended without a job. */
  #emptySpins = 0;

  constructor(private readonly setup: WorkerSetup) {
    this.#ring = new Ring.JobRing(setup.ring);
    this.#doorbell = new Doorbell(setup.doorbell);
    this.#now = clockSince(setup.epoch);
    setup.port.on("message", (message: WorkerMessage) => this.#receive(message));
    for (const stream of ["stdout", "stderr"] as const) this.#forward(stream);
  }

  async serve(): Promise<never> {
    for (;;) {
      // Jobs run outside this function because V8 optimises loops poorly where they can be suspended.
      await (this.#runJobs() ?? this.#ring.sleep(BLOCK_MS));
    }
  }

  /** Returns when the ring has been empty for a while, or with the promise of a job that is still running. */
  #runJobs(): Promise<void> | undefined {
    const { entries } = this.#ring;
    let now = this.#now();
    const spinMs = this.#emptySpins % SPIN_RETRY_INTERVAL < 2 ? SPIN_MS : BRIEF_SPIN_MS;
    for (let idleFrom = now; now - idleFrom < spinMs;) {
      const position = this.#ring.claim();
      if (position < 0) {
        now = this.#now();
        continue;
      }
      if (now > idleFrom) this.#emptySpins = 0;
      const entry = Ring.entryAt(position);
      entries[entry + Ring.STARTED_AT] = now;
      const loaded =
        this.#programs.get(entries[entry + Ring.PROGRAM]) ??
        this.#receiveMissing(this.#programs, entries[entry + Ring.PROGRAM]);
      this.#strayErrors.enterJob(loaded.program.name);
      try {
        const result = loaded.body ? this.#call(loaded, loaded.body, entry) : this.#loadAndCall(loaded, entry);
        if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
          return this.#completeWhenSettled(position, loaded.program, result);
        }
        now = this.#complete(position);
      } catch (thrown) {
        now = this.#complete(position, failureOf(loaded.program, thrown));
      }
      idleFrom = now;
    }
    this.#emptySpins++;
    this.#drainPort();
    return undefined;
  }

  async #completeWhenSettled(position: number, program: Program, result: unknown): Promise<void> {
    try {
      await result;
      this.#complete(position);
    } catch (thrown) {
      this.#complete(position, failureOf(program, thrown));
    }
  }

  #complete(position: number, failure?: WorkerFailure | WorkerRefusal): number {
    const entry = Ring.entryAt(position);
    const now = this.#now();
    this.#strayErrors.leaveJob();
    if (failure) this.#post(failure);
    this.#ring.entries[entry + Ring.ENDED_AT] = now;
    this.#ring.entries[entry + Ring.STATUS] = failure ? Ring.FAILED : Ring.SUCCEEDED;
    this.#ring.complete(position, failure !== undefined);
    this.#doorbell.ring();
    return now;
  }

  /**
   * Sends a standard stream's output through the worker's port. Node's own forwarding needs the event loops of both
   * threads to turn, and drops what is still unsent when the thread ends.
   */
  #forward(stream: WorkerOutput["stream"]): void {
    const writable = new Writable({
      write: (chunk: Buffer, _, done) => {
        this.#post({ stream, chunk: new Uint8Array(chunk) });
        done();
      },
    });
    process[stream].write = writable.write.bind(writable);
  }

  #post(message: WorkerReport): void {
    this.setup.port.postMessage(message);
    this.#ring.notePosted();
    this.#doorbell.ring();
  }

  async #loadAndCall(loaded: LoadedProgram, entry: number): Promise<unknown> {
    const { program } = loaded;
    loaded.body = await (program.cpu ? loadBody(program.cpu) : this.#compile(program, entry));
    this.#ring.entries[entry + Ring.STARTED_AT] = this.#now();
    return this.#call(loaded, loaded.body, entry);
  }

  /** The time limit of a job that has yet to start does not run, so compiling does not count against it. */
  async #compile(program: Program, entry: number): Promise<Body> {
    this.#ring.entries[entry + Ring.STARTED_AT] = Infinity;
    try {
      return (await import("./compiled-body.js")).compileBody(program);
    } finally {
      this.#ring.entries[entry + Ring.STARTED_AT] = this.#now();
    }
  }

  #call({ program, cachedViews }: LoadedProgram, body: Body, entry: number): unknown {
    let values: Arguments = this.#ring.entries;
    let at = entry + Ring.ARGUMENTS;
    if (values[entry + Ring.STATUS] === Ring.BY_MESSAGE) {
      this.#drainPort();
      values = this.#sentArguments.get(entry) as Arguments;
      this.#sentArguments.delete(entry);
      at = 0;
    }
    const context = new Context(program, values, at);
    const arrays: Arrays = {};
    for (let slot = 0; slot < program.slots.length; slot++) {
      const { name, type } = program.slots[slot];
      const arena = values[at++] as number;
      const offset = values[at++] as number;
      let length = 1;
      for (let rank = values[at++] as number; rank > 0; rank--) length *= values[at++] as number;
      let view = cachedViews[slot];
      if (view?.arena !== arena || view.offset !== offset || view.length !== length) {
        const memory = this.#arenas.get(arena) ?? this.#receiveMissing(this.#arenas, arena);
        view = cachedViews[slot] = { arena, offset, length, array: new ARRAY_TYPES[type](memory, offset, length) };
      }
      arrays[name] = view.array;
    }
    const params: Record<string, unknown> = {};
    for (const { name, type } of program.params) {
      params[name] = type === "json" ? JSON.parse(values[at++] as string) : values[at++];
    }
    const workgroups = program.gpu && ([values[at], values[at + 1], values[at + 2]] as number[]);
    if (!this.setup.check) return body(arrays, params, context, workgroups);
    return checkedCall(program.slots, arrays, (given) => body(given, params, context, workgroups));
  }

  #receiveMissing<T>(known: Map<number, T>, id: number): T {
    this.#drainPort();
    return known.get(id) as T;
  }

  #drainPort(): void {
    for (let next; (next = receiveMessageOnPort(this.setup.port));) this.#receive(next.message as WorkerMessage);
  }

  #forget(arena: number): void {
    this.#arenas.delete(arena);
    for (const { cachedViews } of this.#programs.values()) cachedViews.fill(undefined);
  }

  #receive(message: WorkerMessage): void {
    if (message.type === "program")
      this.#programs.set(message.program.id, { program: message.program, cachedViews: [] });
    else if (message.type === "arena") this.#arenas.set(message.arena.id, message.arena.buffer);
    else if (message.type === "arguments") this.#sentArguments.set(message.entry, message.values);
    else if (message.type === "forget-arena") this.#forget(message.id);
    else this.#programs.delete(message.id);
  }
}

function failureOf(program: Program, thrown: unknown): WorkerFailure | WorkerRefusal {
  if (thrown instanceof JobFailure) return thrown.report;
  const message = describeThrown(thrown) + outerVariableAdvice(program.cpu, thrown);
  return { code: "KERNEL_FAILED", message, failCode: failCodeOf(thrown), thrown: packThrown(thrown) };
}

/** The one task that piscina runs. It ends before the first job, so that an idle worker does not keep the process alive. */
export default async function startWorker(setup: WorkerSetup): Promise<void> {
  for (const url of setup.imports) {
    try {
      await import(url);
    } catch (cause) {
      throw new Error(`cannot import ${url}: ${describeThrown(cause)}`, { cause });
    }
  }
  const worker = new RingWorker(setup);
  setImmediate(() => void worker.serve());
}
