import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ELEMENT_TYPES } from "@millrace/base";
import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { Random } from "./schedules/random.js";
import {
  add,
  affine,
  blank,
  broken,
  describeGpu,
  Gate,
  GPU,
  ints,
  list,
  open,
  rejection,
  sharedInts,
  slot,
  startProgram,
  temporaryFolder,
  times,
} from "./support.js";

const CPU = { gpus: "none", workers: 1 };
const SEED = Number(process.env.SEED ?? 1);
const KILLS = Number(process.env.KILLS ?? 4);
const MANIFEST = "millrace-checkpoint.json";
const entriesOf = (dir) => JSON.parse(readFileSync(join(dir, MANIFEST), "utf8")).checkpoint.buffers;
const filesOf = (dir) => Object.fromEntries(entriesOf(dir).map(({ name, file }) => [name, file]));
const onlyCheckpoint = (dir) => [...new Set([MANIFEST, ...Object.values(filesOf(dir))])].sort();
const valueFiles = (dir) => readdirSync(dir).filter((name) => name.endsWith(".npy"));

const tally = defineKernel({
  name: "tally",
  buffers: { x: slot("accumulate", "i32", { reduce: "sum" }) },
  cpu: ({ x }) => x.forEach((value, i) => (x[i] = value + 1)),
});

async function setUp(options = CPU) {
  return { runtime: await open(options), dir: join(temporaryFolder(), "a", "b") };
}

/** The state and the values, as lists. */
async function contents(runtime, dir) {
  const { buffers, state } = await runtime.restore(dir);
  const values = {};
  for (const [name, buffer] of Object.entries(buffers)) {
    values[name] = await list(runtime, buffer);
    buffer.dispose();
  }
  return { state, ...values };
}

describe("what is stored", () => {
  test("a folder without a checkpoint gives undefined, and is not made", async () => {
    const runtime = await open(CPU);
    const dir = temporaryFolder();
    expect([await runtime.restore(dir), await runtime.restore(join(dir, "none"))]).toEqual([undefined, undefined]);
    expect(readdirSync(dir)).toEqual([]);
  });

  test("every type and shape comes back in another runtime, under any name", async () => {
    const { runtime, dir } = await setUp();
    const names = ["", "../up", "__proto__", "a/b\0", "X", "x", "con", "ü".repeat(300), "7"];
    const shapes = [[], [0, 3], [5], [2, 3, 4]];
    const sources = names.map((_, i) => ({ type: ELEMENT_TYPES[i % ELEMENT_TYPES.length], shape: shapes[i % 4] }));
    const buffers = Object.fromEntries(names.map((name, i) => [name, runtime.buffer({ ...sources[i], fill: i })]));
    await runtime.checkpoint(dir, { buffers, state: { text: "\ud800\n", list: [1.5, null], 2: true } });
    const other = await open(CPU);
    const restored = await other.restore(dir);
    expect(restored.state).toEqual({ text: "\ud800\n", list: [1.5, null], 2: true });
    expect(Object.keys(restored.buffers)).toEqual(Object.keys(buffers));
    for (const [i, name] of names.entries()) {
      expect(restored.buffers[name]).toMatchObject({ name, ...sources[i] });
      expect(await other.read(restored.buffers[name])).toEqual(await runtime.read(buffers[name]));
    }
  });

  test("values and state are those of the call, and later tasks do not wait for the checkpoint", async () => {
    const { runtime, dir } = await setUp({ ...CPU, workers: 2 });
    const [x, y] = [blank(runtime, 2), blank(runtime, 2)];
    const gate = new Gate(runtime);
    gate.hold(x);
    const state = { step: 1 };
    const written = runtime.checkpoint(dir, { buffers: { x, y }, state });
    state.step = 2;
    runtime.submit(affine, { x }, { plus: 10 });
    x.dispose();
    await runtime.submit(affine, { x: y }, { plus: 10 }).done;
    expect(readdirSync(dir)).not.toContain(MANIFEST);
    gate.open();
    await written;
    expect(await contents(runtime, dir)).toEqual({ state: { step: 1 }, x: [1, 1], y: [0, 0] });
  });

  test("a quick checkpoint commits after a slow one that was asked for first, and close waits for both", async () => {
    const { runtime, dir } = await setUp();
    const [slow, quick] = [blank(runtime, 1), blank(runtime, 1)];
    const gate = new Gate(runtime);
    gate.hold(slow);
    const order = [];
    void runtime.checkpoint(dir, { buffers: { slow }, state: 1 }).then(() => order.push(1));
    void runtime.checkpoint(dir, { buffers: { quick }, state: 2 }).then(() => order.push(2));
    await runtime.save(quick, join(temporaryFolder(), "later.npy"));
    gate.open();
    await runtime.close();
    expect(order).toEqual([1, 2]);
    expect(readdirSync(dir).sort()).toEqual(onlyCheckpoint(dir));
    expect(await contents(await open(CPU), dir)).toEqual({ state: 2, quick: [0] });
  });

  test("wait covers a checkpoint, and restore comes after one", async () => {
    const { runtime, dir } = await setUp();
    void runtime.checkpoint(dir, { state: 1 });
    await runtime.wait();
    expect(readdirSync(dir)).toContain(MANIFEST);
    void runtime.checkpoint(dir, {});
    expect(await runtime.restore(dir)).toEqual({ buffers: {}, state: undefined });
  });

  test("bad arguments are refused by name", async () => {
    const { runtime, dir } = await setUp();
    const gone = blank(runtime, 1, "gone");
    gone.dispose();
    const circle = {};
    circle.self = circle;
    for (const [given, message] of [
      [undefined, "must be an object"],
      [{ buffer: {} }, 'unknown key "buffer"'],
      [{ buffers: [gone] }, "an object of them by name"],
      [{ buffers: new Map() }, "an object of them by name"],
      [{ buffers: blank(runtime, 1) }, "an object of them by name"],
      [{ buffers: { x: 3 } }, `the checkpoint's buffer "x" must be a buffer`],
      [{ buffers: { x: gone } }, "has been disposed"],
      [{ state: { best: Infinity } }, 'cannot hold Infinity (at "best")'],
      [{ state: { seen: new Set() } }, "cannot hold Set"],
      [{ state: [1n] }, "cannot hold 1n"],
      [{ state: ints(2) }, "cannot hold an Int32Array"],
      [{ state: circle }, "circular"],
      [{ commitAfter: 1 }, "must be a promise"],
    ])
      expect((await rejection(runtime.checkpoint(dir, given))).message).toContain(message);
    const file = join(temporaryFolder(), "file");
    writeFileSync(file, "");
    expect((await rejection(runtime.checkpoint(file, {}))).message).toMatch(/cannot write .*file: it is not a folder/);
    expect((await rejection(runtime.restore(file))).message).toMatch(/cannot read .*file: it is not a folder/);
    await runtime.close();
    expect((await rejection(runtime.checkpoint(dir, {}))).code).toBe("CLOSED");
  });
});

