import { loadKoffi } from "@millrace/devices";
import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, broken, count, list, MiB, times } from "./samples.js";
import { CPU, describeGpu, Gate, GPU, listen, open, resultOf } from "./support.js";

// What must not pile up. How time grows is shown by the `growth` benchmark.

const WITH_GC = { flags: ["--expose-gc"] };

describe("tiles", () => {
  test.for(["written", "read"])("that take turns with their parent being %s cost a few edges each", async (use) => {
    const runtime = await open(CPU);
    const [gate, whole, sum] = [new Gate(runtime), blank(runtime, 300), blank(runtime, 300)];
    const edges = listen(runtime, "dependency");
    gate.hold(whole);
    for (let i = 0; i < 300; i++) {
      runtime.submit(affine, { x: whole.tiles([1]).at(i) }, { plus: 1 });
      if (use === "written") runtime.submit(affine, { x: whole });
      else runtime.submit(add, { a: whole, b: whole, sum });
    }
    gate.open();
    expect(await list(runtime, whole)).toEqual(times(300, () => 2));
    expect(edges.length).toBeLessThan(15 * 300);
  });

  test.for(["of one tiling", "of tiles", "of many tilings"])(
    "%s leave the heap when they are disposed",
    async (kind) => {
      async function stream({ createRuntime, defineKernel: define }, input) {
        const look = define({ name: "look", buffers: { x: { access: "read", type: "i32" } }, cpu() {} });
        const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false, maxPending: 20 });
        const whole = runtime.buffer({ type: "i32", shape: [2 ** 30] });
        const tiles = whole.tiles([16]);
        const heap = [];
        for (let i = 1; i <= 20_000; i++) {
          const tile = input.kind === "of many tilings" ? whole.tiles([i]).at(0) : tiles.at(i);
          runtime.submit(look, { x: input.kind === "of tiles" ? tile.tiles([4]).at(1) : tile });
          tile.dispose();
          await runtime.ready();
          if (i % 10_000 > 0) continue;
          await runtime.wait();
          globalThis.gc();
          heap.push(process.memoryUsage().heapUsed);
        }
        console.log(JSON.stringify({ bytesForEach: (heap[1] - heap[0]) / 10_000, grid: tiles.grid }));
      }
      expect((await resultOf(stream, { kind }, WITH_GC)).bytesForEach).toBeLessThan(100);
    },
  );

  test("that were forgotten while idle are one tile again through all their handles", async () => {
    const runtime = await open(CPU);
    const whole = blank(runtime, 8);
    const tiles = times(2, () => whole.tiles([4]).at(1).tiles([2]).at(0));
    runtime.submit(count, { x: tiles[0] });
    runtime.submit(affine, { x: whole }, { plus: 1 });
    await runtime.wait();
    const edges = listen(runtime, "dependency");
    const ran = listen(runtime, "task");
    for (const x of tiles) runtime.submit(affine, { x }, { times: 3 });
    expect(await list(runtime, whole)).toEqual([1, 1, 1, 1, 9, 18, 1, 1]);
    expect(edges).toContainEqual({ from: ran[0].index, to: ran[1].index });
  });

  test("nest 1,024 deep, and no deeper", async () => {
    const runtime = await open(CPU);
    const whole = blank(runtime, 2000, "whole");
    const innermost = times(1024, () => 0).reduce((tile) => tile.tiles([tile.length - 1]).at(0), whole);
    runtime.fill(innermost, 1);
    expect((await list(runtime, whole)).lastIndexOf(1)).toBe(2000 - 1024 - 1);
    expect(() => innermost.tiles([1])).toThrow(
      expect.objectContaining({
        code: "INVALID_ARGUMENT",
        message: expect.stringContaining('"whole" nest at most 1024'),
      }),
    );
  });
});

test("the children of a task that comes after many wait for them through one step, and are skipped with it", async () => {
  const runtime = await open(CPU);
  const parent = defineKernel({
    name: "parent",
    buffers: {},
    expand: (scope) => void times(100, () => scope.submit(count, { x: blank(scope, 1) })),
  });
  const edges = listen(runtime, "dependency");
  const after = times(100, () => runtime.submit(count, { x: blank(runtime, 1) }));
  await runtime.submit(parent, {}, {}, { after }).done;
  expect(edges.length).toBeLessThanOrEqual(200);
  after.push(runtime.submit(broken, { x: blank(runtime, 1) }));
  await expect(runtime.submit(parent, {}, {}, { after }).done).rejects.toMatchObject({
    cause: { code: "KERNEL_FAILED" },
  });
  expect(runtime.stats().tasks).toMatchObject({ done: 200, skipped: 100 });
});

