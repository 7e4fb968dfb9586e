import type { Runtime } from "@millrace/library";
import { sum } from "d3-array";
import { type ProductParams, ResidentProduct } from "../data/resident-product.js";
import type { Bench } from "../harness/bench.js";
import { againstDawn, timeThroughEachApi } from "../harness/gpu-apis.js";
import { rate, type Scale, type Trial } from "../harness/trial.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const DEFAULT = "f32";
const PLAIN = "WGSL";
const DOUBLE = "f64";
const CUBLAS = "PyTorch, cuBLAS";
const CUBLAS_DOUBLE = "PyTorch, cuBLAS f64";
const SAMPLES = 256;

const speedOf = (kernel: string): string => `${kernel}, by the caller's clock`;
const errorOf = (figure: string): string => `${figure}, largest error`;

async function timeByBothClocks(
  bench: Bench,
  name: string,
  runtime: Runtime,
  trial: Trial,
  scale: Scale,
): Promise<void> {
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
  await bench.time(speedOf(name), { prepare, run: trial.run, check }, { scale });
  bench.times(`${name}, by the GPU's clock`, kernelTimes, { scale });
}

export const productKernel: Workload = {
  name: "product-kernel",
  summary: "the product's kernels on one resident tile: tensor cores, plain f32 and f64",
  needsGpu: true,
  targets: [
    againstDawn("product"),
    ...linearAlgebra(
      { claim: "speed on a 4096 tile, against cuBLAS f32", of: speedOf(DEFAULT), over: CUBLAS },
      { claim: "largest error in f32, against cuBLAS's", of: errorOf(DEFAULT), over: errorOf(CUBLAS) },
      { claim: "speed without tensor cores, against cuBLAS f32", of: speedOf(PLAIN), over: CUBLAS, atLeast: 0.7 },
      { claim: "largest error without tensor cores, against cuBLAS's", of: errorOf(PLAIN), over: errorOf(CUBLAS) },
      {
        claim: "speed in f64, against cuBLAS f64",
        of: speedOf(DOUBLE),
        over: CUBLAS_DOUBLE,
        atLeast: 0.6,
        api: "cuda",
      },
      { claim: "largest error in f64, against cuBLAS's", of: errorOf(DOUBLE), over: errorOf(CUBLAS_DOUBLE) },
    ),
  ],
  async run(bench) {
    const side = bench.side(bench.gpuSize(4096, 128));
    const calls = bench.gpuSize(20, 2);
    const shape = { rows: side, inner: side, columns: side };
    const single = new ResidentProduct(shape, "f32", SAMPLES);
    const scale = rate(calls * single.operations, "TFLOP/s");
    const plain = { tile: side, tensorCores: 0 };
    bench.note(
      `${calls} products of ${side}² in a row. WGSL is f32 without tensor cores. An error is against |A|·|B|, over ${SAMPLES} entries.`,
    );
    await bench.withRuntime("product-kernel", { workers: 0 }, async (runtime) => {
      const measure = async (name: string, problem: ResidentProduct, params: ProductParams): Promise<void> => {
        if (!bench.wants(speedOf(name), errorOf(name))) return;
        const trial = problem.on(runtime, calls, params);
        await bench.part(name, async () => {
          await timeByBothClocks(bench, name, runtime, trial, scale);
          bench.value(errorOf(name), "×", trial.largestError());
        });
        trial.dispose();
      };
      await measure(DEFAULT, single, { tile: side });
      await measure(PLAIN, single, plain);
      if (runtime.devices[0].hasF64) await measure(DOUBLE, new ResidentProduct(shape, "f64", SAMPLES), { tile: side });
      else bench.send({ kind: "absent", value: `${DOUBLE} (WebGPU does not have it)` });
    });
    await timeThroughEachApi(bench, (runtime) => single.on(runtime, calls, plain), { scale });
    await runPyTorch(bench, "resident-product", side, { scale: rate(single.operations, "TFLOP/s"), everyFigure: true });
  },
};
