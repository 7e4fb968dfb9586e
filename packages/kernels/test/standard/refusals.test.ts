import * as kernels from "@millrace/kernels";
import { expect, test } from "vitest";
import { CPU, useRuntime } from "../support.js";

const KERNELS = { ...kernels };
const opened = useRuntime({ ...CPU, hostMemory: "64KiB" });

/** A buffer is given as its shape, with a type first if that is not f32. */
function submit(name, buffers, params) {
  const made = Object.entries(buffers).map(([slot, given]) => {
    const [type, ...shape] = typeof given[0] === "string" ? given : ["f32", ...given];
    return [slot, opened.runtime.buffer({ name: slot, type, shape })];
  });
  return opened.runtime.submit(KERNELS[name], Object.fromEntries(made), params);
}

const CSR = { indptr: ["i32", 4], indices: ["i32", 5], data: [5] };

test.each([
  ["map", { a: [2, 3], b: [2] }, { formula: "a" }, "broadcast together, but a is [2, 3] and b is [2]"],
  ["map", { a: [2, 3], y: [3] }, { formula: "a" }, "broadcast to the shape of y"],
  ["map", { y: ["u32", 3] }, { formula: "-1" }, 'y is u32, which cannot hold "-1"'],
  ["map", { a: [3] }, { formula: "1e39" }, 'y is f32, which cannot hold "1e39"'],
  ["map", {}, { formula: "1" }, "needs y or an input"],
  ["reduce", { x: [2, 3] }, { op: "median" }, 'op to be one of sum, mean, min, max, argmin, argmax, not "median"'],
  ["reduce", { x: [2, 3] }, { axis: 2 }, "has no axis 2 to work on, since x has shape [2, 3]"],
  ["reduce", { x: [2, 3], y: [3] }, {}, "needs y to be [2] or [2, 1] for axis 1"],
  ["reduce", { x: [2, 3], y: [1] }, { axis: 0 }, "needs y to be [3] or [1, 3] for axis 0"],
  ["reduce", { x: [], y: [0] }, {}, "has no axis -1"],
  ["reduce", { x: [2, 0] }, { op: "argmin" }, "cannot take the argmin of no elements"],
  ["reduce", { x: [3], y: [] }, { op: "argmax" }, "needs y to be i32 or u32"],
  ["scan", { x: [3], y: [4] }, {}, "must be f32 [3]"],
  ["scan", { x: [3], y: ["i32", 3] }, {}, "needs y to be f32 or f64"],
  ["sort", { x: [3] }, { descending: "yes" }, 'descending to be true or false, or 1 or 0, not "yes"'],
  ["sort", { x: [3], indices: ["i32", 2] }, {}, "must be i32 [3]"],
  ["topk", { x: [3] }, {}, "needs y, or the parameter k"],
  ["topk", { x: [3], y: [4] }, {}, "from 0 to 3, since x has shape [3], but it is 4"],
  ["topk", { x: [3], y: [2] }, { k: 1 }, "must be f32 [1]"],
  ["transpose", { x: [2, 3] }, { axes: [0, 0] }, "name each axis of x once"],
  ["transpose", { x: [2, 3], y: [2, 3] }, {}, "must be f32 [3, 2]"],
  ["softmax", { x: [] }, {}, "has no axis -1"],
  ["softmax", { x: [3], y: ["f64", 3] }, {}, "must be f32 [3]"],
  ["layerNorm", { x: [2, 3], scale: [2], bias: [3] }, {}, '"scale" is [2]'],
  ["layerNorm", { x: [3], scale: [3], bias: [3] }, { epsilon: NaN }, "epsilon to be at least 0"],
  ["convolve", { x: [9], weights: [3, 3] }, {}, "weights of one to three axes, and no more than x has"],
  ["convolve", { x: [9], weights: [0] }, {}, "at least one weight"],
  ["convolve", { x: [9], weights: [3] }, { edge: "mirror" }, "one of zero, clamp, wrap"],
  ["fft", { x: [8, 3] }, {}, '"x" is [8, 3]'],
  ["fft", { x: [8, 2] }, { axes: [-1] }, "cannot transform the last axis"],
  ["sparseMatmul", { ...CSR, data: [4], x: [3] }, {}, '"data" is [4]'],
  ["sparseMatmul", { ...CSR, x: ["f64", 3] }, {}, "data is f32 and x is f64"],
  ["sparseMatmul", { ...CSR, x: [3], y: [4] }, {}, "must be f32 [3]"],
])("%s refuses %j with %j", (name, buffers, params, reason) => {
  expect(() => submit(name, buffers, params)).toThrow(reason);
});

test.each([
  "",
  "a +",
  "a; y[0] = 1",
  "a); } fn other() -> f32 { return (a",
  "a) + (a",
  "a, a",
  "a /* never closed",
  "b",
  "all_a[0]",
  "y[0]",
  "params.p",
  "result(0u)",
  "n",
  "fail(1u)",
  "workgroupBarrier()",
  "vec2(a)",
  "a + i",
])("%j is no formula", (formula) => {
  expect(() => submit("map", { a: [3] }, { formula })).toThrow(
    /array\.map (has a bad formula|needs a formula that gives)/,
  );
});

test.each([
  ["sort", { x: [2, 50_000] }, {}, "axis 1 of x (50000 long)"],
  ["topk", { x: [50_000] }, { k: 20_000 }, "axis 0 of x into pieces shorter than 40000"],
  ["fft", { x: [32_768, 2] }, {}, "axis 0 of x (32768 long)"],
  ["convolve", { x: [50_000], weights: [20_000] }, {}, "the weights"],
])("%s says what must fit one device", (name, buffers, params, what) => {
  const message = expect.stringMatching(
    /which must fit one device: that needs \d+ bytes, and cpu has a budget of 65536/,
  );
  expect(() => submit(name, buffers, params)).toThrow(`cannot cut ${what}`);
  expect(() => submit(name, buffers, params)).toThrow(expect.objectContaining({ code: "OUT_OF_MEMORY", message }));
});