describe("unchanged buffers", () => {
  test("are not written again: after reads, under a new name, while still being written, or after a restore", async () => {
    const { runtime, dir } = await setUp();
    const x = runtime.buffer({ data: ints(8) });
    const [top, bottom] = times(2, (i) => x.tiles([4]).at(i));
    runtime.submit(affine, { x: top }, { plus: 1 });
    const first = runtime.checkpoint(dir, { buffers: { x } }).then(() => filesOf(dir).x);
    runtime.submit(add, { a: top, b: bottom, sum: blank(runtime, 4) });
    top.dispose();
    await runtime.checkpoint(dir, { buffers: { renamed: x, twice: x } });
    expect(filesOf(dir)).toEqual({ renamed: await first, twice: await first });

    const other = await open(CPU);
    const { buffers } = await other.restore(dir);
    other.submit(affine, { x: buffers.twice }, { times: 0 });
    await other.checkpoint(dir, { buffers });
    expect(filesOf(dir).renamed).toBe(await first);
    expect(await contents(other, dir)).toEqual({ renamed: [1, 2, 3, 4, 4, 5, 6, 7], twice: times(8, () => 0) });
  });

  test("include a tile whose neighbour is written", async () => {
    const { runtime, dir } = await setUp();
    const x = blank(runtime, 8);
    const halves = () => ({ top: x.tiles([4]).at(0), bottom: x.slice([4], [4]) });
    await runtime.checkpoint(dir, { buffers: halves() });
    const before = filesOf(dir);
    runtime.fill(x.slice([5], [1]), 1);
    await runtime.checkpoint(dir, { buffers: halves() });
    expect(filesOf(dir).top).toBe(before.top);
    expect(await contents(runtime, dir)).toEqual({ top: [0, 0, 0, 0], bottom: [0, 1, 0, 0] });
  });

  test("never include a borrowed array", async () => {
    const { runtime, dir } = await setUp();
    const data = sharedInts(2);
    const [x, twin] = times(2, () => runtime.buffer({ data, borrow: true }));
    await runtime.checkpoint(dir, { buffers: { x } });
    await runtime.submit(affine, { x: twin }, { plus: 5 }).done;
    await runtime.checkpoint(dir, { buffers: { x } });
    expect(await contents(runtime, dir)).toEqual({ x: [5, 5] });
  });

  test.each([
    ["their file", (dir) => rmSync(join(dir, filesOf(dir).x))],
    ["the whole folder", (dir) => rmSync(dir, { recursive: true })],
  ])("are written again if %s has been removed", async (_, remove) => {
    const { runtime, dir } = await setUp();
    const buffers = { x: runtime.buffer(ints(2)) };
    await runtime.checkpoint(dir, { buffers });
    remove(dir);
    await runtime.checkpoint(dir, { buffers });
    expect(await contents(runtime, dir)).toEqual({ x: [0, 1] });
  });

  async function checkRandomWrites(options, seed) {
    const { runtime, dir } = await setUp(options);
    const random = new Random(seed);
    let roots = times(3, () => runtime.buffer({ data: ints(24), shape: [4, 6] }));
    const views = [
      (x) => x,
      (x) => x.reshape([24]),
      (x) => x.tiles([2, 3]).at(1, 0),
      (x) => x.tiles([1, 6]).at(0, 0),
      (x) => x.slice([1, 2], [2, 3]),
      (x) => x.reshape([3, 8]).tiles([2, 4]).at(0, 1),
      (x) => x.slice([0, 0], [2, 6]).reshape([12]).slice([4], [4]),
    ];
    const anyView = () => random.pick(views)(random.pick(roots));
    const changes = [
      (x) => runtime.submit(affine, { x }, { times: 3, plus: 1 }),
      (x) => runtime.fill(x, random.between(1, 99)),
      (x) => runtime.write(x, new Int32Array(random.words(x.length))),
      (x) => runtime.copy(runtime.buffer({ type: "i32", shape: x.shape.map(() => 1), fill: random.between(1, 99) }), x),
      (x) => options.workers && times(3, () => runtime.submit(tally, { x })),
      (x) => runtime.stage(x, "cpu"),
    ];
    for (let round = 0; round < Number(process.env.ROUNDS ?? 12); round++) {
      times(random.between(0, 2), () => random.pick(changes)(anyView()));
      const buffers = { halo: roots[0].tiles([2, 3], { halo: 1 }).at(0, 0) };
      for (const [r, root] of roots.entries())
        for (const [v, view] of views.entries()) buffers[r + "." + v] = view(root);
      const written = runtime.checkpoint(dir, { buffers });
      const expected = Object.entries(buffers).map(async ([name, buffer]) => [name, await list(runtime, buffer)]);
      random.pick(changes)(anyView());
      await written;
      expect(await contents(runtime, dir), `round ${round}`).toEqual(Object.fromEntries(await Promise.all(expected)));
      if (!random.chance(0.2)) continue;
      const restored = await runtime.restore(dir);
      roots = times(3, (r) => restored.buffers[`${r}.0`]);
    }
  }

  test("are told from changed ones through any view", () => checkRandomWrites({ ...CPU, workers: 2 }, SEED));
  describeGpu("on a GPU", () => test("are told from changed ones", () => checkRandomWrites(GPU, SEED + 1)));
});

