import { checkExpression, checkTask, defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, count, CPU, ints, list, listen, open, share, slot } from "./support.js";

/** A kernel that counts the calls of its `expand`. It gives a + b, or a + a without b. */
function counted(expand = (scope, { a, b = a, sum }) => void scope.submit(add, { a, b, sum }), replay = true) {
  const calls = { count: 0 };
  const kernel = defineKernel({
    name: "counted",
    buffers: {
      a: slot("read", "i32", { shape: ["..."] }),
      b: slot("read", "i32", { optional: true }),
      sum: slot("write", "i32", { shape: ["..."] }),
    },
    params: { start: { type: "i32", default: 0 } },
    replay,
    expand(...given) {
      calls.count++;
      expand(...given);
    },
  });
  return [kernel, calls];
}

describe("replay", () => {
  const newScope = share(CPU);

  test("repeats the one task on each call's own buffers, and makes its outputs", async () => {
    const [scope, [kernel, calls]] = [newScope(), counted()];
    const sums = [1, 2, 3].map((n) => {
      const [a, b] = [n, 10 * n].map((value) => scope.buffer(ints(2, () => value)));
      return scope.submit(kernel, { a, b }).outputs.sum;
    });
    expect(await Promise.all(sums.map((sum) => list(scope, sum)))).toEqual([11, 22, 33].map((sum) => [sum, sum]));
    expect(calls.count).toBe(1);
  });

  test("tells calls apart by all that a kernel can see", () => {
    const [scope, [kernel, calls]] = [newScope(), counted()];
    const [a, b] = [blank(scope, 4), blank(scope, 4)];
    const kinds = [
      [{ a }],
      [{ a, b: a }],
      [{ a, b }],
      [{ a: a.reshape([2, 2]) }],
      [{ a }, { start: 1 }],
      [{ a, sum: b }],
    ];
    for (const [buffers, params] of [...kinds, ...kinds]) scope.submit(kernel, buffers, params);
    expect(calls.count).toBe(kinds.length);
  });

  test("gives each repeat scratch of its own, and its options", async () => {
    const runtime = await open(CPU);
    const ran = listen(runtime, "task");
    const [kernel, calls] = counted((scope, { a, sum }, { start }) =>
      scope.submitPasses("pair", (passes) => {
        const b = passes.scratch("i32", a.shape);
        passes.submit(count, { x: b }, { start });
        passes.submit(add, { a, b, sum });
      }),
    );
    const sums = [1, 2].map(
      (n) =>
        runtime.submit(kernel, { a: runtime.buffer(ints(2, () => n)) }, { start: 5 }, { id: `call${n}` }).outputs.sum,
    );
    expect([await list(runtime, sums[0]), await list(runtime, sums[1]), calls.count]).toEqual([[6, 7], [7, 8], 1]);
    expect(ran.map(({ id }) => id).sort()).toEqual(["call1/0", "call2/0"]);
  });

  test.each([
    ["two tasks", (scope, { sum }) => [count, affine].forEach((kernel) => scope.submit(kernel, { x: sum }))],
    ["a buffer of its own", (scope, { a, sum }) => scope.submit(add, { a, b: blank(scope, 4), sum })],
    ["a tile", (scope, { sum }) => scope.submit(count, { x: sum.tiles([2]).at(0) })],
    ["a fill", (scope, { sum }) => scope.fill(sum, 1)],
    ["a task with options", (scope, { sum }) => scope.submit(count, { x: sum }, {}, { priority: 1 })],
    ["no promise", undefined, false],
  ])("is not tried after %s", (_, expand, replay) => {
    const [scope, [kernel, calls]] = [newScope(), counted(expand, replay)];
    for (let call = 0; call < 2; call++) scope.submit(kernel, { a: blank(scope, 4) });
    expect(calls.count).toBe(2);
  });

  test("still refuses buffers that overlap", () => {
    const [scope, [kernel]] = [newScope(), counted()];
    const a = blank(scope, 4);
    scope.submit(kernel, { a, sum: blank(scope, 4) });
    expect(() => scope.submit(kernel, { a, sum: a.reshape([2, 2]).reshape([4]) })).toThrow("overlap");
  });
});

test("checkTask lets an optional buffer be absent", () => {
  const [kernel] = counted();
  expect(checkTask(kernel, { a: { name: "a", type: "i32", shape: [2] } })).toEqual([]);
  expect(checkTask(kernel, {})).toMatchObject([{ about: "buffer", name: "a" }]);
});

test.each([
  [{ replay: true, buffers: {}, cpu() {} }, "replay needs expand"],
  [{ buffers: { x: slot("read", "i32", { optional: true }) }, cpu() {} }, "is optional, which needs expand"],
  [{ buffers: { x: slot("read", "i32", { optional: true, shape: [1] }) }, expand() {} }, "cannot declare a shape"],
])("a definition is refused: %#", (definition, reason) => {
  expect(() => defineKernel({ name: "k", ...definition })).toThrow(reason);
});

test("checkExpression gives an expression's type, its variables, and text that is safe in a shader", () => {
  const { wgsl, ...facts } = checkExpression("vec2(x) * 2 // } twice", { x: "f32", n: "u32" });
  expect(facts).toEqual({ type: "vec2<f32>", uses: ["x"] });
  expect(wgsl).toMatch(/^\([^}/]*\)$/);
  expect(() => checkExpression("x + n", { x: "f32", n: "u32" })).toThrow(
    '"x + n" is not one WGSL expression in x: f32',
  );
  expect(() => checkExpression(1)).toThrow("must be a string");
});
