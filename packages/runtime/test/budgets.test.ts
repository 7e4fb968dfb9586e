import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, count, expectValues, ints, KiB, MiB, slot, times } from "./samples.js";
import { BOTH, CPU, describeGpu, Gate, GPU, listen, open, rejection, statsOf } from "./support.js";

/** The same faults can hide in the host's pool and in a GPU's. */
function inEachSpace(tests) {
  const within =
    (options, budgetName, id) =>
    async (budget, more = {}) => {
      const runtime = await open({ ...options, [budgetName]: budget, ...more });
      return { runtime, memory: () => statsOf(runtime, id).memory };
    };
  describe("on the host", () => tests(within(CPU, "hostMemory", "cpu")));
  describeGpu("on a GPU", () => tests(within(GPU, "gpuMemory", "gpu0")));
}

inEachSpace((openWithin) => {
  test("a task's inputs do not evict each other, in a budget of exactly one task", async () => {
    const length = 1237;
    const { runtime, memory } = await openWithin(3 * 4 * length);
    const terms = [runtime.buffer(ints(length)), runtime.buffer(ints(length))];
    while (terms.length < 12) {
      const sum = blank(runtime, length);
      runtime.submit(add, { a: terms[0], b: terms.at(-1), sum });
      terms.push(sum);
    }
    for (const [n, term] of terms.entries()) await expectValues(runtime, term, (i) => i * Math.max(n, 1));
    expect(memory().peak).toBe(memory().budget);
  });

  test("memory full of dirty data is written back, and none is lost", async () => {
    const { runtime, memory } = await openWithin(16 * KiB, { hostMemory: 16 * KiB });
    const buffers = times(20, () => blank(runtime, KiB));
    buffers.forEach((x, start) => runtime.submit(count, { x }, { start }));
    await runtime.wait();
    for (const x of buffers) runtime.submit(affine, { x }, { times: 2 });
    for (const [start, x] of buffers.entries()) await expectValues(runtime, x, (i) => 2 * (start + i));
    expect(memory().spilled).toBeGreaterThanOrEqual(16 * 4 * KiB);
    expect(Math.max(...runtime.stats().devices.map((device) => device.memory.peak))).toBe(16 * KiB);
  });

  test("a pooled block is not reused before its reader has run, and a steady loop hits the pool", async () => {
    const { runtime, memory } = await openWithin(16 * KiB);
    let total = blank(runtime, KiB);
    for (let start = 0; start < 300; start++) {
      const [term, sum] = [blank(runtime, KiB), blank(runtime, KiB)];
      runtime.submit(count, { x: term }, { start });
      runtime.submit(add, { a: total, b: term, sum });
      term.dispose();
      total.dispose();
      total = sum;
      if (start % 2) await runtime.wait();
    }
    await expectValues(runtime, total, (i) => 300 * i + (299 * 300) / 2);
    expect(memory().hits / (memory().hits + memory().misses)).toBeGreaterThanOrEqual(0.99);
  });

  test("ever-changing sizes do not grow the cache, and trim gives it all back", async () => {
    const { runtime, memory } = await openWithin(MiB);
    for (let length = 100; length < 200 * KiB; length = Math.ceil(length * 1.1)) {
      const x = blank(runtime, length);
      await runtime.submit(count, { x }).done;
      x.dispose();
      expect(memory().inUse + memory().cached).toBeLessThanOrEqual(MiB);
    }
    expect(memory().cached).toBeGreaterThan(0);
    runtime.trim();
    expect(memory()).toMatchObject({ inUse: 0, cached: 0 });
  });

  test("an emptied pool serves one block of its whole budget", async () => {
    const budget = 100_004;
    const { runtime, memory } = await openWithin(budget, { spill: false });
    const small = times(40, (i) => blank(runtime, 100 + 11 * i));
    for (const x of small) runtime.submit(count, { x });
    await runtime.wait();
    for (const x of small) x.dispose();
    const whole = blank(runtime, budget / 4);
    runtime.submit(count, { x: whole });
    await expectValues(runtime, whole, (i) => i);
    expect(memory().peak).toBe(budget);
  });

  test("a task larger than the pool fails at once, with the sizes, and others go on", async () => {
    const { runtime } = await openWithin(8 * KiB);
    const [a, sum, x] = [blank(runtime, 1500, "left"), blank(runtime, 1500, "result"), blank(runtime, 10)];
    runtime.submit(add, { a, b: a, sum });
    runtime.submit(count, { x });
    const { code, message } = await rejection(runtime.wait());
    expect(code).toBe("OUT_OF_MEMORY");
    expect(message).toMatch(/12000 bytes \("left" 5.86 KiB, "result" 5.86 KiB\), over \w+'s budget of 8 KiB/);
    await expectValues(runtime, x, (i) => i);
  });
});

describeGpu("with a GPU and workers", () => {
  test("a task larger than the GPU's pool runs on the CPU", async () => {
    const runtime = await open({ ...BOTH, gpuMemory: KiB });
    const x = blank(runtime, KiB);
    runtime.submit(count, { x });
    await expectValues(runtime, x, (i) => i);
    expect([statsOf(runtime, "gpu0").tasks, statsOf(runtime, "cpu").tasks]).toEqual([0, 1]);
  });

  test("a buffer over the adapter's binding limit is an error, never silent zeros", async () => {
    const runtime = await open({ ...GPU, gpuMemory: "1TiB" });
    const [{ maxBufferBytes }] = runtime.devices;
    const x = blank(runtime, maxBufferBytes / 4 + 1, "huge");
    runtime.submit(count, { x });
    const { code, message } = await rejection(runtime.wait());
    expect([code, message]).toEqual([
      "OUT_OF_MEMORY",
      expect.stringContaining(`${maxBufferBytes} bytes that gpu0 can bind`),
    ]);
    expect(await rejection(runtime.read(x.tiles([10]).at(0)))).toMatchObject({ code: "POISONED" });
  });

  test("a value goes back and forth when both spaces hold exactly one task", async () => {
    const runtime = await open({ ...BOTH, gpuMemory: 12 * KiB, hostMemory: 12 * KiB });
    const terms = [runtime.buffer(ints(KiB)), runtime.buffer(ints(KiB))];
    for (let n = 2; n < 16; n++) {
      terms.push(blank(runtime, KiB));
      runtime.submit(add, { a: terms[n - 2], b: terms[n - 1], sum: terms[n] }, {}, { on: n % 3 ? "gpu" : "cpu" });
    }
    await expectValues(runtime, terms[15], (i) => 987 * i);
    expect(runtime.stats().devices.map(({ memory }) => memory.peak)).toEqual([12 * KiB, 12 * KiB]);
  });

  test("eviction by plan moves fewer bytes than LRU on a cyclic sweep", async () => {
    const bytesMoved = async (eviction) => {
      const runtime = await open({ ...BOTH, workers: 1, gpuMemory: 16 * KiB, window: 1, eviction });
      const [buffers, gate] = [times(5, () => runtime.buffer(ints(KiB))), new Gate(runtime)];
      let previous = gate.hold();
      for (let step = 0; step < 40; step++)
        previous = runtime.submit(affine, { x: buffers[step % 5] }, { plus: 1 }, { on: "gpu", after: [previous] });
      gate.open();
      await runtime.wait();
      for (const x of buffers) await expectValues(runtime, x, (i) => i + 8);
      return statsOf(runtime, "gpu0").bytesIn;
    };
    expect(await bytesMoved("planned")).toBeLessThan((await bytesMoved("lru")) / 2);
  });
});

describe("scheduling for memory", () => {
  test("producers do not run far ahead of their consumers", async () => {
    const runtime = await open({ ...CPU, hostMemory: 64 * KiB });
    const [gate, stages] = [new Gate(runtime), times(100, () => blank(runtime, KiB))];
    const [after, zero] = [[gate.hold()], blank(runtime, 1)];
    for (const x of stages) runtime.submit(count, { x }, {}, { after });
    const results = stages.map((x) => {
      const sum = blank(runtime, 1);
      runtime.submit(add, { a: x, b: zero, sum });
      x.dispose();
      return sum;
    });
    gate.open();
    await runtime.wait();
    await expectValues(runtime, results.at(-1), () => 0);
    // In submission order, 84 of the 100 would be spilled.
    expect(statsOf(runtime, "cpu").memory.spilled).toBeLessThan(25 * 4 * KiB);
  });

  test("memory events follow what is in use", async () => {
    const runtime = await open({ ...CPU, hostMemory: MiB });
    const events = listen(runtime, "memory");
    runtime.buffer(ints(100)).dispose();
    await runtime.wait();
    expect(events).toMatchObject([{ space: "host", inUse: 400, budget: MiB }, { inUse: 0 }]);
  });
});

describe("recomputation", () => {
  const LENGTH = MiB;
  /** Only its first element matters, which makes it far cheaper to run than to move on any machine. */
  const spread = (recompute) =>
    defineKernel({
      name: "spread",
      buffers: { seed: slot("read"), x: slot("write") },
      cpu: ({ seed, x }) => (x[0] = seed[0]),
      cost: 1,
      recompute,
    });

  async function overflow(kernel, change = () => {}) {
    const runtime = await open({ ...CPU, workers: 1, hostMemory: 2 * 4 * LENGTH + KiB });
    const seeds = times(8, (n) => runtime.buffer(Int32Array.of(n)));
    const results = seeds.map(() => blank(runtime, LENGTH));
    for (const [n, x] of results.entries()) await runtime.submit(kernel, { seed: seeds[n], x }).done;
    for (const seed of seeds) change(runtime, seed);
    for (const [n, x] of results.entries()) expect((await runtime.read(x))[0]).toBe(n);
    expect(runtime.stats().tasks.done).toBe(8);
    return statsOf(runtime, "cpu").memory;
  }

  test("drops a result and makes it again, only for a kernel that opts in", async () => {
    expect((await overflow(spread(true))).recomputed).toBeGreaterThan(0);
    expect((await overflow(spread(false))).recomputed).toBe(0);
  });

  test.for([
    ["overwritten", (runtime, seed) => runtime.fill(seed, -1)],
    ["disposed", (_, seed) => seed.dispose()],
  ])("stays right when the input is then %s", async ([, change]) => {
    expect((await overflow(spread(true), change)).recomputed).toBeGreaterThan(0);
  });
});