describe("a kernel that nobody holds", () => {
  test("is forgotten by the workers", async () => {
    async function defineMany({ createRuntime, defineKernel: define }) {
      const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
      const held = define({
        name: "count-alive",
        buffers: { x: { access: "write", type: "u32" } },
        async cpu({ x }) {
          await new Promise((resolve) => setTimeout(resolve));
          globalThis.gc();
          x[0] = globalThis.bodies.filter((body) => body.deref()).length;
        },
      });
      const cpu = function body() {
        (globalThis.bodies ??= []).push(new WeakRef(body));
      };
      for (let i = 0; i < 100; i++) runtime.submit(define({ name: "passing", buffers: {}, cpu }), {});
      await runtime.wait();
      const x = runtime.buffer(new Uint32Array(1));
      let alive = Infinity;
      for (let tries = 0; tries < 50 && alive > 5; tries++) {
        globalThis.gc();
        await new Promise((resolve) => setTimeout(resolve));
        runtime.submit(held, { x });
        [alive] = await runtime.read(x);
      }
      console.log(alive);
    }
    expect(await resultOf(defineMany, {}, WITH_GC)).toBeLessThanOrEqual(5);
  });

  describeGpu("on a GPU", () => {
    test("is forgotten, while one that is held goes on working", async () => {
      async function defineMany({ createRuntime, defineKernel: define, bump }, options) {
        const { MessagePort } = process.getBuiltinModule("node:worker_threads");
        const { postMessage } = MessagePort.prototype;
        let forgotten = 0;
        MessagePort.prototype.postMessage = function (message, ...rest) {
          if (message?.type === "forget-program") forgotten++;
          postMessage.call(this, message, ...rest);
        };
        const runtime = await createRuntime({ ...options, costs: false });
        const x = runtime.buffer(new Uint32Array(1));
        runtime.submit(bump, { x });
        for (let i = 0; i < 20; i++)
          runtime.submit(define({ name: "passing", buffers: bump.buffers, gpu: { each: "x", wgsl: "x[i]++;" } }), {
            x,
          });
        await runtime.wait();
        for (let tries = 0; tries < 50 && forgotten < 15; tries++)
          await new Promise((resolve) => setTimeout(resolve, 1, globalThis.gc()));
        runtime.submit(bump, { x });
        console.log(JSON.stringify([forgotten >= 15, ...(await runtime.read(x))]));
      }
      expect(await resultOf(defineMany, GPU, WITH_GC)).toEqual([true, 22]);
    });
  });
});

test.skipIf(process.platform !== "linux" || !loadKoffi())("holes in the host's arenas are given back", async () => {
  async function leaveHoles({ createRuntime, bump }) {
    // Many cores call for many copy threads, whose memory counts too.
    process.getBuiltinModule("node:os").availableParallelism = () => 16;
    process.getBuiltinModule("node:module").syncBuiltinESMExports();
    const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false, hostMemory: "128MiB" });
    const make = (bytes) => {
      const x = runtime.buffer({ type: "u32", shape: [bytes / 4] });
      runtime.submit(bump, { x });
      return x;
    };
    make(64).dispose();
    await runtime.wait();
    const before = process.memoryUsage.rss();
    let most = 0;
    for (const bytes of [2 ** 17, 2 ** 21, 2 ** 24, 2 ** 26 + 4]) {
      const buffers = Array.from({ length: (96 * 2 ** 20) / bytes }, () => make(bytes));
      await runtime.wait();
      most = Math.max(most, process.memoryUsage.rss() - before);
      buffers.forEach((x, n) => (n % 8 > 0 || bytes > 2 ** 26) && x.dispose());
    }
    runtime.trim();
    const { inUse, spilled } = runtime.stats().devices[0].memory;
    console.log(JSON.stringify({ most, afterTrim: process.memoryUsage.rss() - before, inUse, spilled }));
  }
  const { most, afterTrim, inUse, spilled } = await resultOf(leaveHoles);
  // Threads and JavaScript heaps grow too, by a few tens of megabytes.
  expect(most).toBeLessThan((128 + 64) * MiB);
  expect(afterTrim).toBeLessThan(inUse + 64 * MiB);
  expect(spilled).toBe(0);
});

test("results are freed with their tasks, whether or not they were asked for", async () => {
  async function returnMany({ createRuntime, defineKernel: define }) {
    const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
    const buffers = { x: { access: "read", type: "u8" } };
    // The scheduler goes on listing the tasks that read halo tiles after they have ended.
    const x = runtime.buffer(new Uint8Array(2)).tiles([1], { halo: 1 }).at(0);
    const give = define({ name: "give", buffers, returns: true, cpu: () => new Uint8Array(2 ** 20) });
    const before = process.memoryUsage().arrayBuffers;
    for (let i = 0; i < 16; i++) runtime.submit(give, { x });
    await Promise.all(Array.from({ length: 16 }, () => runtime.submit(give, { x }).result.then(() => {})));
    await runtime.wait();
    let mebibytes = Infinity;
    for (let tries = 0; tries < 20 && mebibytes > 8; tries++) {
      await new Promise((resolve) => setTimeout(resolve));
      globalThis.gc();
      mebibytes = (process.memoryUsage().arrayBuffers - before) / 2 ** 20;
    }
    await runtime.close();
    console.log(mebibytes);
  }
  expect(await resultOf(returnMany, {}, WITH_GC)).toBeLessThan(8);
});
