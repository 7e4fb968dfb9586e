import type { Arena } from "@millrace/memory";
import type { Executor } from "@millrace/scheduler";

/** An executor whose work goes on in other threads, so that an event loop has to exchange its commands and its news. */
export interface PolledExecutor extends Executor {
  /** Sends the jobs and transfers that it has been given. They may wait until then. */
  flush(): void;
  /** Reports what has happened. True if anything had. */
  poll(): boolean;
  /** Lets its threads drop their hold on shared memory. */
  forget(arena: Arena): void;
  close(): Promise<void>;
  /** Gives back what it caches beside its space's pool. */
  trim?(): void;
  /** For one that stages its transfers: the size of its buffers, and their best rate to the device in bytes a ms. */
  readonly staging?: { readonly bytes: number; readonly fastestUpload: number };
}
