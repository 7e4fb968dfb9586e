import { describe, expect, test } from "vitest";
import { allWebGpus } from "../../../test/support/gpu.js";
import { MiB } from "./samples.js";
import { CPU, describeGpu, describeWebGpu, GPU, resultOf, WEBGPU } from "./support.js";

async function idle({ createRuntime, bump }, options) {
  const runtime = await createRuntime({ ...options, costs: false });
  const x = runtime.buffer(new Uint32Array(2 ** 20));
  for (const { id } of runtime.devices) runtime.submit(bump, { x }, {}, { on: id });
  await runtime.read(x);
  // Compilers and collectors go on for a while, so it takes the first quiet half second.
  let share = 1;
  for (let attempt = 0; attempt < 20 && share >= 0.01; attempt++) {
    const [before, start] = [process.cpuUsage(), performance.now()];
    await new Promise((resolve) => setTimeout(resolve, 500));
    const { user, system } = process.cpuUsage(before);
    share = (user + system) / 1000 / (performance.now() - start);
  }
  console.log(share.toFixed(5));
}

async function roundTrip({ createRuntime, bump }, options) {
  const runtime = await createRuntime({ ...options, costs: false });
  const x = runtime.buffer({ data: new Uint32Array(2000 * 1000).map((_, i) => i), shape: [2000, 1000] });
  for (const j of [0, 1]) runtime.submit(bump, { x: x.tiles([2000, 700]).at(0, j) });
  const isRight = (await runtime.read(x)).every((value, i) => value === i + 1);
  console.log(JSON.stringify({ isRight, warnings: runtime.warnings.join() }));
}

async function openAndClose({ createRuntime, bump }, { options, rounds }) {
  const { readdirSync } = process.getBuiltinModule("node:fs");
  const usage = async (count) => {
    for (let round = 0; round < count; round++) {
      const runtime = await createRuntime({ ...options, costs: false });
      // A large buffer starts the copy threads too.
      runtime.submit(bump, { x: runtime.buffer(new Uint32Array(round % 8 === 0 ? 2 ** 19 : 1)) });
      await runtime.wait();
      await runtime.close();
    }
    globalThis.gc();
    const { rss, heapUsed } = process.memoryUsage();
    const threads = readdirSync("/proc/self/task").length;
    const files = readdirSync("/proc/self/fd").length;
    return { rss, heapUsed, threads, files, listeners: process.listenerCount("exit") };
  };
  const [early, late] = [await usage(rounds / 4), await usage((3 * rounds) / 4)];
  console.log(JSON.stringify(Object.fromEntries(Object.keys(early).map((key) => [key, late[key] - early[key]]))));
}

function withoutKoffi(options) {
  test("without koffi, large and strided copies still work, and a warning says why they are slower", async () => {
    expect(await resultOf(roundTrip, options, { env: { MILLRACE_NO_KOFFI: "1" } })).toEqual({
      isRight: true,
      warnings: expect.stringContaining("koffi did not load"),
    });
  });
}

function resourceTests(options, rounds) {
  test("an idle runtime uses under 1% of a core", async () => {
    expect(await resultOf(idle, { ...options, workers: 2 })).toBeLessThan(0.01);
  });

  test.runIf(process.platform === "linux")(
    `${rounds} runtimes leave no threads, files or memory behind`,
    { timeout: 180_000 + 2000 * rounds },
    async () => {
      const growth = await resultOf(openAndClose, { options, rounds }, { flags: ["--expose-gc"] });
      expect(growth).toMatchObject({ threads: 0, files: 0, listeners: 0 });
      expect(growth.heapUsed).toBeLessThan(2 * MiB);
      expect(growth.rss).toBeLessThan(64 * MiB);
    },
  );
}

describe("CPU workers", () => withoutKoffi({ ...CPU, workers: 1 }));
// CUDA cannot be reached without it.
describeWebGpu("WebGPU", () => withoutKoffi(WEBGPU));

describe("resources with CPU workers", () => resourceTests({ ...CPU, workers: 1 }, 200));
// Opening a GPU is slow, so the full count is left to `GPU_RUNTIMES=200 pnpm vitest run resources`.
describeGpu("resources with a GPU", () => resourceTests(GPU, Number(process.env.GPU_RUNTIMES ?? 16)));

describeWebGpu("opening an adapter again", () => {
  test.runIf(process.platform === "linux").each(allWebGpus)("leaves no file behind on adapter %i", async (index) => {
    const options = { ...WEBGPU, gpus: [index] };
    expect(await resultOf(openAndClose, { options, rounds: 4 }, { flags: ["--expose-gc"] })).toMatchObject({
      files: 0,
    });
  });
});

async function streamInOrder({ createRuntime, bump }) {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false, maxPending: 100 });
  let after = [];
  const heapAfter = async (tasks) => {
    for (let n = 0; n < tasks; n++) {
      await runtime.ready();
      const x = runtime.buffer({ type: "u32", shape: [10] });
      after = [runtime.submit(bump, { x }, {}, { after })];
      x.dispose();
    }
    await runtime.wait();
    globalThis.gc();
    return process.memoryUsage().heapUsed;
  };
  const [early, late] = [await heapAfter(3000), await heapAfter(7000)];
  console.log(JSON.stringify({ bytesPerTask: (late - early) / 7000, status: after[0].status }));
}

test("a stream in which each task comes `after` the last keeps none of them alive", async () => {
  const { bytesPerTask, status } = await resultOf(streamInOrder, {}, { flags: ["--expose-gc"] });
  expect(status).toBe("done");
  expect(bytesPerTask).toBeLessThan(100);
});
