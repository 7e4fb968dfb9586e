// One transformer block, laid out as GPT-2's but without a mask, with its weights in a .safetensors file.
import assert from "node:assert/strict";
import { createRuntime } from "millrace";
import { layerNorm, map, matmul, softmax, transpose } from "millrace/kernels";
import { blockWeights, plainBlock } from "./samples/block.mjs";
import { noise, safetensorsFile } from "./samples/files.mjs";

const [TOKENS, WIDTH, HEADS] = [24, 64, 4];
const DEPTH = WIDTH / HEADS;
const GELU = "a / (1 + exp(-1.5957691216 * (a + 0.044715 * a * a * a)))";

const weights = blockWeights(WIDTH);
const file = safetensorsFile(weights);
const runtime = await createRuntime();

const load = (key) => runtime.buffer({ file, key });
const call = (kernel, buffers, params) => runtime.submit(kernel, buffers, params).outputs.y;
const add = (a, b) => call(map, { a, b }, { formula: "a + b" });
const normed = (layer, x) => call(layerNorm, { x, scale: load(`${layer}.weight`), bias: load(`${layer}.bias`) });

/** If `b` has an axis for the heads, so has the result. */
function product(a, b, columns, params) {
  const c = runtime.buffer({ type: "f32", shape: [...b.shape.slice(0, -2), TOKENS, columns] });
  runtime.submit(matmul, { a, b, c }, params);
  return c;
}

function linear(layer, x) {
  const weight = load(`${layer}.weight`);
  return add(product(x, weight, weight.shape[0], { transposeB: 1 }), load(`${layer}.bias`));
}

/** A linear layer whose result is [HEADS, TOKENS, DEPTH]. */
function perHead(layer, x) {
  const weight = load(`${layer}.weight`).reshape([HEADS, DEPTH, WIDTH]);
  return add(product(x, weight, DEPTH, { transposeB: 1 }), load(`${layer}.bias`).reshape([HEADS, 1, DEPTH]));
}

function attention(x) {
  const [q, k, v] = ["query", "key", "value"].map((layer) => perHead(layer, x));
  const scores = product(q, k, TOKENS, { transposeB: 1, alpha: DEPTH ** -0.5 });
  const mixed = product(call(softmax, { x: scores }), v, DEPTH);
  return linear("output", call(transpose, { x: mixed }, { axes: [1, 0, 2] }).reshape([TOKENS, WIDTH]));
}

const rows = Array.from({ length: TOKENS }, (_, t) => Array.from({ length: WIDTH }, (__, k) => noise(-t * WIDTH - k)));
const x = runtime.buffer({ data: Float32Array.from(rows.flat()), shape: [TOKENS, WIDTH] });
const middle = add(x, attention(normed("norm1", x)));
const hidden = call(map, { a: linear("up", normed("norm2", middle)) }, { formula: GELU });
const y = await runtime.read(add(middle, linear("down", hidden)));
await runtime.close();

const expected = plainBlock(weights, HEADS, rows).flat();
const error = Math.max(...expected.map((value, i) => Math.abs(y[i] - value)));
assert.ok(error < 1e-4, `the result is off by ${error}`);
console.log(`The block is within ${error.toExponential(1)} of plain JavaScript's, in f64.`);
