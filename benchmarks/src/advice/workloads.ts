import type { Runtime, RuntimeOptions } from "@millrace/library";
import { driverOf, ONE_WORKER, startCluster, withProcesses } from "../cluster/agents.js";
import type { Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { CPU_CASES } from "./cpu-cases.js";
import { GPU_CASES } from "./gpu-cases.js";
import { graphTrial, wait } from "./graphs.js";
import { type Case, COLUMNS, holdAgainstRerun, targetOf } from "./method.js";

const ON_AGENTS = { name: "chains on one agent; another agent", change: "agent" } as const;

function workloadOf(name: string, where: string, cases: readonly Case[]): Workload {
  return {
    name,
    summary: `a recording's predictions against real reruns, on ${where}`,
    columns: COLUMNS,
    targets: cases.map(targetOf),
    async run(bench) {
      bench.note("All times are the spans of recorded runs. The replay is the simulator's with nothing changed.");
      for (const each of cases.filter((one) => bench.wants(targetOf(one).of))) {
        await bench.part(each.name, () => holdAgainstRerun(bench, each, each.prepare(bench)));
      }
    },
  };
}

export const advice = workloadOf("advice", "CPU workers", CPU_CASES);
export const adviceGpu: Workload = { ...workloadOf("advice-gpu", "a GPU", GPU_CASES), needsGpu: true };

export const adviceCluster: Workload = {
  name: "advice-cluster",
  summary: "a recording's predictions against real reruns, on agents",
  columns: COLUMNS,
  targets: [targetOf(ON_AGENTS)],
  run: (bench) =>
    withProcesses(bench, ON_AGENTS.name, async (processes) => {
      // Every free agent joins a run, so each number of agents has a server of its own.
      const driverWith = async (count: number): Promise<RuntimeOptions> => {
        const agents = ["a", "b"].slice(0, count).map((name) => ({ name, flags: ONE_WORKER }));
        return driverOf(await startCluster(bench, processes, agents), count);
      };
      const [options, changed] = await Promise.all([1, 2].map(driverWith));
      const [chains, steps] = [8, bench.size(8, 1)];
      const trialOn = (runtime: Runtime): Trial =>
        graphTrial(runtime, { count: chains + 1, length: 2 ** 16 }, (submit) => {
          for (let task = 0; task < chains * steps; task++) submit(wait, 0, 1 + (task % chains), 10);
        });
      await holdAgainstRerun(bench, ON_AGENTS, { options, trialOn }, changed);
    }),
};
