import { getEventListeners } from "node:events";
import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { affine, blank, broken, count, ints, list, sharedInts, slot, times } from "./samples.js";
import { CPU, describeGpu, Gate, GPU, isOnModel, open, rejection, share, statsOf } from "./support.js";

describe("cancel", () => {
  const newScope = share({ ...CPU, workers: 1 });

  test("stops a queued task, not a running one, while a third goes on", async () => {
    const scope = newScope();
    const [[x, y, z], gate] = [times(3, () => blank(scope, 1)), new Gate(scope)];
    const running = gate.hold(x);
    await gate.reached();
    const [queued, dependent, third] = [y, y, z].map((buffer) => scope.submit(affine, { x: buffer }, { plus: 1 }));
    expect([queued.cancel(), queued.cancel(), running.cancel()]).toEqual([true, false, false]);
    expect(await rejection(queued.done)).toMatchObject({ code: "CANCELLED" });
    gate.open();
    await scope.wait();
    expect([running, queued, dependent, third].map(({ status }) => status)).toEqual([
      "done",
      "cancelled",
      "skipped",
      "done",
    ]);
    expect([await list(scope, x), await list(scope, z), third.cancel()]).toEqual([[1], [1], false]);
    expect(await rejection(scope.read(y))).toMatchObject({ code: "POISONED", cause: { code: "CANCELLED" } });
  });

  test("tells the truth about tasks that are already in a worker's batch", async () => {
    const scope = newScope();
    const mark = defineKernel({ name: "mark", buffers: { x: slot("readwrite") }, cpu: ({ x }) => x[0]++ });
    const ran = sharedInts(3000);
    const cells = scope.buffer({ data: ran, borrow: true }).tiles([1]);
    const tasks = times(ran.length, (i) => scope.submit(mark, { x: cells.at(i) }));
    const cancelled = tasks.map((task, i) => i % 3 === 0 && task.cancel());
    await scope.wait();
    expect(tasks.map(({ status }) => status)).toEqual(cancelled.map((yes) => (yes ? "cancelled" : "done")));
    expect([...ran]).toEqual(cancelled.map((yes) => Number(!yes)));
  });

  test("on the runtime reaches every scope, and leaves it usable", async () => {
    const runtime = await open(CPU);
    const [x, gate] = [blank(runtime, 1), new Gate(runtime)];
    gate.hold(x);
    await gate.reached();
    const tasks = [runtime, runtime.scope()].map((scope) => scope.submit(affine, { x }));
    const reading = rejection(runtime.read(x));
    runtime.cancel();
    expect(await reading).toMatchObject({ code: "CANCELLED" });
    expect(tasks.map(({ status }) => status)).toEqual(["cancelled", "cancelled"]);
    runtime.submit(count, { x }, { start: 7 });
    gate.open();
    expect(await list(runtime, x)).toEqual([7]);
  });
});

describeGpu("cancel on a GPU", () => {
  test("stops the rest of a chain, and what was done stays counted", async () => {
    const runtime = await open(GPU);
    const [x, y] = [blank(runtime, 1), blank(runtime, 1)];
    const chain = times(200, () => runtime.submit(affine, { x }, { plus: 1 }));
    await chain[5].done;
    const cancelled = chain.toReversed().filter((task) => task.cancel());
    runtime.submit(count, { x: y }, { start: 3 });
    await runtime.wait();
    expect(runtime.stats().tasks).toEqual({
      done: 201 - cancelled.length,
      cancelled: cancelled.length,
      failed: 0,
      skipped: 0,
    });
    expect(await list(runtime, y)).toEqual([3]);
  });
});

