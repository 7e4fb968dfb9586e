import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, count, expectValues, ints, KiB, list, MiB, sharedInts, slot, times } from "./samples.js";
import {
  BOTH,
  CPU,
  describeGpu,
  destroyGpu,
  fastGpu,
  GPU,
  listen,
  open,
  rejection,
  share,
  statsOf,
} from "./support.js";

const crashing = (cpu) => defineKernel({ name: "crashing", buffers: { x: slot("readwrite") }, cpu });

const nextLoss = (runtime) => new Promise((resolve) => runtime.on("deviceLost", resolve));

function lose(runtime, id = "gpu0") {
  const lost = nextLoss(runtime);
  destroyGpu(runtime, id);
  return lost;
}

describe("a worker", () => {
  const newScope = share({ ...CPU, workers: 1 });

  test.for([
    ["calls process.exit", () => process.exit(3), "exited with status 3"],
    ["calls process.exit(0)", () => process.exit(0), "exited with status 0"],
    [
      "throws outside its task's promise",
      () =>
        new Promise(() =>
          setTimeout(() => {
            throw new Error("stray");
          }),
        ),
      "stray",
    ],
    ["leaves a rejection unhandled", () => new Promise(() => void Promise.reject(new Error("stray"))), "stray"],
  ])("that %s is replaced, and only its task fails", async ([, cpu, reason]) => {
    const scope = newScope();
    const [x, y] = [blank(scope, 1), blank(scope, 1)];
    const others = () => times(100, () => scope.submit(affine, { x: y }, { plus: 1 }));
    others();
    scope.submit(crashing(cpu), { x }, {}, { id: "culprit" });
    others();
    const error = await rejection(scope.wait());
    expect(error).toMatchObject({
      code: "WORKER_CRASHED",
      task: "culprit",
      device: "cpu",
      message: expect.stringContaining(reason),
    });
    expect(error).not.toHaveProperty("errors");
    expect(await list(scope, y)).toEqual([200]);
    expect(await rejection(scope.read(x))).toMatchObject({ code: "POISONED" });
  });

  test("that overflows its stack fails its task like any throw", async () => {
    const scope = newScope();
    const recurse = crashing(function deeper() {
      return deeper() + 1;
    });
    expect(await rejection(scope.submit(recurse, { x: blank(scope, 1) }).done)).toMatchObject({
      code: "KERNEL_FAILED",
      cause: expect.any(RangeError),
    });
  });

  test("that dies between tasks fails none", async () => {
    const scope = newScope();
    const words = sharedInts(2);
    const dieLater = crashing(({ x }) => {
      const timer = setInterval(() => {}, 1000);
      void Promise.resolve(Atomics.waitAsync(x, 0, 0).value).then(() => {
        clearInterval(timer);
        Atomics.store(x, 1, 1);
        Atomics.notify(x, 1);
        process.exit(1);
      });
    });
    await scope.submit(dieLater, { x: scope.buffer({ data: words, borrow: true }) }).done;
    Atomics.notify(words, 0);
    await Atomics.waitAsync(words, 1, 0).value;
    const x = blank(scope, 2);
    scope.submit(count, { x });
    expect(await list(scope, x)).toEqual([0, 1]);
  });
});

