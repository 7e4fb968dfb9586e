import { defineKernel } from "@millrace/library";
import { randomFloats } from "../data/random.js";
import { expectEqual, type Scale } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

interface Reduction {
  readonly name: string;
  readonly cells: number;
  readonly wgsl: string;
  /** The same on the host, in f64. */
  readonly add: (cells: Float64Array, value: number) => unknown;
}

function histogram(bins: number): Reduction {
  return {
    name: `histogram in ${bins} bins`,
    cells: bins,
    wgsl: `accumulate_total(u32(x[i] * ${bins}.0), 1.0);`,
    add: (cells, value) => cells[Math.floor(value * bins)]++,
  };
}

const BESIDE_PYTORCH: readonly Reduction[] = [
  { name: "sum", cells: 1, wgsl: "accumulate_total(0, x[i]);", add: (cells, value) => (cells[0] += value) },
  histogram(256),
  histogram(4096),
];

const OTHERS: readonly Reduction[] = [
  {
    name: "sum and sum of squares",
    cells: 2,
    wgsl: "accumulate_total(0, x[i]); accumulate_total(1, x[i] * x[i]);",
    add: (cells, value) => [(cells[0] += value), (cells[1] += value * value)],
  },
  {
    name: "sum of both signs and many magnitudes",
    cells: 1,
    wgsl: "accumulate_total(0, (x[i] - 0.25) * 16384.0);",
    add: (cells, value) => (cells[0] += (value - 0.25) * 16384),
  },
  {
    name: "weighted histogram in 256 bins, half in one",
    cells: 256,
    wgsl: "accumulate_total(u32(max(0.0, x[i] - 0.5) * 512.0), x[i]);",
    add: (cells, value) => (cells[Math.floor(Math.max(0, value - 0.5) * 512)] += value),
  },
  histogram(65_536),
];

const TOLERANCE = 1e-5;

export const reductions: Workload = {
  name: "reductions",
  summary: "f32 sums and histograms of resident data through accumulate_NAME",
  needsGpu: true,
  targets: BESIDE_PYTORCH.map(({ name }) => ({
    claim: `time of a ${name}, against PyTorch`,
    of: name,
    over: `PyTorch, ${name}`,
    atMost: 10,
  })),
  async run(bench) {
    const length = bench.gpuSize(2 ** 26, 2 ** 14);
    const calls = bench.gpuSize(20, 2);
    const scale: Scale = { unit: "ms", fromMs: (ms) => ms / calls };
    const data = randomFloats(length, 1).map((value) => (value + 1) / 2);
    bench.note(`${length} values in [0, 1), reduced ${calls} times in a row. Every cell is held to ${TOLERANCE}.`);
    await bench.withRuntime("reductions", { workers: 0 }, async (runtime) => {
      const x = runtime.buffer(data);
      for (const { name, cells, wgsl, add } of [...BESIDE_PYTORCH, ...OTHERS]) {
        const kernel = defineKernel({
          name,
          buffers: { x: { access: "read", type: "f32" }, total: { access: "accumulate", type: "f32" } },
          gpu: { each: "x", wgsl },
        });
        const total = runtime.buffer({ type: "f32", shape: [cells] });
        const exact = new Float64Array(cells);
        for (const value of data) add(exact, value);
        const trial = {
          prepare: (): Promise<void> => runtime.fill(total, 0).done,
          run: (): Promise<void> => {
            for (let call = 0; call < calls; call++) runtime.submit(kernel, { x, total }, {}, { on: "gpu0" });
            return runtime.wait();
          },
          check: async (): Promise<void> => {
            for (const [cell, sum] of (await runtime.read(total)).entries())
              expectEqual(sum / calls, exact[cell], `cell ${cell} of the ${name}`, TOLERANCE * exact[cell]);
          },
        };
        await bench.time(name, trial, { scale });
      }
    });
    await runPyTorch(bench, "reductions", length);
  },
};
