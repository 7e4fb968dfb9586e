// Made-up weights for a transformer block, and the block in plain JavaScript, to check against.
import { noise } from "./files.mjs";

/** By name, as PyTorch stores them: a linear layer's weight is [outputs, inputs]. */
export function blockWeights(width) {
  const square = [width, width];
  const layers = { norm1: [width], query: square, key: square, value: square, output: square, norm2: [width] };
  let count = 0;
  const tensor = (shape) => {
    const [rows, columns = 1] = shape;
    return { shape, data: new Float32Array(rows * columns).map(() => noise(count++) / Math.sqrt(columns)) };
  };
  return Object.fromEntries(
    Object.entries({ ...layers, up: [4 * width, width], down: [width, 4 * width] }).flatMap(([name, shape]) => [
      [`${name}.weight`, tensor(shape)],
      [`${name}.bias`, tensor([shape[0]])],
    ]),
  );
}

const sum = (values) => values.reduce((a, b) => a + b);
const dot = (a, b) => sum(a.map((value, k) => value * b[k]));
const plus = (a, b) => a.map((value, k) => value + b[k]);
const gelu = (z) => 0.5 * z * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (z + 0.044_715 * z ** 3)));

/** `x` has a row for each token, and so has the result. */
export function plainBlock(weights, heads, x) {
  const of = (layer) => [weights[`${layer}.weight`].data, [...weights[`${layer}.bias`].data]];
  const linear = (layer, row) => {
    const [weight, biases] = of(layer);
    return biases.map((bias, at) => bias + dot(row, weight.subarray(at * row.length)));
  };
  const normed = (layer, row) => {
    const [scale, bias] = of(layer);
    const centred = row.map((value) => value - sum(row) / row.length);
    const deviation = Math.sqrt(dot(centred, centred) / row.length + 1e-5);
    return centred.map((value, k) => (value / deviation) * scale[k] + bias[k]);
  };
  const depth = x[0].length / heads;
  const [q, k, v] = ["query", "key", "value"].map((layer) => x.map((row) => linear(layer, normed("norm1", row))));
  return x.map((row, token) => {
    const mixed = row.map((_, at) => {
      const head = (vector) => vector.slice(at - (at % depth)).slice(0, depth);
      const powers = k.map((key) => Math.exp(dot(head(q[token]), head(key)) / Math.sqrt(depth)));
      return sum(powers.map((power, other) => power * v[other][at])) / sum(powers);
    });
    const middle = plus(row, linear("output", mixed));
    return plus(middle, linear("down", linear("up", normed("norm2", middle)).map(gelu)));
  });
}
