import { defineKernel } from "@millrace/library";
import { expectEqual } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const EARLY = "peak process size, a tenth of the way";
const LATE = "peak process size, after all the tasks";
const BEYOND = "peak process size, after as many again";
const LENGTH = 64;
const MAX_PENDING = 4096;
const TASKS_BETWEEN_READINGS = 1000;

const produce = defineKernel({
  name: "produce",
  buffers: { item: { access: "write", type: "f64" } },
  params: { value: "f64" },
  cpu: ({ item }, { value }) => void item.fill(value),
});

const consume = defineKernel({
  name: "consume",
  buffers: { item: { access: "read", type: "f64" }, total: { access: "readwrite", type: "f64" } },
  cpu: ({ item, total }) => void (total[0] += item[item.length - 1]),
});

export const footprint: Workload = {
  name: "footprint",
  summary: "the size of the process while a million tasks stream through it",
  targets: [
    { claim: "process size at 1,000,000 tasks, against 100,000", of: LATE, over: EARLY, within: 0.15 },
    // This second figure tells a leak apart from a heap that V8 was still growing to its steady size.
    { claim: "process size at 2,000,000 tasks, against 1,000,000", of: BEYOND, over: LATE },
  ],
  async run(bench) {
    const tasks = bench.size(1_000_000, 20_000);
    bench.note(
      `${tasks} tasks in pairs, each pair with a buffer of its own, behind ready() with maxPending ${MAX_PENDING}. ` +
        "The size is resident memory, with no forced collection.",
    );
    await bench.withRuntime("streaming", { gpus: "none", workers: 2, maxPending: MAX_PENDING }, async (runtime) => {
      const total = runtime.buffer(new Float64Array(1));
      let peak = 0;
      let submitted = 0;
      for (const [name, mark] of Object.entries({ [EARLY]: tasks / 10, [LATE]: tasks, [BEYOND]: 2 * tasks })) {
        for (; submitted < mark; submitted += 2) {
          await runtime.ready();
          const item = runtime.buffer({ type: "f64", shape: [LENGTH] });
          runtime.submit(produce, { item }, { value: submitted });
          runtime.submit(consume, { item, total });
          item.dispose();
          if (submitted % TASKS_BETWEEN_READINGS === 0) peak = Math.max(peak, process.memoryUsage.rss());
        }
        expectEqual((await runtime.read(total))[0], (mark / 2) * (mark / 2 - 1), "the total");
        bench.value(name, "MiB", peak / 2 ** 20);
      }
    });
  },
};
