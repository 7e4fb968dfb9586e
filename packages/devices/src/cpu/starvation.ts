/**
 * A worker whose batch takes a few microseconds, and has not moved for `afterMs`, is probably waiting for a core. By
 * `untilMs`, a time slice or two, it would have had one, so the batch is just slow.
 */
export const STARVED = { afterMs: 0.05, untilMs: 8, pendingForEachWorker: 6 };

export interface WorkerProgress {
  readonly jobs: { readonly length: number };
  /** The predicted time of its jobs. */
  readonly backlogMs: number;
  /** When it last started on a job. */
  readonly progressAt: number;
}

/** Whether tasks are piling up behind a worker that the system is keeping off its core. */
export function hasStarvedWorker(workers: readonly WorkerProgress[], pendingTasks: number, now: number): boolean {
  if (pendingTasks < STARVED.pendingForEachWorker * workers.length) return false;
  for (const { jobs, backlogMs, progressAt } of workers) {
    const stillMs = now - progressAt;
    if (jobs.length > 0 && backlogMs < STARVED.afterMs && stillMs > STARVED.afterMs && stillMs < STARVED.untilMs)
      return true;
  }
  return false;
}
