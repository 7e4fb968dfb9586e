// Task Bench's minimum effective task granularity: the shortest task at which half of the peak throughput remains.
import { defineKernel, type Runtime } from "@millrace/library";
import { max, median, pairs } from "d3-array";
import { type Pattern, PATTERNS, type PatternTask } from "../data/patterns.js";
import type { Bench } from "../harness/bench.js";
import type { Curve } from "../harness/findings.js";
import { expectEqual, timeRuns, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const [MULTIPLIER, INCREMENT] = [1664525, 1013904223];
const MOST_TASKS = 8192;
const MOST_WORKERS = 8;

const input = { access: "read", type: "i32" } as const;

const spin = defineKernel({
  name: "spin",
  buffers: { a: input, b: input, c: input, output: { access: "write", type: "i32" } },
  params: { rounds: "u32", multiplier: "i32", increment: "i32" },
  cpu: ({ a, b, c, output }, { rounds, multiplier, increment }) => {
    let state = (a[0] + 3 * b[0] + 5 * c[0]) | 0;
    for (let round = 0; round < rounds; round++) state = (Math.imul(state, multiplier) + increment) | 0;
    output[0] = state;
  },
});

interface Point {
  /** Wall time × workers ÷ tasks. */
  readonly microseconds: number;
  /** Rounds in a microsecond, on each worker. */
  readonly throughput: number;
}

/** The buffers after the tasks have run in order. All of a task's rounds fold into one multiplication and addition. */
function interpret(tasks: readonly PatternTask[], rounds: number, values: Int32Array): void {
  let [factor, offset] = [1, 0];
  for (let round = 0; round < rounds; round++) {
    factor = Math.imul(factor, MULTIPLIER);
    offset = (Math.imul(offset, MULTIPLIER) + INCREMENT) | 0;
  }
  for (const [output, a, b, c] of tasks) {
    values[output] = Math.imul(values[a] + 3 * values[b] + 5 * values[c], factor) + offset;
  }
}

function trialOf(runtime: Runtime, tasks: readonly PatternTask[], rounds: number): Trial & Disposable {
  const expected = new Int32Array((max(tasks, ([output]) => output) ?? 0) + 1);
  const buffers = Array.from(expected, () => runtime.buffer(new Int32Array(1)));
  const params = { rounds, multiplier: MULTIPLIER, increment: INCREMENT };
  const lastOutputs = tasks.slice(-MOST_WORKERS).map(([output]) => output);
  return {
    prepare: () => {
      expected[0]++;
      interpret(tasks, rounds, expected);
      return runtime.fill(buffers[0], expected[0]).done;
    },
    run: () => {
      for (const [output, a, b, c] of tasks) {
        runtime.submit(spin, { a: buffers[a], b: buffers[b], c: buffers[c], output: buffers[output] }, params);
      }
      return runtime.wait();
    },
    check: async () => {
      for (const at of lastOutputs) expectEqual((await runtime.read(buffers[at]))[0], expected[at], `buffer ${at}`);
    },
    [Symbol.dispose]: () => buffers.forEach((buffer) => buffer.dispose()),
  };
}

/** Shrinks the tasks until well under half of the best throughput is left. */
async function measurePattern(bench: Bench, runtime: Runtime, pattern: Pattern, workers: number): Promise<Point[]> {
  const roundsOnEachWorker = bench.size(2 ** 23, 2 ** 20);
  const points: Point[] = [];
  for (let rounds = roundsOnEachWorker / 32; rounds >= 1;) {
    const steps = Math.min(roundsOnEachWorker / rounds, bench.size(MOST_TASKS, 256) / workers);
    const tasks = pattern(workers, steps);
    using trial = trialOf(runtime, tasks, rounds);
    const warm = (await timeRuns(trial, bench.repeats(2))).slice(1);
    const microseconds = ((median(warm) ?? Number.NaN) * 1000 * workers) / tasks.length;
    points.push({ microseconds, throughput: rounds / microseconds });
    const efficiency = rounds / microseconds / (max(points, ({ throughput }) => throughput) ?? 0);
    if (efficiency < 0.3) break;
    rounds /= bench.size(efficiency > 0.85 ? 4 : 2, 16);
  }
  return points;
}

/** The task size at which the curve last falls through 50%, or undefined if it is never that high. */
export function halfEfficiencyPoint(points: Curve["points"]): number | undefined {
  const crossing = pairs(points).findLast(([[, before], [, after]]) => before >= 50 && after < 50);
  if (crossing === undefined) return points.findLast(([, percent]) => percent >= 50)?.[0];
  const [[long, high], [short, low]] = crossing;
  return short + ((long - short) * (50 - low)) / (high - low);
}

export const metg: Workload = {
  name: "metg",
  summary: "the smallest efficient CPU task, on five patterns of dependencies",
  targets: Object.keys(PATTERNS).map((name) => ({ claim: `METG(50%), ${name}`, of: name })),
  async run(bench) {
    // The number of workers is a power of two, as the FFT pattern needs, and leaves a core for the submitting thread.
    const workers = Math.min(MOST_WORKERS, 2 ** Math.floor(Math.log2(Math.max(1, bench.machine.cores - 1))));
    bench.note(`The time for each task (wall time × workers ÷ tasks) at half of peak throughput. Workers: ${workers}.`);
    await bench.withRuntime("METG", { gpus: "none", workers }, async (runtime) => {
      const measured = new Map<string, Point[]>();
      for (const [name, pattern] of Object.entries(PATTERNS)) {
        measured.set(name, await measurePattern(bench, runtime, pattern, workers));
      }
      const peak = max([...measured.values()].flat(), ({ throughput }) => throughput) ?? Number.NaN;
      for (const [name, own] of measured) {
        const points = own.map(({ microseconds, throughput }) => [microseconds, (100 * throughput) / peak] as const);
        bench.send({ kind: "curves", value: { name, points } });
        const smallest = halfEfficiencyPoint(points);
        if (smallest === undefined) bench.note(`The ${name} pattern never reached half of peak throughput.`);
        else bench.value(name, "µs", smallest);
      }
    });
  },
};
