import { Worker } from "node:worker_threads";
import type { CopierSeat } from "./copier.js";
import { JobBoard } from "./job-board.js";
import { libc } from "./libc.js";

/** The threads that share large copies. They need koffi; without it each client copies on its own thread. */
export class CopyThreads {
  readonly #board: SharedArrayBuffer | undefined;
  #threads: Worker[] | undefined;
  readonly #exits: Promise<unknown>[] = [];
  #standIn: NodeJS.Timeout | undefined;

  constructor(
    readonly count: number,
    clients: number,
  ) {
    this.#board = libc() && JobBoard.allocate(clients);
  }

  get isParallel(): boolean {
    return this.#board !== undefined;
  }

  seat(client: number): CopierSeat {
    return { board: this.#board, client };
  }

  /** A runtime that only moves small buffers never needs to call this. */
  start(): void {
    const board = this.#board;
    if (!board) return;
    this.#threads ??= Array.from({ length: this.count }, () => {
      const thread = new Worker(new URL("./copy-thread.js", import.meta.url), { workerData: board, execArgv: [] });
      thread.unref();
      this.#exits.push(new Promise((resolve) => thread.once("exit", resolve)));
      // Posted jobs must finish even if no thread could start.
      return thread.on("error", () => (this.#standIn ??= setInterval(() => new JobBoard(board).work(), 1).unref()));
    });
  }

  async close(): Promise<void> {
    // They are asked to end, because a thread that is terminated while it loads leaks its open files.
    if (this.#board) new JobBoard(this.#board).close();
    for (const thread of this.#threads ?? []) thread.ref();
    await Promise.all(this.#exits);
    clearInterval(this.#standIn);
  }
}
