import { createRuntime } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { allGpus, describeGpu, fastGpu } from "../../../test/support/gpu.js";
import { check, folder, GRAPHS, graphsFor } from "./schedules/real-graphs.js";

function testsOn(name, devices, places) {
  const variants = { "as it comes": {}, "coalesced, in a wider window": { coalesce: true, window: 4 } };
  const timeout = 60_000 + 2000 * GRAPHS;

  test.for(Object.keys(variants).slice(0, devices.gpus === "none" ? 1 : 2))(
    `${name}, %s`,
    { timeout },
    async (variant) => {
      const runtime = await createRuntime({ ...devices, ...variants[variant], costs: false });
      for (const graph of graphsFor(places, 1000 * variant.length)) await check(runtime, graph);
      await runtime.close();
      const used = runtime
        .stats()
        .devices.filter(({ tasks }) => tasks > 0)
        .map(({ id }) => id);
      expect(used).toEqual(expect.arrayContaining(places));
    },
  );

  test(`${name}, with every budget at exactly one task's needs`, { timeout }, async () => {
    let evictions = 0;
    for (const graph of graphsFor(places, 0).filter((_, at) => at % 4 === 3)) {
      const budget = graph.largestTask;
      const runtime = await createRuntime({
        ...devices,
        gpuMemory: budget,
        hostMemory: budget,
        spill: { dir: folder },
        costs: false,
      });
      await check(runtime, graph);
      for (const { memory } of runtime.stats().devices) {
        expect(memory.peak).toBeLessThanOrEqual(budget);
        evictions += memory.evictions;
      }
      await runtime.close();
    }
    expect(evictions).toBeGreaterThan(0);
  });
}

describe("random graphs give the sequential result", () => {
  testsOn("on CPU workers", { gpus: "none", workers: 3 }, ["cpu"]);
});

describeGpu("random graphs give the sequential result with GPUs", () => {
  testsOn("on one GPU", { gpus: [fastGpu], workers: 0 }, ["gpu0"]);
  // Two different adapters where the machine has them, and otherwise one opened twice.
  const other = allGpus.find((index) => index !== fastGpu) ?? fastGpu;
  testsOn("on two GPUs and CPU workers", { gpus: [fastGpu, other], workers: 2 }, ["gpu0", "gpu1", "cpu"]);
});
