// How data reach CUDA cards, and what becomes of memory. The model fails the run if a rule of the driver is broken.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { defineKernel } from "@millrace/library";
import { describe, expect, test, vi } from "vitest";
import { SMALLEST_PIN_BYTES, PinnedMemory } from "../../devices/src/cuda/pinned-memory.js";
import { CHUNK_BYTES } from "../../devices/src/cuda/staged-copies.js";
import { engineOf } from "../src/api/runtime.js";
import { openModel } from "./cuda-model.js";
import {
  affine,
  blank,
  count,
  expectValues,
  ints,
  KiB,
  list,
  MiB,
  sharedInts,
  slot,
  statsOf,
  times,
} from "./support.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** It moves its buffer there and back, but is quick on the model however large that is. */
const bumpFirst = defineKernel({
  name: "bump-first",
  buffers: { x: slot("readwrite") },
  gpu: { workgroups: [1], wgsl: "@compute @workgroup_size(1) fn main() { x[0] += 1; }" },
});

function numbered(length) {
  const data = sharedInts(length);
  data.set(ints(length));
  return data;
}

/** Borrows the array, and bumps the first element of each tile on the card. */
async function pass(runtime, data, shape = [data.length], tile = shape, on = "gpu0") {
  const scope = runtime.scope();
  const x = scope.buffer({ data, shape, borrow: true });
  const tiles = x.tiles(tile);
  const places = tiles.grid.reduce((all, n) => all.flatMap((place) => times(n, (i) => [...place, i])), [[]]);
  for (const place of places) scope.submit(bumpFirst, { x: tiles.at(...place) }, {}, { on });
  await scope.read(x, { into: data });
  await scope.close();
}

const changes = (data) =>
  Object.fromEntries([...data.entries()].filter(([i, x]) => x !== i).map(([i, x]) => [i, x - i]));

