import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { ONE_WORKER } from "../data/empty-tasks.js";
import { randomFractions } from "../data/random.js";
import { expectEqual, perCall, timeOnce, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const FACTOR = 0.3;

type Arrays = { x: Float32Array; y: Float32Array | Uint32Array };

/** One piece of work from `x` to `y`, written twice. */
interface Pair {
  readonly y: { readonly access: "write" | "readwrite" | "accumulate"; readonly type: "f32" | "u32" };
  /** The length of `y`, where it is not that of `x`. */
  readonly cells?: number;
  readonly gpu: { readonly each: "x" | "y"; readonly wgsl: string };
  readonly cpu: (arrays: Arrays, params: { factor: number; width: number }) => void;
}

export const PAIRS: Record<string, Pair> = {
  saxpy: {
    y: { access: "readwrite", type: "f32" },
    gpu: { each: "y", wgsl: "y[i] += params.factor * x[i];" },
    cpu: ({ x, y }, { factor }) => {
      for (let i = 0, length = y.length; i < length; i++) y[i] += factor * x[i];
    },
  },
  stencil: {
    y: { access: "write", type: "f32" },
    gpu: {
      each: "y",
      wgsl: `
        let width = params.width;
        let last = arrayLength(&x) - 1u;
        y[i] = 0.25 * (x[max(i, 1u) - 1u] + x[min(i + 1u, last)] + x[max(i, width) - width] + x[min(i + width, last)]);`,
    },
    cpu: ({ x, y }, { width }) => {
      const last = x.length - 1;
      for (let i = 0; i <= last; i++) {
        const beside = x[Math.max(i - 1, 0)] + x[Math.min(i + 1, last)];
        y[i] = 0.25 * (beside + x[Math.max(i - width, 0)] + x[Math.min(i + width, last)]);
      }
    },
  },
  histogram: {
    y: { access: "accumulate", type: "u32" },
    cells: 256,
    gpu: { each: "x", wgsl: "accumulate_y(u32(x[i] * 256.0), 1u);" },
    cpu: ({ x, y }) => {
      for (let i = 0, length = x.length; i < length; i++) y[(x[i] * 256) | 0]++;
    },
  },
};

const WAYS = { gpu: "WGSL", cpu: "hand-written" };

interface Input {
  readonly x: TaskBuffer<"f32">;
  readonly values: Float32Array;
  readonly params: { readonly factor: number; readonly width: number };
  readonly calls: number;
}

/** What the hand-written loop leaves in `y`, when it runs on this thread. */
function expectedOf({ y: { type }, cells, cpu }: Pair, { values, params, calls }: Input): Arrays["y"] {
  const y = new (type === "f32" ? Float32Array : Uint32Array)(cells ?? values.length);
  for (let call = 0; call < calls; call++) cpu({ x: values, y }, params);
  return y;
}

function trialOf(runtime: Runtime, pair: Pair, body: keyof typeof WAYS, input: Input, expected: Arrays["y"]): Trial {
  const { x, params, calls } = input;
  const kernel = defineKernel({
    name: WAYS[body],
    buffers: { x: { access: "read", type: "f32" }, y: pair.y },
    params: { factor: "f32", width: "u32" },
    ...(body === "gpu" ? { gpu: pair.gpu } : { cpu: pair.cpu }),
  });
  const y = runtime.buffer({ type: pair.y.type, shape: [expected.length] });
  const zeros = expected.slice().fill(0);
  return {
    prepare: () => runtime.write(y, zeros).done,
    run: () => {
      for (let call = 0; call < calls; call++) runtime.submit(kernel, { x, y }, params, { on: "cpu" });
      return runtime.wait();
    },
    check: async () => {
      const result = await runtime.read(y);
      // WGSL rounds every step to f32, and the loop only the last.
      const wrong = expected.findIndex((value, index) => !(Math.abs(result[index] - value) <= 1e-5));
      if (wrong >= 0) expectEqual(result[wrong], expected[wrong], `y[${wrong}]`);
    },
  };
}

export const cpuKernels: Workload = {
  name: "cpu-kernels",
  summary: "kernels that have only a WGSL body, on one CPU worker",
  targets: Object.keys(PAIRS).map((name) => ({
    claim: `speed of a WGSL ${name}, against a hand-written loop`,
    of: `${WAYS.cpu}, ${name}`,
    over: `${WAYS.gpu}, ${name}`,
    atLeast: 0.7,
  })),
  async run(bench) {
    const [width, calls] = [bench.size(2048, 64), bench.size(10, 2)];
    const values = randomFractions(width * width, 1);
    bench.note(`${width}² f32 values, taken ${calls} times in a row. Both bodies run as tasks on the same worker.`);
    await bench.withRuntime("one worker", ONE_WORKER, async (runtime) => {
      const input = { x: runtime.buffer(values), values, params: { factor: FACTOR, width }, calls };
      for (const [name, pair] of Object.entries(PAIRS)) {
        const expected = expectedOf(pair, input);
        const ways = (["cpu", "gpu"] as const).map((body) => ({
          body,
          trial: trialOf(runtime, pair, body, input, expected),
          times: [] as number[],
        }));
        // The two take turns, so that a change in the core's speed touches both alike.
        for (let run = 0; run <= bench.repeats(); run++) {
          for (const { trial, times } of ways) times.push(await timeOnce(trial));
        }
        for (const { body, times } of ways) {
          bench.times(`${WAYS[body]}, ${name}`, times, { scale: perCall(calls), peer: body === "cpu" });
        }
      }
    });
  },
};
