import { GROWTH_PATTERNS } from "../data/growth-patterns.js";
import { expectEqual } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const larger = (name: string): string => `${name}, ten times as many`;

export const growth: Workload = {
  name: "growth",
  summary: "how time grows with the number of tiles, failures, scopes and waits",
  // The bound is above 10 because indexes add a logarithmic factor, and a larger heap is slower to collect. Quadratic
  // growth would give 100.
  targets: Object.keys(GROWTH_PATTERNS).map((name) => ({
    claim: `time for ten times the work: ${name}`,
    of: larger(name),
    over: name,
    atMost: 15,
  })),
  async run(bench) {
    const steps = bench.size(2000, 100);
    bench.note(`${steps} steps of each pattern and then ${10 * steps}, on one worker.`);
    for (const [name, pattern] of Object.entries(GROWTH_PATTERNS)) {
      await bench.withRuntime(name, { gpus: "none", workers: 1 }, async (runtime) => {
        for (const [title, n] of [[name, steps] as const, [larger(name), 10 * steps] as const]) {
          const run = (): Promise<void> => {
            const scope = runtime.scope();
            return pattern(scope, n, runtime).finally(() => scope.close());
          };
          const check = (): void => expectEqual(runtime.stats().pending, 0, "the count of pending tasks");
          await bench.time(title, { run, check }, { mostRepeats: 3 });
        }
      });
    }
  },
};
