import { FixedQueue, Piscina } from "piscina";
import { sharedFloats } from "../data/random.js";
import type { Bench } from "../harness/bench.js";
import { expectEqual, perTask } from "../harness/trial.js";

export const PISCINA = { independent: "piscina, independent", chained: "piscina, chained" };

/** Empty tasks on one worker. The buffers are shared once, and a task carries only their numbers. */
export async function runPiscina(bench: Bench, tasks: number): Promise<void> {
  const pool = new Piscina<number[], number>({
    filename: new URL("./piscina-task.js", import.meta.url).href,
    minThreads: 1,
    maxThreads: 1,
    taskQueue: new FixedQueue(),
    workerData: [sharedFloats(1), sharedFloats(1), sharedFloats(1)],
  });
  let elements = 0;
  const runOne = async (): Promise<void> => {
    const found = await pool.run([0, 1, 2]);
    elements += found;
  };
  const time = (name: string, run: () => Promise<unknown>): Promise<void> =>
    bench.time(
      name,
      { prepare: () => (elements = 0), run, check: () => expectEqual(elements, 3 * tasks, "the elements counted") },
      { scale: perTask(tasks), peer: true },
    );
  try {
    await time(PISCINA.independent, () => Promise.all(Array.from({ length: tasks }, runOne)));
    await time(PISCINA.chained, async () => {
      for (let task = 0; task < tasks; task++) await runOne();
    });
  } finally {
    await pool.destroy();
  }
}
