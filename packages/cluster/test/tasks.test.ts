import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { cholesky, matmul, sort } from "@millrace/kernels";
import { defineKernel, record } from "@millrace/library";
import { expect, test, vi } from "vitest";
import {
  add,
  areEqual,
  counter,
  describeCluster,
  gated,
  increment,
  listen,
  ramp,
  rejection,
  Site,
  statsOf,
  until,
} from "./support.js";

const y = { access: "readwrite", type: "u32" };

describeCluster("tasks on agents", () => {
  const site = Site.shared({ a: [], b: [] });

  function writeFiles(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(site.folder, name)), { recursive: true });
      writeFileSync(join(site.folder, name), text);
    }
  }

  test("devices are named after their agents, and `on` takes either name", async () => {
    const runtime = await site.driver();
    const events = listen(runtime, "task");
    const buffer = counter(runtime);
    for (const on of ["a", "b/cpu", "b", "a/cpu"]) runtime.submit(increment, { y: buffer }, {}, { on });
    expect([...(await runtime.read(buffer))]).toEqual([4]);
    expect(events.map(({ device }) => device)).toEqual(["a/cpu", "b/cpu", "b/cpu", "a/cpu"]);
    expect(runtime.devices.map(({ id, agent }) => [id, agent]).toSorted()).toEqual([
      ["a/cpu", "a"],
      ["b/cpu", "b"],
    ]);
    expect(() => runtime.submit(increment, { y: buffer }, {}, { on: "c/cpu" })).toThrow(/on cannot be "c\/cpu"/);
  });

  test("a tile goes straight from agent to agent, and files pass through none of the driver's memory", async () => {
    const runtime = await site.driver();
    const [input, output] = [join(site.folder, "in.npy"), join(site.folder, "out.npy")];
    const values = ramp(2 ** 20 + 3);
    await runtime.save(runtime.buffer(values), input);
    const transfers = listen(runtime, "transfer");
    const buffer = runtime.buffer({ file: input });
    for (const on of ["a", "b"]) runtime.submit(increment, { y: buffer }, {}, { on });
    await runtime.save(buffer, output);
    expect(transfers.map(({ from, to }) => `${from} to ${to}`)).toEqual([
      "disk to a/host",
      "a/host to b/host",
      "b/host to disk",
    ]);
    expect(
      areEqual(
        await runtime.read(runtime.buffer({ file: output })),
        values.map((value) => value + 2),
      ),
    ).toBe(true);
  });

  test("the next task's input crosses the network while a kernel runs", async () => {
    const runtime = await site.driver();
    const transfers = listen(runtime, "transfer");
    const gate = site.gate("prefetch");
    runtime.submit(gated, { y: counter(runtime) }, { path: gate.path }, { on: "a" });
    await gate.reached();
    runtime.submit(increment, { y: runtime.buffer({ data: ramp(1000), name: "next" }) }, {}, { on: "a" });
    await until(() => transfers.some(({ buffer }) => buffer === "next"));
    expect(runtime.stats().tasks.done).toBe(0);
    gate.open();
    await runtime.wait();
  });

  test("of a stencil's tiles, only the borders cross the network", async () => {
    const runtime = await site.driver();
    const blur = defineKernel({
      name: "blur",
      buffers: { x: { access: "read", type: "u32" }, out: { access: "write", type: "u32" } },
      cpu: ({ x, out }) => out.forEach((_, at) => (out[at] = x[at] + x[at + 2])),
    });
    let [from, to] = [runtime.buffer(ramp(2000)), counter(runtime, 2000)];
    let expected = ramp(2000);
    const step = () => {
      const [inputs, outputs] = [from.tiles([1000], { halo: 1 }), to.tiles([1000])];
      for (const at of [0, 1]) runtime.submit(blur, { x: inputs.at(at), out: outputs.at(at) }, {}, { on: "ab"[at] });
      [from, to, expected] = [to, from, expected.map((_, at, all) => (all[at - 1] ?? 0) + (all[at + 1] ?? 0))];
      return runtime.wait();
    };
    await step();
    const transfers = listen(runtime, "transfer");
    for (let count = 0; count < 3; count++) await step();
    const crossings = transfers
      .filter((each) => each.from !== each.to)
      .map((each) => `${each.from} ${each.to} ${each.bytes}`);
    expect(new Set(crossings)).toEqual(new Set(["a/host b/host 4", "b/host a/host 4"]));
    expect(await runtime.read(from)).toEqual(expected);
  });

  test("a checkpoint takes values from the agents, and a later job goes on from it", async () => {
    const folder = join(site.folder, "progress");
    const first = await site.driver();
    const buffers = { p: counter(first, 3), q: counter(first, 3) };
    for (const [at, buffer] of [buffers.p, buffers.q, buffers.q].entries())
      first.submit(increment, { y: buffer }, {}, { on: "abb"[at] });
    void first.checkpoint(folder, { buffers, state: 3 });
    first.submit(increment, { y: buffers.p }, {}, { on: "a" });
    await first.close();
    const second = await site.driver();
    const {
      buffers: { p, q },
      state,
    } = await second.restore(folder);
    second.submit(add, { x: p, y: q }, {}, { on: "a" });
    expect([state, ...(await second.read(q))]).toEqual([3, 3, 3, 3]);
  });

  test.for(["auto", "eager"])(
    "under %s, a few short tasks are spread although one batch could hold them",
    async (policy) => {
      const runtime = await site.driver({ policy });
      const nap = defineKernel({
        name: "nap",
        buffers: {},
        cpu: () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2),
      });
      for (let wave = 0; wave < 40; wave++) await Promise.all([0, 1, 2].map(() => runtime.submit(nap, {}).done));
      for (const id of ["a/cpu", "b/cpu"]) expect(statsOf(runtime, id).tasks).toBeGreaterThan(20);
    },
  );

  test("a reduction has a partial on each agent", async () => {
    const runtime = await site.driver();
    const sum = defineKernel({
      name: "sum",
      buffers: { total: { access: "accumulate", type: "u32", reduce: "sum" } },
      params: { k: "u32" },
      cpu: ({ total }, { k }) => void (total[0] += k),
    });
    const total = counter(runtime);
    for (let k = 1; k <= 100; k++) runtime.submit(sum, { total }, { k }, { on: k % 2 ? "a" : "b" });
    expect([...(await runtime.read(total))]).toEqual([5050]);
  });

  test("Millrace's own kernels run there", async () => {
    const runtime = await site.driver();
    const n = 96;
    const lower = Float64Array.from({ length: n * n }, (_, at) => (at % n < at / n - 0.99 ? ((at * 7) % 3) / 8 : 0));
    for (let at = 0; at < n; at++) lower[at * (n + 1)] = 4;
    const [l, c] = [runtime.buffer({ data: lower, shape: [n, n] }), runtime.buffer({ type: "f64", shape: [n, n] })];
    runtime.submit(matmul, { a: l, b: l, c }, { transposeB: 1, tile: 32 });
    runtime.submit(cholesky, { a: c }, { tile: 32 });
    const factor = await runtime.read(c);
    expect(lower.every((value, at) => at % n > at / n || Math.abs(factor[at] - value) < 1e-9)).toBe(true);
    const sorted = runtime.submit(sort, { x: runtime.buffer(Float32Array.of(3, 1, 2)) }).outputs.y;
    expect([...(await runtime.read(sorted))]).toEqual([1, 2, 3]);
  });

  test("results come back, however large, also from calls that wait side by side", async () => {
    const runtime = await site.driver();
    const meet = defineKernel({
      name: "meet",
      buffers: {},
      params: { length: "u32" },
      returns: true,
      concurrency: 2,
      async cpu(_, { length }) {
        globalThis.arrived = (globalThis.arrived ?? 0) + 1;
        while (globalThis.arrived < 2) await new Promise((resolve) => setTimeout(resolve, 1));
        return new Map([["ramp", Uint32Array.from({ length }, (_each, at) => at)]]);
      },
    });
    const lengths = [3, 2 ** 20];
    const results = await Promise.all(
      lengths.map((length) => runtime.submit(meet, {}, { length }, { on: "a" }).result),
    );
    expect(results.map((result, at) => areEqual(result.get("ramp"), ramp(lengths[at])))).toEqual([true, true]);
  });

  test("what a kernel prints appears at the driver", async () => {
    const runtime = await site.driver();
    const write = vi.spyOn(process.stdout, "write").mockImplementation(() => true);
    await runtime.submit(defineKernel({ name: "greet", buffers: {}, cpu: () => console.log("hällo") }), {}).done;
    const printed = write.mock.calls.map(([chunk]) => Buffer.from(chunk).toString());
    write.mockRestore();
    expect(printed).toEqual(["hällo\n"]);
  });

  test("a module travels with what it imports, and its errors name the driver's files", async () => {
    writeFiles({
      "code/package.json": '{ "type": "module" }',
      "code/bodies/body.js": `import { step } from "../lib/step.js";
        export default async ({ y }) => void (y[0] += step + (await import("./late.cjs")).default);
        export function fail() { throw Object.assign(new RangeError("too far"), { detail: 7 }); }`,
      "code/bodies/late.cjs": 'module.exports = require("./number.json");',
      "code/lib/step.js": 'import { five } from "installed"; export const step = five;',
      "code/typed.ts":
        'import { step } from "./lib/step.js"; export default ({ y }: { y: Uint32Array }) => void (y[0] *= step);',
      "code/bodies/number.json": "30",
      "node_modules/installed/index.js": "exports.five = 5;",
    });
    const runtime = await site.driver();
    const kernelOf = (file, name?) =>
      defineKernel({ name: "shipped", buffers: { y }, cpu: { module: join(site.folder, "code", file), export: name } });
    const buffer = counter(runtime);
    await runtime.submit(kernelOf("bodies/body.js"), { y: buffer }, {}, { on: "a" }).done;
    // The other agent gets what the first got, so it cannot be reading the files where they lie.
    writeFiles({ "code/lib/step.js": "export const step = 1000;" });
    runtime.submit(kernelOf("typed.ts"), { y: buffer }, {}, { on: "b" });
    expect([...(await runtime.read(buffer))]).toEqual([175]);

    const error = await rejection(
      runtime.submit(kernelOf("bodies/body.js", "fail"), { y: buffer }, {}, { on: "b" }).done,
    );
    expect(error).toMatchObject({ code: "KERNEL_FAILED", device: "b/cpu", cause: { name: "RangeError", detail: 7 } });
    expect(error.cause.stack).toContain(`${pathToFileURL(join(site.folder, "code/bodies/body.js"))}:3:`);
  });

  test("a module's imports are those that it has here, through links and in every form", async () => {
    writeFiles({
      "forms/app/value.mjs": 'export default "beside the link";',
      "forms/lib/value.mjs": 'export default "beside the file";',
      "forms/lib/a:b.mjs": 'export default "colon";',
      "forms/lib/data.json": '"json"',
      "forms/lib/sub/package.json": '{ "main": "dist/main.js" }',
      "forms/lib/sub/dist/package.json": "{}",
      "forms/lib/sub/dist/main.js": 'module.exports = "folder";',
      "forms/lib/body.mjs": `import { createRequire } from "node:module";
        import value from "./value.mjs";
        const require = createRequire(import.meta.url);
        const { default: colon } = await import(/* late */ "./a:b.mjs");
        export default () => [value, colon, createRequire(import.meta.url)("./data.json"), require("./sub")];`,
    });
    symlinkSync("../lib/body.mjs", join(site.folder, "forms/app/body.mjs"));
    symlinkSync("app", join(site.folder, "forms/linked"));
    const runtime = await site.driver();
    const cpu = { module: join(site.folder, "forms/linked/body.mjs") };
    const { result } = runtime.submit(defineKernel({ name: "forms", buffers: {}, returns: true, cpu }), {});
    expect(await result).toEqual(["beside the file", "colon", "json", "folder"]);
  });

  test("an error that holds what cannot travel still arrives", async () => {
    const runtime = await site.driver();
    const hoard = defineKernel({
      name: "hoard",
      buffers: { y },
      cpu(buffers) {
        throw Object.assign(new Error("mine"), { memory: buffers.y.buffer, blob: new Blob([]) });
      },
    });
    const { cause } = await rejection(runtime.submit(hoard, { y: counter(runtime) }).done);
    expect(cause).toMatchObject({ message: "mine", memory: expect.stringContaining("SharedArrayBuffer") });
  });

  test("drivers that start together are served one after another", async () => {
    const job = async () => {
      const runtime = await site.driver();
      const count = runtime.devices.length;
      await runtime.close();
      return count;
    };
    expect(await Promise.all([job(), job(), job()])).toEqual([2, 2, 2]);
  });

  test("a package that an agent lacks is named", async () => {
    writeFiles({ "needy.mjs": 'import "not-installed-here"; export default () => {};' });
    const runtime = await site.driver();
    const module = join(site.folder, "needy.mjs");
    const { message } = await rejection(
      runtime.submit(defineKernel({ name: "needy", buffers: {}, cpu: { module } }), {}, {}, { on: "a" }).done,
    );
    expect(message).toContain(`failed on a/cpu: Cannot find package 'not-installed-here' imported from ${module}`);
  });

  test("workerImports and check reach the agents' workers", async () => {
    writeFiles({ "first.mjs": "globalThis.imported = 42;" });
    const runtime = await site.driver({ workerImports: [join(site.folder, "first.mjs")], check: true });
    const ask = defineKernel({ name: "ask", buffers: {}, returns: true, cpu: () => globalThis.imported });
    expect(await runtime.submit(ask, {}).result).toBe(42);
    const cheat = defineKernel({
      name: "cheat",
      buffers: { x: { access: "read", type: "u32" } },
      cpu: ({ x }) => void x[0]++,
    });
    expect(await rejection(runtime.submit(cheat, { x: counter(runtime) }).done)).toMatchObject({
      code: "CHECK_FAILED",
    });
  });

  test("a failure skips what follows it on its lane, and stays in its scope", async () => {
    const runtime = await site.driver();
    const step = defineKernel({
      name: "step",
      buffers: { y },
      params: { k: "u32" },
      cpu(buffers, { k }) {
        if (k === 500) throw new Error("unlucky");
        buffers.y[0]++;
      },
    });
    const [failing, other] = [runtime.scope(), runtime.scope()];
    const [spoilt, whole] = [counter(failing), counter(other)];
    for (let k = 0; k < 1000; k++) {
      failing.submit(step, { y: spoilt }, { k }, { on: "a" });
      other.submit(step, { y: whole }, { k: 0 }, { on: "a" });
    }
    await expect(failing.wait()).rejects.toThrow("unlucky");
    expect([...(await other.read(whole))]).toEqual([1000]);
    expect(runtime.stats().tasks).toEqual({ done: 1500, failed: 1, skipped: 499, cancelled: 0 });
  });

  test("a time limit stops a body there, and a crashed worker is replaced", async () => {
    const runtime = await site.driver();
    const run = (cpu, options) =>
      runtime.submit(defineKernel({ name: "rogue", buffers: {}, cpu }), {}, {}, { on: "a", ...options }).done;
    expect(
      await rejection(
        run(
          () => {
            for (;;);
          },
          { timeout: 50 },
        ),
      ),
    ).toMatchObject({ code: "TIMEOUT" });
    expect(await rejection(run(() => process.exit(3)))).toMatchObject({ code: "WORKER_CRASHED" });
    await run(() => {});
  });

  test("cancelling takes back tasks that are already queued on an agent", async () => {
    const runtime = await site.driver();
    const [open, shut] = [site.gate("open"), site.gate("shut")];
    open.open();
    const buffer = counter(runtime);
    const submit = (scope, { path }) => scope.submit(gated, { y: buffer }, { path }, { on: "a" });
    // Once the kernel is known to be short, its tasks are sent in batches.
    for (let count = 0; count < 30; count++) await submit(runtime, open).done;
    const scope = runtime.scope();
    const tasks = [shut, open, open, open].map((gate) => submit(scope, gate));
    await shut.reached();
    scope.cancel();
    // The agent has heard of that by the time that it has carried out a later command.
    const staged = listen(runtime, "transfer");
    runtime.stage(runtime.buffer(ramp(1)), "a");
    await until(() => staged.some(({ to }) => to === "a/host"));
    shut.open();
    await scope.wait().catch(() => {});
    expect(tasks.map(({ status }) => status)).toEqual(["done", "cancelled", "cancelled", "cancelled"]);
  });

  test("a recording has the agents' work on the driver's clock", async () => {
    const runtime = await site.driver();
    const [recording, tasks, transfers] = [record(runtime), listen(runtime, "task"), listen(runtime, "transfer")];
    const clock = defineKernel({
      name: "clock",
      buffers: { y },
      returns: true,
      cpu() {
        const wait = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
        return [wait(), Number(process.hrtime.bigint()) / 1e6, wait()][1];
      },
    });
    const [x, sum] = [counter(runtime, 1000), counter(runtime, 1000)];
    const middle = await runtime.submit(clock, { y: x }, {}, { on: "a" }).result;
    await runtime.submit(add, { x, y: sum }, {}, { on: "b" }).done;
    const onDriver = middle - Number(process.hrtime.bigint()) / 1e6 + runtime.stats().wallMs;
    expect(recording.profile().idle.compilingMs).toBeGreaterThan(0);
    expect(recording.advice().replayedMs).toBeGreaterThan(100);
    const [first, second] = tasks;
    const times = [
      first.startedAt,
      onDriver,
      first.endedAt,
      transfers[0].startedAt,
      transfers[0].endedAt,
      second.startedAt,
    ];
    expect(times).toEqual(times.toSorted((a, b) => a - b));
    expect(
      recording
        .profile()
        .devices.map(({ id }) => id)
        .toSorted(),
    ).toEqual(["a/cpu", "b/cpu"]);
    for (const view of [recording.trace(), recording.report()]) expect(view).toContain("b/host");
    expect(statsOf(runtime, "b/cpu")).toMatchObject({ agent: "b", tasks: 1, bytesIn: 4000 });
  });
});
