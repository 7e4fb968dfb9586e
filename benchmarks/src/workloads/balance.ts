import { join } from "node:path";
import { createSimulation, describeMachine, type RuntimeOptions } from "@millrace/library";
import { largeProduct } from "../data/product.js";
import { timeOnce } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const ALONE = "GPU alone, warm";
const SIMULATED = "GPU alone, simulated";
const CALIBRATED = "all workers, calibrated";
const ALONE_FIRST = "GPU alone, first run";
const FIRST = "all workers, first run";
const FIRST_RUNS = 2;

export const balance: Workload = {
  name: "balance",
  summary: "what CPU workers do to the large product's time, and how well it is simulated",
  needsGpu: true,
  targets: [
    { claim: "time with all workers, calibrated, against the GPU alone", of: CALIBRATED, over: ALONE, atMost: 1.05 },
    { claim: "the same on a first run with no stored costs", of: FIRST, over: ALONE_FIRST, atMost: 1.25 },
    { claim: "the simulated time of the GPU alone, against the real one", of: SIMULATED, over: ALONE, within: 0.15 },
  ],
  async run(bench) {
    const problem = largeProduct(bench);
    const costs = join(bench.run.scratch, "costs.json");
    bench.note("A first run is the first of a new runtime. A calibrated runtime starts from an earlier one's costs.");
    await bench.withRuntime(ALONE, { workers: 0 }, async (runtime) => {
      await bench.time(ALONE, problem.on(runtime));
      const { policy, window } = bench.options;
      const simulation = createSimulation({ machine: describeMachine(runtime), policy, window });
      bench.value(SIMULATED, "ms", problem.simulate(simulation));
      bench.note("The simulator is given the kernel times and link speeds that the runtime measured in those runs.");
    });

    const firstRuns: Record<string, number[]> = { [ALONE_FIRST]: [], [FIRST]: [] };
    const runFirst = (name: string, options: RuntimeOptions): Promise<void> =>
      bench.withRuntime(name, options, async (runtime) => firstRuns[name].push(await timeOnce(problem.on(runtime))));
    for (let run = bench.repeats(FIRST_RUNS); run > 0; run--) {
      await runFirst(ALONE_FIRST, { workers: 0 });
      await runFirst(FIRST, { costs: run === 1 ? costs : false });
    }
    for (const [name, times] of Object.entries(firstRuns)) if (times.length > 0) bench.value(name, "ms", ...times);

    await bench.timeOn(CALIBRATED, { costs }, (runtime) => problem.on(runtime));
  },
};
