import { SHARE_ENV, Worker } from "node:worker_threads";
import { messageOf, MillraceError } from "@millrace/base";
import type { CopyClient } from "../copy/copier.js";
import { Doorbell } from "../doorbell.js";
import { ClientConnection, type ConnectionSetup } from "./connection.js";
import { type Drainable, guardExit } from "./exit-guard.js";

/** The objects of Dawn's binding survive minor collections, so a large young generation only makes those pauses long. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 12 };

export interface ThreadOptions {
  /** The runtime's. */
  readonly doorbell: SharedArrayBuffer;
  readonly copier: CopyClient;
  readonly epoch: bigint;
  readonly check: boolean;
}

/** What every GPU's thread is started with. */
export interface ThreadSetup extends ThreadOptions {
  /** One for each GPU that it drives. */
  readonly connections: readonly ConnectionSetup[];
  /** It rings when there are commands. */
  readonly ownDoorbell: SharedArrayBuffer;
  /** One word, which the thread sets once it has let go of its GPUs. */
  readonly stopped: SharedArrayBuffer;
}

/** A thread's answer to being started. */
export type Opened<T> = { readonly opened: T } | { readonly problem: string };

/** A thread that drives one or more GPUs, and the connection to each. */
export class ThreadClient<T = unknown> implements Drainable {
  readonly connections: readonly ClientConnection[];
  readonly #stopped = new Int32Array(new SharedArrayBuffer(4));
  readonly #thread: Worker;
  readonly #ended: Promise<void>;
  readonly #answer: Promise<Opened<T>>;

  constructor(script: URL, options: ThreadOptions, gpus: number) {
    const bell = new Doorbell();
    this.connections = Array.from({ length: gpus }, () => new ClientConnection(bell));
    const connections = this.connections.map(({ setup }) => setup);
    const setup: ThreadSetup = { ...options, connections, ownDoorbell: bell.memory, stopped: this.#stopped.buffer };
    this.#thread = new Worker(script, {
      workerData: setup,
      transferList: connections.map(({ port }) => port),
      // Adapters are selected through the environment, which reaches native code only when it is shared.
      env: SHARE_ENV,
      execArgv: [],
      resourceLimits: HEAP_LIMITS,
    });
    const unguard = guardExit(this);
    let crash = "its thread ended";
    this.#thread.on("error", (error) => (crash = `its thread crashed: ${messageOf(error)}`));
    this.#ended = new Promise((resolve) => {
      this.#thread.once("exit", () => {
        for (const connection of this.connections) connection.endReason = crash;
        unguard();
        new Doorbell(options.doorbell).ring();
        resolve();
      });
    });
    this.#answer = new Promise((resolve) => {
      this.#thread.once("message", resolve);
      void this.#ended.then(() => resolve({ problem: crash }));
    });
  }

  /** Resolves with what the thread says once it has opened `what`. If it cannot, this rejects after the thread's end. */
  async opened(what: string): Promise<T> {
    const answer = await this.#answer;
    if ("problem" in answer) {
      await this.close();
      throw new MillraceError("NO_DEVICE", `cannot open ${what}: ${answer.problem}`, { cause: answer.problem });
    }
    this.#thread.unref();
    return answer.opened;
  }

  beginStop(): void {
    for (const connection of this.connections) connection.beginStop();
  }

  waitUntilStopped(ms: number): boolean {
    return Atomics.wait(this.#stopped, 0, 0, ms) !== "timed-out";
  }

  async close(): Promise<void> {
    this.#thread.ref();
    this.beginStop();
    await this.#ended;
    for (const connection of this.connections) connection.close();
  }
}
