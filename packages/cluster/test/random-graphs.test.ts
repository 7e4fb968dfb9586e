import { createRuntime } from "@millrace/library";
import { POLICIES } from "@millrace/scheduler";
import { expect, test } from "vitest";
import { allGpus, fastGpu } from "../../../test/support/gpu.js";
import { check, GRAPHS, graphsFor } from "../../runtime/test/schedules/real-graphs.js";
import { describeCluster, Site } from "./support.js";

const timeout = 60_000 + 4000 * GRAPHS;
const usedBy = (runtime) => runtime.stats().devices.flatMap(({ id, tasks }) => (tasks > 0 ? id : []));

describeCluster("random graphs on three agents give the sequential result", () => {
  const hasGpu = allGpus.length > 0;
  const site = Site.shared({ a: hasGpu ? ["--gpus", String(fastGpu)] : [], b: ["--workers", "2"], c: [] });
  const remote = [...(hasGpu ? ["a/gpu0"] : []), "a/cpu", "b/cpu", "c/cpu"];

  test.for([
    ["behind a driver with no device", {}],
    ["beside the driver's own workers, coalesced", { workers: 1, coalesce: true, window: 4 }],
    ["with host copies", { hostCopies: true }],
  ])("%s", { timeout }, async ([name, options]) => {
    const runtime = await site.driver(options);
    const places = [...remote, ...(options.workers ? ["cpu"] : [])];
    for (const graph of graphsFor([...places, "b"], 1000 * name.length)) await check(runtime, graph);
    expect(usedBy(runtime)).toEqual(expect.arrayContaining(places));
  });

  test.for(Object.keys(POLICIES))("under the policy %s", { timeout }, async (policy) => {
    const runtime = await site.driver({ policy });
    for (const graph of graphsFor(["c"], 77).slice(0, GRAPHS / 4)) await check(runtime, graph);
    expect(usedBy(runtime).length).toBeGreaterThan(1);
  });
});

describeCluster("with every budget at exactly one task's needs", () => {
  test("agents keep to theirs, and spill to their own disks", { timeout }, async () => {
    const [graph] = graphsFor(["a", "b"], 0).slice(-1);
    const budget = graph.largestTask;
    const runtime = await createRuntime({ cluster: "local:2", gpus: "none", hostMemory: budget, costs: false });
    await check(runtime, graph).finally(() => runtime.close());
    const { devices, agentDisks } = runtime.stats();
    expect(devices.map(({ memory }) => memory.budget)).toEqual([budget, budget, budget]);
    for (const { memory } of devices) expect(memory.peak).toBeLessThanOrEqual(budget);
    expect(agentDisks.a.bytesIn + agentDisks.b.bytesIn).toBeGreaterThan(0);
  });
});
