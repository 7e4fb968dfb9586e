import { AsyncLocalStorage, createHook } from "node:async_hooks";
import { BodyRunner, failureOf, importAll } from "./body-runner.js";
import {
  type CallMessage,
  RUNNING_CALL,
  type WorkerFailure,
  type WorkerMessage,
  type WorkerSetup,
} from "./protocol.js";
import { packReturned } from "./returned-value.js";
import { mayBeFromKeptConnection, strayWarning } from "./stray-errors.js";
import { describeThrown, packThrown } from "./thrown.js";

interface Call {
  readonly id: number;
  readonly kernel: string;
  /** It has been failed, although its body has not settled. */
  isFaulted: boolean;
}

/**
 * Runs the calls of kernels that have `concurrency`, any number at once. It never ends itself for the sake of one call,
 * since that would take the others with it.
 */
class CallWorker extends BodyRunner {
  /** The call whose timer, promise or callback is running. */
  readonly #origin = new AsyncLocalStorage<Call>();
  readonly #waiting = new Set<Call>();
  /** Lets the runtime tell a call that is slow from one that another has blocked. It slows promises, so it starts off. */
  readonly #tracker = createHook({
    before: () => this.#noteRunning(this.#origin.getStore()),
    after: () => this.#noteRunning(undefined),
  });

  constructor(setup: WorkerSetup) {
    super(setup);
    setup.port.on("message", (message: WorkerMessage) => this.receive(message));
    process.on("uncaughtException", (thrown, how) => this.#onUncaught(thrown, how));
    const { exit } = process;
    process.exit = (status) => {
      const origin = this.#origin.getStore();
      if (origin === undefined) return exit(status);
      const error = new Error(`it called process.exit(${status ?? ""})`);
      if (this.#waiting.has(origin)) this.#fault(origin, error.message, error);
      throw error;
    };
  }

  protected override receive(message: WorkerMessage): void {
    if (message.type !== "call") super.receive(message);
    // The claim fails if the runtime has taken the call back.
    else if (this.ring.claim() >= 0) {
      const call = { id: message.id, kernel: this.loaded(message.program).program.name, isFaulted: false };
      if (message.hasTimeLimit) this.#tracker.enable();
      this.#noteRunning(call);
      void this.#origin.run(call, () => this.#run(call, message));
      this.#noteRunning(undefined);
    }
  }

  #noteRunning(call: Call | undefined): void {
    this.ring.entries[RUNNING_CALL] = call?.id ?? -1;
  }

  async #run(call: Call, { id, program: programId, values }: CallMessage): Promise<void> {
    const loaded = this.loaded(programId);
    let [returned, failure]: [Uint8Array?, WorkerFailure?] = [];
    this.#waiting.add(call);
    try {
      const startedAt = this.now();
      this.post({ call: id, startedAt });
      if (!loaded.body) {
        await this.load(loaded);
        this.post({ loaded: [startedAt, this.now()] });
        // As for any job, the time limit stops a module that never loads, and then counts afresh.
        this.post({ call: id, startedAt: this.now() });
      }
      const value = await this.call(loaded, values, 0);
      if (loaded.program.returns) returned = packReturned(value);
    } catch (thrown) {
      failure = failureOf(loaded.program, thrown) as WorkerFailure;
    }
    this.#waiting.delete(call);
    this.post({ call: id, endedAt: this.now(), returned, failure });
  }

  #onUncaught(thrown: unknown, how: NodeJS.UncaughtExceptionOrigin): void {
    // If a body has added an `uncaughtException` listener of its own, that listener deals with the error.
    if (process.listenerCount("uncaughtException") > 1) return;
    const origin = this.#origin.getStore();
    const reason = describeThrown(thrown);
    if (origin && this.#waiting.has(origin))
      return this.#fault(origin, `something that it started failed, and nothing caught that: ${reason}`, thrown);
    // Nothing tells which of a kernel's calls are waiting on a connection that it keeps, and those might never settle.
    const isShared = origin !== undefined && !origin.isFaulted && mayBeFromKeptConnection(how);
    const users = isShared ? [...this.#waiting].filter(({ kernel }) => kernel === origin.kernel) : [];
    for (const call of users)
      this.#fault(call, `a callback that an earlier task of its kernel left behind failed: ${reason}`, thrown);
    if (users.length === 0) this.post(strayWarning(origin?.kernel, thrown));
  }

  #fault(call: Call, message: string, thrown: unknown): void {
    if (!call.isFaulted)
      this.post({ call: call.id, fault: { code: "WORKER_CRASHED", message, thrown: packThrown(thrown) } });
    call.isFaulted = true;
  }
}

/** The one task that piscina runs. The worker lives on in the listener of its port. */
export default async function startCallWorker(setup: WorkerSetup): Promise<void> {
  await importAll(setup.imports);
  void new CallWorker(setup);
}
