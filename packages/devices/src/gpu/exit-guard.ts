import { libc } from "../copy/libc.js";

/** How long an exiting process waits for kernels that are still running. */
let drainTimeoutMs = 10_000;
const SHORT_DRAIN_TIMEOUT_MS = 200;

export interface Drainable {
  /** Asks the thread to finish its work and let go of its devices. */
  beginStop(): void;
  /** Blocks until the thread has released the device. Returns false if that takes longer than `ms`. */
  waitUntilStopped(ms: number): boolean;
}

const open = new Set<Drainable>();

// Node terminates threads at exit, and one that ends with a WebGPU promise pending aborts the process.
function drainAll(status: number): void {
  for (const device of open) device.beginStop();
  const deadline = performance.now() + drainTimeoutMs;
  for (const device of open) {
    if (!device.waitUntilStopped(deadline - performance.now())) libc()?.exitNow(Number(process.exitCode ?? status));
  }
}

/**
 * Makes the process wait only briefly for running kernels at exit. If one is still running then, the process ends at
 * once, and skips the exit hooks that were added after a GPU was opened.
 */
export function abandonGpusAtExit(): void {
  drainTimeoutMs = SHORT_DRAIN_TIMEOUT_MS;
}

/** Drains the device when the process exits, until the returned function is called. */
export function guardExit(device: Drainable): () => void {
  if (open.size === 0) process.on("exit", drainAll);
  open.add(device);
  return () => {
    open.delete(device);
    if (open.size === 0) process.off("exit", drainAll);
  };
}
