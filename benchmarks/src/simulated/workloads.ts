import { type PolicyName, simulateWorkflow } from "@millrace/library";
import { mean } from "d3-array";
import type { Workload } from "../harness/workload.js";
import { gpusAlone, simulateCholesky, simulateProduct } from "./matrices.js";
import { generatedWorkflow } from "./workflows.js";

const POLICIES: readonly PolicyName[] = ["auto", "heft", "eager", "steal", "data-aware", "locality"];
const GPU_COUNTS = [1, 2, 4, 8];
const CHOLESKY_GPUS = 4;
const NOTE = "Every figure is simulated, with the simulator's default GPU and a link of its own for each GPU.";

const productOn = (gpus: number): string => `simulated product, ${gpus} GPU${gpus > 1 ? "s" : ""}`;
const choleskyTime = (policy: PolicyName): string => `simulated Cholesky, ${policy}`;
const choleskyBytes = (policy: PolicyName): string => `simulated Cholesky, moved by ${policy}`;
const againstHeft = (policy: PolicyName): string => `simulated graphs, ${policy} against heft`;

export const simulatedScaling: Workload = {
  name: "simulated-scaling",
  summary: "a 65536² product on 1 to 8 simulated GPUs",
  targets: GPU_COUNTS.slice(1).map((gpus) => ({
    claim: `simulated speed of ${gpus} GPUs, against one`,
    of: productOn(1),
    over: productOn(gpus),
    atLeast: gpus === 8 ? 7 : undefined,
  })),
  async run(bench) {
    const side = bench.size(65_536, 16_384);
    bench.note(`${side}² f32, from host arrays back to a host array. ${NOTE}`);
    for (const gpus of GPU_COUNTS) {
      bench.value(productOn(gpus), "ms", simulateProduct(side, { machine: gpusAlone(gpus) }).makespan * 1000);
    }
  },
};

export const simulatedPolicies: Workload = {
  name: "simulated-policies",
  summary: "every policy on a simulated Cholesky over 4 GPUs, and on generated graphs",
  targets: [
    {
      claim: "simulated bytes of auto, against steal",
      of: choleskyBytes("auto"),
      over: choleskyBytes("steal"),
      atMost: 0.5,
    },
    {
      claim: "simulated time of auto, against steal",
      of: choleskyTime("auto"),
      over: choleskyTime("steal"),
      atMost: 1,
    },
    { claim: "simulated bytes of auto, against locality", of: choleskyBytes("auto"), over: choleskyBytes("locality") },
    { claim: "auto's mean simulated makespan, against heft's", of: againstHeft("auto"), atMost: 103 },
  ],
  async run(bench) {
    const side = bench.side(bench.size(65_536, 8192));
    const workflows = Array.from({ length: bench.size(180, 6) }, (_, seed) => generatedWorkflow(seed));
    bench.note(`A ${side}² Cholesky on ${CHOLESKY_GPUS} GPUs. ${NOTE}`);
    bench.note(`${workflows.length} generated graphs of 30 to 200 tasks, on 2 to 8 processors with direct links.`);
    const byHeft = workflows.map((workflow) => simulateWorkflow(workflow, { policy: "heft" }).makespan);
    for (const policy of POLICIES) {
      const { makespan, bytesMoved } = simulateCholesky(side, { policy, machine: gpusAlone(CHOLESKY_GPUS) });
      bench.value(choleskyTime(policy), "ms", makespan * 1000);
      bench.value(choleskyBytes(policy), "MiB", bytesMoved / 2 ** 20);
      if (policy === "heft") continue;
      const ratios = workflows.map((workflow, at) => simulateWorkflow(workflow, { policy }).makespan / byHeft[at]);
      bench.value(againstHeft(policy), "%", 100 * (mean(ratios) ?? NaN));
    }
  },
};
