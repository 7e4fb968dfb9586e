import { expect, test } from "vitest";
import { add, affine, blank, broken, count, expectValues, ints, KiB, list, times } from "./samples.js";
import { BOTH, describeGpu, fastGpu, Gate, GPU, listen, open, rejection, statsOf } from "./support.js";

/** Six independent GPU tasks that become ready together, each with its recorded upload. */
async function recordWindow(window) {
  const runtime = await open({ ...BOTH, workers: 1, window });
  const [tasks, transfers, gate] = [listen(runtime, "task"), listen(runtime, "transfer"), new Gate(runtime)];
  const after = [gate.hold()];
  const buffers = times(6, () => runtime.buffer(ints(64 * KiB)));
  for (const x of buffers) runtime.submit(affine, { x }, { plus: 1 }, { on: "gpu", after });
  gate.open();
  await runtime.wait();
  for (const x of buffers) await expectValues(runtime, x, (i) => i + 1);
  const runs = tasks
    .filter(({ device }) => device === "gpu0")
    .map((task) => ({
      ...task,
      upload: transfers.find(({ task: index, to }) => index === task.index && to === "gpu0"),
    }));
  const inFlightAt = (time) => runs.filter(({ enteredAt, endedAt }) => enteredAt <= time && time < endedAt).length;
  return {
    overlaps: runs.slice(1).map(({ upload }, previous) => upload.startedAt < runs[previous].endedAt),
    mostInFlight: Math.max(
      ...runs.flatMap(({ enteredAt, upload }) => [inFlightAt(enteredAt), inFlightAt(upload.startedAt)]),
    ),
    reported: statsOf(runtime, "gpu0").maxInFlight,
  };
}

describeGpu("the window", () => {
  test("of 2, the default, starts an upload before the previous kernel ends, and never has a third in flight", async () => {
    const { overlaps, ...inFlight } = await recordWindow(undefined);
    expect(overlaps[0]).toBe(true);
    expect(inFlight).toEqual({ mostInFlight: 2, reported: 2 });
  });

  test("of 1 does not", async () => {
    expect(await recordWindow(1)).toEqual({ overlaps: times(5, () => false), mostInFlight: 1, reported: 1 });
  });

  test("of 4 has four in flight", async () => {
    expect(await recordWindow(4)).toMatchObject({ mostInFlight: 4, reported: 4 });
  });
});

