// What random shapes of ordinary values do not reach.
import { fft, map, reduce, scan, softmax, sort, sparseMatmul, topk } from "@millrace/kernels";
import { describe, expect, test } from "vitest";
import { describeGpu, fastGpuApi, isOnModel } from "../../../../test/support/gpu.js";
import { CPU, GPU, useRuntime } from "../support.js";
import * as cases from "./cases.js";
import { expectCase, submitCase } from "./check.js";

const { array, awkward, noise } = cases;
const listed = (type, values, shape = [values.length]) => array(type, shape, (i) => values[i]);
const SPECIAL_LINES = [
  [1, NaN, 3, NaN],
  [Infinity, 1, 2, Infinity],
  [-Infinity, 0, -Infinity, 1],
  [-Infinity, -Infinity, -Infinity, -Infinity],
  [Infinity, -Infinity, 0, 0],
  [2, 2, 2, 2],
].flat();

function edgeCases(float) {
  const special = listed(float, SPECIAL_LINES, [6, 4]);
  const huge = float === "f32" ? 3e38 : 1e150;
  return {
    "empty arrays": () =>
      [[0], [3, 0], [0, 3]].flatMap((shape) => {
        const x = noise(float, shape);
        return [
          cases.mapCase({ a: x }, "a", ({ a }) => a, { shape }),
          ...["sum", "mean"].flatMap((op) => [cases.reduceCase(x, op, 0), cases.reduceCase(x, op)]),
          cases.scanCase(x, 0),
          cases.sortCase(x, -1, false),
          cases.topkCase(x, shape.length - 1, 0, false),
          cases.transposeCase(x),
          cases.softmaxCase(x, -1),
          cases.layerNormCase(x),
          cases.convolveCase(x, noise(float, [3]), "wrap"),
          {
            ...cases.transposeCase(noise(float, [...shape, 2]), [...shape.keys(), shape.length]),
            kernel: fft,
            params: {},
          },
          cases.sparseCase(Array(shape[0]).fill(0), noise(float, [2, shape[1] ?? 1])),
        ];
      }),
    "scalars and single elements": () => [
      cases.mapCase({ a: noise(float, []) }, "-a", ({ a }) => -a, { shape: [] }),
      cases.reduceCase(noise(float, []), "argmax"),
      cases.transposeCase(noise(float, [])),
      cases.sortCase(noise(float, [1, 1]), -1, true),
      cases.softmaxCase(noise(float, [3, 1]), -1),
      cases.layerNormCase(noise(float, [3, 1])),
      cases.fftCase(noise(float, [1, 2])),
    ],
    "seven axes": () => [
      cases.transposeCase(noise(float, [2, 3, 2, 1, 3, 2, 5]), [4, 0, 6, 2, 3, 5, 1]),
      cases.mapCase(
        { a: noise(float, [2, 1, 2, 1, 3, 1, 5]), b: noise(float, [3, 1, 2, 1, 2, 1]) },
        "a - b",
        ({ a, b }) => a - b,
        {
          shape: [2, 3, 2, 2, 3, 2, 5],
        },
      ),
    ],
    "NaN, infinities and ties": () => [
      ...["sum", "mean", "min", "max", "argmin", "argmax"].map((op) => cases.reduceCase(special, op, 1)),
      cases.scanCase(special, 1),
      ...[false, true].flatMap((flag) => [cases.sortCase(special, 1, flag), cases.topkCase(special, 1, 2, flag)]),
      cases.softmaxCase(special, 1),
      cases.layerNormCase(special),
      cases.softmaxCase({ ...special, shape: [24, 1] }, 1),
      cases.layerNormCase({ ...special, shape: [24, 1] }),
    ],
    "values whose differences or squares overflow": () => [
      cases.softmaxCase(listed(float, [huge, -huge, huge, 0]), 0),
      ...[4, 768, 1001, 8192, isOnModel ? 8 : 70_001].map((length) =>
        cases.layerNormCase(array(float, [length], (i) => huge * Math.cos(i))),
      ),
    ],
    "weights that are longer than x": () =>
      ["zero", "clamp", "wrap"].map((edge) => cases.convolveCase(noise(float, [2, 3]), noise(float, [5, 8]), edge)),
    "transforms of a prime length, and of several passes": () => [
      cases.fftCase(noise(float, [2, 257, 2]), undefined, true),
      cases.fftCase(noise(float, [isOnModel ? 6144 : 15_360, 2])),
    ],
    "a sort that merges, and a top k that is taken again": () => [
      cases.sortCase(awkward(float, [isOnModel ? 5000 : 20_001]), 0, true),
      cases.topkCase(awkward(float, [isOnModel ? 5000 : 90_000], undefined, 1e-4), 0, 300, true),
    ],
    "lines too long for a workgroup": () => {
      const x = array(float, [isOnModel ? 9 : 270_001], (i) => 1e6 + Math.sin(i));
      return [cases.softmaxCase(x, 0), cases.layerNormCase(x), cases.softmaxCase(noise(float, [8200, 17]), 0)];
    },
    "one long row among empty ones": () => [
      cases.sparseCase([0, 3, isOnModel ? 300 : 40_000, ...Array(9000).fill(0), 1], noise(float, [50])),
    ],
  };
}

