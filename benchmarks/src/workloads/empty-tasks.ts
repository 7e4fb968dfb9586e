import { emptyTasks as submitEmptyTasks, ONE_WORKER, OUTPUTS } from "../data/empty-tasks.js";
import { perTask } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { PISCINA, runPiscina } from "../peers/piscina.js";
import { runStarPu, STARPU } from "../peers/starpu.js";

const PATTERNS = ["independent", "chained"] as const;

export const emptyTasks: Workload = {
  name: "empty-tasks",
  summary: "the time for each empty CPU task with three buffers",
  targets: PATTERNS.flatMap((pattern) => [
    { claim: `time, ${pattern}, against StarPU`, of: pattern, over: STARPU, atMost: 0.5 },
    { claim: `time, ${pattern}, against piscina`, of: pattern, over: PISCINA[pattern], atMost: 0.1 },
  ]),
  async run(bench) {
    const tasks = bench.size(50_000, 2000);
    bench.note(
      `${tasks} tasks on one worker, and a twentieth as many for piscina. Chained tasks update the same three ` +
        `buffers, as in StarPU's benchmark, which has no independent form; independent ones read two and update ` +
        `one of ${OUTPUTS}.`,
    );
    for (const pattern of PATTERNS) {
      await bench.timeOn(pattern, ONE_WORKER, (runtime) => submitEmptyTasks(runtime, pattern, tasks), {
        scale: perTask(tasks),
      });
    }
    if (!bench.settings.peers) return;
    await bench.part("StarPU", () => runStarPu(bench, tasks));
    await bench.part("piscina", () => runPiscina(bench, tasks / 20));
  },
};
