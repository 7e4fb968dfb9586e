import { AsyncLocalStorage, executionAsyncResource } from "node:async_hooks";
import type { WorkerWarning } from "./protocol.js";
import { describeThrown, packThrown } from "./thrown.js";

interface RunningJob {
  readonly kernel: string;
}

/**
 * Traces each of a worker's uncaught errors to the job whose timer, promise or callback threw it. An error from the
 * running job ends the thread, since that job may never settle now. An error from a finished job is only a warning.
 */
export class StrayErrors {
  readonly #origin = new AsyncLocalStorage<RunningJob>();
  #running: RunningJob | undefined;

  constructor(warn: (warning: WorkerWarning) => void) {
    const { exit } = process;
    const onError = (thrown: unknown, how: NodeJS.UncaughtExceptionOrigin): void => {
      // If a body has added an `uncaughtException` listener of its own, that listener deals with the error.
      if (process.listenerCount("uncaughtException") > 1) return;
      const origin = this.#origin.getStore();
      if (origin !== undefined && this.#concernsRunningJob(origin, how)) {
        // Rethrow, so that Node ends the thread as usual. That needs this listener gone and the real `process.exit`.
        process.off("uncaughtException", onError);
        process.exit = exit;
        return process.nextTick(() => {
          throw thrown;
        });
      }
      warn(strayWarning(origin?.kernel, thrown));
    };
    process.on("uncaughtException", onError);

    process.exit = (status) => {
      const origin = this.#origin.getStore();
      const isStray = origin !== undefined && this.#running !== undefined && origin !== this.#running;
      if (isStray) throw new Error("it called process.exit() while another task was running");
      return exit(status);
    };
  }

  /** Whatever is scheduled from here on belongs to a new job. */
  enterJob(kernel: string): void {
    this.#origin.enterWith((this.#running = { kernel }));
  }

  leaveJob(): void {
    this.#running = undefined;
  }

  #concernsRunningJob(origin: RunningJob, how: NodeJS.UncaughtExceptionOrigin): boolean {
    return origin === this.#running || (origin.kernel === this.#running?.kernel && mayBeFromKeptConnection(how));
  }
}

/**
 * A kernel may keep a connection open from one job to the next, and its callbacks are then traced to the job that opened
 * it. So an exception from an earlier job concerns the kernel's running job too, unless a timer threw it.
 */
export function mayBeFromKeptConnection(how: NodeJS.UncaughtExceptionOrigin): boolean {
  return how === "uncaughtException" && !["Timeout", "Immediate"].includes(executionAsyncResource().constructor?.name);
}

export function strayWarning(kernel: string | undefined, thrown: unknown): WorkerWarning {
  const source = kernel === undefined ? "a task" : `a finished task of ${kernel}`;
  return {
    warning: `something that ${source} left running failed: ${describeThrown(thrown)}`,
    thrown: packThrown(thrown),
  };
}
