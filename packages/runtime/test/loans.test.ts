import fs, { linkSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, blank, count, ints, KiB, list, MiB, sharedInts, slot } from "./samples.js";
import { CPU, Gate, onEachDevice, open, rejection, startProgram, statsOf, temporaryFolder } from "./support.js";

// When the runtime may touch a user's array or file, and what becomes of buffers when a file changes.

const filled = (scope, fill, length = 4) => scope.buffer({ type: "i32", shape: [length], fill });
const firstOf = async (scope, buffer) => (await scope.read(buffer))[0];

async function fileOf(scope, fill, length?, file = join(temporaryFolder(), "input.npy")) {
  await scope.save(filled(scope, fill, length), file);
  return file;
}

describe("a borrowed array", () => {
  test.for(["its scope has closed", "its buffer is disposed and waited for"])("is left alone once %s", async (how) => {
    const runtime = await open(CPU);
    const data = sharedInts(MiB);
    const scope = runtime.scope();
    const whole = scope.buffer({ data, shape: [KiB, KiB], borrow: true });
    const tile = whole.tiles([KiB, KiB / 2]).at(0, 0);
    scope.submit(count, { x: tile });
    tile.dispose();
    if (how === "its scope has closed") await scope.close();
    else await (whole.dispose(), scope.wait());
    data.fill(-1);
    await runtime.close();
    expect(data.every((value) => value === -1)).toBe(true);
  });

  test("is not given back while another scope's task needs it, even by an aborted scope", async () => {
    const runtime = await open(CPU);
    const controller = new AbortController();
    const [lender, data, gate] = [runtime.scope({ signal: controller.signal }), sharedInts(1), new Gate(runtime)];
    gate.hold(lender.buffer({ data, borrow: true }));
    const closed = lender.close().then(() => data[0]);
    controller.abort();
    await gate.reached();
    gate.open();
    expect(await closed).toBe(1);
  });
});

describe("a result that may be recomputed", () => {
  const spread = defineKernel({
    name: "spread",
    recompute: true,
    buffers: { x: slot("read"), y: slot("write") },
    cpu: ({ x, y }) => void (y[0] = x[0]),
  });

  /** Makes y from x, which holds 1, and then takes y's memory for something else. */
  async function displaced(options, makeInput) {
    const runtime = await open({ ...CPU, workers: 1, hostMemory: "16MiB", ...options });
    const [x, y, other] = [await makeInput(runtime), blank(runtime, 2 * MiB), blank(runtime, 4 * MiB)];
    for (let run = 0; run < 10; run++) await runtime.submit(spread, { x, y }).done;
    await runtime.submit(count, { x: other }).done;
    other.dispose();
    return { runtime, x, y, wasDropped: statsOf(runtime, "cpu").memory.recomputed > 0 };
  }

  test("is dropped when its input is the runtime's own", async () => {
    const { runtime, x, y, wasDropped } = await displaced({}, (scope) => filled(scope, 1));
    x.dispose();
    expect([wasDropped, await firstOf(runtime, y)]).toEqual([true, 1]);
  });

  test("does not depend on an array that is reused straight after its disposal", async () => {
    const data = sharedInts(1).fill(1);
    const { runtime, x, y } = await displaced({}, (scope) => scope.buffer({ data, borrow: true }));
    x.dispose();
    data.fill(2);
    expect(await firstOf(runtime, y)).toBe(1);
  });

  test.for(["removed", "saved over"])("keeps its value when its disposed input's file is %s", async (how) => {
    for (const spill of [undefined, false]) {
      const file = join(temporaryFolder(), "input.npy");
      const load = async (scope) => scope.buffer({ file: await fileOf(scope, 1, 4, file) });
      const { runtime, x, y, wasDropped } = await displaced({ spill }, load);
      x.dispose();
      if (how === "removed") await runtime.wait().then(() => rmSync(file));
      else await fileOf(runtime, 2, 4, file);
      expect([wasDropped, await firstOf(runtime, y)]).toEqual([spill === false, 1]);
    }
  });
});

