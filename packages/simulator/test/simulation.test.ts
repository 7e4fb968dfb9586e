import { CHUNK_BYTES } from "@millrace/devices";
import { createSimulation, defineKernel, describeMachine, parseMachine, record } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { CPU, open, times } from "../../runtime/test/support.js";
import { MB, simulate, sketch } from "./support.js";

const update = sketch("update", { x: "readwrite" });
/** A billion operations take 10 ms, and 10 MB take 10 ms on the host and 1 ms on the queue. */
const GPU = { gflops: 100, uploadGBps: 1, downloadGBps: 1, stagingGBps: 10, launchMs: 0 };
const gpus = (count, host = {}) => ({ gpus: [{ ...GPU, count }], cpu: { workers: 0 }, host });

function stream(machine, count, options?) {
  const { simulation, onHost } = simulate(machine, options);
  for (let i = 0; i < count; i++) simulation.submit(update, { x: onHost(10 * MB) });
  return simulation.run();
}

test("a task's time is its upload, its kernel and its download", () => {
  const { simulation, onHost } = simulate(gpus(1));
  const x = onHost(10 * MB);
  simulation.submit(update, { x });
  simulation.output(x);
  const result = simulation.run();
  expect(result).toMatchObject({ simulated: true, tasks: 1, bytesMoved: 20 * MB });
  expect(result.makespan).toBeCloseTo(0.032, 4);
  expect(result.lowerBound).toBeCloseTo(0.01, 4);
  expect(result.devices[0]).toMatchObject({ id: "gpu0", tasks: 1, bytesIn: 10 * MB, bytesOut: 10 * MB });
  expect(result.devices[0].utilisation).toBeCloseTo(10 / 32, 2);
});

test("the window hides the host's copy, but not the copy on the GPU's queue", () => {
  expect(stream(gpus(1), 20, { window: 1 }).makespan).toBeCloseTo(20 * 0.021, 3);
  expect(stream(gpus(1), 20).makespan).toBeCloseTo(0.01 + 20 * 0.011, 3);
});

test("on CUDA an upload, a kernel and a download run at once", () => {
  const { simulation, onHost } = simulate({ ...gpus(1), gpus: [{ ...GPU, api: "cuda" }] });
  for (let i = 0; i < 20; i++) {
    const x = onHost(10 * MB);
    simulation.submit(update, { x });
    simulation.output(x);
  }
  expect(simulation.run().makespan).toBeCloseTo(0.01 + 20 * 0.01 + 0.01, 3);
});

test("from one GPU to another, the upload is one chunk behind the download", () => {
  const CHUNK_SECONDS = CHUNK_BYTES / 1e9;
  const secondsToCross = (bytes, machine = gpus(2)) => {
    const [stay, cross] = ["gpu0", "gpu1"].map((second) => {
      const { simulation, blank } = simulate(machine);
      const x = blank(bytes);
      for (const on of ["gpu0", second]) simulation.submit(update, { x }, {}, { on });
      return simulation.run().makespan;
    });
    return cross - stay;
  };
  expect(secondsToCross(10 * MB)).toBeCloseTo(2 * 0.011, 3);
  expect(secondsToCross(1000 * MB)).toBeCloseTo(1 + CHUNK_SECONDS, 2);
  for (const slow of [{ uploadGBps: 0.5 }, { downloadGBps: 0.5 }]) {
    const machine = { ...gpus(2), gpus: [{ ...GPU, ...slow, count: 2 }] };
    expect(secondsToCross(1000 * MB, machine)).toBeCloseTo(2 + CHUNK_SECONDS, 2);
  }
});

test("shared host bandwidth limits several GPUs", () => {
  expect(stream(gpus(4), 40).makespan).toBeLessThan(0.13);
  expect(stream(gpus(4, { sharedGBps: 1 }), 40).makespan).toBeGreaterThan(0.4);
});

test("buffers far larger than this machine take no memory, and a short host spills", () => {
  const { simulation, blank } = simulate({ gpus: [] }, { hostMemory: "2TB" });
  for (const x of times(5, () => blank(1e12))) simulation.submit(update, { x });
  expect(simulation.run().tasks).toBe(5);
  expect(simulation.stats().disk.bytesIn).toBe(3e12);
});

test("no kernel code is loaded", () => {
  const simulation = createSimulation();
  simulation.submit(
    defineKernel({ name: "absent", buffers: {}, cpu: { module: "/no/such/file.mjs", export: "x" } }),
    {},
  );
  expect(simulation.run().tasks).toBe(1);
});

test("a task that fits nowhere is an error with the sizes", () => {
  expect(() => stream(gpus(1), 1, { gpuMemory: "1MiB" })).toThrow(/9.54 MiB.*budget of 1 MiB/);
});

test("an empty simulation takes no time", () => {
  expect(createSimulation().run()).toMatchObject({ makespan: 0, lowerBound: 0, tasks: 0, bytesMoved: 0 });
});

test("a simulation can be recorded", () => {
  const { simulation, onHost } = simulate(gpus(2));
  const recording = record(simulation, { simulated: true });
  for (let i = 0; i < 4; i++) simulation.submit(update, { x: onHost() }, {}, { id: `task${i}` });
  const { makespan } = simulation.run();
  expect(recording.profile().spanMs).toBeCloseTo(makespan * 1000, 3);
  expect(recording.trace()).toContain("task3");
});

describe("a machine description", () => {
  test("is completed with an H100's constants, and can be read again", () => {
    const machine = parseMachine({ version: 1, gpus: [{ count: 2, memory: "1GiB" }] });
    expect(machine.gpus).toEqual([expect.objectContaining({ count: 2, memory: 2 ** 30, gflops: 37_000 })]);
    expect(parseMachine(JSON.parse(JSON.stringify(machine)))).toEqual(machine);
  });

  test.each([
    [undefined, "expected object"],
    [{ version: 2 }, "version: expected 1"],
    [{ version: 1, gpus: [{ gflop: 1 }] }, /gpus\[0\]: unknown key "gflop".*gflops/],
    [{ version: 1, gpus: [{ uploadGBps: 0 }] }, "gpus[0].uploadGBps"],
    [{ version: 1, host: { memory: "lots" } }, "host.memory"],
    [{ version: 1, gpus: [{ count: 200 }, { count: 200 }] }, "at most 256"],
  ])("%j is refused with its place", (json, message) => {
    expect(() => parseMachine(json)).toThrow(message);
    expect(() => parseMachine(json)).toThrow(expect.objectContaining({ code: "FILE_INVALID" }));
  });

  test("of a runtime gives its kernels their measured times", async () => {
    const runtime = await open(CPU);
    const x = runtime.buffer({ type: "f32", shape: [4] });
    for (let i = 0; i < 3; i++) runtime.submit(update, { x });
    await runtime.wait();
    const machine = describeMachine(runtime);
    expect(machine).toMatchObject({ gpus: [], cpu: { workers: 2, kernels: { update: [[1e9, expect.any(Number)]] } } });
    const { simulation, blank } = simulate(machine);
    simulation.submit(update, { x: blank(16) });
    expect(simulation.run().lowerBound * 1000).toBeCloseTo(machine.cpu.kernels.update[0][1], 9);
  });
});
