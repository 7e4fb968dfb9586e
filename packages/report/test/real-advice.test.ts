import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime, defineKernel, record } from "@millrace/library";
import { expect, onTestFinished, test } from "vitest";
import { describeGpu, fastGpu } from "../../../test/support/gpu.js";

// How near the predictions come is for the benchmark to show. These tests ask only that what was measured is told apart.

const buffers = { x: { access: "readwrite", type: "f32" } };
const wait = defineKernel({
  name: "wait",
  buffers,
  params: { ms: "f64" },
  cpu: (_, { ms }) => {
    if (ms < 0) throw new Error("no time is negative");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  },
});

async function open(options = {}) {
  const runtime = await createRuntime({ gpus: "none", workers: 4, costs: false, ...options });
  onTestFinished(() => runtime.close());
  const cell = () => runtime.buffer({ type: "f32", shape: [1] });
  return { runtime, cell, recording: record(runtime) };
}

test.each([
  ["a task", (runtime, x) => runtime.submit(wait, { x }, { ms: 40 }).done],
  ["a read", (runtime, x) => (runtime.submit(wait, { x }, { ms: 40 }), runtime.read(x))],
  ["all its work", (runtime, x) => (runtime.submit(wait, { x }, { ms: 40 }), runtime.wait())],
])("a loop that awaits %s each time is told to submit ahead, and not to add workers", async (_, turn) => {
  const { runtime, cell, recording } = await open();
  for (let count = 0; count < 8; count++) await turn(runtime, cell());
  const { helpful, unhelpful } = recording.advice();
  expect(helpful[0].change).toBe("submitAhead");
  expect(unhelpful.map(({ change }) => change)).toContain("workers");
  expect(recording.profile().limit.headline).toBe("limited by submitting few tasks at a time");
});

test("a module that is slow to load counts as compiling, and a pause in the program does not", async () => {
  const module = "data:text/javascript,await new Promise((r) => setTimeout(r, 300)); export default () => {};";
  const slowToLoad = defineKernel({ name: "slow", buffers, cpu: { module } });
  const { runtime, cell, recording } = await open({ workers: 1 });
  await runtime.submit(slowToLoad, { x: cell() }).done;
  expect(recording.profile().limit.headline).toBe("limited by compiling");
  expect(recording.advice().helpful[0].change).toBe("warm");

  const later = record(runtime);
  await runtime.submit(slowToLoad, { x: cell() }).done;
  await sleep(300);
  await runtime.submit(slowToLoad, { x: cell() }).done;
  const { idle, limit } = later.profile();
  expect([limit.headline, idle.compilingMs, idle.startingMs]).toEqual(["limited by slow submission", 0, 0]);
  expect(later.advice().helpful[0].change).toBe("program");

  const whole = recording.profile();
  expect(Math.min(whole.idle.compilingMs, whole.idle.programMs)).toBeGreaterThan(290);
  expect(Object.values(whole.idle).reduce((sum, ms) => sum + ms)).toBeCloseTo(whole.idleMs, 3);
});

function compute(ms) {
  for (const until = performance.now() + ms; performance.now() < until;);
}

test.each([
  ["computes between them", (runtime, x) => (compute(25), runtime.submit(wait, { x }, { ms: 1 }))],
  [
    "sleeps between them, and only watches their ends",
    (runtime, x) => (void runtime.submit(wait, { x }, { ms: 15 }).done.then(() => {}), sleep(50)),
  ],
])("a program whose tasks are few because it %s is told to submit faster", async (_, turn) => {
  const { runtime, cell, recording: first } = await open({ workers: 1 });
  first.stop();
  await runtime.submit(wait, { x: cell() }, { ms: 0 }).done;
  const recording = record(runtime);
  for (let count = 0; count < 12; count++) {
    const result = turn(runtime, cell());
    if (result instanceof Promise) await result;
  }
  await runtime.wait();
  expect(recording.profile().limit.headline).toBe("limited by slow submission");
  expect(recording.advice().helpful[0].change).toBe("program");
});

test("calls that wait beside the workers are told of more workers", async () => {
  const call = defineKernel({
    name: "call",
    buffers,
    concurrency: 2,
    cpu: () => new Promise((done) => setTimeout(done, 40)),
  });
  const { runtime, cell, recording } = await open({ workers: 1 });
  for (let count = 0; count < 16; count++) runtime.submit(call, { x: cell() });
  await runtime.wait();
  expect(recording.advice().helpful.map(({ change }) => change)).toContain("workers");
});

test("one task that the program cancels is no interruption, and cancelling all is", async () => {
  const { runtime, cell, recording } = await open({ workers: 1 });
  const submit = () => runtime.submit(wait, { x: cell() }, { ms: 100 });
  submit();
  submit().cancel();
  await runtime.wait();
  expect(recording.advice().replayedMs).toBeGreaterThan(0);
  expect(recording.report()).not.toContain("was interrupted");
  submit();
  runtime.cancel();
  await runtime.wait();
  expect(recording.advice().withheld).toBe("it failed, or was interrupted");
  expect(recording.report()).toContain("This run was interrupted.");
});

test("a run that failed gets no advice on speed", async () => {
  const { runtime, cell, recording } = await open({ workers: 1 });
  await expect(runtime.submit(wait, { x: cell() }, { ms: -1 }).done).rejects.toThrow("negative");
  expect(recording.advice()).toEqual({ helpful: [], unhelpful: [], withheld: "it failed, or was interrupted" });
  expect(recording.report()).not.toContain("What would help");
});

describeGpu("on a GPU", () => {
  test("the first run of a kernel waits for compiling, and the second does not", async () => {
    const double = defineKernel({ name: "double", buffers, gpu: { each: "x", wgsl: "x[i] *= 2.0;" } });
    const { runtime, cell, recording } = await open({ gpus: [fastGpu], workers: 0 });
    await runtime.submit(double, { x: cell() }).done;
    const later = record(runtime);
    await runtime.submit(double, { x: cell() }).done;
    expect(recording.profile().idle.compilingMs).toBeGreaterThan(0);
    expect(later.profile().idle.compilingMs).toBe(0);
  });
});
