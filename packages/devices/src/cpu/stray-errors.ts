import { AsyncLocalStorage, executionAsyncResource } from "node:async_hooks";
import type { WorkerWarning } from "./protocol.js";
import { describeThrown, packThrown } from "./thrown.js";

interface RunningJob {
  readonly kernel: string;
}

/**
 * Sorts a worker's uncaught errors by the job whose timer, promise or callback they came from. One from the job that is
 * running ends the thread, since that job may never settle now. One from a finished job is only a warning.
 */
export class StrayErrors {
  readonly #origin = new AsyncLocalStorage<RunningJob>();
  #running: RunningJob | undefined;

  constructor(warn: (warning: WorkerWarning) => void) {
    const { exit } = process;
    const onError = (thrown: unknown, how: NodeJS.UncaughtExceptionOrigin): void => {
      // A body that listens for these itself has dealt with it.
      if (process.listenerCount("uncaughtException") > 1) return;
      const origin = this.#origin.getStore();
      if (origin !== undefined && this.#concernsRunningJob(origin, how)) {
        // Node now ends the thread in its own way, which goes through both of these.
        process.off("uncaughtException", onError);
        process.exit = exit;
        return process.nextTick(() => {
          throw thrown;
        });
      }
      const source = origin ? `a finished task of ${origin.kernel}` : "a task";
      warn({
        warning: `something that ${source} left running failed: ${describeThrown(thrown)}`,
        thrown: packThrown(thrown),
      });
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

  /** A kernel may keep a connection from one task to the next. Its callbacks then seem to be those of the first. */
  #concernsRunningJob(origin: RunningJob, how: NodeJS.UncaughtExceptionOrigin): boolean {
    if (origin === this.#running) return true;
    const isTimer = ["Timeout", "Immediate"].includes(executionAsyncResource().constructor?.name);
    return origin.kernel === this.#running?.kernel && how === "uncaughtException" && !isTimer;
  }
}
