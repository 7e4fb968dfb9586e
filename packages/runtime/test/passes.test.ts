import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import {
  add,
  affine,
  blank,
  broken,
  count,
  CPU,
  ints,
  list,
  listen,
  onEachDevice,
  open,
  rejection,
  share,
  slot,
} from "./support.js";

onEachDevice((newScope) => {
  test("passes run in turn, in their task's place in the order", async () => {
    const scope = newScope();
    const [x, y] = [scope.buffer(ints(3)), blank(scope, 3)];
    scope.submit(affine, { x }, { plus: 1 });
    scope.submitPasses("three", (passes) => {
      const steps = passes.scratch("i32", [3]);
      passes.submit(count, { x: steps }, { start: 10 });
      passes.submit(add, { a: x, b: steps, sum: y });
      passes.submit(affine, { x }, { times: 2 });
    });
    scope.submit(affine, { x: y }, { times: -1 });
    expect([await list(scope, x), await list(scope, y)]).toEqual([
      [2, 4, 6],
      [-11, -13, -15],
    ]);
  });

  test("a pass that fails spoils all that its task writes", async () => {
    const scope = newScope();
    const [x, y] = [blank(scope, 3), blank(scope, 3)];
    const task = scope.submitPasses("two", (passes) => {
      passes.submit(count, { x: y });
      passes.submit(broken, { x });
    });
    expect(await rejection(task.done)).toMatchObject({
      code: "KERNEL_FAILED",
      message: expect.stringContaining("it broke"),
    });
    await expect(scope.read(y)).rejects.toThrow("it broke");
    await scope.wait().catch(() => {});
  });
});

test("passes are one task, with its options, and their scratch is freed with it", async () => {
  const runtime = await open(CPU);
  const ran = listen(runtime, "task");
  const x = blank(runtime, 3);
  const describePasses = (passes) => {
    passes.submit(count, { x: passes.scratch("i32", [2 ** 18]) });
    passes.submit(count, { x });
  };
  await runtime.submitPasses("pair", describePasses, { id: "mine" }).done;
  expect(ran).toMatchObject([{ id: "mine", kernel: "pair", status: "done" }]);
  expect(runtime.stats().devices[0].memory.inUse).toBeLessThan(2 ** 10);
});

describe("submitPasses refuses", () => {
  const newScope = share(CPU);
  const recursive = defineKernel({ name: "recursive", buffers: {}, expand() {} });
  const summing = defineKernel({ name: "summing", buffers: { x: slot("accumulate") }, cpu() {} });

  test.each([
    ["no passes", () => {}, "needs at least one pass"],
    ["an async function", async () => {}, "must not be async"],
    ["a recursive kernel", (passes) => passes.submit(recursive, {}), "because it has expand"],
    ["a reduction", (passes, x) => passes.submit(summing, { x }), "a commute or an accumulate buffer"],
    ["a wrong parameter", (passes, x) => passes.submit(count, { x }, { stop: 1 }), '"stop"'],
    ["a task meanwhile", (_, x, scope) => scope.submit(count, { x }), "must not submit tasks"],
    [
      "a read of unwritten scratch",
      (passes, x) => passes.submit(add, { a: x, b: passes.scratch("i32", [4]), sum: passes.scratch("i32", [4]) }),
      "which no earlier pass has written",
    ],
    [
      "a buffer beside its own tile",
      (passes, x) => [x, x.tiles([2]).at(0)].forEach((each) => passes.submit(count, { x: each })),
      "overlap",
    ],
  ])("%s", (_, describePasses, reason) => {
    const scope = newScope();
    expect(() => scope.submitPasses("p", (passes) => describePasses(passes, blank(scope, 4), scope))).toThrow(reason);
  });

  test("later passes, and scratch in other tasks", () => {
    const scope = newScope();
    let kept, x;
    scope.submitPasses("p", (passes) => (kept = passes).submit(count, { x: (x = passes.scratch("i32", [1])) }));
    expect(() => kept.submit(count, { x: blank(scope, 1) })).toThrow("have been submitted");
    expect(() => scope.submit(count, { x })).toThrow("disposed");
  });
});
