import { cholesky } from "@millrace/kernels";
import { createSimulation, type MachineDescription, type SimulationResult } from "@millrace/library";
import { cluster, type Workload } from "../harness/workload.js";
import { simulateCholesky } from "./matrices.js";

const HOSTS = 8;
const GPUS_IN_A_HOST = 4;
/** 100 Gbit/s. */
const NETWORK_GBPS = 12.5;

/** The program's host and its agents, all alike, with the simulator's default card under CUDA and no CPU workers. */
function hostsOfCards(count: number): MachineDescription {
  const computer = { gpus: [{ count: GPUS_IN_A_HOST, api: "cuda" as const }], cpu: { workers: 0 } };
  return { version: 1, ...computer, agents: [{ ...computer, count: count - 1 }], network: { GBps: NETWORK_GBPS } };
}

/** By where the matrix starts and ends. */
const CASES: Record<string, (side: number, machine: MachineDescription) => SimulationResult> = {
  "from and to the program's host": (side, machine) => simulateCholesky(side, { machine }),
  "made and left on the GPUs"(side, machine) {
    const simulation = createSimulation({ machine });
    simulation.submit(cholesky, { a: simulation.buffer({ name: "a", type: "f32", shape: [side, side] }) });
    return simulation.run();
  },
};

const timeOn = (hosts: number, where: string): string => `simulated ${hosts} host${hosts > 1 ? "s" : ""}, ${where}`;
const LOWER_BOUND = `simulated lower bound of ${HOSTS} hosts`;

export const simulatedHosts: Workload = {
  name: "simulated-hosts",
  summary: `a 131072² Cholesky on ${HOSTS} simulated hosts of ${GPUS_IN_A_HOST} GPUs, at 100 Gbit/s`,
  targets: Object.keys(CASES).flatMap((where) =>
    cluster(
      {
        claim: `simulated speed of ${HOSTS} hosts against one, ${where}`,
        of: timeOn(1, where),
        over: timeOn(HOSTS, where),
      },
      {
        claim: `simulated time of ${HOSTS} hosts against the lower bound, ${where}`,
        of: timeOn(HOSTS, where),
        over: LOWER_BOUND,
      },
    ),
  ),
  async run(bench) {
    const side = bench.side(bench.size(131_072, 8192));
    const triangleMs = (4 * side * (side + 1)) / 2 / (NETWORK_GBPS * 1e6);
    bench.note(
      `Every figure is simulated: a ${side}² f32 Cholesky, with ${GPUS_IN_A_HOST} of the simulator's default cards ` +
        "under CUDA on each host. The program runs on one of the hosts, and its own time is left out.",
    );
    bench.note(
      "The lower bound has free transfers. The lower triangle alone takes " +
        `${Math.round(triangleMs)} ms to pass through one host's interface.`,
    );
    let lowerBound = Infinity;
    for (const [where, simulate] of Object.entries(CASES)) {
      const [one, all] = [1, HOSTS].map((count) => simulate(side, hostsOfCards(count)));
      bench.value(timeOn(1, where), "ms", one.makespan * 1000);
      bench.value(timeOn(HOSTS, where), "ms", all.makespan * 1000);
      bench.value(`simulated network traffic, ${where}`, "MiB", (all.networkBytes ?? 0) / 2 ** 20);
      lowerBound = Math.min(lowerBound, all.lowerBound);
    }
    bench.value(LOWER_BOUND, "ms", lowerBound * 1000);
  },
};
