import { defineKernel, type Runtime } from "@millrace/library";
import { axpyTrial } from "../data/axpy.js";
import type { Bench } from "../harness/bench.js";
import { ON_GPU } from "../harness/gpu-apis.js";
import { expectEqual, perTask, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPlainWebGpu, runPyTorch } from "../peers/external.js";

const ELEMENTS = 64;
const TINY = "a tiny task";
const WITH_READ = "a tiny task and its read";

/** How many buffers the tasks take in turn. */
const PATTERNS = { chained: 1, independent: 100 };

const increment = defineKernel({
  name: "increment",
  buffers: { counts: { access: "readwrite", type: "u32" } },
  gpu: { each: "counts", wgsl: "counts[i] += 1u;" },
});

function increments(runtime: Runtime, width: number, tasks: number): Trial {
  const buffers = Array.from({ length: width }, () => runtime.buffer({ type: "u32", shape: [ELEMENTS] }));
  let expected = 0;
  return {
    run: () => {
      for (let task = 0; task < tasks; task++) runtime.submit(increment, { counts: buffers[task % width] }, {}, ON_GPU);
      return runtime.wait();
    },
    check: async () => {
      expected += tasks / width;
      for (const counts of await Promise.all(buffers.map((buffer) => runtime.read(buffer)))) {
        for (const count of counts) expectEqual(count, expected, "a count");
      }
    },
  };
}

async function timeAxpy(bench: Bench, runtime: Runtime, calls: number): Promise<void> {
  const values = Float32Array.from({ length: ELEMENTS }, (_, index) => 1 + index);
  const x = runtime.buffer(values);
  const scale = perTask(calls);
  await bench.time(TINY, axpyTrial(runtime, x, values, { calls }), { scale });
  await bench.time(WITH_READ, axpyTrial(runtime, x, values, { calls, readsEach: true }), { scale });
}

export const tinyGpuTasks: Workload = {
  name: "tiny-gpu-tasks",
  summary: "the time for each of many tiny GPU tasks",
  needsGpu: true,
  targets: [
    { claim: `time of ${TINY}, against PyTorch`, of: TINY, over: `PyTorch, ${TINY}`, atMost: 1.5, api: "cuda" },
    {
      claim: `time of ${WITH_READ}, against PyTorch`,
      of: WITH_READ,
      over: `PyTorch, ${WITH_READ}`,
      atMost: 2,
      api: "cuda",
    },
    ...Object.keys(PATTERNS).flatMap((pattern) => [
      { claim: `each task, ${pattern}`, of: pattern, atMost: 50 },
      { claim: `each task, ${pattern}, with coalesce`, of: `${pattern}, coalesced`, atMost: 10 },
    ]),
  ],
  async run(bench) {
    const tasks = bench.gpuSize(4000, 200);
    bench.note(
      `${tasks} tasks that add 1 to ${ELEMENTS} resident elements, in one buffer or in ${PATTERNS.independent}.`,
    );
    bench.note(`Beside PyTorch, each is y += 0.5 x on ${ELEMENTS} f32 values, without coalesce.`);
    const scale = perTask(tasks);
    if (bench.wants(TINY, WITH_READ)) await bench.withRuntime(TINY, {}, (runtime) => timeAxpy(bench, runtime, tasks));
    for (const coalesce of [false, true]) {
      const nameOf = (pattern: string): string => (coalesce ? `${pattern}, coalesced` : pattern);
      if (!bench.wants(...Object.keys(PATTERNS).map(nameOf))) continue;
      await bench.withRuntime(`coalesce: ${coalesce}`, { workers: 0, coalesce }, async (runtime) => {
        for (const [pattern, width] of Object.entries(PATTERNS)) {
          await bench.time(nameOf(pattern), increments(runtime, width, tasks), { scale });
        }
      });
    }
    await runPyTorch(bench, "tiny-tasks", tasks, { scale: perTask(1) });
    await runPlainWebGpu(bench, "tiny-tasks", tasks, { scale, mostRepeats: 3 });
  },
};