describe("a checkpoint that fails leaves the previous one whole", () => {
  async function withOne() {
    const { runtime, dir } = await setUp();
    const [x, y] = [blank(runtime, 2, "x"), blank(runtime, 2, "y")];
    await runtime.checkpoint(dir, { buffers: { x, y }, state: "old" });
    runtime.fill(y, 1);
    const expectOld = async () => {
      expect(await contents(runtime, dir)).toEqual({ state: "old", x: [0, 0], y: [0, 0] });
      expect(readdirSync(dir, { recursive: true }).filter((name) => name.endsWith(".npy"))).toHaveLength(2);
    };
    return { runtime, dir, x, y, expectOld };
  }

  test("for a poisoned tile, and the next succeeds once that is overwritten", async () => {
    const { runtime, dir, x, y, expectOld } = await withOne();
    runtime.submit(broken, { x: x.slice([1], [1]) });
    for (const error of await Promise.all(times(2, () => rejection(runtime.checkpoint(dir, { buffers: { x, y } })))))
      expect(error).toMatchObject({ code: "POISONED", message: expect.stringContaining("it broke") });
    await expectOld();
    runtime.fill(x, 2);
    await runtime.checkpoint(dir, { buffers: { x, y } });
    expect(await contents(runtime, dir)).toEqual({ x: [2, 2], y: [1, 1] });
  });

  test("when it is cancelled, and one asked for at once does not rely on it", async () => {
    const { runtime, dir, x, y, expectOld } = await withOne();
    await runtime.wait();
    const cancelled = rejection(runtime.checkpoint(dir, { buffers: { x, y } }));
    runtime.cancel();
    expect((await cancelled).code).toBe("CANCELLED");
    await expectOld();
    runtime.checkpoint(dir, { buffers: { y } }).catch(() => {});
    runtime.cancel();
    await runtime.checkpoint(dir, { buffers: { y } });
    expect(await contents(runtime, dir)).toEqual({ y: [1, 1] });
  });

  test("when commitAfter rejects", async () => {
    const { runtime, dir, x, y, expectOld } = await withOne();
    const { done } = runtime.submit(broken, { x: blank(runtime, 1) });
    const error = await rejection(runtime.checkpoint(dir, { buffers: { x, y }, commitAfter: done }));
    expect(error.code).toBe("KERNEL_FAILED");
    await expectOld();
  });

  test.skipIf(process.platform === "win32")("when there is no room for a value, or for the manifest", async () => {
    const { runtime, dir } = await setUp();
    await runtime.checkpoint(dir, { buffers: { x: blank(runtime, 2) }, state: "old" });
    const program = `import { createRuntime } from "${new URL("../../library/dist/index.js", import.meta.url)}";
      const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false });
      const big = runtime.buffer({ type: "u8", shape: [1 << 20], fill: 1 });
      for (const contents of [{ buffers: { big } }, { state: "x".repeat(1 << 20) }])
        await runtime.checkpoint(process.argv[2], contents).catch((error) => console.log(error.code, error.message));
      await runtime.close();`;
    const file = join(temporaryFolder(), "full.mjs");
    writeFileSync(file, program);
    const { stdout } = spawnSync("sh", ["-c", 'ulimit -f 64; exec "$@"', "sh", process.execPath, file, dir]);
    expect(String(stdout).trim().split("\n")).toEqual([
      expect.stringMatching(/^IO_FAILED cannot write "big" to the checkpoint in .*EFBIG/),
      expect.stringMatching(/^IO_FAILED cannot write the checkpoint in .*EFBIG/),
    ]);
    expect(await contents(runtime, dir)).toEqual({ state: "old", x: [0, 0] });
  });
});

