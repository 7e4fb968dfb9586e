import { readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test, vi } from "vitest";
import { EXTRA_READ_AHEAD } from "../../scheduler/src/dispatch/read-ahead.js";
import { add, affine, blank, broken, count, expectValues, ints, KiB, list, times } from "./samples.js";
import { CPU, Gate, listen, onEachDevice, open, rejection, share, statsOf, temporaryFolder } from "./support.js";

/** A new file that holds 0, 1, 2, … */
async function countingFile(scope, shape) {
  const [file, x] = [join(temporaryFolder(), "numbers.npy"), blank(scope, shape)];
  scope.submit(count, { x });
  await scope.save(x, file);
  x.dispose();
  return file;
}

onEachDevice((newScope) => {
  test("save writes the value at its place in the order, as .npy", async () => {
    const scope = newScope();
    const [file, x] = [join(temporaryFolder(), "x.npy"), blank(scope, [2, 3])];
    scope.submit(count, { x });
    const saving = scope.save(x, pathToFileURL(file));
    scope.submit(affine, { x }, { plus: 100 });
    await saving;
    const bytes = readFileSync(file);
    expect(bytes.toString("latin1")).toMatch(/^\x93NUMPY.*'descr': '<i4', 'fortran_order': False, 'shape': \(2, 3\)/s);
    expect(bytes.subarray(-24)).toEqual(Buffer.from(ints(6).buffer));
  });

  test("freshly written tiles go straight to the array and the file, unless one is poisoned", async () => {
    const scope = newScope();
    const [file, x] = [join(temporaryFolder(), "x.npy"), blank(scope, [3, 3000])];
    const tiles = x.tiles([2, 2000]);
    times(4, (n) => scope.submit(affine, { x: tiles.at(n >> 1, n & 1) }, { plus: n }));
    await scope.save(x, file);
    scope.submit(affine, { x: tiles.at(0, 0) });
    for (const buffer of [x, scope.buffer({ file })])
      await expectValues(scope, buffer, (i) => 2 * Number(i >= 6000) + Number(i % 3000 >= 2000));
    scope.submit(broken, { x: tiles.at(1, 1) });
    for (const taking of [scope.read(x), scope.save(x, `${file}.2`)].map(rejection))
      expect(await taking).toMatchObject({ code: "POISONED", cause: { kernel: "broken" } });
    expect(readdirSync(dirname(file))).toEqual(["x.npy"]);
  });

  test("a file's tiles are read and changed, and the file is not", async () => {
    const scope = newScope();
    const file = await countingFile(scope, [300, 400]);
    const before = readFileSync(file);
    const x = scope.buffer({ file });
    expect(x).toMatchObject({ name: "numbers.npy", type: "i32", shape: [300, 400] });
    scope.submit(affine, { x: x.tiles([300, 250]).at(0, 1) }, { times: -1 });
    await expectValues(scope, x, (i) => (i % 400 < 250 ? i : -i));
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test("fills, tiles, scalars and empty buffers are saved", async () => {
    const scope = newScope();
    const file = join(temporaryFolder(), "x.npy");
    const tile = scope
      .buffer({ data: ints(6), shape: [2, 3] })
      .tiles([2, 2])
      .at(0, 0);
    for (const x of [
      tile,
      scope.buffer({ type: "f64", shape: [], fill: 0.1 }),
      scope.buffer({ type: "u8", shape: [3], fill: 7 }),
      blank(scope, [0, 2]),
    ]) {
      await scope.save(x, file);
      const loaded = scope.buffer({ file });
      expect([loaded.shape, await scope.read(loaded)]).toEqual([x.shape, await scope.read(x)]);
    }
  });

  test("saving over a buffer's own file keeps every buffer that came from it right", async () => {
    const scope = newScope();
    const file = await countingFile(scope, [2, 2]);
    const [x, twin, disposed, sum] = [...times(3, () => scope.buffer({ file })), blank(scope, [2, 2])];
    scope.submit(affine, { x: x.tiles([2, 1]).at(0, 0) }, { plus: 10 });
    scope.submit(add, { a: disposed, b: disposed, sum });
    disposed.dispose();
    await scope.save(x, file);
    const values = await Promise.all([x, twin, sum, scope.buffer({ file })].map((buffer) => list(scope, buffer)));
    expect(values).toEqual([
      [10, 1, 12, 3],
      [0, 1, 2, 3],
      [0, 2, 4, 6],
      [10, 1, 12, 3],
    ]);
  });

  test("a file that is cut short fails its reader, and nothing else", async () => {
    const scope = newScope();
    const file = await countingFile(scope, 100);
    const [x, y] = [scope.buffer({ file }), blank(scope, 2)];
    truncateSync(file, 200);
    scope.submit(affine, { x });
    scope.submit(count, { x: y });
    expect(await rejection(scope.wait())).toMatchObject({
      code: "IO_FAILED",
      message: expect.stringContaining("numbers.npy"),
    });
    expect(await list(scope, y)).toEqual([0, 1]);
  });

  test("a converted file reaches a kernel", async () => {
    const scope = newScope();
    const file = join(temporaryFolder(), "floats.npy");
    await scope.save(scope.buffer({ data: Float64Array.of(1, 2, 3, 4), shape: [2, 2] }), file);
    const x = scope.buffer({ file, type: "i32" });
    scope.submit(affine, { x: x.tiles([2, 1]).at(0, 1) }, { times: 10 });
    expect(await list(scope, x)).toEqual([1, 20, 3, 40]);
  });
});

describe("files", () => {
  const newScope = share(CPU);

  test("load lazily, and are dropped rather than spilled", async () => {
    const file = await countingFile(newScope(), [16, KiB]);
    const runtime = await open({ ...CPU, hostMemory: 9 * KiB, spill: false });
    const rows = runtime.buffer({ file }).tiles([1, KiB]);
    expect(statsOf(runtime, "cpu").memory.peak).toBe(0);
    const sums = times(16, () => blank(runtime, 1));
    sums.forEach((sum, row) => runtime.submit(add, { a: rows.at(row, 0), b: rows.at(row, 0), sum }));
    for (const [row, sum] of sums.entries()) expect(await list(runtime, sum)).toEqual([2 * row * KiB]);
    expect(statsOf(runtime, "cpu").memory.spilled).toBe(0);
  });

  test("are read a few tasks ahead while the workers are busy", async () => {
    const file = await countingFile(newScope(), [16, KiB]);
    const runtime = await open({ ...CPU, workers: 1 });
    const gate = new Gate(runtime);
    gate.hold();
    await gate.reached();
    const transfers = listen(runtime, "transfer");
    const reads = () => transfers.filter(({ from }) => from === "disk").length;
    const rows = runtime.buffer({ file }).tiles([1, KiB]);
    const sums = times(16, () => blank(runtime, 1));
    sums.forEach((sum, row) => runtime.submit(add, { a: rows.at(row, 0), b: rows.at(row, 0), sum }));
    const ahead = 1 + EXTRA_READ_AHEAD;
    await vi.waitUntil(() => reads() >= ahead, { timeout: 30_000 });
    expect([reads(), runtime.stats().tasks.done]).toEqual([ahead, 0]);
    gate.open();
    for (const [row, sum] of sums.entries()) expect(await list(runtime, sum)).toEqual([2 * row * KiB]);
    expect(reads()).toBe(16);
  });

  test("a failed save leaves the old file, and no other", async () => {
    const scope = newScope();
    const folder = temporaryFolder();
    const [file, x] = [join(folder, "x.npy"), blank(scope, 2)];
    writeFileSync(file, "old");
    scope.submit(broken, { x });
    expect(await rejection(scope.save(x, file))).toMatchObject({ code: "POISONED" });
    for (const path of [join(folder, "absent", "x.npy"), join(file, "x.npy")])
      expect(await rejection(scope.save(blank(scope, 2), path))).toMatchObject({
        code: "IO_FAILED",
        message: expect.toSatisfy((message) => message.includes(path) && !message.includes(".part")),
      });
    expect([readdirSync(folder), readFileSync(file, "utf8")]).toEqual([["x.npy"], "old"]);
  });

  test("two saves to one path land in the order they were asked for", async () => {
    const scope = newScope();
    const [file, slow, gate] = [join(temporaryFolder(), "x.npy"), blank(scope, 1), new Gate(scope)];
    gate.hold(slow);
    const saves = [scope.save(slow, file), scope.save(scope.buffer(Int32Array.of(2)), file)];
    await countingFile(scope, 1);
    gate.open();
    await Promise.all(saves);
    expect(await list(scope, scope.buffer({ file }))).toEqual([2]);
  });

  test("a file cannot be loaded while a save is about to replace it", async () => {
    const scope = newScope();
    const file = await countingFile(scope, 2);
    const saving = scope.save(blank(scope, [3, 3]), file);
    expect(() => scope.buffer({ file })).toThrow("await");
    await saving;
    expect(scope.buffer({ file }).shape).toEqual([3, 3]);
  });

  test("wait and close cover a save that nobody awaits", async () => {
    const folder = temporaryFolder();
    const [runtime, scope] = [await open(CPU), newScope()];
    for (const [owner, finish] of [
      [scope, "wait"],
      [scope, "close"],
      [runtime, "wait"],
      [runtime, "close"],
    ]) {
      void owner.save(blank(owner, 2), join(folder, "x.npy"));
      await owner[finish]();
      expect(readdirSync(folder)).toEqual(["x.npy"]);
      rmSync(join(folder, "x.npy"));
    }
  });

  test("a missing file is an error at the call", () => {
    expect(() => newScope().buffer({ file: join(temporaryFolder(), "absent.npy") })).toThrow(/absent\.npy/);
  });
});
