import { expect, test } from "vitest";
import { folderWith, millrace, npy, runJson } from "./support/command.js";

const FILES = {
  "a.npy": npy("<f8", [1, 1], Float64Array.of(0.1)),
  "b.mtx": "%%MatrixMarket matrix array real general\n1 1\n1\n",
};

function product(buffers, params = {}) {
  const tasks = [{ kernel: "linalg.matmul", buffers: { a: "a", b: "b", c: "c" }, params }];
  return folderWith({ "graph.json": { version: 1, buffers, tasks, outputs: ["c"] }, ...FILES });
}

const ofFiles = (a, others) =>
  product({ a: { file: "a.npy", ...a }, b: { file: "b.mtx", ...others }, c: { shape: [1, 1], ...others } });

test("a built-in works in the type of its buffers, which is f32 unless a type or an .npy file says otherwise", async () => {
  const single = await runJson(ofFiles({ type: "f32" }, {}));
  const double = await runJson(ofFiles({}, { type: "f64" }));
  expect([single, double].map(({ report }) => report.outputs[0].type)).toEqual(["f32", "f64"]);
  expect(double.values.c).toEqual([0.1]);
});

test("an f64 file beside buffers with no type is refused, with the fix", async () => {
  const { status, stderr } = await millrace(ofFiles({}, {}), "validate", "graph.json");
  expect(status).toBe(2);
  expect(stderr).toMatch(/a is f64 and b is f32.* the same "type"/);
});

test.for([
  [[4], [4, 4], [4], {}, true],
  [[1e9, 1], [1e9, 1], [1, 1], { transposeA: 1 }, false],
])("the tile tasks of %j times %j are counted along the right axes", async ([a, b, c, params, isValid]) => {
  const folder = product({ a: { shape: a }, b: { shape: b }, c: { shape: c } }, { tile: 2, ...params });
  const { stderr } = await millrace(folder, "validate", "graph.json");
  expect(stderr).toMatch(isValid ? /^$/ : /tiles of 2 take the graph over the limit/);
});

const X = {
  data: [
    [3, 1, 2],
    [0, 5, 4],
  ],
};
const single = (kernel, buffers, params) => {
  const task = { kernel, buffers: Object.fromEntries(Object.keys(buffers).map((name) => [name, name])), params };
  return folderWith({ "graph.json": { version: 1, buffers, tasks: [task], outputs: Object.keys(buffers).slice(-1) } });
};

test.concurrent.for([
  ["array.map", { b: X, y: { shape: [2, 3] } }, { formula: "b * p", p: { expr: "1 + 1" } }, [6, 2, 4, 0, 10, 8]],
  ["array.reduce", { x: X, y: { shape: [3], type: "i32" } }, { op: "argmax", axis: 0 }, [0, 1, 1]],
  ["array.scan", { x: X, y: { shape: [2, 3] } }, {}, [3, 4, 6, 0, 5, 9]],
  ["array.sort", { x: X, indices: { shape: [2, 3], type: "i32" } }, { descending: true }, [0, 2, 1, 1, 2, 0]],
  ["array.topk", { x: X, y: { shape: [2, 1] } }, { smallest: 1 }, [1, 0]],
  ["array.transpose", { x: X, y: { shape: [3, 2] } }, { axes: [1, 0] }, [3, 0, 1, 5, 2, 4]],
  ["array.softmax", { x: { data: [900, 900] }, y: { shape: [2] } }, {}, [0.5, 0.5]],
  [
    "array.layerNorm",
    { x: { data: [1, 5] }, scale: { data: [2, 3] }, bias: { data: [0, 1] }, y: { shape: [2] } },
    { epsilon: 0 },
    [-2, 4],
  ],
  [
    "signal.convolve",
    { x: X, weights: { data: [0, 0, 1] }, y: { shape: [2, 3] } },
    { edge: "wrap" },
    [2, 3, 1, 4, 0, 5],
  ],
  [
    "signal.fft",
    {
      x: {
        data: [
          [4, 2],
          [2, 6],
        ],
      },
      y: { shape: [2, 2] },
    },
    { inverse: true },
    [3, 4, 1, -2],
  ],
  [
    "sparse.matmul",
    {
      indptr: { data: [0, 2], type: "i32" },
      indices: { data: [1, 0], type: "i32" },
      data: { data: [10, 1] },
      x: X,
      y: { shape: [1, 3] },
    },
    {},
    [3, 51, 42],
  ],
])("%s runs from a graph file", async ([kernel, buffers, params, expected], context) => {
  const { values } = await runJson(single(kernel, buffers, params));
  context.expect(Object.values(values)).toEqual([expected]);
});

test.concurrent.for([
  ["array.topk", { x: X }, { k: 1 }, 'needs the buffer "y", which is missing'],
  ["array.map", { a: X, y: { shape: [2, 3] } }, { formula: "a; a" }, "has a bad formula"],
  ["array.reduce", { x: X, y: { shape: [3] } }, {}, "needs y to be [2] or [2, 1]"],
])("validate refuses a wrong call of %s", async ([kernel, buffers, params, reason], context) => {
  const { status, stderr } = await millrace(single(kernel, buffers, params), "validate", "graph.json");
  context.expect([status, stderr]).toEqual([2, expect.stringContaining(reason)]);
});