describe("the folder", () => {
  const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "latin1")), "latin1");

  test.each([
    ["does not match its checksum", (file) => edit(file, (text) => `${text.slice(0, -1)}\x01`)],
    ["has 130 bytes instead of 136", (file) => truncateSync(file, 130)],
    ['which holds "x", is missing', (file) => rmSync(file)],
    ["is cut short", (_, manifest) => truncateSync(manifest, 40)],
    ["json does not match its checksum", (_, manifest) => edit(manifest, (text) => text.replace(":41", ":42"))],
    ["is not a manifest", (_, manifest) => writeFileSync(manifest, "[]")],
  ])("is refused if a file %s, and can be written anew", async (problem, damage) => {
    const { runtime, dir } = await setUp();
    const buffers = { x: blank(runtime, 2) };
    await runtime.checkpoint(dir, { buffers, state: 41 });
    damage(join(dir, filesOf(dir).x), join(dir, MANIFEST));
    const error = await rejection(runtime.restore(dir));
    expect(error).toMatchObject({ code: "FILE_INVALID", message: expect.stringContaining(problem) });
    await runtime.checkpoint(dir, { buffers });
    expect(await contents(runtime, dir)).toEqual({ x: [0, 0] });
  });

  test("of a newer format is neither read nor replaced", async () => {
    const { runtime, dir } = await setUp();
    await runtime.checkpoint(dir, { buffers: { x: blank(runtime, 2) } });
    edit(join(dir, MANIFEST), (text) => text.replace('"version":1', '"version":2'));
    for (const attempt of [runtime.restore(dir), runtime.checkpoint(dir, {})].map(rejection))
      expect((await attempt).message).toContain("has format version 2, and this release reads up to 1");
    await runtime.close();
    expect(valueFiles(dir)).toHaveLength(1);
  });

  test.each(["the same", "another"])("keeps a file that a restored buffer of %s runtime reads", async (which) => {
    const { runtime, dir } = await setUp();
    const reader = which === "another" ? await open(CPU) : runtime;
    const x = runtime.buffer(ints(2));
    await runtime.checkpoint(dir, { buffers: { x } });
    const { buffers } = await reader.restore(dir);
    for (const value of [7, 8]) {
      runtime.fill(x, value);
      await runtime.checkpoint(dir, { buffers: { x } });
    }
    expect(valueFiles(dir)).toHaveLength(2);
    expect(await list(reader, buffers.x)).toEqual([0, 1]);
    buffers.x.dispose();
    await reader.wait();
    await reader.checkpoint(dir, {});
    await runtime.checkpoint(dir, {});
    expect(valueFiles(dir)).toEqual([]);
  });

  test("keeps the user's files, and another host's for a day", async () => {
    const { runtime, dir } = await setUp();
    const [held, abandoned] = ["a", "b"].map((digit) => `millrace-${digit.repeat(32)}.npy`);
    const mine = ["checkpoint.json", "x.npy", "millrace-1.npy", ".millrace-checkpoint-notes", held];
    for (const [pid, file] of [held, abandoned].entries()) {
      mkdirSync(join(dir, `.millrace-checkpoint-elsewhere-${pid}-abc`), { recursive: true });
      writeFileSync(join(dir, `.millrace-checkpoint-elsewhere-${pid}-abc`, "held"), file);
    }
    utimesSync(join(dir, ".millrace-checkpoint-elsewhere-1-abc"), 0, 0);
    for (const name of [...mine, abandoned]) writeFileSync(join(dir, name), "");
    await runtime.checkpoint(dir, {});
    await runtime.close();
    expect(readdirSync(dir).sort()).toEqual([...mine, MANIFEST, ".millrace-checkpoint-elsewhere-0-abc"].sort());
  });
});

