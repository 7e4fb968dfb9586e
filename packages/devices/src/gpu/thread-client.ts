import type { Worker } from "node:worker_threads";
import { MillraceError } from "@millrace/base";
import type { CopyClient } from "../copy/copier.js";
import { Doorbell } from "../doorbell.js";
import { ClientConnection, type ConnectionSetup } from "./connection.js";
import { type Drainable, guardExit } from "./exit-guard.js";
import type { GpuWorker } from "./gpu-worker.js";

export interface ThreadOptions {
  /** The runtime's. */
  readonly doorbell: SharedArrayBuffer;
  readonly copier: CopyClient;
  readonly epoch: bigint;
  readonly check: boolean;
}

/** What every GPU's thread is sent. */
export interface ThreadSetup extends ThreadOptions {
  /** One for each GPU that it drives. */
  readonly connections: readonly ConnectionSetup[];
  /** It rings when there are commands. */
  readonly ownDoorbell: SharedArrayBuffer;
  /** One word, which the thread sets once it has let go of its GPUs. */
  readonly stopped: SharedArrayBuffer;
}

/** A thread's answer to its setup. */
export type Opened<T> = { readonly opened: T } | { readonly problem: string };

/** A thread that drives one or more GPUs, and the connection to each. */
export class ThreadClient<T = unknown> implements Drainable {
  readonly connections: readonly ClientConnection[];
  readonly #stopped = new Int32Array(new SharedArrayBuffer(4));
  readonly #thread: Worker;
  readonly #ended: Promise<string>;
  readonly #answer: Promise<Opened<T>>;

  constructor({ thread, ended }: GpuWorker, options: ThreadOptions, gpus: number) {
    const bell = new Doorbell();
    this.connections = Array.from({ length: gpus }, () => new ClientConnection(bell));
    const connections = this.connections.map(({ setup }) => setup);
    const setup: ThreadSetup = { ...options, connections, ownDoorbell: bell.memory, stopped: this.#stopped.buffer };
    this.#thread = thread;
    thread.ref();
    thread.postMessage(
      setup,
      connections.map(({ port }) => port),
    );
    const unguard = guardExit(this);
    this.#ended = ended.then((reason) => {
      for (const connection of this.connections) connection.endReason = reason;
      unguard();
      new Doorbell(options.doorbell).ring();
      return reason;
    });
    this.#answer = new Promise((resolve) => {
      thread.once("message", resolve);
      void this.#ended.then((problem) => resolve({ problem }));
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