describe("saving over an input", () => {
  test("is refused if its buffer has no room to keep its value, and then changes nothing", async () => {
    const runtime = await open({ ...CPU, hostMemory: KiB, spill: false });
    const file = await fileOf(runtime, 1, KiB);
    const old = runtime.buffer({ file, name: "old" });
    expect(await rejection(fileOf(runtime, 2, KiB, file))).toMatchObject({
      code: "OUT_OF_MEMORY",
      message: expect.stringMatching(/^cannot save .*input\.npy: "old" was loaded from it.*: no room for 4 KiB/),
    });
    expect([await firstOf(runtime, old), readdirSync(join(file, ".."))]).toEqual([1, ["input.npy"]]);
    old.dispose();
    await fileOf(runtime, 2, KiB, file);
    expect(await firstOf(runtime, runtime.buffer({ file }))).toBe(2);
    await runtime.wait();
  });

  test("changes nothing if it is cancelled", async () => {
    const runtime = await open(CPU);
    const file = await fileOf(runtime, 1);
    const old = runtime.buffer({ file });
    const saving = fileOf(runtime, 2, 4, file);
    runtime.cancel();
    expect(await rejection(saving)).toMatchObject({ code: "CANCELLED" });
    expect([await firstOf(runtime, old), await firstOf(runtime, runtime.buffer({ file }))]).toEqual([1, 1]);
  });

  test("waits neither for unrelated tasks nor for those that have yet to read the old value", async () => {
    const runtime = await open(CPU);
    const file = await fileOf(runtime, 1);
    const [old, sum, gate] = [runtime.buffer({ file }), blank(runtime, 4), new Gate(runtime)];
    runtime.submit(add, { a: old, b: old, sum }, {}, { after: [gate.hold()] });
    await fileOf(runtime, 5, 4, file);
    gate.open();
    expect(await list(runtime, sum)).toEqual([2, 2, 2, 2]);
  });

  test("keeps the value of a buffer that came through a hard link", async () => {
    const runtime = await open(CPU);
    const file = await fileOf(runtime, 1);
    linkSync(file, `${file}.link`);
    const old = runtime.buffer({ file: `${file}.link` });
    await fileOf(runtime, 2, 4, file);
    expect(await firstOf(runtime, old)).toBe(1);
  });

  test("is not held up by a buffer whose file is gone already", async () => {
    const runtime = await open(CPU);
    const file = await fileOf(runtime, 1);
    const old = runtime.buffer({ file });
    rmSync(file);
    await fileOf(runtime, 2, 4, file);
    expect(await rejection(runtime.read(old))).toMatchObject({ code: "FILE_INVALID" });
  });
});

const CHANGES = {
  "replaced by another"(file) {
    fs.writeFileSync(`${file}.new`, fs.readFileSync(file).fill(2, 128));
    renameSync(`${file}.new`, file);
  },
  "rewritten in place, with its times put back"(file) {
    const { ctimeMs } = statSync(file);
    // The clock that files are stamped with may tick only every few milliseconds.
    while (statSync(file).ctimeMs === ctimeMs) fs.writeFileSync(file, fs.readFileSync(file).fill(2, 128));
    utimesSync(file, 1e9, 1e9);
  },
};

onEachDevice((newScope) => {
  const inputs = Object.keys(CHANGES).flatMap((change) => [
    [change, 4, "i32"],
    [change, MiB, "i32"],
    [change, 4, "u32"],
  ]);

  test.for(inputs)("an input that is %s is refused by every use (%d values as %s)", async ([change, length, type]) => {
    const scope = newScope();
    const file = await fileOf(scope, 1, length);
    utimesSync(file, 1e9, 1e9);
    const x = scope.buffer({ file, type });
    const look = defineKernel({
      name: "look",
      buffers: { x: slot("read", type) },
      cpu() {},
      gpu: { each: "x", wgsl: "" },
    });
    CHANGES[change](file);
    const uses = [
      () => scope.read(x),
      () => scope.read(x.tiles([length / 2]).at(1)),
      () => scope.save(x, `${file}.copy`),
      () => scope.copy(x, scope.buffer({ type, shape: [length] })).done,
      () => scope.submit(look, { x }).done,
    ];
    const refusal = { code: "FILE_INVALID", message: expect.stringContaining("input.npy: it has changed") };
    for (const use of uses) expect(await rejection(use())).toMatchObject(refusal);
  });
});