describeGpu("replicas", () => {
  test("data on a device is never sent again, until it changes", async () => {
    const runtime = await open(BOTH);
    const transfers = listen(runtime, "transfer");
    const newTransfers = () =>
      transfers
        .splice(0)
        .filter(({ from, to }) => from !== to)
        .map(({ buffer, from, to }) => `${buffer}: ${from} to ${to}`);
    const [a, sum] = [runtime.buffer({ data: ints(100), name: "a" }), blank(runtime, 100, "sum")];
    for (let round = 0; round < 5; round++) {
      runtime.submit(add, { a, b: a, sum }, {}, { on: "gpu" });
      await runtime.submit(affine, { x: sum }, {}, { on: "gpu" }).done;
    }
    expect(newTransfers()).toEqual(["a: host to gpu0"]);

    for (const buffer of [a, sum, sum]) await runtime.read(buffer);
    expect(newTransfers()).toEqual(["sum: gpu0 to host"]);

    runtime.submit(affine, { x: a }, { plus: 1 }, { on: "cpu" });
    await runtime.submit(add, { a, b: sum, sum: blank(runtime, 100) }, {}, { on: "gpu" }).done;
    expect(newTransfers()).toEqual(["a: host to gpu0"]);
    expect(statsOf(runtime, "gpu0")).toMatchObject({ bytesIn: 800, bytesOut: 400 });
  });

  test("nothing is fetched for a `write` buffer, and a fill crosses no link", async () => {
    const runtime = await open(GPU);
    runtime.submit(count, { x: runtime.buffer(ints(100)) });
    runtime.submit(affine, { x: runtime.buffer({ type: "i32", shape: [100], fill: 3 }) });
    await runtime.wait();
    expect(statsOf(runtime, "gpu0")).toMatchObject({ tasks: 2, bytesIn: 0, bytesOut: 0 });
  });

  test("two devices hold one value at once, and pass results through the host", async () => {
    const runtime = await open({ ...GPU, gpus: [fastGpu, fastGpu] });
    const [a, x] = [runtime.buffer(ints(100)), blank(runtime, 100)];
    for (const on of ["gpu0", "gpu1", "gpu0", "gpu1"])
      runtime.submit(add, { a, b: a, sum: blank(runtime, 100) }, {}, { on });
    await runtime.wait();
    expect(["gpu0", "gpu1"].map((id) => statsOf(runtime, id).bytesIn)).toEqual([400, 400]);
    for (const [plus, on] of ["gpu0", "gpu1", "gpu0", "gpu1"].entries())
      runtime.submit(affine, { x }, { times: 10, plus }, { on });
    await expectValues(runtime, x, () => 123);
  });

  test("stage moves data before its task is submitted", async () => {
    const runtime = await open(GPU);
    const x = runtime.buffer(ints(100));
    runtime.stage(x);
    const arrival = await new Promise((resolve) => runtime.on("transfer", resolve));
    expect(arrival).toMatchObject({ from: "host", to: "gpu0", bytes: 400 });
    await runtime.submit(affine, { x }).done;
    expect(statsOf(runtime, "gpu0").bytesIn).toBe(400);
  });

  test("stage is dropped if it would evict something needed sooner, or cannot be done", async () => {
    const runtime = await open({ ...BOTH, gpuMemory: 4 * KiB });
    const [needed, hinted, spoilt, gate] = [
      runtime.buffer(ints(KiB)),
      runtime.buffer(ints(KiB)),
      blank(runtime, 1),
      new Gate(runtime),
    ];
    await rejection(runtime.submit(broken, { x: spoilt }, {}, { on: "cpu" }).done);
    await rejection(runtime.wait());
    await runtime.submit(affine, { x: needed }, {}, { on: "gpu" }).done;
    runtime.submit(affine, { x: needed }, {}, { on: "gpu", after: [gate.hold()] });
    for (const buffer of [hinted, spoilt, blank(runtime, 2 * KiB)]) runtime.stage(buffer, "gpu0");
    await gate.reached();
    await runtime.read(hinted);
    gate.open();
    await runtime.wait();
    expect(statsOf(runtime, "gpu0")).toMatchObject({ bytesIn: 4 * KiB, memory: { evictions: 0 } });
  });
});

describeGpu("coalesce", () => {
  test("keeps chains exact, and counts a launch as one in the window", async () => {
    const runtime = await open({ ...GPU, coalesce: true });
    const buffers = times(3, () => blank(runtime, 4));
    let expected = 0;
    for (let plus = 0; plus < 400; plus++) {
      for (const x of buffers) runtime.submit(affine, { x }, { times: 3, plus });
      expected = (Math.imul(expected, 3) + plus) | 0;
    }
    for (const x of buffers) await expectValues(runtime, x, () => expected);
    expect(statsOf(runtime, "gpu0").tasks).toBe(1200);
    expect(statsOf(runtime, "gpu0").maxInFlight).toBeLessThanOrEqual(2);
  });

  test("blames a failure on its own task alone", async () => {
    const runtime = await open({ ...GPU, coalesce: true });
    const [x, y] = [blank(runtime, 1), blank(runtime, 1)];
    for (let step = 0; step < 200; step++) {
      runtime.submit(affine, { x }, { plus: 1 });
      runtime.submit(step === 150 ? broken : affine, { x: y });
    }
    expect(await rejection(runtime.wait())).toMatchObject({ kernel: "broken" });
    expect(await list(runtime, x)).toEqual([200]);
    expect(runtime.stats().tasks).toEqual({ done: 350, failed: 1, skipped: 49, cancelled: 0 });
  });
});
