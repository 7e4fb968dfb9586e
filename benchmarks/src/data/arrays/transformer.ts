import { layerNorm, map, matmul, softmax, transpose } from "@millrace/kernels";
import { defineKernel, type ExpandScope, type Runtime, type Shape, type TaskBuffer } from "@millrace/library";
import { range, sum } from "d3-array";
import type { Trial } from "../../harness/trial.js";
import { GELU, gelu, isNear } from "./array-calls.js";
import { checkEntries, type Checked, inputAt, randomInput } from "./call.js";

export interface BlockSize {
  readonly tokens: number;
  readonly width: number;
  readonly heads: number;
}

type Array32 = TaskBuffer<"f32">;
/** Each has a weight and a bias, and the weight of a linear one is [outputs, inputs]. */
const LAYERS = ["norm1", "query", "key", "value", "output", "norm2", "up", "down"] as const;
type Layer = (typeof LAYERS)[number];
type Weights = Readonly<Record<Layer, readonly [weight: Array32, bias: Array32]>>;

function shapeOf(layer: Layer, width: number): Shape {
  if (layer.startsWith("norm")) return [width];
  return [layer === "up" ? 4 * width : width, layer === "down" ? 4 * width : width];
}

/** The random values of a layer's weight are those of this input, and its bias has the next. */
const inputOf = (layer: Layer): number => 1 + 2 * LAYERS.indexOf(layer);
/** It keeps the results of a linear layer about as large as its inputs. */
const gainOf = (shape: Shape): number => (shape.length > 1 ? 2 ** -Math.round(Math.log2(shape[1]) / 2) : 1);

/** A block as in GPT-2, without a mask. */
function submitBlock(
  scope: ExpandScope,
  x: Array32,
  y: Array32,
  weights: Weights,
  { tokens, width, heads }: BlockSize,
): void {
  const product = (a: TaskBuffer, b: TaskBuffer, shape: Shape, params: object): Array32 => {
    const c = scope.buffer({ type: "f32", shape });
    scope.submit(matmul, { a: a as Array32, b: b as Array32, c }, params);
    return c;
  };
  const linear = (layer: Layer, input: TaskBuffer, formula = "a + b", more = {}): TaskBuffer => {
    const [weight, b] = weights[layer];
    const a = product(input, weight, [tokens, weight.shape[0]], { transposeB: 1 });
    return scope.submit(map, { a, b, ...more }, { formula }).outputs.y;
  };
  const normed = (layer: Layer, input: TaskBuffer): TaskBuffer =>
    scope.submit(layerNorm, { x: input as Array32, scale: weights[layer][0], bias: weights[layer][1] }).outputs.y;

  const depth = width / heads;
  const attended = normed("norm1", x);
  const [q, k, v] = (["query", "key", "value"] as const).map((layer) => {
    const [weight, bias] = weights[layer];
    const a = product(attended, weight.reshape([heads, depth, width]), [heads, tokens, depth], { transposeB: 1 });
    return scope.submit(map, { a, b: bias.reshape([heads, 1, depth]) }, { formula: "a + b" }).outputs.y;
  });
  const scores = product(q, k, [heads, tokens, tokens], { transposeB: 1, alpha: depth ** -0.5 });
  const mixed = product(scope.submit(softmax, { x: scores }).outputs.y, v, [heads, tokens, depth], {});
  const joined = scope.submit(transpose, { x: mixed }, { axes: [1, 0, 2] }).outputs.y;
  const middle = linear("output", joined.reshape([tokens, width]), "a + b + c", { c: x });
  const hidden = linear("up", normed("norm2", middle), GELU.replaceAll(/\ba\b/g, "(a + b)"));
  linear("down", hidden, "a + b + c", { c: middle, y });
}

/** The last token's row of the result, in f64. */
function lastRow({ tokens, width, heads }: BlockSize): number[] {
  const linear = (layer: Layer): ((input: readonly number[]) => number[]) => {
    const shape = shapeOf(layer, width);
    const weight = Float64Array.from(
      { length: shape[0] * shape[1] },
      (_, at) => inputAt(inputOf(layer), at) * gainOf(shape),
    );
    return (input) =>
      range(shape[0]).map((row) => {
        let total = inputAt(inputOf(layer) + 1, row);
        for (let k = 0; k < input.length; k++) total += weight[row * input.length + k] * input[k];
        return total;
      });
  };
  const normed = (layer: Layer, row: readonly number[]): number[] => {
    const mean = sum(row) / width;
    const deviation = Math.sqrt(sum(row, (value) => (value - mean) ** 2) / width + 1e-5);
    return row.map(
      (value, k) => ((value - mean) / deviation) * inputAt(inputOf(layer), k) + inputAt(inputOf(layer) + 1, k),
    );
  };
  const x = range(tokens).map((token) => range(width).map((k) => inputAt(0, token * width + k)));
  const attended = x.map((row) => normed("norm1", row));
  const [q, keys, values] = [
    linear("query")(attended[tokens - 1]),
    attended.map(linear("key")),
    attended.map(linear("value")),
  ];
  const depth = width / heads;
  const mixed = range(heads).flatMap((head) => {
    const own = range(head * depth, (head + 1) * depth);
    const powers = keys.map((key) => Math.exp(sum(own, (k) => q[k] * key[k]) / Math.sqrt(depth)));
    return own.map((k) => sum(powers, (power, token) => power * values[token][k]) / sum(powers));
  });
  const middle = linear("output")(mixed).map((value, k) => value + x[tokens - 1][k]);
  return linear("down")(linear("up")(normed("norm2", middle)).map(gelu)).map((value, k) => value + middle[k]);
}

export function blockChecks(size: BlockSize): Checked {
  const [exact, first] = [lastRow(size), (size.tokens - 1) * size.width];
  return {
    name: "the block",
    places: range(first, first + size.width),
    isRight: (place, value) => isNear(value, exact[place - first], 2e-5),
  };
}

/** Runs `calls` blocks in a row, and then waits. Each is a recursive task, which disposes of its intermediate results. */
export function blockTrial(runtime: Runtime, size: BlockSize, checks: Checked, calls: number): Trial {
  const layer = (name: Layer): [Layer, Weights[Layer]] => {
    const shape = shapeOf(name, size.width);
    const a = randomInput(runtime, inputOf(name), shape);
    const weight = runtime.submit(map, { a }, { formula: "a * p", p: gainOf(shape) }, { on: "gpu" }).outputs
      .y as Array32;
    return [name, [weight, randomInput(runtime, inputOf(name) + 1, shape.slice(0, 1))]];
  };
  const weights = Object.fromEntries(LAYERS.map(layer)) as Weights;
  const x = randomInput(runtime, 0, [size.tokens, size.width]);
  const y = runtime.buffer({ type: "f32", shape: x.shape });
  const block = defineKernel({
    name: "block",
    buffers: { x: { access: "read", type: "f32" }, y: { access: "write", type: "f32" } },
    expand: (scope, buffers) => submitBlock(scope, buffers.x, buffers.y, weights, size),
  });
  return {
    prepare: () => runtime.submit(map, { y }, { formula: "0" }, { on: "gpu" }).done,
    run: () => {
      for (let call = 0; call < calls; call++) runtime.submit(block, { x, y });
      return runtime.wait();
    },
    check: () => checkEntries(runtime, y, checks),
  };
}
