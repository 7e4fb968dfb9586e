import { systemBlas } from "@millrace/kernels";
import type { Runtime } from "@millrace/library";
import { ONE_WORKER } from "../data/empty-tasks.js";
import { type Operands, Product } from "../data/product.js";
import { sharedFloats } from "../data/random.js";
import type { Bench } from "../harness/bench.js";
import { rate, type Scale } from "../harness/trial.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";
import { runNumPy } from "../peers/external.js";

const WITH_BLAS = "one worker, with a BLAS";
const WITHOUT_BLAS = "one worker";
const NUMPY = "NumPy, one thread";
const ALL = "all workers, one product";
const COPIES = "as many independent copies of the kernel";
const PLAIN = "plain JavaScript loop";
const MOST_WORKERS = 16;

/** The plain loop at its best: the inner one runs along rows. */
function multiplyPlainly({ a, b, c }: Operands, side: number): void {
  c.fill(0);
  for (let row = 0; row < side; row++) {
    for (let k = 0; k < side; k++) {
      const factor = a[row * side + k];
      for (let column = 0; column < side; column++) c[row * side + column] += factor * b[k * side + column];
    }
  }
}

/** Each copy has a runtime, a worker and an output to itself, and computes whole products as single tasks. */
async function timeCopies(bench: Bench, copies: number, side: number): Promise<void> {
  const productsEach = 4;
  const problem = new Product(side, side);
  const outputs = Array.from({ length: copies }, () => sharedFloats(side * side));
  const opening = await Promise.allSettled(outputs.map(() => bench.open(ONE_WORKER)));
  const runtimes = opening.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  const runCopy = async (runtime: Runtime, c: Float32Array): Promise<void> => {
    for (let run = 0; run < productsEach; run++) await problem.multiply(runtime, { a: problem.a, b: problem.b, c });
  };
  try {
    for (const outcome of opening) if (outcome.status === "rejected") throw outcome.reason;
    const trial = {
      prepare: (): void => outputs.forEach((c) => problem.samples.invalidate(c)),
      run: (): Promise<unknown> => Promise.all(runtimes.map((runtime, copy) => runCopy(runtime, outputs[copy]))),
      check: (): void => outputs.forEach((c) => problem.samples.check(c)),
    };
    await bench.time(COPIES, trial, {
      scale: rate(copies * productsEach * problem.operations, "GFLOP/s"),
      mostRepeats: 3,
    });
  } finally {
    await Promise.all(runtimes.map((runtime) => runtime.close()));
  }
}

async function timeOneWorker(bench: Bench, problem: Product, scale: Scale): Promise<void> {
  const time = (name: string): Promise<void> =>
    bench.timeOn(name, ONE_WORKER, (runtime) => problem.on(runtime), { scale });
  const blas = systemBlas();
  if (blas === undefined) {
    bench.send({ kind: "absent", value: "BLAS (install OpenBLAS, or name a library in MILLRACE_BLAS)" });
  } else {
    bench.note(`The BLAS is ${blas}.`);
    await time(WITH_BLAS);
  }
  // A worker takes a copy of the environment when it starts.
  process.env.MILLRACE_BLAS = "none";
  await time(WITHOUT_BLAS);
  process.env.MILLRACE_BLAS = blas ?? "none";
}

export const cpuProduct: Workload = {
  name: "cpu-product",
  summary: "the matrix product on CPU workers",
  targets: [
    { claim: "speed of one worker, against a plain JavaScript loop", of: WITHOUT_BLAS, over: PLAIN, atLeast: 8 },
    ...linearAlgebra(
      {
        claim: "speed of one worker with a BLAS, against NumPy on one thread",
        of: WITH_BLAS,
        over: NUMPY,
        atLeast: 0.85,
      },
      { claim: "speed of one worker, against NumPy on one thread", of: WITHOUT_BLAS, over: NUMPY },
    ),
    { claim: "speed of all workers, against independent copies", of: ALL, over: COPIES, atLeast: 0.9 },
  ],
  async run(bench) {
    const workers = Math.min(MOST_WORKERS, bench.machine.cores);
    const small = new Product(bench.size(1024, 96));
    const large = new Product(bench.size(workers > 4 ? 4096 : 2048, 192), bench.settings.tile);
    const scale = rate(small.operations, "GFLOP/s");
    bench.note(`${large.side}² f32 on ${workers} workers, and ${small.side}² for everything else.`);
    bench.note("One worker uses WebAssembly, unless its row says otherwise.");
    await timeOneWorker(bench, small, scale);
    await runNumPy(bench, small.side, { scale });
    if (bench.wants(ALL)) {
      await bench.timeOn(ALL, { gpus: "none", workers }, (runtime) => large.on(runtime), {
        scale: rate(large.operations, "GFLOP/s"),
        mostRepeats: 3,
      });
      await bench.part(COPIES, () => timeCopies(bench, workers, small.side));
    }
    if (!bench.settings.peers || !bench.wants(PLAIN)) return;
    const plainly = small.trial(() => multiplyPlainly(small, small.side));
    await bench.time(PLAIN, plainly, { scale, peer: true, mostRepeats: 1 });
  },
};