describe("a finished file that cannot take its place", () => {
  const keptFile = ({ message }) => /is kept as (.*)$/.exec(message)[1];

  test("is kept beside it", async () => {
    const [runtime, folder] = [await open(CPU), temporaryFolder()];
    mkdirSync(join(folder, "x.npy"));
    const error = await rejection(runtime.save(runtime.buffer(ints(3)), join(folder, "x.npy")));
    expect(error).toMatchObject({ code: "IO_FAILED", message: expect.stringContaining("EISDIR") });
    expect(await list(runtime, runtime.buffer({ file: keptFile(error) }))).toEqual([0, 1, 2]);
    expect(readdirSync(folder).toSorted()).toEqual([expect.stringMatching(/^x\.kept-\w+\.npy$/), "x.npy"]);
  });

  test("stays where it is if nothing can be renamed, and no later run sweeps it away", async () => {
    async function saveInVain({ createRuntime }, { file }) {
      process.getBuiltinModule("node:fs").promises.rename = () => Promise.reject(new Error("EBUSY"));
      process.getBuiltinModule("node:module").syncBuiltinESMExports();
      const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false });
      await runtime.save(runtime.buffer(Int32Array.of(7)), file).catch(({ message }) => console.log(message));
    }
    const file = join(temporaryFolder(), "x.npy");
    const { stdout } = await startProgram(saveInVain, { file }).ended;
    const runtime = await open(CPU);
    await fileOf(runtime, 1, 1, file);
    expect(await list(runtime, runtime.buffer({ file: keptFile({ message: stdout.trim() }) }))).toEqual([7]);
  });
});

test("the draft of a killed process is swept by the next save there, and that of a live one is not", async () => {
  async function saveForEver({ createRuntime }, { file }) {
    process.getBuiltinModule("node:fs").promises.rename = () => (console.log("written"), new Promise(() => {}));
    process.getBuiltinModule("node:module").syncBuiltinESMExports();
    const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false });
    setInterval(() => {}, 1000);
    await runtime.save(runtime.buffer(Int32Array.of(7)), file);
  }
  const folder = temporaryFolder();
  const { child, spoke, ended } = startProgram(saveForEver, { file: join(folder, "x.npy") });
  await spoke;
  await fileOf(await open(CPU), 1, 1, join(folder, "y.npy"));
  expect(readdirSync(folder)).toHaveLength(2);
  child.kill("SIGKILL");
  await ended;
  await fileOf(await open(CPU), 1, 1, join(folder, "y.npy"));
  expect(readdirSync(folder)).toEqual(["y.npy"]);
});

test.for(["i32", "u32"])("an input that changes in the middle of being read as %s is refused", async (type) => {
  const runtime = await open(CPU);
  const file = await fileOf(runtime, 1, 16 * MiB);
  const [x, into] = [runtime.buffer({ file, type }), new (type === "i32" ? Int32Array : Uint32Array)(16 * MiB)];
  const reading = runtime.read(x, { into });
  // A caller's own array is filled a slice at a time, with turns of the event loop between.
  while (into[0] === 0) await new Promise(setImmediate);
  fs.appendFileSync(file, "more");
  expect(await rejection(reading)).toMatchObject({ code: "FILE_INVALID" });
});

test("a draft from before this process began is swept, even if it bears this process's id", async () => {
  const folder = temporaryFolder();
  const old = join(folder, `.millrace-${hostname().replaceAll(/\W/g, "_")}-${process.pid}-abcdef`);
  mkdirSync(old);
  utimesSync(old, 1e9, 1e9);
  await fileOf(await open(CPU), 1, 1, join(folder, "y.npy"));
  expect(readdirSync(folder)).toEqual(["y.npy"]);
});
