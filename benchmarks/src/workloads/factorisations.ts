import { Cholesky } from "../data/cholesky.js";
import type { Factorisation } from "../data/factorisation.js";
import { Lu } from "../data/lu.js";
import { largeMatrix } from "../data/product.js";
import type { Bench } from "../harness/bench.js";
import { linearAlgebra, type Target, type Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const BORROWED = "borrowed array";

function against(memory: "ordinary" | "pinned"): Target {
  return { claim: `time, against PyTorch from ${memory} tensors`, of: BORROWED, over: `PyTorch, ${memory} tensors` };
}

async function measure(bench: Bench, name: string, problem: Factorisation): Promise<void> {
  await bench.withRuntime(BORROWED, {}, async (runtime) => {
    await bench.time(BORROWED, problem.on(runtime));
    await bench.profile(`${problem.side}² ${name} factorisation`, runtime, problem.on(runtime));
  });
  await bench.sweep(BORROWED, (runtime) => problem.on(runtime));
}

export const cholesky: Workload = {
  name: "cholesky",
  summary: "a large Cholesky factorisation, from a host array to a host array",
  targets: [
    { ...against("ordinary"), atMost: 0.8 },
    ...linearAlgebra({ ...against("pinned"), atMost: 1, api: "cuda" }),
  ],
  async run(bench) {
    const { side, tile } = largeMatrix(bench);
    await measure(bench, "Cholesky", new Cholesky(side, tile));
    await runPyTorch(bench, "cholesky", side, { mostRepeats: 5 });
  },
};

export const lu: Workload = {
  name: "lu",
  summary: "a large LU factorisation with partial pivoting, from a host array to a host array",
  targets: [against("ordinary"), ...linearAlgebra({ ...against("pinned"), atMost: 1.25, api: "cuda" })],
  async run(bench) {
    const { side, tile } = largeMatrix(bench);
    await measure(bench, "LU", new Lu(side, tile));
    await runPyTorch(bench, "lu", side, { mostRepeats: 5 });
  },
};
