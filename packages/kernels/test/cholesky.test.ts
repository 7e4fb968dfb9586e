import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { cholesky } from "../src/cholesky/cholesky.js";
import { BLOCK } from "../src/cpu/packed.js";
import { matmul } from "../src/matmul.js";
import { SOLVE_PANEL } from "../src/triangular/solve.js";
import { solve } from "../src/cholesky/solve.js";
import {
  CPU,
  firstDifference,
  integers,
  matrix,
  onEachDevice,
  product,
  productEntry,
  random,
  transpose,
  useRuntime,
} from "./support.js";

const MATRICES = new URL("../../../../shared/data/mtx/", import.meta.url);

/** A factor of small whole numbers: every step of factoring its square, and of solving with it, is exact. */
function exactFactor(size) {
  const below = integers(size, size).data;
  return matrix(size, size, (i, j) => (j < i ? below[i * size + j] : j === i ? 1 + (i % 3) : 0));
}

const square = (l) => product(l, transpose(l));

async function factorOf(runtime, source, tile) {
  const a = runtime.buffer(source);
  runtime.submit(cholesky, { a }, { tile });
  return { data: await runtime.read(a), shape: a.shape };
}

/** ‖A − L·Lᵀ‖ / ‖A‖ in the Frobenius norm. */
function residual(a, l) {
  const [size] = l.shape;
  const upper = transpose(l);
  let [error, norm] = [0, 0];
  a.forEach((value, i) => {
    error += (value - productEntry(l, upper, Math.floor(i / size), i % size)) ** 2;
    norm += value ** 2;
  });
  return Math.sqrt(error / norm);
}

onEachDevice((opened) => {
  const sizes = [
    [0, 0],
    [1, 0],
    [7, 0],
    [7, 2],
    [64, 0],
    [65, 65],
    [203, 203],
    [203, 90],
    [300, 0],
    [SOLVE_PANEL + 89, SOLVE_PANEL + 89],
  ];

  test.each(sizes)("factors size %i with tile %i, whatever lies above the diagonal", async (size, tile) => {
    const l = exactFactor(size);
    const { data } = square(l);
    const lowerOnly = matrix(size, size, (i, j) => (j > i ? NaN : data[i * size + j]));
    expect(firstDifference((await factorOf(opened.runtime, lowerOnly, tile)).data, l.data)).toBe(-1);
  });

  describe.each([["a vector"], ["no columns", 0], ["21 columns", 21]])("solves for %s", (_, columns) => {
    test.each(sizes)("at size %i with tile %i", async (size, tile) => {
      const { runtime } = opened;
      const [l, x] = [exactFactor(size), integers(size, columns ?? 1)];
      const { data, shape } = product(l, product(transpose(l), x));
      const b = runtime.buffer({ data, shape: columns === undefined ? [size] : shape });
      runtime.submit(solve, { l: runtime.buffer(l), b }, { tile });
      expect(firstDifference(await runtime.read(b), x.data)).toBe(-1);
    });
  });

  test("factors and then solves a dense real system", async () => {
    const { runtime } = opened;
    const [values, x] = [square(matrix(150, 400, random)), matrix(150, 70, random)];
    const [a, b] = [runtime.buffer(values), runtime.buffer(product(values, x))];
    runtime.submit(cholesky, { a }, { tile: 64 });
    runtime.submit(solve, { l: a, b }, { tile: 64 });
    expect(residual(values.data, { data: await runtime.read(a), shape: a.shape })).toBeLessThan(2e-7);
    const errors = (await runtime.read(b)).map((value, i) => Math.abs(value - x.data[i]));
    expect(Math.max(...errors)).toBeLessThan(1e-5);
  });

  test.for([
    ["LFAT5.mtx", 0],
    ["494_bus.mtx", 0],
    ["494_bus.mtx", 494],
  ])("factors %s with tile %i to working precision", async ([name, tile], { skip }) => {
    skip(!existsSync(MATRICES), "the Matrix Market samples are absent");
    const source = { file: new URL(name, MATRICES), type: "f32" };
    const values = await opened.runtime.read(opened.runtime.buffer(source));
    expect(residual(values, await factorOf(opened.runtime, source, tile))).toBeLessThan(1.5e-7);
  });

  test.each([
    ["a negative first entry", 0, 0, () => -1, 1],
    ["a pivot of exactly zero", 71, 71, (value) => value - 9, 72],
    ["a pivot lost in rounding", 71, 71, (value) => value - 9 + 2 ** -13, 72],
    ["a pivot lost in rounding, after an update from another tile", 101, 101, (value) => value - 9 + 2 ** -13, 102],
    ["a negative pivot in a later tile", 149, 149, (value) => value - 100, 150],
    ["NaN on the diagonal", 100, 100, () => NaN, 101],
    ["NaN below the diagonal", 133, 2, () => NaN, 134],
    ["infinity on the diagonal", 5, 5, () => Infinity, 6],
    ["a subnormal pivot", 0, 0, () => 1e-40, 1],
  ])("names the pivot for %s", async (_, row, column, change, pivot) => {
    const values = square(exactFactor(150));
    values.data[row * 150 + column] = change(values.data[row * 150 + column]);
    const scope = opened.runtime.scope();
    const a = scope.buffer(values);
    scope.submit(cholesky, { a }, { tile: 100 });
    await expect(scope.wait()).rejects.toMatchObject({
      code: "KERNEL_FAILED",
      failCode: pivot,
      message: expect.stringContaining(`the matrix is not positive definite: pivot ${pivot} (counting from 1)`),
    });
    await expect(scope.read(a)).rejects.toMatchObject({ code: "POISONED" });
    await scope.close();
  });

  test.each([1, 0])("refuses singular matrices whichever way their last pivot rounds, with tile %i", async (tile) => {
    const pairs = Array.from({ length: 20 }, () => [random(), 1000 * random()]);
    for (const [p, q] of [[7, 3], ...pairs]) {
      await expect(factorOf(opened.runtime, square(matrix(2, 1, (i) => [p, q][i])), tile)).rejects.toThrow("pivot 2");
      await expect(opened.runtime.wait()).rejects.toMatchObject({ code: "KERNEL_FAILED" });
    }
  });

  test("accepts a small pivot that rounding cannot explain, at any scale", async () => {
    const l = matrix(3, 3, (i, j) => [2 ** 40, 0, 0, 0, 2 ** -40, 0, 0, 1, 2 ** -9][3 * i + j]);
    expect(firstDifference((await factorOf(opened.runtime, square(l), 0)).data, l.data)).toBe(-1);
  });
});

