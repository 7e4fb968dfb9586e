import { expect, test } from "vitest";
import { resultOf } from "./support.js";

/** In a young generation this large, what is wrongly kept alive far outweighs the few tasks that are pending. */
const FLAGS = ["--expose-gc", "--no-parallel-scavenge", "--min-semi-space-size=16", "--max-semi-space-size=16"];

async function stream({ createRuntime, bump }, style) {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false, maxPending: 8 });
  const target = style === "in a scope" ? runtime.scope() : runtime;
  const run = async (count) => {
    for (let n = 0; n < count; n++) {
      await target.ready();
      const x = target.buffer({ type: "u32", shape: [10] });
      const task = target.submit(bump, { x });
      if (style === "with their promises") void task.done;
      if (style === "with their ids") globalThis.latestId = task.id;
      x.dispose();
    }
    await target.wait();
  };
  await run(1000);
  globalThis.gc();
  const profiler = new (process.getBuiltinModule("node:v8").GCProfiler)();
  profiler.start();
  await run(40_000);
  const minor = profiler.stop().statistics.filter(({ gcType }) => gcType === "Scavenge");
  const used = (heap, name) => heap.heapSpaceStatistics.find((space) => space.spaceName === name).spaceUsedSize;
  const kept = minor.map(({ afterGC }) => used(afterGC, "new_space"));
  const promoted = minor.map(({ beforeGC, afterGC }) => used(afterGC, "old_space") - used(beforeGC, "old_space"));
  console.log(JSON.stringify({ kept, promoted }));
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

test.for(["in the runtime", "in a scope", "with their promises", "with their ids"])(
  "tasks streamed %s do not outlive a minor collection",
  async (style) => {
    const { kept, promoted } = await resultOf(stream, style, { flags: FLAGS });
    expect(kept.length).toBeGreaterThan(4);
    expect(median(kept)).toBeLessThan(200 * 1024);
    expect(median(promoted)).toBeLessThan(20 * 1024);
  },
);
