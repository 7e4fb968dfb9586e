import { defineKernel, type GpuApi, type Runtime, type TaskBuffer } from "@millrace/library";
import { axpyTrial } from "../data/axpy.js";
import { randomFractions } from "../data/random.js";
import { ON_GPU } from "../harness/gpu-apis.js";
import { expectEqual, perCall, type Trial } from "../harness/trial.js";
import type { Target, Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

interface Reduction {
  readonly name: string;
  /** Of the cells; f32 by default. */
  readonly type?: "f32" | "u32";
  readonly cells: number;
  readonly wgsl: string;
  /** The same on the host, in f64. */
  readonly add: (cells: Float64Array, value: number) => unknown;
}

function histogram(bins: number): Reduction {
  return {
    name: `histogram in ${bins} bins`,
    cells: bins,
    wgsl: `accumulate_total(u32(x[i] * ${bins}.0), 1);`,
    add: (cells, value) => cells[Math.floor(value * bins)]++,
  };
}

const SUM: Reduction = {
  name: "sum",
  cells: 1,
  wgsl: "accumulate_total(0, x[i]);",
  add: (cells, value) => (cells[0] += value),
};

export const BESIDE_PYTORCH: readonly Reduction[] = [SUM, histogram(256), histogram(4096)];

export const OTHERS: readonly Reduction[] = [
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

/** Each call clears the cells, reduces, and waits for the result, as `x.sum().item()` does. */
export const WITH_READ: readonly Reduction[] = [
  { ...SUM, name: "sum and its read" },
  { ...histogram(256), name: "histogram and its read", type: "u32" },
];

const AXPY = "axpy";
/** Before V8 has optimised the runtime's code, which takes some hundreds of tasks. */
const EARLY_SUM = "sum and its read, in a new process";
const TOLERANCE = 1e-5;

interface Input {
  readonly x: TaskBuffer<"f32">;
  readonly values: Float32Array;
  readonly calls: number;
}

function trialOf(runtime: Runtime, reduction: Reduction, { x, values, calls }: Input): Trial {
  const { name, type = "f32", cells, wgsl, add } = reduction;
  const kernel = defineKernel({
    name,
    buffers: { x: { access: "read", type: "f32" }, total: { access: "accumulate", type } },
    gpu: { each: "x", wgsl },
  });
  const total = runtime.buffer({ type, shape: [cells] });
  const exact = new Float64Array(cells);
  for (let index = 0; index < values.length; index++) add(exact, values[index]);
  const checkCells = (sums: ArrayLike<number>, times: number): void =>
    exact.forEach((sum, cell) => expectEqual(sums[cell] / times, sum, `cell ${cell} of the ${name}`, TOLERANCE * sum));

  if (WITH_READ.includes(reduction)) {
    const results: ArrayLike<number>[] = [];
    return {
      run: async () => {
        for (let call = 0; call < calls; call++) {
          runtime.fill(total, 0);
          runtime.submit(kernel, { x, total }, {}, ON_GPU);
          results.push(await runtime.read(total));
        }
      },
      check: () => results.splice(0).forEach((sums) => checkCells(sums, 1)),
    };
  }
  return {
    prepare: () => runtime.fill(total, 0).done,
    run: () => {
      for (let call = 0; call < calls; call++) runtime.submit(kernel, { x, total }, {}, ON_GPU);
      return runtime.wait();
    },
    check: async () => checkCells(await runtime.read(total), calls),
  };
}

function againstPyTorch(name: string, atMost: number, api?: GpuApi): Target {
  const claim = `time of ${name === AXPY ? "an" : "a"} ${name}, against PyTorch`;
  return { claim, of: name, over: `PyTorch, ${name}`, atMost, api };
}

export const reductions: Workload = {
  name: "reductions",
  summary: "an axpy on resident f32 data, and its sums and histograms through accumulate_NAME",
  needsGpu: true,
  targets: [
    againstPyTorch(AXPY, 1.15, "cuda"),
    ...WITH_READ.map(({ name }) => againstPyTorch(name, 2, "cuda")),
    ...BESIDE_PYTORCH.map(({ name }) => againstPyTorch(name, 10)),
  ],
  async run(bench) {
    const length = bench.gpuSize(2 ** 26, 2 ** 14);
    const calls = bench.gpuSize(20, 2);
    const steadyCalls = bench.gpuSize(200, 2);
    const values = randomFractions(length, 1);
    bench.note(`${length} values in [0, 1), taken ${calls} times in a row. Every cell is held to ${TOLERANCE}.`);
    bench.note("A call with its read also clears the cells, and ends before the next begins.");
    bench.note(`Those calls and the axpy are made ${steadyCalls} times in a row, except in the new process.`);
    await bench.withRuntime("reductions", {}, async (runtime) => {
      const x = runtime.buffer(values);
      const time = (name: string, reduction: Reduction, count: number): Promise<void> =>
        bench.time(name, trialOf(runtime, reduction, { x, values, calls: count }), { scale: perCall(count) });
      if (bench.wants(WITH_READ[0].name)) await time(EARLY_SUM, WITH_READ[0], calls);
      if (bench.wants(AXPY))
        await bench.time(AXPY, axpyTrial(runtime, x, values, { calls: steadyCalls }), { scale: perCall(steadyCalls) });
      for (const reduction of [...WITH_READ, ...BESIDE_PYTORCH, ...OTHERS].filter(({ name }) => bench.wants(name))) {
        await time(reduction.name, reduction, WITH_READ.includes(reduction) ? steadyCalls : calls);
      }
    });
    await runPyTorch(bench, "reductions", length);
  },
};
