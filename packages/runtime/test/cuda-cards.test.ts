// What CUDA devices do when a card fails, and the blocks that they put off freeing.
import { expect, test, vi } from "vitest";
import { Blocks, UNFREED_SHARE } from "../../devices/src/cuda/blocks.js";
import { Card } from "../../devices/src/cuda/card.js";
import { ModelDriver } from "../../../test/support/cuda/model-driver.js";
import { DriverError, Status } from "../../devices/src/cuda/driver.js";
import { loadKernel } from "../../devices/src/cuda/load-kernel.js";
import { openModel } from "./cuda-model.js";
import { add, affine, blank, count, expectValues, ints, listen, MiB, rejection, statsOf, times } from "./support.js";

test("each card is a device, with its share of the work, and all are closed", async () => {
  const { runtime, calls } = await openModel({ cards: [{}, { memoryBytes: 2 ** 30 }] }, { policy: "eager" });
  expect(runtime.devices.map(({ id, api }) => `${id} ${api}`)).toEqual(["gpu0 cuda", "gpu1 cuda", "gpu2 cuda"]);
  const buffers = times(12, (start) => runtime.buffer(ints(300, (i) => start + i)));
  for (const x of buffers) runtime.submit(affine, { x }, { times: 3 });
  for (const [start, x] of buffers.entries()) await expectValues(runtime, x, (i) => 3 * (start + i));
  for (const { id } of runtime.devices) expect(statsOf(runtime, id).tasks).toBeGreaterThan(0);
  expect(statsOf(runtime, "gpu0").maxInFlight).toBe(2);
  await runtime.close();
  expect([calls().createContext.calls, calls().destroyContext.calls]).toEqual([3, 3]);
});

test.each([1, 2, 3, 4])("events order uploads before kernels, whichever stream is ahead (seed %i)", async (seed) => {
  const { runtime } = await openModel({ seed });
  let sum = runtime.buffer(ints(1000, () => 0));
  for (let term = 1; term <= 20; term++) {
    const [a, b] = [sum, runtime.buffer(ints(1000, (i) => term * i))];
    runtime.submit(add, { a, b, sum: (sum = blank(runtime, 1000)) }, {}, { on: `gpu${(term >> 2) % 3}` });
    for (const used of [a, b]) used.dispose();
  }
  await expectValues(runtime, sum, (i) => 210 * i);
});

test("a spoilt context is a lost device, whose tasks run on the others", async () => {
  const { runtime } = await openModel({ cards: [{ faultAfterLaunches: 0 }] }, { policy: "eager" });
  const losses = listen(runtime, "deviceLost");
  const buffers = times(12, () => blank(runtime, 100));
  for (const [start, x] of buffers.entries()) runtime.submit(count, { x }, { start });
  for (const [start, x] of buffers.entries()) await expectValues(runtime, x, (i) => start + i);
  expect(losses).toHaveLength(1);
  expect(losses[0].error.message).toMatch(/gpu0.*illegal memory access/);
  expect(runtime.stats().devices.map(({ lost }) => lost)).toEqual([true, false, false, false]);
});

test("a value that only a spoilt card held is an error, on the host and on its peers", async () => {
  const { runtime } = await openModel({ cards: [{ faultAfterLaunches: 1 }] });
  const [x, y] = [blank(runtime, 100), blank(runtime, 100)];
  await runtime.submit(count, { x }, {}, { on: "gpu0" }).done;
  await rejection(runtime.submit(count, { x: y }, {}, { on: "gpu0" }).done);
  expect((await rejection(runtime.read(x))).message).toMatch(/lost/);
  expect((await rejection(runtime.submit(affine, { x }, {}, { on: "gpu1" }).done)).code).toBe("SKIPPED");
  await runtime.wait().catch(() => {});
});

test("a card that cannot be opened is a warning, or an error if it was asked for", async () => {
  const full = { cards: [{}, { freeBytes: 0 }] };
  const { runtime } = await openModel(full);
  expect(runtime.devices.map(({ id }) => id)).toEqual(["gpu0", "gpu1"]);
  const x = blank(runtime, 10);
  runtime.submit(count, { x }, {}, { on: "gpu1" });
  runtime.submit(affine, { x }, { plus: 1 }, { on: "gpu0" });
  await expectValues(runtime, x, (i) => i + 1);
  expect(runtime.warnings.join()).toMatch(/cannot open .*: it has no free memory/);
  expect(await rejection(openModel(full, { gpus: [0, 1] }))).toMatchObject({ code: "NO_DEVICE" });
});

test("code that finds no room on the card is not taken for a shader that the compiler cannot take", () => {
  const driver = new ModelDriver({}, DriverError);
  const card = new Card(driver, driver.cards()[0], () => 0, vi.fn());
  vi.spyOn(driver, "loadModule").mockImplementationOnce(() => {
    throw new DriverError("out of memory", Status.OUT_OF_MEMORY);
  });
  const [first, second] = times(2, () => loadKernel(count.program, card));
  expect([first.failure?.code, first.unsupported, second.failure]).toEqual(["OUT_OF_MEMORY", undefined, undefined]);
});

test("a destroyed block is freed when the card is idle, when many wait, or when memory is short", () => {
  const driver = new ModelDriver({ cards: [{ memoryBytes: MiB / UNFREED_SHARE, freeBytes: 4 * MiB }] }, DriverError);
  const free = vi.spyOn(driver, "free");
  const card = new Card(driver, driver.cards()[0], () => 0, vi.fn());
  const blocks = new Blocks(card);
  let id = 0;
  const freesAfter = (bytes) => {
    expect(blocks.get(++id, bytes).isInvalid).toBe(false);
    blocks.destroy(id);
    return free.mock.calls.length;
  };
  expect([MiB / 2, MiB / 2, MiB / 2].map(freesAfter)).toEqual([0, 0, 0]);
  expect([MiB / 2, 4 * MiB].map(freesAfter)).toEqual([3, 4]);
  card.doChores();
  expect(free).toHaveBeenCalledTimes(5);
  expect(card.reply).not.toHaveBeenCalled();
});
