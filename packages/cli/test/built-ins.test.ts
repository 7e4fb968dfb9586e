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
