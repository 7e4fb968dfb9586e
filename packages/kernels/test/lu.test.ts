import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describeGpu } from "../../../test/support/gpu.js";
import { lu, luSolve } from "../src/index.js";
import { PANELS } from "../src/lu/panels.js";
import {
  conditioned,
  eliminated,
  entryOf,
  factored,
  factorResidual,
  matrixOf,
  solveResidual,
  submitFactor,
} from "./lu-support.js";
import { CPU, firstDifference, GPU, random, useRuntime } from "./support.js";

const MATRICES = new URL("../../../../shared/data/mtx/", import.meta.url);
/** For LAPACK's scaled residuals. Its own tests accept 30. */
const TOLERANCE = 1;
const TWO_PANELS = PANELS.small.width + PANELS.small.subpanel + 3;

const shuffled = (count) =>
  Array.from({ length: count }, (_, i) => [random(), i])
    .toSorted(([x], [y]) => x - y)
    .map(([, i]) => i);

function factorsAndSolves(opened, type) {
  async function expectStable(source, tile) {
    const b = matrixOf(type, source.shape[0], 3, random);
    const result = await factored(opened.runtime, source, tile, b);
    expect(factorResidual(source, result)).toBeLessThan(TOLERANCE);
    expect(solveResidual(source, b, result.x)).toBeLessThan(TOLERANCE);
  }

  test.each([
    [1, 1, 0],
    [7, 7, 1],
    [37, 37, 10],
    [TWO_PANELS, TWO_PANELS, 0],
    [TWO_PANELS, TWO_PANELS, 66],
    [1100, 21, 0],
    [50, 23, 9],
    [23, 50, 9],
    [23, 50, 0],
  ])("factors %i×%i with tile %i, with the textbook's pivots", async (rows, columns, tile) => {
    const source = matrixOf(type, rows, columns, random);
    const result = await factored(opened.runtime, source, tile);
    expect([...result.pivots]).toEqual(eliminated(source).pivots);
    expect(factorResidual(source, result)).toBeLessThan(TOLERANCE);
  });

  test.each([0, 25])("takes the first of equal candidates, with tile %i", async (tile) => {
    // Blocks of ±1 with orthogonal rows. Every step is exact, and nearly every one has a tie.
    const sign = (i, j) => (((i & j) ^ ((i & j) >> 1)) & 1 ? -1 : 1);
    const order = shuffled(72);
    const source = matrixOf(type, 72, 72, (i, j) => (order[i] >> 2 === j >> 2 ? sign(order[i] % 4, j % 4) : 0));
    const [result, expected] = [await factored(opened.runtime, source, tile), eliminated(source)];
    expect([...result.pivots]).toEqual(expected.pivots);
    expect(firstDifference(result.data, expected.data)).toBe(-1);
  });

  test.each([
    [[TWO_PANELS], 0],
    [[45], 16],
    [[45, 70], 0],
    [[45, 21], 16],
  ])("solves for b of shape %j with tile %i", async (shape, tile) => {
    const source = matrixOf(type, shape[0], shape[0], random);
    const b = { ...matrixOf(type, shape[0], shape[1] ?? 1, random), shape };
    expect(solveResidual(source, b, (await factored(opened.runtime, source, tile, b)).x)).toBeLessThan(TOLERANCE);
  });

  test("is stable for an ill-conditioned matrix", async () => {
    await expectStable(conditioned(type, 80, type === "f32" ? 1e6 : 1e14), 32);
    await expectStable(
      matrixOf(type, ...(type === "f32" ? [6, 6] : [11, 11]), (i, j) => 1 / (i + j + 1)),
      0,
    );
  });

  test.each(["rows", "columns", "both"])("is stable with %s scaled from 1e-15 to 1e15", async (scaled) => {
    const scales = (isScaled) => Array.from({ length: 50 }, () => (isScaled ? 1e30 ** random() : 1));
    const [down, across] = [scales(scaled !== "columns"), scales(scaled !== "rows")];
    const source = matrixOf(type, 50, 50, (i, j) => down[i] * across[j] * random());
    expect(factorResidual(source, await factored(opened.runtime, source, 20))).toBeLessThan(TOLERANCE);
  });

  test.for(["LFAT5.mtx", "494_bus.mtx"])("is stable for %s", async (name, { skip }) => {
    skip(!existsSync(MATRICES), "the Matrix Market samples are absent");
    const buffer = opened.runtime.buffer({ file: new URL(name, MATRICES), type });
    await expectStable({ type, data: await opened.runtime.read(buffer), shape: buffer.shape }, 0);
  });

  const SIZE = 70;
  const changed = (change) => {
    const entry = entryOf(matrixOf(type, SIZE, SIZE, random));
    return matrixOf(type, SIZE, SIZE, (i, j) => change(i, j, entry) ?? entry(i, j));
  };
  const at = (row, column, value) => () => changed((i, j) => (i === row && j === column ? value : undefined));

  test.each([
    ["zeros", () => matrixOf(type, 3, 3, () => 0), 1],
    ["1 to 9", () => matrixOf(type, 3, 3, (i, j) => 3 * i + j + 1), 3],
    ["0.1 to 1.6", () => matrixOf(type, 4, 4, (i, j) => (4 * i + j + 1) / 10), 3],
    ["a column of zeros", () => changed((_, j) => (j === 41 ? 0 : undefined)), 42],
    ["a row of zeros", () => changed((i) => (i === 5 ? 0 : undefined)), SIZE],
    ["a repeated row", () => changed((i, j, entry) => (i === 60 ? entry(3, j) : undefined)), SIZE],
    ["a multiple of a column", () => changed((i, j, entry) => (j === 55 ? 1e9 * entry(i, 2) : undefined)), 56],
    ["a sum of columns", () => changed((i, j, entry) => (j === 50 ? entry(i, 9) + entry(i, 30) : undefined)), 51],
    ["NaN above the diagonal", at(2, 50, NaN), 51],
    ["NaN below the diagonal", at(66, 17, NaN), 18],
    ["infinity", at(40, 33, -Infinity), 34],
    ["a subnormal pivot", () => matrixOf(type, 1, 1, () => (type === "f32" ? 1e-40 : 1e-310)), 1],
    ["a pivot with a subnormal reciprocal", () => matrixOf(type, 1, 1, () => (type === "f32" ? 1e38 : 1e308)), 1],
  ])("names the pivot for %s", async (_, make, pivot) => {
    for (const tile of [0, 24]) {
      const scope = opened.runtime.scope();
      const { a, pivots } = submitFactor(scope, make(), tile);
      const error = await scope.wait().catch((reason) => reason);
      expect(error).toMatchObject({ code: "KERNEL_FAILED", failCode: pivot });
      expect(error.message).toContain(`the matrix is singular: pivot ${pivot} (counting from 1)`);
      expect(error.errors?.length ?? 1).toBe(1);
      for (const result of [a, pivots]) await expect(scope.read(result)).rejects.toMatchObject({ code: "POISONED" });
      await scope.close();
    }
  });

  function solveWith(scope, rows, tile) {
    const b = scope.buffer({ ...matrixOf(type, rows.length, 1, (i) => i), shape: [rows.length] });
    const identity = scope.buffer(matrixOf(type, rows.length, rows.length, (i, j) => Number(i === j)));
    scope.submit(luSolve, { lu: identity, pivots: scope.buffer(Int32Array.from(rows)), b }, { tile });
    return b;
  }

  test("applies any interchanges in turn, even with earlier rows and with one row often", async () => {
    const rows = Array.from({ length: 140 }, (_, i) => (i % 3 === 0 ? 139 : Math.floor(140 * (random() + 0.5))));
    const expected = rows.map((_, i) => i);
    rows.forEach((row, i) => ([expected[i], expected[row]] = [expected[row], expected[i]]));
    expect([...(await opened.runtime.read(solveWith(opened.runtime, rows, 0)))]).toEqual(expected);
  });

  test.each([-1, 5])("refuses a pivot of %i in five rows", async (row) => {
    const scope = opened.runtime.scope();
    const b = solveWith(scope, [0, 1, 2, row, row], 2);
    await expect(scope.wait()).rejects.toMatchObject({
      code: "KERNEL_FAILED",
      failCode: 3,
      message: expect.stringContaining("pivots[3] is not the number of a row of the matrix"),
    });
    await expect(scope.read(b)).rejects.toMatchObject({ code: "POISONED" });
    await scope.close();
  });
}

