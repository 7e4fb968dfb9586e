import { expect, test } from "vitest";
import { describeGpu } from "../../../test/support/gpu.js";
import { cholesky } from "../src/cholesky/cholesky.js";
import { matmul } from "../src/matmul.js";
import { solve } from "../src/cholesky/solve.js";
import { GPU, useRuntime } from "./support.js";

// `SIDE=16384 pnpm vitest run large-chain` reaches the wide tiles, on a real GPU.
const SIDE = Number(process.env.SIDE ?? 150);

/** Symmetric, with eigenvalues between 0.8 and 1.2. */
function nearIdentity() {
  const data = new Float32Array(SIDE * SIDE);
  for (let i = 0; i < SIDE; i++) {
    for (let j = 0; j < SIDE; j++) {
      const noise = Math.imul(Math.imul(i + 1, j + 1) ^ (i + j), 0x9e3779b1) / 2 ** 31;
      data[i * SIDE + j] = i === j ? 1 : noise / (10 * Math.sqrt(SIDE));
    }
  }
  return data;
}

/** mᵖ·x, in f64. */
function applyPower(m, power, x) {
  if (power === 0) return x;
  const next = new Float64Array(SIDE);
  for (let i = 0; i < SIDE; i++) for (let j = 0; j < SIDE; j++) next[i] += m[i * SIDE + j] * x[j];
  return applyPower(m, power - 1, next);
}

function largestError(actual, expected) {
  return expected.reduce((worst, value, i) => Math.max(worst, Math.abs(actual[i] - value)), 0);
}

describeGpu("a chain on one GPU", () => {
  const opened = useRuntime(GPU);

  test(`of ${SIDE}² products, a factorisation and a solve matches f64`, { timeout: 60_000 + 10 * SIDE }, async () => {
    const { runtime } = opened;
    const multiply = (a, b) => {
      const c = runtime.buffer({ type: "f32", shape: [SIDE, b.shape[1]] });
      runtime.submit(matmul, { a, b, c });
      return c;
    };
    const [values, x] = [nearIdentity(), Float32Array.from({ length: SIDE }, (_, i) => Math.sin(i))];
    const m = runtime.buffer({ data: values, shape: [SIDE, SIDE] });
    const square = multiply(m, m);
    const fourth = multiply(square, square);
    const b = multiply(fourth, runtime.buffer({ data: x, shape: [SIDE, 1] }));
    const product = runtime.read(b);
    runtime.submit(cholesky, { a: fourth });
    runtime.submit(solve, { l: fourth, b });
    expect(largestError(await product, applyPower(values, 4, x))).toBeLessThan(1e-4);
    expect(largestError(await runtime.read(b), x)).toBeLessThan(1e-4);
  });
});
