import type { Arena } from "@millrace/memory";
import type { Executor } from "@millrace/scheduler";

/** An executor whose work goes on in other threads, so that an event loop has to exchange its commands and its news. */
export interface PolledExecutor extends Executor {
  /** Sends the jobs and transfers that it has been given. They may wait until then. */
  flush(): void;
  /** Reports what has happened. True if anything had. A quick poll may leave out lanes that have no jobs. */
  poll(isQuick?: boolean): boolean;
  /** Whether it has a report that should not wait, because it can hold little work. It must be very cheap. */
  readonly hasUrgentNews?: boolean;
  /** Lets its threads drop their hold on shared memory. */
  forget(arena: Arena): void;
  close(): Promise<void>;
  /** Gives back what it caches beside its space's pool. */
  trim?(): void;
  /** For one that stages its transfers: the size of its buffers, and their best rate to the device in bytes a ms. */
  readonly staging?: { readonly bytes: number; readonly fastestUpload: number };
}
