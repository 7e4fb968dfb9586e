import { createSimulation, defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { affine, blank, broken, count, Gate, ints, open, rejection, share, slot, times } from "./support.js";

const ONE = { gpus: "none", workers: 1 };

describe.each([{}, { concurrency: 2 }])("the result of a kernel with %o", (more) => {
  const newScope = share(ONE);
  const returning = (cpu) => defineKernel({ name: "give", buffers: { x: slot("read") }, returns: true, cpu, ...more });
  const first = returning(({ x }) => x[0]);

  test("is what its body returned, for each task of a long chain", async () => {
    const scope = newScope();
    const x = blank(scope, 1);
    const tasks = times(300, () => (scope.submit(affine, { x }, { plus: 1 }), scope.submit(first, { x })));
    const early = Promise.all([tasks[0].done, tasks[0].result]);
    await scope.wait();
    expect(await early).toEqual([undefined, 1]);
    expect(await Promise.all(tasks.map(({ result }) => result))).toEqual(times(300, (i) => i + 1));
  });

  test("may be undefined, or come from an async body", async () => {
    const scope = newScope();
    const resultOf = (cpu) => scope.submit(returning(cpu), { x: blank(scope, 1) }).result;
    expect(await resultOf(() => {})).toBeUndefined();
    expect(await resultOf(async () => ({ big: 1n, at: new Date(5) }))).toEqual({ big: 1n, at: new Date(5) });
  });

  test("has copies of the views of its buffers, wherever they are in it", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(1000));
    const views = returning((buffers) => {
      const { buffer, byteOffset } = buffers.x;
      const value = {
        part: buffers.x.subarray(1, 3),
        nested: new Map([["key", [new Set([new DataView(buffer, byteOffset + 12, 4)])]]]),
        bytes: Buffer.from(buffer, byteOffset + 16, 1),
      };
      return Object.assign(value, { self: value });
    });
    const task = scope.submit(views, { x });
    await scope.submit(count, { x }, { start: 50 }).done;
    const { part, nested, bytes, self } = await task.result;
    expect([part, bytes]).toEqual([Int32Array.of(1, 2), Buffer.of(4)]);
    expect(part.buffer).toEqual(Int32Array.of(1, 2).buffer);
    expect([...nested.get("key")[0]][0].getInt32(0, true)).toBe(3);
    expect(self.part).toBe(part);
  });

  test.each([
    [() => ({ method() {} }), "could not be cloned"],
    [async () => Symbol("s"), "could not be cloned"],
    [({ x }) => x.buffer, "SharedArrayBuffer"],
  ])("fails its task if it cannot be cloned: %#", async (cpu, text) => {
    const scope = newScope();
    const x = scope.buffer(Int32Array.of(7));
    const [task, next] = [scope.submit(returning(cpu), { x }), scope.submit(first, { x })];
    const error = await rejection(task.result);
    expect(error).toMatchObject({ code: "KERNEL_FAILED", task: task.id, message: expect.stringContaining(text) });
    expect([task.status, await next.result]).toEqual(["failed", 7]);
  });

  test("rejects if the task fails, is skipped or is cancelled, and is safe to ignore", async () => {
    const scope = newScope();
    const [spoilt, held] = [blank(scope, 1), blank(scope, 1)];
    const gate = new Gate(scope);
    gate.hold(held);
    scope.submit(broken, { x: spoilt });
    const throwing = returning(() => JSON.parse("{"));
    const tasks = [
      [throwing, blank(scope, 1)],
      [first, spoilt],
      [first, held],
    ].map(([kernel, x]) => scope.submit(kernel, { x }));
    // The test runner fails on an unhandled rejection, which these would be by the time that `wait` has ended.
    const results = tasks.map(({ result }) => result);
    tasks[2].cancel();
    gate.open();
    await rejection(scope.wait());
    await new Promise(setImmediate);
    const errors = await Promise.all(results.map(rejection));
    expect(errors.map(({ code }) => code)).toEqual(["KERNEL_FAILED", "SKIPPED", "CANCELLED"]);
  });

  test("comes through checking mode", async () => {
    const runtime = await open({ ...ONE, check: true });
    expect(await runtime.submit(first, { x: runtime.buffer(Int32Array.of(4)) }).result).toBe(4);
  });
});

test("a task of a kernel that does not say `returns` has no result, and says why", async () => {
  const runtime = await open(ONE);
  const error = await rejection(runtime.submit(count, { x: blank(runtime, 1) }).result);
  expect(error).toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringContaining("returns: true") });
});

test.each([
  [{ returns: true, cpu() {}, gpu: { each: "x", wgsl: "" } }, "returns needs a cpu body and no other"],
  [{ returns: true, expand() {} }, "returns needs a cpu body and no other"],
  [{ returns: "yes", cpu() {} }, "returns must be a boolean"],
  [{ concurrency: 0, cpu() {} }, "concurrency must be a whole number of at least 1"],
  [{ concurrency: 2, expand() {} }, "concurrency needs a cpu body"],
])("defineKernel refuses %o", (more, text) => {
  expect(() => defineKernel({ name: "k", buffers: { x: slot("write") }, ...more })).toThrow(text);
});

test("a simulation makes outputs, runs calls as ordinary tasks, and gives no values", async () => {
  const simulation = createSimulation({ workers: 1 });
  const buffers = { y: slot("write", "i32", { shape: [8] }) };
  const kernel = defineKernel({ name: "k", buffers, returns: true, concurrency: 2, cpu: () => 1 });
  const tasks = times(5, () => simulation.submit(kernel, {}));
  expect([simulation.run().tasks, tasks[4].outputs.y.shape, await tasks[4].result]).toEqual([5, [8], undefined]);
});
