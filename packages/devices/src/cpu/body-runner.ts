import { Writable } from "node:stream";
import { receiveMessageOnPort } from "node:worker_threads";
import { ARRAY_TYPES, type ArrayOf, type Shape } from "@millrace/base";
import type { CpuBody, Program } from "@millrace/scheduler";
import { type Clock, clockSince } from "../clock.js";
import { Doorbell } from "../doorbell.js";
import { checkedCall } from "./checked-call.js";
import { importModule } from "./import-module.js";
import { JobRing } from "./job-ring.js";
import { type Arrays, type Body, loadBody, outerVariableAdvice, withSourceLine } from "./load-body.js";
import type {
  Arguments,
  WorkerFailure,
  WorkerMessage,
  WorkerOutput,
  WorkerRefusal,
  WorkerReport,
  WorkerSetup,
} from "./protocol.js";
import { describeThrown, failCodeOf, JobFailure, packThrown } from "./thrown.js";

export interface LoadedProgram {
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

/** What every kind of worker thread does: it keeps the programs and arenas that it is sent, calls bodies, and reports. */
export abstract class BodyRunner {
  protected readonly ring: JobRing;
  protected readonly doorbell: Doorbell;
  protected readonly now: Clock;
  readonly #programs = new Map<number, LoadedProgram>();
  readonly #arenas = new Map<number, SharedArrayBuffer>();

  constructor(private readonly setup: WorkerSetup) {
    this.ring = new JobRing(setup.ring);
    this.doorbell = new Doorbell(setup.doorbell);
    this.now = clockSince(setup.epoch);
    for (const stream of ["stdout", "stderr"] as const) this.#forward(stream);
  }

  protected loaded(id: number): LoadedProgram {
    return this.#programs.get(id) ?? this.#receiveMissing(this.#programs, id);
  }

  protected async load(loaded: LoadedProgram): Promise<void> {
    const body = await loadBody(loaded.program.cpu as CpuBody);
    loaded.body ??= body;
  }

  /** Calls a body that has been loaded, with the arguments from `at` on. */
  protected call(loaded: LoadedProgram, values: Arguments, at: number): unknown {
    const { program, cachedViews } = loaded;
    const body = loaded.body as Body;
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

  protected post(message: WorkerReport): void {
    this.setup.port.postMessage(message);
    this.ring.notePosted();
    this.doorbell.ring();
  }

  protected drainPort(): void {
    for (let next; (next = receiveMessageOnPort(this.setup.port));) this.receive(next.message as WorkerMessage);
  }

  protected receive(message: WorkerMessage): void {
    if (message.type === "program")
      this.#programs.set(message.program.id, { program: message.program, cachedViews: [] });
    else if (message.type === "arena") this.#arenas.set(message.arena.id, message.arena.buffer);
    else if (message.type === "forget-arena") this.#forget(message.id);
    else if (message.type === "forget-program") this.#programs.delete(message.id);
  }

  #receiveMissing<T>(known: Map<number, T>, id: number): T {
    this.drainPort();
    return known.get(id) as T;
  }

  #forget(arena: number): void {
    this.#arenas.delete(arena);
    for (const { cachedViews } of this.#programs.values()) cachedViews.fill(undefined);
  }

  /**
   * Sends a standard stream's output through the worker's port. Node's own forwarding needs the event loops of both
   * threads to turn, and drops what is still unsent when the thread ends.
   */
  #forward(stream: WorkerOutput["stream"]): void {
    const writable = new Writable({
      write: (chunk: Buffer, _, done) => {
        this.post({ stream, chunk: new Uint8Array(chunk) });
        done();
      },
    });
    process[stream].write = writable.write.bind(writable);
  }
}

export function failureOf(program: Program, thrown: unknown): WorkerFailure | WorkerRefusal {
  if (thrown instanceof JobFailure) return thrown.report;
  const message = describeThrown(thrown) + outerVariableAdvice(program.cpu, thrown);
  const packed = withSourceLine(program.cpu, packThrown(thrown));
  return { code: "KERNEL_FAILED", message, failCode: failCodeOf(thrown), thrown: packed };
}

export async function importAll(urls: readonly string[]): Promise<void> {
  for (const url of urls) {
    try {
      await importModule(url);
    } catch (cause) {
      throw new Error(`cannot import ${url}: ${describeThrown(cause)}`, { cause });
    }
  }
}
