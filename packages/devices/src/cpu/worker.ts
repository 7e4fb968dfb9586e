import type { Program } from "@millrace/scheduler";
import { BodyRunner, failureOf, importAll, type LoadedProgram } from "./body-runner.js";
import * as Ring from "./job-ring.js";
import type { Body } from "./load-body.js";
import type { Arguments, WorkerFailure, WorkerMessage, WorkerRefusal, WorkerSetup } from "./protocol.js";
import { packReturned } from "./returned-value.js";
import { StrayErrors } from "./stray-errors.js";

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

/** Runs the jobs of one ring, for the life of the thread. */
class RingWorker extends BodyRunner {
  readonly #sentArguments = new Map<number, Arguments>();
  readonly #strayErrors = new StrayErrors((warning) => this.post(warning));
  /** How many spins in a row have ended without a job. */
  #emptySpins = 0;

  async serve(): Promise<never> {
    for (;;) {
      // Jobs run outside this function because V8 optimises loops poorly where they can be suspended.
      await (this.#runJobs() ?? this.#sleep());
    }
  }

  /** The port has no listener, because under Deno one hides messages from `drainPort`. A later message wakes the ring. */
  #sleep(): Promise<unknown> | undefined {
    const asleep = this.ring.sleep(BLOCK_MS);
    if (asleep) this.drainPort();
    return asleep;
  }

  /** Returns when the ring has been empty for a while, or with the promise of a job that is still running. */
  #runJobs(): Promise<void> | undefined {
    const { entries } = this.ring;
    let now = this.now();
    const spinMs = this.#emptySpins % SPIN_RETRY_INTERVAL < 2 ? SPIN_MS : BRIEF_SPIN_MS;
    for (let idleFrom = now; now - idleFrom < spinMs;) {
      const position = this.ring.claim();
      if (position < 0) {
        now = this.now();
        continue;
      }
      if (now > idleFrom) this.#emptySpins = 0;
      const entry = Ring.entryAt(position);
      entries[entry + Ring.STARTED_AT] = now;
      const loaded = this.loaded(entries[entry + Ring.PROGRAM]);
      this.#strayErrors.enterJob(loaded.program.name);
      try {
        const result = loaded.body ? this.#call(loaded, entry) : this.#loadAndCall(loaded, entry);
        if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
          return this.#completeWhenSettled(position, loaded.program, result);
        }
        if (loaded.program.returns) this.post({ returned: packReturned(result) });
        now = this.#complete(position);
      } catch (thrown) {
        now = this.#complete(position, failureOf(loaded.program, thrown));
      }
      idleFrom = now;
    }
    this.#emptySpins++;
    this.drainPort();
    return undefined;
  }

  async #completeWhenSettled(position: number, program: Program, result: unknown): Promise<void> {
    try {
      const value = await result;
      if (program.returns) this.post({ returned: packReturned(value) });
      this.#complete(position);
    } catch (thrown) {
      this.#complete(position, failureOf(program, thrown));
    }
  }

  #complete(position: number, failure?: WorkerFailure | WorkerRefusal): number {
    const entry = Ring.entryAt(position);
    const now = this.now();
    this.#strayErrors.leaveJob();
    if (failure) this.post(failure);
    this.ring.entries[entry + Ring.ENDED_AT] = now;
    this.ring.entries[entry + Ring.STATUS] = failure ? Ring.FAILED : Ring.SUCCEEDED;
    this.ring.complete(position, failure !== undefined);
    this.doorbell.ring();
    return now;
  }

  /** A program that has passes never has a body of its own, so all its jobs come here. */
  async #loadAndCall(loaded: LoadedProgram, entry: number): Promise<unknown> {
    const sent = this.#takeSentArguments(entry);
    const passes = loaded.program.passes?.map(({ id }) => this.loaded(id));
    // All are loaded first, so that a job which the compiler refuses has changed nothing.
    for (const each of passes ?? [loaded]) {
      if (each.body) continue;
      const startedAt = this.now();
      if (each.program.cpu) await this.load(each);
      else each.body = await this.#compile(each.program, entry);
      this.post({ loaded: [startedAt, this.now()] });
    }
    this.ring.entries[entry + Ring.STARTED_AT] = this.now();
    if (!passes || !sent) return this.#call(loaded, entry, sent);
    let at = 0;
    for (const pass of passes) {
      await this.call(pass, sent, at + 1);
      at += 1 + (sent[at] as number);
    }
    return undefined;
  }

  /** The time limit of a job that has yet to start does not run, so compiling does not count against it. */
  async #compile(program: Program, entry: number): Promise<Body> {
    this.ring.entries[entry + Ring.STARTED_AT] = Infinity;
    try {
      return (await import("./compiled-body.js")).compileBody(program);
    } finally {
      this.ring.entries[entry + Ring.STARTED_AT] = this.now();
    }
  }

  #call(loaded: LoadedProgram, entry: number, sent = this.#takeSentArguments(entry)): unknown {
    return sent ? this.call(loaded, sent, 0) : this.call(loaded, this.ring.entries, entry + Ring.ARGUMENTS);
  }

  /** Undefined if the job's arguments are in the ring. */
  #takeSentArguments(entry: number): Arguments | undefined {
    if (this.ring.entries[entry + Ring.STATUS] !== Ring.BY_MESSAGE) return undefined;
    this.drainPort();
    const values = this.#sentArguments.get(entry);
    this.#sentArguments.delete(entry);
    return values;
  }

  protected override receive(message: WorkerMessage): void {
    if (message.type === "arguments") this.#sentArguments.set(message.entry, message.values);
    else super.receive(message);
  }
}

/** The one task that piscina runs. It ends before the first job, so that an idle worker does not keep the process alive. */
export default async function startWorker(setup: WorkerSetup): Promise<void> {
  await importAll(setup.imports);
  const worker = new RingWorker(setup);
  setImmediate(() => void worker.serve());
}
