import { usableCores } from "@millrace/devices";

/** More copy threads than this gain nothing, because memory bandwidth is then the limit. */
const MAX_COPY_THREADS = 12;
/** A thread takes about 16 MiB, so this keeps the copy threads to an eighth of the host's budget. */
const HOST_BYTES_PER_COPY_THREAD = 128 * 2 ** 20;

export interface CoreBudget {
  readonly workers: number;
  readonly copyThreads: number;
  /** How many workers take no new task while all the copy threads are busy with GPUs' transfers. */
  readonly yieldingWorkers: number;
  /** Whether the workers and the GPUs' threads leave a core to the runtime's own thread. */
  readonly leavesCore: boolean;
}

/** Shares the cores among workers, copy threads, and the threads that drive `gpus` hardware GPUs. */
export function budgetCores(gpus: number, askedWorkers: number | undefined, hostMemory: number): CoreBudget {
  const cores = usableCores();
  // A busy GPU's thread spins, and the runtime's own thread must be free to refill its window.
  const spare = cores - (gpus > 0 ? gpus + 1 : 0);
  const workers = askedWorkers ?? Math.max(1, spare);
  // A GPU's link needs all its copy threads whatever the budget, since borrowed arrays and files feed it too.
  const wanted =
    gpus > 0 ? MAX_COPY_THREADS * gpus : Math.min(MAX_COPY_THREADS, hostMemory / HOST_BYTES_PER_COPY_THREAD);
  const copyThreads = Math.max(1, Math.floor(Math.min(wanted, cores * 0.75)));
  const yieldingWorkers = gpus > 0 ? Math.max(0, workers + copyThreads - spare) : 0;
  return { workers, copyThreads, yieldingWorkers, leavesCore: gpus > 0 && workers <= spare };
}
