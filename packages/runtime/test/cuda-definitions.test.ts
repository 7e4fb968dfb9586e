import { checkTask, defineKernel } from "@millrace/library";
import { expect, test } from "vitest";
import { appendParamWords, paramWordCount } from "../../devices/src/wgsl/params.js";
import { blank, list, slot } from "./samples.js";
import { CPU, open } from "./support.js";

const CUDA = { ptx: "", entry: "k", grid: ["ceil(x.length / 4)"], block: [4, 2] };
const kernelOf = (cuda, more = {}) =>
  defineKernel({ name: "k", buffers: { x: slot("write") }, cuda: { ...CUDA, ...cuda }, ...more });

test.for([
  ["cuda needs either `source` or `ptx`", { source: "" }],
  ["cuda needs either `source` or `ptx`", { ptx: undefined }],
  ["cuda.entry must be the name", { entry: undefined }],
  ["cuda.grid must be a list of one to three expressions", { grid: 4 }],
  ["cuda.block must be a list of one to three expressions", { block: [1, 1, 1, 1] }],
  ['unknown name "y.length"', { sharedBytes: "y.length" }],
  ["a cuda body takes only f32, i32, u32 and f64", {}, { params: { s: "string" } }],
  ["or else expand", {}, { expand() {} }],
])("defineKernel says: %s", ([message, cuda, more]) => {
  expect(() => kernelOf(cuda, more)).toThrow(message);
});

test.for([
  ["cuda.grid of k came to [2.5, 1, 1]", { grid: ["x.length / 4"] }],
  ["cuda.grid of k came to [1, 65536, 1]", { grid: [1, 65_536] }],
  ["cuda.block of k came to [64, 32, 1]", { block: [64, 32] }],
  ["cuda.block of k came to [0, 1, 1]", { block: [0] }],
  ["cuda.sharedBytes of k came to -1", { sharedBytes: -1 }],
])("a task is refused because the %s", ([message, cuda]) => {
  expect(checkTask(kernelOf(cuda), { x: { name: "x", type: "i32", shape: [10] } })[0].message).toContain(message);
});

test("a launch has seven numbers, and its parameters are packed as a C function takes them", () => {
  const kernel = kernelOf({ sharedBytes: "params.n * 4" }, { params: { n: "u32", d: "f64", f: "f32" } });
  const task = { operands: [{ shape: [10], bytes: 40 }], params: [7, 1, 1] };
  expect([kernel.cudaLaunch(task), kernel.threads(task)]).toEqual([[3, 1, 1, 4, 2, 1, 28], 24]);
  const words = [99];
  appendParamWords(words, kernel.program, task.params);
  expect([words, paramWordCount(kernel.program)]).toEqual([[99, 7, 0, 0, 0x3ff00000, 0x3f800000], 5]);
});

test("without a CUDA device another body runs, or the task says what it lacks", async () => {
  const runtime = await open(CPU);
  const x = blank(runtime, 1);
  runtime.submit(kernelOf({}, { gpu: { each: "x", wgsl: "x[i] = 3;" } }), { x });
  expect(await list(runtime, x)).toEqual([3]);
  await expect(runtime.submit(kernelOf({}), { x }).done).rejects.toThrow("cannot run a cuda body");
});
