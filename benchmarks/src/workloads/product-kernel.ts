import { matmul } from "@millrace/kernels";
import type { Runtime } from "@millrace/library";
import { sum } from "d3-array";
import { Product } from "../data/product.js";
import type { Bench } from "../harness/bench.js";
import { againstDawn, ON_GPU, timeThroughEachApi } from "../harness/gpu-apis.js";
import { rate, type Scale, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const WGSL = "WGSL, by the caller's clock";

function residentProducts(runtime: Runtime, problem: Product, calls: number): Trial {
  const shape = [problem.side, problem.side];
  const [a, b] = [problem.a, problem.b].map((data) => runtime.buffer({ data, shape, borrow: true }));
  const c = runtime.buffer({ type: "f32", shape });
  return {
    prepare: () => runtime.fill(c, 0).done,
    run: () => {
      for (let call = 0; call < calls; call++) runtime.submit(matmul, { a, b, c }, { tile: problem.side }, ON_GPU);
      return runtime.wait();
    },
    check: async () => problem.samples.check(await runtime.read(c, { into: problem.c })),
  };
}

async function timeByBothClocks(bench: Bench, runtime: Runtime, trial: Trial, scale: Scale): Promise<void> {
  const busyMs = (): number => sum(runtime.stats().devices, (device) => device.busyMs);
  const kernelTimes: number[] = [];
  let busyBefore = 0;
  const prepare = async (): Promise<void> => {
    await trial.prepare?.();
    busyBefore = busyMs();
  };
  const check = (): unknown => {
    kernelTimes.push(busyMs() - busyBefore);
    return trial.check();
  };
  await bench.time(WGSL, { prepare, run: trial.run, check }, { scale });
  bench.times("WGSL, by the GPU's clock", kernelTimes, { scale });
}

export const productKernel: Workload = {
  name: "product-kernel",
  summary: "the product's WGSL kernel on one resident tile",
  needsGpu: true,
  targets: [
    againstDawn("product"),
    { claim: "speed on a 4096 tile, against cuBLAS f32", of: WGSL, over: "PyTorch, cuBLAS", atLeast: 0.7 },
  ],
  async run(bench) {
    const side = bench.side(bench.gpuSize(4096, 128));
    const calls = bench.gpuSize(20, 2);
    const problem = new Product(side);
    const scale = rate(calls * problem.operations, "TFLOP/s");
    const trialOn = (runtime: Runtime): Trial => residentProducts(runtime, problem, calls);
    bench.note(`${calls} products of ${side}² in a row, with bounds checks on.`);
    if (bench.wants(WGSL)) {
      await bench.withRuntime(WGSL, { workers: 0 }, (runtime) =>
        timeByBothClocks(bench, runtime, trialOn(runtime), scale),
      );
    }
    await timeThroughEachApi(bench, trialOn, { scale });
    await runPyTorch(bench, "resident-product", side, { scale: rate(problem.operations, "TFLOP/s") });
  },
};
