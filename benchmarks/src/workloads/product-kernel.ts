import { matmul } from "@millrace/kernels";
import { sum } from "d3-array";
import { Product } from "../data/product.js";
import { rate } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const WGSL = "WGSL, by the caller's clock";

export const productKernel: Workload = {
  name: "product-kernel",
  summary: "the product's WGSL kernel on one resident tile",
  needsGpu: true,
  targets: [{ claim: "speed on a 4096 tile, against cuBLAS f32", of: WGSL, over: "PyTorch, cuBLAS", atLeast: 0.7 }],
  async run(bench) {
    const side = bench.side(bench.gpuSize(4096, 128));
    const calls = bench.gpuSize(20, 2);
    const problem = new Product(side);
    const scale = rate(calls * problem.operations, "TFLOP/s");
    bench.note(`${calls} products of ${side}² in a row, with bounds checks on.`);
    await bench.withRuntime(WGSL, { workers: 0 }, async (runtime) => {
      const shape = [side, side];
      const [a, b] = [problem.a, problem.b].map((data) => runtime.buffer({ data, shape, borrow: true }));
      const c = runtime.buffer({ type: "f32", shape });
      const busyMs = (): number => sum(runtime.stats().devices, (device) => device.busyMs);
      const kernelTimes: number[] = [];
      let busyBefore = 0;
      const trial = {
        prepare: (): Promise<void> => runtime.fill(c, 0).done.then(() => void (busyBefore = busyMs())),
        run: (): Promise<void> => {
          for (let call = 0; call < calls; call++) runtime.submit(matmul, { a, b, c }, { tile: side }, { on: "gpu0" });
          return runtime.wait();
        },
        check: async (): Promise<void> => {
          kernelTimes.push(busyMs() - busyBefore);
          problem.samples.check(await runtime.read(c, { into: problem.c }));
        },
      };
      await bench.time(WGSL, trial, { scale });
      bench.times("WGSL, by the GPU's clock", kernelTimes, { scale });
    });
    await runPyTorch(bench, "resident-product", side, { scale: rate(problem.operations, "TFLOP/s") });
  },
};
