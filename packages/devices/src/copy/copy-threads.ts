import { Worker } from "node:worker_threads";
import type { CopyClient } from "./copier.js";
import { CopyQueue } from "./copy-queue.js";
import { libc } from "./libc.js";

/** The threads that share large copies. They need koffi; without it each client copies on its own thread. */
export class CopyThreads {
  readonly #queue: SharedArrayBuffer | undefined;
  #threads: Worker[] | undefined;
  readonly #exits: Promise<unknown>[] = [];
  #fallbackTimer: NodeJS.Timeout | undefined;

  constructor(
    readonly count: number,
    clients: number,
  ) {
    this.#queue = libc() && CopyQueue.allocate(clients);
  }

  get isParallel(): boolean {
    return this.#queue !== undefined;
  }

  client(client: number): CopyClient {
    return { queue: this.#queue, client };
  }

  /** Starts the threads, once. It is not done in the constructor, because small copies never need them. */
  start(): void {
    const queue = this.#queue;
    if (!queue) return;
    this.#threads ??= Array.from({ length: this.count }, () => {
      const thread = new Worker(new URL("./copy-thread.js", import.meta.url), { workerData: queue, execArgv: [] });
      thread.unref();
      this.#exits.push(new Promise((resolve) => thread.once("exit", resolve)));
      // If a thread fails to start, this thread serves the queue on a timer, so that posted copies still finish.
      return thread.on(
        "error",
        () => (this.#fallbackTimer ??= setInterval(() => new CopyQueue(queue).work(), 1).unref()),
      );
    });
  }

  async close(): Promise<void> {
    // The threads are asked to exit, not terminated: one that is terminated while it loads leaks its open files.
    if (this.#queue) new CopyQueue(this.#queue).close();
    for (const thread of this.#threads ?? []) thread.ref();
    await Promise.all(this.#exits);
    clearInterval(this.#fallbackTimer);
  }
}
