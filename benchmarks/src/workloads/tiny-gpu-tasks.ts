import { defineKernel, type Runtime } from "@millrace/library";
import { expectEqual, perTask, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPlainWebGpu } from "../peers/external.js";

const ELEMENTS = 64;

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
      for (let task = 0; task < tasks; task++) runtime.submit(increment, { counts: buffers[task % width] });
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

export const tinyGpuTasks: Workload = {
  name: "tiny-gpu-tasks",
  summary: "the time for each of many tiny GPU tasks",
  needsGpu: true,
  targets: Object.keys(PATTERNS).flatMap((pattern) => [
    { claim: `each task, ${pattern}`, of: pattern, atMost: 50 },
    { claim: `each task, ${pattern}, with coalesce`, of: `${pattern}, coalesced`, atMost: 10 },
  ]),
  async run(bench) {
    const tasks = bench.gpuSize(4000, 200);
    bench.note(
      `${tasks} tasks that add 1 to ${ELEMENTS} resident elements, in one buffer or in ${PATTERNS.independent}.`,
    );
    for (const coalesce of [false, true]) {
      await bench.withRuntime(`coalesce: ${coalesce}`, { workers: 0, coalesce }, async (runtime) => {
        for (const [pattern, width] of Object.entries(PATTERNS)) {
          const name = coalesce ? `${pattern}, coalesced` : pattern;
          await bench.time(name, increments(runtime, width, tasks), { scale: perTask(tasks) });
        }
      });
    }
    await runPlainWebGpu(bench, "tiny-tasks", tasks, { scale: perTask(tasks), mostRepeats: 3 });
  },
};
