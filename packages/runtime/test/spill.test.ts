import { readdirSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DiskPool } from "@millrace/memory";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { affine, blank, count, expectValues, ints, KiB, times } from "./samples.js";
import { CPU, describeGpu, GPU, open, rejection, resultOf, startProgram, temporaryFolder } from "./support.js";

const TMPFS = 0x01021994;
/** Room for two of the buffers that `produce` makes. */
const TIGHT = { ...CPU, workers: 1, hostMemory: 8 * KiB };

/** Writes buffers one after another, and gives each with the error of its task, if any. */
async function produce(runtime, howMany) {
  const made = [];
  for (let start = 0; start < howMany; start++) {
    const x = blank(runtime, KiB, `part${start}`);
    made.push({ x, start, error: await runtime.submit(count, { x }, { start }).done.catch((error) => error) });
  }
  return made;
}

async function expectIntact(runtime, made) {
  for (const { x, start, error } of made) if (!error) await expectValues(runtime, x, (i) => start + i);
}

async function spillAndStay({ createRuntime }, { dir, ending }) {
  const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false, hostMemory: 0, spill: { dir } });
  runtime.buffer(new Int32Array(100));
  console.log(runtime.stats().disk.inUse);
  if (ending === "throw") throw new Error("unhandled");
  if (ending === "stay") setInterval(() => {}, 1000);
}

describe("spill files", () => {
  test("are made only when needed, are private, and go with the runtime", async () => {
    const dir = join(temporaryFolder(), "not", "yet");
    const runtime = await open({ ...TIGHT, spill: { dir } });
    expect(() => statSync(dir)).toThrow("ENOENT");
    await expectIntact(runtime, await produce(runtime, 6));
    const entries = readdirSync(dir, { recursive: true });
    expect(entries.length).toBeGreaterThanOrEqual(1 + 4);
    if (process.platform !== "win32")
      expect(entries.filter((entry) => statSync(join(dir, entry)).mode & 0o077)).toEqual([]);
    await runtime.close();
    expect(readdirSync(dir)).toEqual([]);
  });

  test.for(["return", "throw"])("are removed when a process ends by a %s without close", async (ending) => {
    const dir = temporaryFolder();
    expect((await startProgram(spillAndStay, { dir, ending }).ended).stdout).toContain("400");
    expect(readdirSync(dir)).toEqual([]);
  });

  test("of a killed process are swept at the next start, and those of a live one are not", async () => {
    const dir = temporaryFolder();
    writeFileSync(join(dir, "unrelated"), "");
    const { child, spoke, ended } = startProgram(spillAndStay, { dir, ending: "stay" });
    await spoke;
    await open({ ...CPU, workers: 0, spill: { dir } });
    expect(readdirSync(dir)).toHaveLength(2);
    child.kill("SIGKILL");
    await ended;
    expect(readdirSync(dir)).toHaveLength(2);
    await open({ ...CPU, workers: 0, spill: { dir } });
    expect(readdirSync(dir)).toEqual(["unrelated"]);
  });

  test("that have vanished fail their readers, and never read as zeros", async () => {
    const dir = temporaryFolder();
    const runtime = await open({ ...TIGHT, spill: { dir } });
    const [{ x }] = await produce(runtime, 4);
    rmSync(join(dir, readdirSync(dir)[0]), { recursive: true });
    expect(await rejection(runtime.read(x))).toMatchObject({
      code: "IO_FAILED",
      message: expect.stringContaining("part0"),
    });
  });

  test("that have vanished are not made again, full of zeros, by the write of one tile", async () => {
    const dir = temporaryFolder();
    const runtime = await open({ ...TIGHT, spill: { dir } });
    const x = runtime.buffer(ints(4 * KiB));
    const folder = join(dir, readdirSync(dir)[0]);
    for (const file of readdirSync(folder)) rmSync(join(folder, file));
    const last = x.tiles([KiB]).at(3);
    runtime.fill(last, 1);
    last.dispose();
    await rejection(runtime.read(x));
    expect(await rejection(runtime.read(x.tiles([KiB]).at(0)))).toMatchObject({ code: "IO_FAILED" });
  });

  test.for(["their folder", "its parent"])("are made again after %s has been removed", async (which) => {
    const dir = join(temporaryFolder(), "spill");
    const runtime = await open({ ...TIGHT, spill: { dir } });
    for (const { x } of await produce(runtime, 4)) x.dispose();
    rmSync(which === "its parent" ? dir : join(dir, readdirSync(dir)[0]), { recursive: true, force: true });
    const made = await produce(runtime, 6);
    expect(made.filter(({ error }) => error)).toEqual([]);
    await expectIntact(runtime, made);
    await runtime.close();
    expect(readdirSync(dir)).toEqual([]);
  });

  test("go to the temporary folder only if that is not memory", async ({ skip }) => {
    const isMemory = (path) => statfsSync(path).type === TMPFS;
    skip(
      process.platform !== "linux" || !isMemory("/dev/shm") || isMemory("/var/tmp"),
      "it needs both kinds of folder",
    );
    async function spillOnce({ createRuntime }) {
      const fs = process.getBuiltinModule("node:fs");
      const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false, hostMemory: 0 });
      runtime.buffer(new Int32Array(100));
      const isOurs = (name) => name.startsWith("millrace-spill") && name.includes(`-${process.pid}-`);
      console.log(JSON.stringify([process.env.TMPDIR, "/var/tmp"].filter((dir) => fs.readdirSync(dir).some(isOurs))));
    }
    expect(await resultOf(spillOnce, {}, { env: { TMPDIR: "/dev/shm" } })).toEqual(["/var/tmp"]);
    const TMPDIR = temporaryFolder();
    expect(await resultOf(spillOnce, {}, { env: { TMPDIR } })).toEqual([isMemory(TMPDIR) ? "/var/tmp" : TMPDIR]);
  });
});

