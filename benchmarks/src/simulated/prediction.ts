import { describeMachine } from "@millrace/scheduler";
import { largeProduct } from "../data/product.js";
import type { Workload } from "../harness/workload.js";
import { simulateProduct } from "./matrices.js";

const MEASURED = "measured";
const SIMULATED = "simulated, from this machine's costs";

export const prediction: Workload = {
  name: "prediction",
  summary: "how well the simulator predicts the large product on this machine",
  needsGpu: true,
  targets: [{ claim: "simulated time, against measured", of: SIMULATED, over: MEASURED, within: 0.15 }],
  async run(bench) {
    const problem = largeProduct(bench);
    await bench.withRuntime(MEASURED, {}, async (runtime) => {
      await bench.time(MEASURED, problem.on(runtime));
      const machine = describeMachine(runtime);
      const { makespan } = simulateProduct(problem.side, { machine }, problem.tile);
      bench.value(SIMULATED, "ms", makespan * 1000);
      bench.note(`The GPUs were described as ${JSON.stringify(machine.gpus)}.`);
    });
  },
};
