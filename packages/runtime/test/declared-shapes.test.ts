import { checkTask, defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { blank, CPU, ints, list, onEachDevice, open, rejection, share, slot } from "./support.js";

const shaped = (access, shape, type: unknown = "i32") => slot(access, type, { shape });
const kernelOf = (buffers, more = {}) => defineKernel({ name: "k", buffers, cpu() {}, ...more });

const product = defineKernel({
  name: "product",
  buffers: { c: shaped("write", ["m", "n"]), a: shaped("read", ["m", "k"]), b: shaped("read", ["k", "n"]) },
  cost: "m * n * k",
  gpu: {
    workgroups: ["n", "m"],
    wgsl: `@compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
      var sum = 0;
      for (var k = 0u; k < shapes.a[1]; k++) { sum += a[id.y * shapes.a[1] + k] * b[k * shapes.b[1] + id.x]; }
      c[id.y * shapes.c[1] + id.x] = sum;
    }`,
  },
});

const sumAlong = defineKernel({
  name: "sum-along",
  buffers: { x: slot("read"), y: shaped("write", "computed", ["i32", "f64"]) },
  params: { axis: "u32", wide: { type: "u32", default: 0 } },
  outputs({ x }, { axis, wide }) {
    if (axis >= x.shape.length) throw new Error(`${x.name} has no axis ${axis}`);
    return { y: { shape: x.shape.toSpliced(axis, 1), type: wide ? "f64" : "i32" } };
  },
  cpu({ x, y }, { axis }, { shapes }) {
    y.fill(0);
    x.forEach((value, i) => (y[axis === 0 ? i % shapes.x[1] : Math.floor(i / shapes.x[1])] += value));
  },
});

onEachDevice((newScope) => {
  test("an output that is left out is made, and names size the dispatch, through a reshape too", async () => {
    const scope = newScope();
    const a = scope.buffer({ data: ints(6), shape: [2, 3] });
    const { c } = scope.submit(product, { a, b: scope.buffer(ints(3)).reshape([3, 1]) }).outputs;
    expect([c.type, c.shape, await list(scope, c)]).toEqual(["i32", [2, 1], [5, 14]]);
    const wide = scope.submit(product, { a: c, b: a.reshape([1, 6]) }).outputs.c;
    expect(await list(scope, wide)).toEqual([0, 5, 10, 15, 20, 25, 0, 14, 28, 42, 56, 70]);
  });
});

describe("on CPU workers", () => {
  const newScope = share(CPU);
  const buffersOf = (scope, shapes) =>
    Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, blank(scope, shape, name.toUpperCase())]));
  const rows = kernelOf({ x: shaped("read", ["...", "n"]), y: shaped("write", ["...", "n / 2"]) });
  const top = kernelOf({ x: shaped("read", ["n"]), y: shaped("write", ["k"]), at: shaped("write", ["k"]) });
  const head = kernelOf({ y: shaped("write", ["n", "params.n - 2"]) }, { params: { n: "u32" } });
  const offsets = kernelOf({ starts: shaped("read", ["m + 1"]), y: shaped("readwrite", ["m", 3]) });
  const backwards = kernelOf({ x: shaped("read", ["y.length"]), y: shaped("write", [2]) });

  test.each([
    [
      product,
      { a: [2, 3], b: [4, 5] },
      "b",
      'buffer "b" of product must have shape [k, n], but "B" is [4, 5]: k is 3 in buffer "a" (given "A", [2, 3])',
    ],
    [product, { a: [2, 3], b: [3, 5], c: [2, 4] }, "c", '"C" is [2, 4]: n is 5 in buffer "b" (given "B", [3, 5])'],
    [product, { a: [6], b: [3, 5] }, "a", 'must have shape [m, k], but "A" is [6]: it needs 2 axes'],
    [offsets, { starts: [4], y: [4, 3] }, "starts", 'm + 1 is 5, as m is 4 in buffer "y" (given "Y", [4, 3])'],
    [offsets, { starts: [5], y: [4, 2] }, "y", "axis 1 must be 3"],
    [offsets, { starts: [5] }, "y", 'k needs the buffer "y"'],
    [rows, { x: [2, 3, 4], y: [3, 2, 2] }, "y", '... is [2, 3] in buffer "x" (given "X", [2, 3, 4])'],
    [rows, { x: [] }, "x", "it needs at least 1 axis"],
    [rows, { x: [3] }, "y", 'a whole number of at least 0, but n / 2 is 1.5, as n is 3 in buffer "x"'],
    [top, { x: [3] }, "y", 'k needs the buffer "y", or a way to its shape [k]: no buffer gives k'],
    [head, {}, "y", "params.n - 2 is -1, as params.n is 1", { n: 1 }],
    [head, {}, "y", "at most 2^47 elements", { n: 2 ** 31 }],
    [backwards, { x: [3] }, "x", 'y.length is 2 in buffer "y"'],
    [
      sumAlong,
      { x: [2, 3], y: [2] },
      "y",
      'must be i32 [3] to suit buffer "x" (given "X", [2, 3]), but "Y" is i32 [2]',
      { axis: 0 },
    ],
    [sumAlong, { x: [2, 3], y: [3] }, "y", "must be f64 [3]", { axis: 0, wide: 1 }],
    [sumAlong, { x: [2, 3] }, undefined, "sum-along: X has no axis 2", { axis: 2 }],
  ])("submit and checkTask refuse misfit %#", (kernel, shapes, name, text, params?) => {
    const scope = newScope();
    const message = expect.stringContaining(text);
    expect(() => scope.submit(kernel, buffersOf(scope, shapes), params)).toThrow(
      expect.objectContaining({ code: "INVALID_ARGUMENT", message }),
    );
    const described = Object.entries(shapes).map(([key, shape]) => [
      key,
      { name: key.toUpperCase(), type: "i32", shape },
    ]);
    expect(checkTask(kernel, Object.fromEntries(described), params)).toEqual([
      { code: "INVALID_ARGUMENT", message, about: name ? "buffer" : "task", name },
    ]);
  });

  test.each([
    [rows, { x: [2, 3, 4] }, { y: [2, 3, 2] }],
    [rows, { x: [0] }, { y: [0] }],
    [top, { x: [9], at: [4] }, { y: [4], at: [4] }],
    [head, {}, { y: [5, 3] }, { n: 5 }],
    [backwards, { x: [2] }, { y: [2] }],
    [sumAlong, { x: [2, 3] }, { y: [2] }, { axis: 1 }],
    [offsets, { starts: [5], y: [4, 3] }, {}],
  ])("outputs %# get their shapes", (kernel, shapes, expected, params?) => {
    const scope = newScope();
    const given = buffersOf(scope, shapes);
    expect(checkTask(kernel, given, params)).toEqual([]);
    const outputs = Object.entries(scope.submit(kernel, given, params).outputs);
    expect(Object.fromEntries(outputs.map(([name, { shape }]) => [name, shape]))).toEqual(expected);
    for (const [name, buffer] of outputs) expect(buffer).toBe(given[name] ?? buffer);
  });

  test("outputs() chooses the shape and the type", async () => {
    const scope = newScope();
    const x = scope.buffer({ data: ints(6), shape: [2, 3] });
    expect(await scope.read(scope.submit(sumAlong, { x }, { axis: 0, wide: 1 }).outputs.y)).toEqual(
      Float64Array.of(3, 5, 7),
    );
    expect(await scope.read(scope.submit(sumAlong, { x }, { axis: 1 }).outputs.y)).toEqual(Int32Array.of(3, 12));
  });

  test("an output with several types follows its input, and scratch and validate see it", async () => {
    const floats = ["f32", "f64"];
    const seen = [];
    const kernel = kernelOf(
      {
        index: slot("read", ["i32", "u32"]),
        x: shaped("read", ["n"], [...floats, "u8"]),
        y: shaped("write", ["n"], floats),
        work: shaped("scratch", ["n + y.length"], floats),
      },
      { validate: ({ y }) => void seen.push(y.type), cpu: ({ y, work }) => y.fill(work.byteLength) },
    );
    const scope = newScope();
    const run = (x) => scope.read(scope.submit(kernel, { index: blank(scope, 1), x: scope.buffer(x) }).outputs.y);
    expect(await run(new Float64Array(1))).toEqual(Float64Array.of(16));
    expect(await run(new Uint8Array(1))).toEqual(Float32Array.of(8));
    expect(seen).toEqual(["f64", "f32"]);
  });

  test("a recursive task's outputs outlive its expand, and those of its children do not", async () => {
    let square;
    const cube = defineKernel({
      name: "cube",
      buffers: { x: shaped("read", ["n", "n"]), y: shaped("write", ["n", "n"]) },
      expand(scope, { x, y }) {
        square = scope.submit(product, { a: x, b: x }).outputs.c;
        scope.submit(product, { a: square, b: x, c: y });
      },
    });
    const scope = newScope();
    const { y } = scope.submit(cube, { x: scope.buffer({ data: Int32Array.of(1, 1, 1, 0), shape: [2, 2] }) }).outputs;
    expect(await list(scope, y)).toEqual([3, 2, 2, 1]);
    expect((await rejection(scope.read(square))).code).toBe("DISPOSED");
  });

  test("if expand throws, the output that was made is disposed, and one that was given is not", async () => {
    let seen;
    const expand = (_, buffers) => {
      seen = buffers;
      throw new Error("no");
    };
    const kernel = kernelOf({ y: shaped("write", [1]), z: shaped("write", [1]) }, { cpu: undefined, expand });
    const scope = newScope();
    expect(() => scope.submit(kernel, { z: blank(scope, 1) })).toThrow("no");
    expect((await rejection(scope.read(seen.y))).code).toBe("DISPOSED");
    expect(await list(scope, seen.z)).toEqual([0]);
  });

  test("a misspelt output is refused, and not taken for one that was left out", () => {
    const scope = newScope();
    expect(() => scope.submit(head, { Y: blank(scope, [3, 1]) }, { n: 3 })).toThrow('unknown key "Y"');
  });

  test.each([
    [() => undefined, "what it returns must be an object"],
    [() => ({}), 'what it returns for "y" must be an object'],
    [() => ({ y: { shape: [1.5] } }), 'the shape of "y"[0] must be a whole number'],
    [() => ({ y: { shape: [1], type: "f32" } }), 'the type of "y" cannot be "f32"'],
    [async () => ({ y: { shape: [1] } }), "must not be async"],
  ])("a wrong answer of outputs() is the kernel's fault: %#", (outputs, text) => {
    expect(() => newScope().submit(kernelOf({ y: shaped("write", "computed") }, { outputs }), {})).toThrow(
      expect.objectContaining({ code: "INVALID_KERNEL", message: expect.stringContaining(text) }),
    );
  });

  test("an output is freed with its scope", async () => {
    const runtime = await open(CPU);
    const scope = runtime.scope();
    const { y } = scope.submit(head, {}, { n: 100 }).outputs;
    await scope.close();
    expect((await rejection(runtime.read(y))).code).toBe("DISPOSED");
  });
});

test.each([
  [{ x: shaped("read", ["n + 1"]) }, 'unknown name "n"'],
  [{ x: shaped("read", "n") }, "must be a list of names and expressions"],
  [{ x: shaped("read", "computed") }, "must be a list of names and expressions"],
  [{ x: shaped("read", [-1]) }, "must be a whole number"],
  [{ x: shaped("read", [null]) }, "must be an expression"],
  [{ x: shaped("read", ["...", "..."]) }, "more than once"],
  [{ x: shaped("write", "computed") }, "needs outputs()"],
  [{ x: shaped("write", [1]) }, "there is none", { outputs() {} }],
])("defineKernel refuses shape %#", (buffers, text, more?) => {
  expect(() => kernelOf(buffers, more)).toThrow(text);
});