describe("a scope", () => {
  test("keeps its failures and its waiting apart from the rest", async () => {
    const runtime = await open(CPU);
    const [failing, healthy, slow] = times(3, () => runtime.scope());
    const gate = new Gate(slow);
    gate.hold();
    failing.submit(broken, { x: blank(failing, 1) });
    healthy.submit(count, { x: blank(healthy, 1) });
    expect(await rejection(failing.wait())).toMatchObject({ kernel: "broken" });
    await healthy.wait();
    gate.open();
    await runtime.wait();
  });

  test("lets its work finish when closed, then frees its buffers and no others", async () => {
    const runtime = await open(CPU);
    const [scope, shared] = [runtime.scope(), blank(runtime, 10)];
    const own = scope.buffer(ints(1000));
    scope.submit(affine, { x: own }, { plus: 1 });
    scope.copy(own, shared, { shape: [10] });
    await scope[Symbol.asyncDispose]();
    expect(statsOf(runtime, "cpu").memory.inUse).toBe(40);
    expect(await list(runtime, shared)).toEqual(times(10, (i) => i + 1));
    expect(await rejection(runtime.read(own))).toMatchObject({ code: "DISPOSED" });
    expect(() => blank(scope, 1)).toThrow(expect.objectContaining({ code: "CLOSED" }));
  });

  test("is cancelled by its signal, and then takes no more work", async () => {
    const runtime = await open(CPU);
    const controller = new AbortController();
    const scope = runtime.scope({ signal: controller.signal });
    const [x, gate] = [blank(scope, 1), new Gate(runtime)];
    const [outsider, insider] = [gate.hold(x), scope.submit(affine, { x })];
    const reading = rejection(scope.read(x));
    controller.abort("the client left");
    const aborted = { code: "CANCELLED", cause: "the client left" };
    expect(await reading).toMatchObject(aborted);
    await scope.wait();
    expect(() => scope.submit(affine, { x })).toThrow(expect.objectContaining(aborted));
    await scope.close();
    expect([outsider.status, insider.status]).toEqual(["pending", "cancelled"]);
    gate.open();
    // Cancelled tasks let go of their buffers in the round after their predecessor ends.
    await runtime.wait().then(() => runtime.fill(blank(runtime, 1), 0).done);
    expect(statsOf(runtime, "cpu").memory.inUse).toBe(0);
    expect(() => blank(runtime.scope({ signal: controller.signal }), 1)).toThrow("aborted");
  });

  test("that is aborted stops waiting for `ready`", async () => {
    const runtime = await open({ ...CPU, maxPending: 1 });
    const controller = new AbortController();
    const gate = new Gate(runtime);
    gate.hold();
    await gate.reached();
    const waiting = runtime.scope({ signal: controller.signal }).ready();
    controller.abort();
    await expect(waiting).resolves.toBeUndefined();
  });

  test("leaves no listener on a long-lived signal", async () => {
    const runtime = await open({ ...CPU, workers: 0 });
    const { signal } = new AbortController();
    await runtime.scope({ signal }).close();
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
});

describe("a time limit", () => {
  const scribble = defineKernel({
    name: "scribble",
    buffers: { x: slot("write") },
    cpu: ({ x }) => {
      for (;;) x.fill(-1);
    },
  });

  test("stops a hung kernel, whose memory is reused only once its thread has gone", async () => {
    const runtime = await open({ ...CPU, hostMemory: 4096, spill: false });
    const [hung, next] = [blank(runtime, 1024), blank(runtime, 1024)];
    const task = runtime.submit(scribble, { x: hung }, {}, { timeout: 50, id: "hung" });
    hung.dispose();
    runtime.submit(count, { x: next });
    expect(await rejection(task.done)).toMatchObject({
      code: "TIMEOUT",
      task: "hung",
      message: expect.stringContaining("50 ms"),
    });
    expect(await list(runtime, next)).toEqual(times(1024, (i) => i));
  });

  test("of the runtime applies to each task, counts only running time, and can be lifted", async () => {
    const runtime = await open({ ...CPU, workers: 1, timeout: 30 });
    const never = defineKernel({ name: "never", buffers: {}, cpu: () => new Promise(() => {}) });
    const x = blank(runtime, 2);
    const tasks = [
      runtime.submit(never, {}),
      runtime.submit(never, {}),
      runtime.submit(count, { x }, {}, { timeout: Infinity }),
    ];
    expect((await rejection(runtime.wait())).errors.map(({ code }) => code)).toEqual(["TIMEOUT", "TIMEOUT"]);
    expect([tasks[2].status, await list(runtime, x)]).toEqual(["done", [0, 1]]);
  });
});

describeGpu("a time limit on a GPU", () => {
  const churn = defineKernel({
    name: "churn",
    buffers: { x: slot("readwrite") },
    params: { rounds: "u32" },
    gpu: {
      each: "x",
      wgsl: "var v = x[i]; for (var n = 0u; n < params.rounds; n++) { v = (v ^ (v >> 3u)) * 1664525 + 1; } x[i] = v;",
    },
  });
  const longBuffer = (runtime) => blank(runtime, isOnModel ? 2 ** 5 : runtime.devices[0].software ? 2 ** 11 : 2 ** 22);

  test("does not count the wait behind another kernel", async () => {
    const runtime = await open(GPU);
    const [earlier, limited] = [Infinity, 1].map((timeout) =>
      runtime.submit(churn, { x: longBuffer(runtime) }, { rounds: 60_000 }, { timeout }),
    );
    await limited.done.catch(() => {});
    expect(earlier.status).toBe("done");
  });

  test("fails the task and poisons its result, though the kernel runs to its end", async () => {
    const runtime = await open(GPU);
    const x = longBuffer(runtime);
    runtime.submit(churn, { x }, { rounds: 60_000 }, { timeout: 1 });
    expect(await rejection(runtime.read(x))).toMatchObject({
      code: "POISONED",
      cause: { code: "TIMEOUT", device: "gpu0" },
    });
    await expect(runtime.submit(count, { x }, {}, { timeout: 50_000 }).done).resolves.toBeUndefined();
  });
});

function closingTests(options) {
  test("close lets pending work and reads finish, refuses more, and can be repeated", async () => {
    const runtime = await open(options);
    const x = blank(runtime, 1);
    times(50, () => runtime.submit(affine, { x }, { plus: 1 }));
    const failed = runtime.submit(broken, { x: blank(runtime, 1) });
    const [scope, reading, closing] = [runtime.scope(), list(runtime, x), runtime.close()];
    for (const use of [
      () => runtime.submit(affine, { x }),
      () => runtime.read(x),
      () => blank(scope, 1),
      () => runtime.scope(),
    ])
      await expect(async () => use()).rejects.toMatchObject({ code: "CLOSED" });
    await Promise.all([closing, runtime.close(), scope.close()]);
    x.dispose();
    expect([await reading, failed.status, failed.cancel()]).toEqual([[50], "failed", false]);
    expect(runtime.stats()).toMatchObject({ pending: 0, tasks: { done: 50, failed: 1 } });
  });

  test("two runtimes in one process share kernels, and nothing else", async () => {
    const runtimes = await Promise.all([open(options), open(options)]);
    const buffers = runtimes.map((runtime) => blank(runtime, 2));
    const tasks = runtimes.map((runtime, start) => runtime.submit(count, { x: buffers[start] }, { start }));
    expect(() => runtimes[0].submit(count, { x: buffers[1] })).toThrow("belongs to another runtime");
    expect(() => runtimes[0].submit(count, { x: buffers[0] }, {}, { after: [tasks[1]] })).toThrow(
      "tasks of this runtime",
    );
    expect(await list(runtimes[0], buffers[0])).toEqual([0, 1]);
    await runtimes[0].close();
    runtimes[1].submit(affine, { x: buffers[1] }, { times: 2 });
    expect(await list(runtimes[1], buffers[1])).toEqual([2, 4]);
  });
}

describe("closing with CPU workers", () => closingTests(CPU));
describeGpu("closing with a GPU", () => closingTests(GPU));