describe("CPU workers", () => {
  const opened = useRuntime(CPU);

  test("multiply and factor tiles larger than a packed block", async () => {
    const { runtime } = opened;
    const tile = BLOCK + 18;
    const l = exactFactor(2 * tile);
    const a = runtime.buffer({ type: "f32", shape: l.shape });
    runtime.submit(matmul, { a: runtime.buffer(l), b: runtime.buffer(transpose(l)), c: a }, { tile: 2 * tile });
    runtime.submit(cholesky, { a }, { tile });
    expect(firstDifference(await runtime.read(a), l.data)).toBe(-1);
  });
});

describe("bad shapes", () => {
  const opened = useRuntime(CPU);

  test.each([
    [{ a: [2, 3] }, "linalg.cholesky needs a square matrix, but a has shape [2, 3]"],
    [{ a: [4] }, "linalg.cholesky needs a square matrix, but a has shape [4]"],
    [{ l: [2, 3], b: [2] }, "linalg.solve needs a square factor, but l has shape [2, 3]"],
    [{ l: [2, 2], b: [2, 1, 1] }, "linalg.solve needs a vector or a matrix in b, but b has shape [2, 1, 1]"],
    [{ l: [2, 2], b: [3] }, "linalg.solve needs as many rows in b as in l, but l has shape [2, 2] and b has shape [3]"],
  ])("%j is refused", (shapes, message) => {
    const { runtime } = opened;
    const buffers = Object.entries(shapes).map(([slot, shape]) => [slot, runtime.buffer({ type: "f32", shape })]);
    expect(() => runtime.submit("a" in shapes ? cholesky : solve, Object.fromEntries(buffers))).toThrow(
      expect.objectContaining({ code: "INVALID_ARGUMENT", message: expect.stringContaining(message) }),
    );
  });
});