function testEdges(opened, floats) {
  const call = (kernel, inputs, params, given) => submitCase(opened.runtime, { kernel, inputs, params, given });
  const listOf = async (buffer) => [...(await opened.runtime.read(buffer))];

  describe.each(floats)("in %s", (float) => {
    test.each(Object.entries(edgeCases(float)))("%s", async (_, make) => {
      for (const example of make()) await expectCase(opened.runtime, example);
    });
  });

  test("a long sum is as accurate as a short one", async () => {
    // One after another, these additions would be wrong in the third digit.
    const length = isOnModel ? 2 ** 15 + 1 : 2 ** 20 + 1;
    const x = array("f32", [length], () => 0.1);
    const [total] = await listOf(call(reduce, { x }, { op: "sum" }).outputs.y);
    const last = (await opened.runtime.read(call(scan, { x }).outputs.y)).at(-1);
    for (const sum of [total, last]) expect(Math.abs(sum / (length * x.data[0]) - 1)).toBeLessThan(2 ** -21);
  });

  test("a made result has the formula's type, and a given one its own", async () => {
    const a = listed("f32", [-200.7, -1.5, 2.5, 300]);
    const made = ["a > 0", "i32(a)", "i", "a"].map((formula) => call(map, { a }, { formula }).outputs.y);
    expect(made.map(({ type }) => type)).toEqual(["u8", "i32", "u32", "f32"]);
    expect(await listOf(made[0])).toEqual([0, 0, 1, 1]);
    const into = (type, formula) => listOf(call(map, { a }, { formula }, { y: { type, shape: [4] } }).outputs.y);
    expect(await into("i8", "a")).toEqual([-128, -1, 2, 127]);
    expect(await into("u8", "i32(a)")).toEqual([56, 255, 2, 44]);
    expect(await into("u16", "7 // a comment")).toEqual([7, 7, 7, 7]);
  });

  test("a large parameter is exact as an integer", async () => {
    const a = listed("i32", [2 ** 24, 2 ** 24 + 1]);
    const of = (formula, p) => listOf(call(map, { a }, { formula, p }).outputs.y);
    expect(await of("a == i32(p)", 2 ** 24 + 1)).toEqual([0, 1]);
    expect(await of("u32( p ) + i", 4_123_456_789)).toEqual([4_123_456_789, 4_123_456_790]);
  });

  test("sort makes indices only beside a made y, and topk always", () => {
    const [x, y] = [noise("f32", [5]), { type: "f32", shape: [5] }];
    expect(Object.keys(call(sort, { x }).outputs)).toEqual(["y", "indices"]);
    expect(Object.keys(call(sort, { x }, {}, { y }).outputs)).toEqual(["y"]);
    expect(call(topk, { x }, { k: 2 }).outputs).toMatchObject({ y: { shape: [2] }, indices: { type: "i32" } });
  });

  test.each([
    ["an index past x", [0, 1, 3], [0, 1, 3], 1],
    ["a negative index", [0, 1, 3], [-1, 1, 2], 0],
    ["bounds that fall", [0, 3, 2, 3], [0, 1, 2], 1],
    ["a first bound above 0", [1, 2, 3], [0, 1, 2], 0],
    ["a last bound short of the entries", [0, 1, 2], [0, 1, 2], 1],
    ["a last bound far past them", [0, 1, 2 ** 31 - 1], [0, 1, 2], 1],
  ])("a CSR matrix with %s fails the task", async (_, indptr, indices, row) => {
    const scope = opened.runtime.scope();
    const inputs = { indptr: listed("i32", indptr), indices: listed("i32", indices), data: noise("f32", [3]) };
    const { outputs } = submitCase(scope, { kernel: sparseMatmul, inputs: { ...inputs, x: noise("f32", [3]) } });
    await expect(scope.wait()).rejects.toThrow(`the CSR matrix is malformed at row ${row}:`);
    await expect(scope.read(outputs.y)).rejects.toThrow(/malformed/);
    await scope.close();
  });
}

describe("on CPU workers", () => {
  const opened = useRuntime({ ...CPU, workers: 1 });
  testEdges(opened, ["f32", "f64"]);

  test("the check of a case notices one wrong entry", async () => {
    const example = cases.softmaxCase(noise("f32", [3, 5]), 1);
    example.expected.y.data[7] *= 1.0001;
    await expect(expectCase(opened.runtime, example)).rejects.toThrow("y[7] is");
  });

  test("the parameters are f64 wherever the formula lets them be", async () => {
    const [a, b] = [listed("f32", [1]), listed("f64", [1])];
    const of = (inputs, formula) =>
      submitCase(opened.runtime, { kernel: map, inputs, params: { formula, p: 0.1 } }).outputs.y;
    expect([...(await opened.runtime.read(of({ a }, "f64(a) * f64(p)")))]).toEqual([0.1]);
    expect(of({ a, b }, "a * p").type).toBe("f32");
  });

  test("f16 is read and written", async () => {
    const { runtime } = opened;
    const halves = runtime.buffer({ data: Uint16Array.of(0x3c00, 0xc100, 0x3800), type: "f16" });
    const y = runtime.buffer({ type: "f16", shape: [3] });
    runtime.submit(map, { a: halves, y }, { formula: "2 * a" });
    expect([...(await runtime.read(y))]).toEqual([0x4000, 0xc500, 0x3c00]);
    expect([...(await runtime.read(runtime.submit(reduce, { x: halves }).outputs.y))]).toEqual([-1]);
  });

  test("a call whose data fits is one task, however many passes it takes", async () => {
    const { runtime } = opened;
    await runtime.wait();
    const before = runtime.stats().devices[0].tasks;
    const x = runtime.buffer(noise("f32", [70_001]));
    const calls = [[reduce], [scan], [sort], [topk, { k: 3 }], [softmax]];
    for (const [kernel, params] of calls) runtime.submit(kernel, { x }, params);
    runtime.submit(fft, { x: runtime.buffer(noise("f32", [1009, 2])) });
    await runtime.wait();
    expect(runtime.stats().devices[0].tasks - before).toBe(calls.length + 1);
  });
});

describeGpu("on a GPU", () => testEdges(useRuntime(GPU), fastGpuApi === "cuda" ? ["f32", "f64"] : ["f32"]));
