import { fastGpuApi, isOnModel } from "../../../test/support/gpu.js";
import { openModel } from "../../runtime/test/cuda-model.js";
import { open } from "../../runtime/test/support.js";
import { Block } from "../src/block.js";
import { summariseDevices } from "../src/device-summary.js";
import { planBlocks, planDirect } from "../src/product/plan.js";
import { productOf } from "../src/product/product.js";
import { submitPlanned } from "../src/product/tasks.js";
import { ARRAYS, GPU, random } from "./support.js";

export const hasCard = fastGpuApi === "cuda" && !isOnModel;

/** A real card under CUDA, or else the model, which is slow. A file that uses it can open no other GPU. */
export async function openCard() {
  return hasCard ? open(GPU) : (await openModel({}, { gpus: [0] })).runtime;
}

/** Submits a product by this method, or else by a direct one, whatever the planner would choose. */
export function submitBy(scope, method, [c, a, b], { slices = 1, ...options } = {}) {
  const summary = summariseDevices(scope.devices, c.buffer.type);
  const product = productOf(c, a, b, options);
  const plan = method ? planBlocks(product, summary, method, slices) : planDirect(product, summary, slices);
  submitPlanned(scope, summary, product, plan);
  return product;
}

/**
 * Multiplies small whole numbers, for which any order of sums is exact. The operands are blocks inside larger buffers, or
 * with `shares` inside one. Gives the whole buffer of `c`, and what it should hold.
 */
export async function multiplyBlocks(runtime, method, [rows, inner, columns], settings = {}) {
  const { type = "f32", transposeA = false, transposeB = false, shares = false, margin = 4, ...options } = settings;
  const { alpha = 1, beta = 0, batch: count = 1 } = options;
  const scope = runtime.scope();
  const extents = [
    [rows, columns, false],
    [rows, inner, transposeA],
    [inner, columns, transposeB],
  ];
  const pitch = Math.max(rows, inner, columns) + margin;
  const step = (pitch + 1) * pitch;
  const arrayOf = () =>
    ARRAYS[type].from({ length: (shares ? 3 : 1) * count * step }, () => Math.round(6 * random()) + 0);
  const arrays = shares ? Array(3).fill(arrayOf()) : extents.map(arrayOf);
  const buffers = shares ? Array(3).fill(scope.buffer(arrays[0])) : arrays.map((array) => scope.buffer(array));
  const blocks = extents.map(([down, across, isTransposed], at) => {
    return new Block(buffers[at], down, across, margin + (shares ? at * count * step : 0), pitch, isTransposed);
  });
  const indexIn = (at, item, i, j) =>
    blocks[at].start + item * step + i * blocks[at].rowStride + j * blocks[at].columnStride;

  const [expected, a, b] = [arrays[0].slice(), arrays[1], arrays[2]];
  const [aStride, bStride] = [blocks[1].columnStride, blocks[2].rowStride];
  for (let item = 0; item < count; item++) {
    for (let i = 0; i < rows; i++) {
      for (let j = 0; j < columns; j++) {
        const [inA, inB] = [indexIn(1, item, i, 0), indexIn(2, item, 0, j)];
        let sum = 0;
        for (let k = 0; k < inner; k++) sum += a[inA + k * aStride] * b[inB + k * bStride];
        expected[indexIn(0, item, i, j)] = alpha * sum + beta * expected[indexIn(0, item, i, j)];
      }
    }
  }
  const { isAligned } = submitBy(scope, method, blocks, { ...options, batch: { count, a: step, b: step, c: step } });
  const actual = await scope.read(buffers[0]);
  await scope.close();
  return { actual, expected, isAligned, indexOf: (i, j) => indexIn(0, 0, i, j) };
}
