import { usableCores } from "@millrace/devices";

/** Beyond this, copies are limited by memory rather than by threads. */
const MAX_COPY_THREADS = 12;

export interface CoreBudget {
  readonly workers: number;
  readonly copyThreads: number;
  /** How many workers stand aside while all the copy threads are busy feeding GPUs. */
  readonly yieldingWorkers: number;
}

/** Shares the cores among workers, copy threads, and the threads that drive `gpus` hardware GPUs. */
export function budgetCores(gpus: number, askedWorkers: number | undefined, cores = usableCores()): CoreBudget {
  // A busy GPU's thread spins, and the runtime's own thread must be free to refill its window.
  const spare = cores - (gpus > 0 ? gpus + 1 : 0);
  const workers = askedWorkers ?? Math.max(1, spare);
  const copyThreads = Math.max(1, Math.min(MAX_COPY_THREADS * Math.max(1, gpus), Math.floor(cores * 0.75)));
  return { workers, copyThreads, yieldingWorkers: gpus > 0 ? Math.max(0, workers + copyThreads - spare) : 0 };
}
