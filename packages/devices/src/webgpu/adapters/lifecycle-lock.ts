import PQueue from "p-queue";

const queue = new PQueue({ concurrency: 1 });

/**
 * Runs `work` once all earlier work has settled. Devices are opened and closed this way, because Dawn fails now and
 * then when threads create instances at once, and because selecting a card borrows the process's environment.
 */
export function oneAtATime<T>(work: () => Promise<T>): Promise<T> {
  return queue.add(work);
}
