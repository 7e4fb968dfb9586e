import { compileToPtx } from "../../compiler/src/index.js";
import { describe, expect, test } from "vitest";
import { assemble, itWithPtxas } from "../../compiler/test/ptx/ptxas.js";
import { buildShader } from "../../devices/src/wgsl/shader.js";
import { Block } from "../src/block.js";
import { summariseDevices } from "../src/device-summary.js";
import { productKernel } from "../src/product/kernels.js";
import { PATCH, STAGED, TENSOR } from "../src/product/methods.js";
import { FEWEST_TENSOR_TERMS, plan } from "../src/product/plan.js";
import { productOf } from "../src/product/product.js";
import { device } from "./support.js";

const roomy = { workgroupBytes: 49_152, workgroupThreads: 1024 };
const discrete = device(roomy);
const integrated = device({ ...roomy, integrated: true });
const card = (computeCapability) =>
  device({ ...roomy, api: "cuda", hasF64: true, computeCapability, multiprocessors: 132 });

function planFor(devices, [rows, inner, columns], { type = "f32", ...options } = {}) {
  const blockOf = (...shape) => Block.of({ shape, length: shape[0] * shape[1] });
  return plan(
    productOf(blockOf(rows, columns), blockOf(rows, inner), blockOf(inner, columns), options),
    summariseDevices(devices, type),
  );
}

const LARGE = [4096, 4096, 4096];

test.each([
  ["tensor", "an H100", [card(90)], LARGE],
  ["tensor", "odd extents", [card(90)], [4097, 4095, 4093]],
  ["tensor", "f64 on an A100", [card(80)], LARGE, { type: "f64" }],
  ["medium", "f64 on a card without its tensor cores", [card(89)], LARGE, { type: "f64" }],
  ["aligned", "a user who wants no tensor cores", [card(90)], LARGE, { tensorCores: false }],
  ["aligned", "a short sum", [card(90)], [4096, FEWEST_TENSOR_TERMS - 8, 4096]],
  ["aligned", "an older card", [card(86)], LARGE],
  ["aligned", "cards of two generations", [card(90), card(86)], LARGE],
  ["medium", "odd extents under WebGPU", [discrete], [4096, 4095, 4096]],
  ["medium", "the least workgroup memory", [device()], LARGE],
  ["medium", "a discrete GPU beside an integrated one", [discrete, integrated], LARGE],
  ["compact", "an integrated GPU", [integrated], LARGE],
  ["column", "a matrix times a vector", [discrete], [8192, 8192, 1]],
  ["row", "a vector times a matrix", [discrete], [1, 8192, 8192]],
  ["short", "a short and wide product", [discrete], [16, 1024, 100_000]],
  ["narrow", "a tall and narrow product", [discrete], [100_000, 1024, 16]],
  ["deep", "a long sum with a block for each multiprocessor", [card(90)], [1200, 1000, 90]],
  ["patch", "a small product", [discrete], [20, 30, 40]],
  ["patch", "a million tiny products", [discrete], [3, 3, 3], { batch: { count: 1e6, a: 9, b: 9, c: 9 } }],
])("the %s kernel is chosen for %s", (name, _, devices, extents, options) => {
  expect(planFor(devices, extents, options).method.name).toBe(name);
});

test("a long sum with a small result is cut into slices for all multiprocessors, but not for CPU workers", () => {
  const extents = [64, 2 ** 20, 64];
  expect(2 ** 20 / planFor([card(90)], extents).depth).toBeGreaterThan(130);
  expect(planFor([device({ kind: "cpu" })], extents).depth).toBe(2 ** 20);
});

function programOf(method, type, isAlongInner, { isAligned = true, capability = 90 } = {}) {
  const form = { type, isAlongInner, isAligned, slots: { a: "a", b: "b" } };
  return productKernel(method, form, false, summariseDevices([card(capability)], type)).program;
}

const compiled = (program) =>
  compileToPtx(buildShader(program, { api: "cuda" }).code, { entryPoint: "main", capability: 90 }).ptx;

describe.each([...STAGED, PATCH])("the $name shader", (method) => {
  test("is chosen only where its workgroup memory fits", () => {
    const ptx = compiled(programOf(method, "f32", { a: true, b: true }));
    const bytes = [...ptx.matchAll(/\.shared .*\[(\d+)\]/g)].reduce((sum, [, words]) => sum + 4 * words, 0);
    const suitsLess = method.suits?.(summariseDevices([device({ workgroupBytes: bytes - 1 })])) ?? bytes > 16_384;
    expect([bytes > 0, suitsLess]).toEqual([true, false]);
  });

  itWithPtxas("keeps its sums in registers", async () => {
    expect(await assemble([compiled(programOf(method, "f32", { a: true, b: false }))])).toEqual([{ stackBytes: 0 }]);
  });
});

itWithPtxas.each([
  [0, "f32", true, { isAligned: true }],
  [0, "f32", false, { isAligned: false }],
  [1, "f64", true, { isAligned: true }],
  [1, "f64", false, { isAligned: false, capability: 80 }],
])(
  "the tensor-core kernels assemble with their sums in registers (case %#)",
  async (at, type, isAlongInner, options) => {
    const { ptx } = programOf(TENSOR[at], type, { a: isAlongInner, b: !isAlongInner }, options).cuda;
    expect(await assemble([ptx])).toEqual([{ stackBytes: 0 }]);
  },
);