describe("registered memory", () => {
  test("an array is staged on its first pass, and registered once for all later loans and cards", async () => {
    const { runtime, calls } = await openModel();
    const data = numbered(MiB / 2);
    await pass(runtime, data);
    expect([calls().register.calls, runtime.stats().pinnedBytes]).toEqual([0, 0]);
    for (const on of ["gpu0", "gpu1", "gpu2"]) await pass(runtime, data, undefined, undefined, on);
    expect(calls().register).toEqual({ calls: 1, bytes: data.byteLength });
    expect(runtime.stats().pinnedBytes).toBe(data.byteLength);
    expect(["gpu1", "gpu2"].map((id) => statsOf(runtime, id).stagingBytes)).toEqual([0, 0]);
    expect(changes(data)).toEqual({ 0: 4 });
  });

  test.each([
    { shape: [600, 1000], tile: [300, 512], firsts: [0, 512, 300_000, 300_512] },
    { shape: [4, 300, 500], tile: [4, 150, 300], firsts: [0, 300, 75_000, 75_300] },
  ])("tiles of $shape travel by stride, with no staging", async ({ shape, tile, firsts }) => {
    const { runtime } = await openModel();
    const data = numbered(600_000);
    for (const on of ["gpu0", "gpu0", "gpu1"]) await pass(runtime, data, shape, tile, on);
    expect(statsOf(runtime, "gpu1")).toMatchObject({ stagingBytes: 0, bytesIn: data.byteLength });
    expect(changes(data)).toEqual(Object.fromEntries(firsts.map((at) => [at, 3])));
  });

  test("only the part of shared memory that is used is registered, and that grows when another part is", async () => {
    const { runtime, calls } = await openModel();
    const whole = numbered(4 * MiB);
    const [first, second] = [whole.subarray(3, 3 + MiB / 2), whole.subarray(MiB, 1.5 * MiB)];
    for (let round = 0; round < 2; round++) await pass(runtime, first);
    expect(runtime.stats().pinnedBytes).toBe(first.byteLength);
    for (let round = 0; round < 6; round++) await pass(runtime, second);
    expect(runtime.stats().pinnedBytes).toBe(6 * MiB - 12);
    expect([calls().register.calls, calls().unregister.calls]).toEqual([2, 1]);
    expect(changes(whole)).toEqual({ 3: 2, [MiB]: 6 });
  });

  test("staging serves where registering fails, and that is not tried again", async () => {
    const { runtime } = await openModel({ failsToRegister: true });
    const data = numbered((2.5 * CHUNK_BYTES) / 4);
    for (let round = 0; round < 3; round++) await pass(runtime, data);
    expect(runtime.stats().pinnedBytes).toBe(0);
    expect(data.findIndex((x, i) => x !== (i === 0 ? 3 : i))).toBe(-1);
  });

  test("staging makes do with the little that the system pins", async () => {
    const { runtime } = await openModel({ pinnedLimit: CHUNK_BYTES + MiB }, { gpus: [0] });
    const x = runtime.buffer(ints(CHUNK_BYTES));
    runtime.submit(bumpFirst, { x }, {}, { on: "gpu0" });
    await expectValues(runtime, x, (i) => i || 1);
  });

  test("a registration ends when its array is collected, or at trim", async () => {
    const { runtime, calls } = await openModel();
    const kept = numbered(MiB / 2);
    await (async () => {
      const dropped = numbered(MiB);
      for (const data of [kept, dropped, kept, dropped]) await pass(runtime, data);
      expect(runtime.stats().pinnedBytes).toBe(6 * MiB);
    })();
    await vi.waitFor(() => (collectGarbage(), expect(runtime.stats().pinnedBytes).toBe(2 * MiB)), 10_000);
    runtime.trim();
    await vi.waitFor(() => expect(runtime.stats().pinnedBytes).toBe(0), 10_000);
    expect(calls().unregister).toEqual({ calls: 2, bytes: 6 * MiB });
  });

  test("the host's arenas are registered too, and keep their pages until that has been undone", async () => {
    const { runtime, calls } = await openModel();
    const neighbour = runtime.buffer(ints(MiB / 4));
    const roundTrips = async () => {
      const x = blank(runtime, MiB);
      for (let round = 0; round < 8; round++) {
        runtime.write(
          x,
          ints(MiB, (i) => i + round),
        );
        runtime.submit(bumpFirst, { x }, {}, { on: "gpu0" });
        await expectValues(runtime, x, (i) => round + (i || 1));
      }
      x.dispose();
      await runtime.wait();
    };
    await roundTrips();
    expect(runtime.stats().pinnedBytes).toBeGreaterThanOrEqual(4 * MiB);
    runtime.trim();
    await vi.waitFor(() => expect(statsOf(runtime, "cpu").memory.cached).toBe(0), 10_000);
    expect(calls().unregister.calls).toBe(calls().register.calls);
    await roundTrips();
    await expectValues(runtime, neighbour, (i) => i);
  });

  test("a task still runs if a registration ends just before it joins a launch", async () => {
    const { runtime } = await openModel({}, { gpus: [0] });
    const [data, buffers] = [numbered(MiB / 2), times(2, () => blank(runtime, 2))];
    for (let round = 0; round < 2; round++) await pass(runtime, data);
    // The model is too slow for the scheduler to let its kernels share a launch.
    const [executor] = engineOf(runtime).hardware.executors;
    const launch = executor.launch.bind(executor);
    vi.spyOn(executor, "launch").mockImplementation((job) => {
      launch(Object.assign(job, { options: { ...job.options, joins: true, isOpen: true } }));
      engineOf(runtime).hardware.trim();
    });
    for (const x of buffers) runtime.submit(count, { x }, { start: 5 });
    await runtime.wait();
    for (const x of buffers) expect(await list(runtime, x)).toEqual([5, 6]);
  });

  test("no more than the limit is registered", () => {
    const pinned = new PinnedMemory(2.5 * SMALLEST_PIN_BYTES);
    const sender = { send: vi.fn(), flush() {} };
    const arenas = times(3, (id) => ({ id, buffer: new SharedArrayBuffer(SMALLEST_PIN_BYTES) }));
    const upload = (arena) =>
      pinned.locate({ store: { arena, offset: 0 }, bytes: SMALLEST_PIN_BYTES }, SMALLEST_PIN_BYTES, true, sender).pin;
    expect(arenas.map(upload)).toEqual([undefined, undefined, undefined]);
    expect(arenas.map(upload)).toEqual([0, 1, undefined]);
    expect([pinned.bytes, sender.send.mock.calls.length]).toEqual([2 * SMALLEST_PIN_BYTES, 2]);
  });
});

