import { fileURLToPath } from "node:url";
import { largeMatrix } from "../data/product.js";
import type { Bench } from "../harness/bench.js";
import { jsonLinesOf, runProgram } from "../harness/programs.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";
import type { FirstRun, FirstRunTimes } from "./first-run-main.js";

const MAIN = fileURLToPath(new URL("./first-run-main.js", import.meta.url));
const WORKS = ["product", "Cholesky"] as const;
const MOST_REPEATS = 3;

const withOpening = (work: string): string => `${work}, with opening the runtime`;

async function measure(bench: Bench, request: FirstRun): Promise<void> {
  const runs: FirstRunTimes[] = [];
  for (let run = 0; run <= bench.repeats(MOST_REPEATS); run++) {
    const output = await runProgram(bench, { file: process.execPath, args: [MAIN, JSON.stringify(request)] });
    runs.push(...jsonLinesOf<FirstRunTimes>(output));
  }
  bench.times(
    request.work,
    runs.map(({ runMs }) => runMs),
  );
  bench.times(
    withOpening(request.work),
    runs.map(({ openMs, runMs }) => openMs + runMs),
  );
}

export const firstRun: Workload = {
  name: "first-run",
  summary: "a new process's first large product, and first Cholesky factorisation",
  targets: WORKS.flatMap((work) =>
    linearAlgebra(
      { claim: `a new process's first ${work}`, of: work, atMost: 500, api: "cuda" },
      { claim: `a new process's first ${withOpening(work)}`, of: withOpening(work) },
    ),
  ),
  async run(bench) {
    const size = largeMatrix(bench);
    bench.note("Each run is a process, timed from its first submit. The cold one leaves compiled code in the cache.");
    for (const work of WORKS.filter((each) => bench.wants(each, withOpening(each)))) {
      await bench.part(work, () => measure(bench, { work, ...size, options: bench.options }));
    }
  },
};