describeGpu("a lost GPU", () => {
  test("takes with it only the values that had no other copy", async () => {
    const runtime = await open(BOTH);
    const [input, fetched, stranded] = [runtime.buffer(ints(2)), blank(runtime, 2), blank(runtime, 2)];
    for (const sum of [fetched, stranded]) runtime.submit(add, { a: input, b: input, sum }, {}, { on: "gpu" });
    await Promise.all([runtime.read(fetched), runtime.wait()]);
    expect(await lose(runtime)).toMatchObject({ device: "gpu0", error: { code: "DEVICE_LOST" } });
    expect([
      statsOf(runtime, "gpu0").lost,
      statsOf(runtime, "gpu0").memory.inUse,
      runtime.devices.map(({ id }) => id),
    ]).toEqual([true, 0, ["cpu"]]);

    expect(await rejection(runtime.read(stranded))).toMatchObject({ code: "POISONED", cause: { code: "DEVICE_LOST" } });
    runtime.submit(add, { a: input, b: fetched, sum: stranded });
    expect(await list(runtime, stranded)).toEqual([0, 3]);
    expect(await rejection(runtime.submit(count, { x: stranded }, {}, { on: "gpu" }).done)).toMatchObject({
      code: "DEVICE_LOST",
    });
  });

  test("is reported by `wait` when a task needed what was lost", async () => {
    const runtime = await open(BOTH);
    const x = blank(runtime, 2);
    await runtime.submit(count, { x }, {}, { on: "gpu" }).done;
    await lose(runtime);
    times(3, () => runtime.submit(affine, { x }));
    expect(await rejection(runtime.wait())).toMatchObject({ code: "DEVICE_LOST" });
    expect(runtime.stats().tasks).toMatchObject({ failed: 1, skipped: 2 });
  });

  test("leaves every task settled when there is no other device", async () => {
    const runtime = await open(GPU);
    const x = blank(runtime, KiB);
    const chain = times(2000, () => runtime.submit(affine, { x }, { plus: 1 }));
    const reading = rejection(runtime.read(x));
    await chain[0].done;
    await lose(runtime);
    expect(await rejection(runtime.wait())).toMatchObject({ code: "DEVICE_LOST" });
    expect([(await reading).code, runtime.stats().pending]).toEqual(["POISONED", 0]);
  });

  test.for([false, true])("in mid-run, with hostCopies %s, never yields a wrong value", async (hostCopies) => {
    const runtime = await open({ ...GPU, gpus: [fastGpu, fastGpu], hostCopies });
    const buffers = times(8, () => runtime.buffer(ints(KiB)));
    const events = listen(runtime, "task");
    runtime.on("task", ({ device }) => events.length >= 20 && device === "gpu0" && destroyGpu(runtime, "gpu0"));
    await runtime.submit(affine, { x: buffers[0] }, {}, { on: "gpu0" }).done;
    for (let plus = 0; plus < 30; plus++) for (const x of buffers) runtime.submit(affine, { x }, { plus });
    await runtime.wait().catch(() => {});
    await (statsOf(runtime, "gpu0").lost || lose(runtime));
    const outcomes = await Promise.all(
      buffers.map((x) =>
        runtime.read(x).then(
          (values) => values.every((value, i) => value === i + 435),
          ({ cause }) => cause.code,
        ),
      ),
    );
    for (const outcome of outcomes) expect(hostCopies ? [true] : [true, "DEVICE_LOST"]).toContain(outcome);
  });

  test("during an upload hands its task to another device", async () => {
    const runtime = await open({ ...GPU, gpus: [fastGpu, fastGpu] });
    const x = runtime.buffer(new Int32Array(8 * MiB).fill(1));
    const lost = nextLoss(runtime);
    // Taking memory on a GPU is the last thing before the upload starts.
    const stop = runtime.on("memory", ({ space }) => space !== "host" && (stop(), destroyGpu(runtime, space)));
    runtime.submit(affine, { x }, { plus: 1 });
    await lost;
    await expectValues(runtime, x, () => 2);
  });

  test.for([false, true])("during a download, with hostCopies %s, yields the value or an error", async (hostCopies) => {
    const runtime = await open({ ...GPU, gpus: [fastGpu, fastGpu], hostCopies });
    const x = blank(runtime, 8 * MiB);
    // Taking memory on the host is the last thing before the download starts.
    const stop = runtime.on(
      "memory",
      ({ space }) =>
        space === "host" && (stop(), destroyGpu(runtime, statsOf(runtime, "gpu0").tasks ? "gpu0" : "gpu1")),
    );
    const lost = nextLoss(runtime);
    runtime.submit(count, { x });
    const outcome = await runtime.read(x).then(
      (values) => values.every((value, i) => value === i),
      ({ cause }) => cause.code,
    );
    expect(hostCopies ? [true] : [true, "DEVICE_LOST"]).toContain(outcome);
    await lost;
  });

  test("loses nothing that can be recomputed", async () => {
    const runtime = await open({ ...GPU, gpus: [fastGpu, fastGpu] });
    const negate = defineKernel({
      name: "negate",
      buffers: { x: slot("read"), y: slot("write") },
      gpu: { each: "y", wgsl: "y[i] = -x[i];" },
      recompute: true,
    });
    const y = blank(runtime, 3);
    await runtime.submit(negate, { x: runtime.buffer(ints(3, (i) => i + 1)), y }).done;
    await lose(runtime, statsOf(runtime, "gpu0").tasks ? "gpu0" : "gpu1");
    expect(await list(runtime, y)).toEqual([-1, -2, -3]);
  });

  test("poisons a sum whose partial it held", async () => {
    const runtime = await open(BOTH);
    const increment = defineKernel({
      name: "increment",
      buffers: { total: slot("accumulate") },
      cpu: ({ total }) => total[0]++,
      gpu: { each: "total", wgsl: "accumulate_total(0u, 1);" },
    });
    const total = blank(runtime, 1);
    for (const on of ["cpu", "gpu", "cpu"]) await runtime.submit(increment, { total }, {}, { on }).done;
    await lose(runtime);
    expect(await rejection(runtime.read(total))).toMatchObject({ code: "POISONED", cause: { code: "DEVICE_LOST" } });
  });
});
