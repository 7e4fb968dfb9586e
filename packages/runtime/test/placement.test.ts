import { defineKernel } from "@millrace/library";
import { expect, test } from "vitest";
import { allGpus } from "../../../test/support/gpu.js";
import { POLICIES } from "../../simulator/test/support.js";
import {
  add,
  affine,
  blank,
  count,
  CPU,
  describeGpu,
  expectValues,
  fastGpu,
  Gate,
  isOnModel,
  listen,
  open,
  slot,
  times,
} from "./support.js";

/**
 * Software adapters are equal only over several of the system's time slices: with shorter tasks, the one whose thread
 * shares a core with another program really is slower, and rightly gets less.
 */
const slowAdd = defineKernel({
  name: "slowAdd",
  buffers: { x: slot("readwrite") },
  params: { step: "i32", steps: "i32" },
  gpu: { each: "x", wgsl: "for (var n = 0; n < params.steps; n++) { x[i] += params.step; }" },
});

/** Makes `width` buffers, changes each, and adds each to its neighbour. */
async function checkWideGraph(runtime, width) {
  const xs = times(width, () => blank(runtime, 1024));
  const sums = times(width, () => blank(runtime, 1024));
  for (const [start, x] of xs.entries()) runtime.submit(count, { x }, { start });
  for (const x of xs) runtime.submit(affine, { x }, { times: 3, plus: 1 });
  for (const [at, sum] of sums.entries()) runtime.submit(add, { a: xs[at], b: xs[(at + 1) % width], sum });
  await Promise.all(
    sums.map((sum, at) => expectValues(runtime, sum, (i) => 3 * (at + ((at + 1) % width) + 2 * i) + 2)),
  );
  return runtime.stats().devices.map(({ tasks }) => tasks);
}

describeGpu("several devices", () => {
  test.each(POLICIES)("every adapter and the workers share one graph exactly, under %s", async (policy) => {
    const runtime = await open({ gpus: "all", workers: 2, policy });
    const shares = await checkWideGraph(runtime, 32);
    expect(shares).toHaveLength(allGpus.length + 1);
    // Tasks this small are not worth a hardware GPU's round trip, and heft tries no device that it expects to be slower.
    const mustWork = runtime.devices.map(({ kind, software }) => kind === "cpu" || (software && policy !== "heft"));
    for (const [at, share] of shares.entries()) if (mustWork[at]) expect(share, `device ${at}`).toBeGreaterThan(0);
  });

  test("two equal devices each take at least 35% of a wide graph", async () => {
    const runtime = await open({ gpus: [fastGpu, fastGpu], workers: 0 });
    // Neither may still be compiling a shader while the other runs off with the graph.
    for (const on of ["gpu0", "gpu1"]) runtime.submit(slowAdd, { x: blank(runtime, 1) }, { step: 0, steps: 0 }, { on });
    await runtime.wait();
    const xs = times(200, () => blank(runtime, isOnModel ? 2 ** 9 : runtime.devices[0].software ? 2 ** 14 : 2 ** 20));
    for (const [step, x] of xs.entries()) runtime.submit(slowAdd, { x }, { step, steps: 100 });
    await runtime.wait();
    const [first, second] = runtime.stats().devices;
    expect(Math.min(first.tasks, second.tasks)).toBeGreaterThanOrEqual(0.35 * xs.length);
    for (const [step, x] of xs.entries()) await expectValues(runtime, x, () => 100 * step);
  });

  test("a value follows `on` from device to device", async () => {
    const runtime = await open({ gpus: [fastGpu, fastGpu], workers: 1 });
    const ran = listen(runtime, "task");
    const x = blank(runtime, 100);
    const places = ["gpu1", "gpu0", "cpu", "gpu1", "gpu1", "cpu", "gpu0"];
    for (const on of places) runtime.submit(affine, { x }, { times: 2, plus: 1 }, { on });
    await expectValues(runtime, x, () => 127);
    expect(ran.map(({ device }) => device)).toEqual(places);
  });
});

test.each(POLICIES)("%s runs waiting tasks by priority, and forgets cancelled ones", async (policy) => {
  const runtime = await open({ ...CPU, workers: 1, policy });
  const gate = new Gate(runtime);
  gate.hold();
  await gate.reached();
  const ran = listen(runtime, "task");
  const tasks = [1, 5, 3, 9, -2, 4].map((priority) =>
    runtime.submit(count, { x: blank(runtime, 1) }, {}, { id: `${priority}`, priority }),
  );
  await new Promise(setImmediate);
  expect(tasks[1].cancel()).toBe(true);
  gate.open();
  await runtime.wait();
  const done = ran.filter(({ kernel, status }) => kernel === "count" && status === "done");
  expect(done.map(({ id }) => Number(id))).toEqual([9, 4, 3, 1, -2]);
});