describe("processes that are killed", () => {
  /** Every element of `x` is the step. It reports each step that is safe, and runs ahead of its checkpoints. */
  async function counter({ createRuntime, bump }, { dir }) {
    const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
    const fresh = (fill) => runtime.buffer({ type: "u32", shape: [50_000], fill });
    const { buffers, state } = (await runtime.restore(dir)) ?? { buffers: { x: fresh(0), fixed: fresh(9) }, state: 0 };
    for (let step = state + 1, previous; ; step++) {
      for (const half of [0, 1]) runtime.submit(bump, { x: buffers.x.tiles([25_000]).at(half) });
      const written = runtime.checkpoint(dir, { buffers, state: step }).then(() => console.log(step));
      await previous;
      previous = written;
    }
  }

  async function stepIn(runtime, dir) {
    const { state, x, fixed } = await contents(runtime, dir);
    expect([new Set(x), new Set(fixed)]).toEqual([new Set([state]), new Set([9])]);
    return state;
  }

  async function kill({ child, ended }) {
    child.kill("SIGKILL");
    const { signal, stdout, stderr } = await ended;
    expect([signal, stderr]).toEqual(["SIGKILL", ""]);
    return Number(stdout.trim().split("\n").at(-1));
  }

  test("at seeded moments lose no checkpoint that had resolved, and leave nothing for good", async () => {
    const { runtime, dir } = await setUp();
    const random = new Random(SEED);
    for (let round = 0; round < KILLS; round++) {
      const program = startProgram(counter, { dir });
      await program.spoke;
      await new Promise((done) => setTimeout(done, random.between(0, 40)));
      const reported = await kill(program);
      expect(await stepIn(runtime, dir)).toBeGreaterThanOrEqual(reported);
    }
    await runtime.close();
    expect(readdirSync(dir).sort()).toEqual(onlyCheckpoint(dir));
  });

  test("may share a folder with each other and with a reader", async () => {
    const { runtime, dir } = await setUp();
    const programs = times(2, () => startProgram(counter, { dir }));
    await Promise.all(programs.map(({ spoke }) => spoke));
    for (let look = 0; look < 4 * KILLS; look++) await stepIn(runtime, dir);
    for (const program of programs) await kill(program);
    expect(await stepIn(runtime, dir)).toBeGreaterThan(0);
  });
});