describe("between cards", () => {
  async function passAround(model) {
    const { runtime, calls } = await openModel(model);
    const x = blank(runtime, 5000);
    runtime.submit(count, { x }, {}, { on: "gpu0" });
    for (const on of ["gpu1", "gpu2", "gpu0"]) runtime.submit(affine, { x }, { times: 2, plus: 1 }, { on });
    await expectValues(runtime, x, (i) => 8 * i + 7);
    return calls();
  }

  test("values go directly where the cards allow it", async () => {
    const { copyPeer, upload, download } = await passAround({});
    expect([copyPeer.bytes, upload.bytes, download.bytes]).toEqual([60_000, 0, 20_000]);
  });

  test("and otherwise through the host", async () => {
    const { copyPeer, upload, download } = await passAround({ peerAccess: false });
    expect([copyPeer.bytes, upload.bytes, download.bytes]).toEqual([0, 60_000, 80_000]);
  });
});

describe("a card's memory", () => {
  /** Each buffer has a size class of its own, so the pool has to give blocks back to make room. */
  function churn(runtime, kibibytes) {
    const buffers = kibibytes.map((size) => runtime.buffer(ints((size * KiB) / 4)));
    for (let round = 0; round < 2; round++)
      for (const x of buffers) runtime.submit(bumpFirst, { x }, {}, { on: "gpu0" });
    return Promise.all(buffers.map((x) => expectValues(runtime, x, (i) => i || 2)));
  }

  test("is freed once the card is idle", async () => {
    const { runtime, calls } = await openModel({}, { gpus: [0], gpuMemory: MiB });
    await churn(runtime, [256, 320, 384, 448, 512, 640]);
    expect(statsOf(runtime, "gpu0").memory.evictions).toBeGreaterThan(0);
    runtime.trim();
    await vi.waitFor(() => {
      const { inUse } = statsOf(runtime, "gpu0").memory;
      expect(calls().allocate.bytes - calls().free.bytes - inUse).toBeLessThan(KiB);
    }, 10_000);
  });

  test("may turn out smaller than its budget, which then falls", async () => {
    const { runtime } = await openModel({ cards: [{ freeBytes: MiB }] }, { gpus: [0], gpuMemory: 64 * MiB });
    await churn(runtime, [256, 320, 384, 448, 512, 640]);
    expect(statsOf(runtime, "gpu0")).toMatchObject({ lost: false, tasks: 12 });
    expect(statsOf(runtime, "gpu0").memory.budget).toBeLessThan(2 * MiB);
  });

  test("is filled with f64 values, whose two words differ", async () => {
    const { runtime } = await openModel();
    const halve = defineKernel({
      name: "halve",
      buffers: { x: slot("readwrite", "f64") },
      gpu: { each: "x", wgsl: "x[i] /= 2;" },
    });
    const x = runtime.buffer({ type: "f64", shape: [3], fill: Math.PI });
    runtime.submit(halve, { x }, {}, { on: "gpu0" });
    expect(await list(runtime, x)).toEqual(times(3, () => Math.PI / 2));
  });
});

describe("a small result that follows its kernel to the host", () => {
  test("is downloaded once, also where a sum ends a group", async () => {
    const { runtime, calls } = await openModel({}, { gpus: [0] });
    const [x, total] = [blank(runtime, 100), blank(runtime, 1)];
    const buffers = { x: slot("read"), total: slot("accumulate") };
    const sum = defineKernel({ name: "sum", buffers, gpu: { each: "x", wgsl: "accumulate_total(0, x[i]);" } });
    runtime.submit(count, { x });
    runtime.submit(sum, { x, total });
    expect(await list(runtime, total)).toEqual([4950]);
    expect([calls().download, statsOf(runtime, "gpu0").stagingBytes]).toEqual([{ calls: 1, bytes: 4 }, 0]);
  });

  test("is not taken for a later value of its block", async () => {
    const { runtime } = await openModel();
    const x = blank(runtime, 4);
    const bump = (on) => runtime.submit(affine, { x }, { plus: 1 }, { on });
    // Each way to the next value ends with no read waiting, so that nothing follows its kernel.
    const ways = [() => bump("gpu0").done, () => [bump("gpu1"), bump("gpu0")][1].done];
    for (const [round, way] of ways.entries()) {
      runtime.submit(count, { x }, {}, { on: "gpu0" });
      expect(await list(runtime, x)).toEqual([0, 1, 2, 3]);
      await way();
      expect(await list(runtime, x)).toEqual(times(4, (i) => i + round + 1));
    }
  });

  test("is right when more are under way than there is room for", async () => {
    const { runtime } = await openModel({}, { gpus: [0], window: 100 });
    const buffers = times(100, () => blank(runtime, 2));
    for (const [start, x] of buffers.entries()) runtime.submit(count, { x }, { start });
    expect(await Promise.all(buffers.map((x) => list(runtime, x)))).toEqual(times(100, (start) => [start, start + 1]));
  });
});