describe("on CPU workers", () => {
  const opened = useRuntime(CPU);
  describe.each(["f32", "f64"])("in %s", (type) => factorsAndSolves(opened, type));

  test.each([[[0, 0]], [[4, 0]], [[0, 4]]])("an empty matrix of shape %j has nothing to factor", async (shape) => {
    expect(await factored(opened.runtime, { type: "f32", shape }, 0)).toMatchObject({
      data: { length: 0 },
      pivots: { length: 0 },
    });
  });

  test("pivots that a failure has poisoned can be written again", async () => {
    const scope = opened.runtime.scope();
    const { pivots } = submitFactor(scope, { type: "f32", shape: [2, 2] }, 1);
    await expect(scope.wait()).rejects.toThrow("singular");
    scope.submit(lu, { a: scope.buffer(matrixOf("f32", 2, 2, (i, j) => i ^ j)), pivots }, { tile: 1 });
    expect([...(await scope.read(pivots))]).toEqual([1, 1]);
    await scope.close();
  });

  test.each([
    [{ a: [4], pivots: [4] }, "linalg.lu needs a matrix, but a has shape [4]"],
    [
      { a: [5, 3], pivots: [5] },
      "linalg.lu needs pivots of shape [3], but a has shape [5, 3] and pivots has shape [5]",
    ],
    [
      { lu: [2, 3], pivots: [2], b: [2] },
      "linalg.luSolve needs the factors of a square matrix, but lu has shape [2, 3]",
    ],
    [
      { lu: [2, 2], pivots: [3], b: [2] },
      "linalg.luSolve needs a pivot for each row, but lu has shape [2, 2] and pivots has shape [3]",
    ],
    [{ lu: [2, 2], pivots: [2], b: [2, 1, 1] }, "linalg.luSolve needs a vector or a matrix in b"],
    [{ lu: [2, 2], pivots: [2], b: [3] }, "linalg.luSolve needs as many rows in b as in lu"],
    [{ lu: [2, 2], pivots: [2], b: [2] }, "linalg.luSolve needs one element type, but lu is f32 and b is f64"],
  ])("%j is refused", (shapes, message) => {
    const { runtime } = opened;
    const types = { a: "f32", lu: "f32", pivots: "i32", b: "f64" };
    const buffers = Object.entries(shapes).map(([slot, shape]) => [slot, runtime.buffer({ type: types[slot], shape })]);
    expect(() => runtime.submit("a" in shapes ? lu : luSolve, Object.fromEntries(buffers))).toThrow(
      expect.objectContaining({ code: "INVALID_ARGUMENT", message: expect.stringContaining(message) }),
    );
  });
});

describeGpu("on a GPU", () => factorsAndSolves(useRuntime(GPU), "f32"));

describeGpu("on a GPU with room for a quarter of the matrix", () => {
  const SIZE = 128;
  const opened = useRuntime({ ...GPU, gpuMemory: SIZE * SIZE });

  test.each([0, SIZE])("factors and solves with tile %i", async (tile) => {
    const [source, b] = [matrixOf("f32", SIZE, SIZE, random), matrixOf("f32", SIZE, 9, random)];
    const result = await factored(opened.runtime, source, tile, b);
    expect(factorResidual(source, result)).toBeLessThan(TOLERANCE);
    expect(solveResidual(source, b, result.x)).toBeLessThan(TOLERANCE);
  });
});