describe("when there is nowhere to spill", () => {
  test("a full disk fails the affected tasks, damages nothing, and recovers when room is made", async () => {
    const runtime = await open({ ...TIGHT, spill: { dir: temporaryFolder(), limit: 8 * KiB } });
    const made = await produce(runtime, 6);
    expect(made.map(({ error }) => error?.code)).toEqual([
      undefined,
      undefined,
      undefined,
      undefined,
      "OUT_OF_MEMORY",
      "OUT_OF_MEMORY",
    ]);
    expect(made[4].error.message).toContain("disk has a budget of 8 KiB");
    await expectIntact(runtime, made);
    expect(runtime.stats().disk.peak).toBe(8 * KiB);
    made[0].x.dispose();
    runtime.submit(count, { x: made[5].x });
    await expectValues(runtime, made[5].x, (i) => i);
  });

  test("a folder that cannot be written fails them with the cause", async () => {
    const file = join(temporaryFolder(), "a-file");
    writeFileSync(file, "");
    const runtime = await open({ ...TIGHT, spill: { dir: join(file, "below") } });
    const made = await produce(runtime, 4);
    for (const { error } of made.slice(2))
      expect(error).toMatchObject({ code: "SPILL_FAILED", cause: { code: "ENOTDIR" } });
    await expectIntact(runtime, made);
    expect(() => runtime.buffer(ints(KiB))).toThrow(expect.objectContaining({ code: "SPILL_FAILED" }));
  });

  test("the error says what was asked, the budget, and who holds the space", async () => {
    const runtime = await open({ ...TIGHT, spill: false });
    const made = await produce(runtime, 3);
    expect(made[2].error.message).toMatch(
      /no room for 4 KiB: host has a budget of 8 KiB, of which 8 KiB is held by "part0" \(4 KiB\), "part1" \(4 KiB\); spilling is off$/,
    );
    expect(() => runtime.write(made[0].x, ints(KiB))).toThrow("no room for 4 KiB");
    await expectIntact(runtime, made);
  });
});

function diskTests(options) {
  test("a write that fails on its way to the disk leaves the value where it was", async () => {
    const path = join(temporaryFolder(), "vanished");
    const create = vi.spyOn(DiskPool.prototype, "create").mockReturnValue({ kind: "file", path, offset: 0 });
    onTestFinished(() => create.mockRestore());
    const runtime = await open({ ...options, hostMemory: 8 * KiB, gpuMemory: 4 * KiB });
    const made = await produce(runtime, 5);
    expect(made[4].error).toMatchObject({ code: "SPILL_FAILED", message: expect.stringContaining("ENOENT") });
    made[0].x.dispose();
    await expectIntact(runtime, made.slice(1));
  });

  test("a buffer larger than the host is worked on in tiles", async () => {
    const runtime = await open({ ...options, hostMemory: 16 * KiB, gpuMemory: 16 * KiB });
    for (const x of [
      runtime.buffer({ data: ints(128 * 128, () => 1), shape: [128, 128] }),
      runtime.buffer({ type: "i32", shape: [128, 128], fill: 1 }),
    ]) {
      for (const tile of [
        [32, 32],
        [8, 128],
      ]) {
        const tiles = x.tiles(tile);
        const [rows, columns] = tiles.grid;
        times(rows * columns, (n) =>
          runtime.submit(affine, { x: tiles.at(Math.floor(n / columns), n % columns) }, { times: 3, plus: 1 }),
        );
      }
      await expectValues(runtime, x, () => 13);
    }
    for (const { memory } of runtime.stats().devices) expect(memory.peak).toBeLessThanOrEqual(16 * KiB);
  });
}

describe("on CPU workers", () => diskTests(CPU));
describeGpu("on a GPU", () => diskTests(GPU));
