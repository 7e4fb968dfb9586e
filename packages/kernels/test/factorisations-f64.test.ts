import { describe, expect, test } from "vitest";
import { openModel } from "../../runtime/test/cuda-model.js";
import { cholesky, solve } from "../src/index.js";
import { PANELS } from "../src/lu/panels.js";
import { eliminated, entryOf, factored, factorResidual, matrixOf, solveResidual } from "./lu-support.js";
import { CPU, random, useRuntime } from "./support.js";

// WebGPU has no f64, and no software adapter takes LU's large shaders. So they run on the model of CUDA, which is slow.
const openCard = async () => (await openModel({}, { gpus: [0] })).runtime;

async function solvedByCholesky(runtime, source, rightSides, tile) {
  const scope = runtime.scope();
  const [a, b] = [scope.buffer(source), scope.buffer(rightSides)];
  scope.submit(cholesky, { a }, { tile });
  scope.submit(solve, { l: a, b }, { tile });
  return scope.wait().then(() => scope.read(b));
}

function choleskyTests(runtimeOf, size, tile) {
  test("solves a system that f32 could not hold", async () => {
    const root = entryOf(matrixOf("f64", size, 2, random));
    const entry = (i, j) => 1e100 * (root(i, 0) * root(j, 0) + root(i, 1) * root(j, 1) + (i === j ? 1e-11 : 0));
    const [source, b] = [matrixOf("f64", size, size, entry), matrixOf("f64", size, 2, random)];
    expect(solveResidual(source, b, await solvedByCholesky(await runtimeOf(), source, b, tile))).toBeLessThan(1);
  });

  test("names a pivot that is lost in rounding", async () => {
    const source = matrixOf("f64", 2, 2, (i, j) => [0.7, 0.3][i] * [0.7, 0.3][j] * (1 + i * j * 2 ** -50));
    await expect(solvedByCholesky(await runtimeOf(), source, source, 0)).rejects.toMatchObject({ failCode: 2 });
  });
}

describe("Cholesky in f64 on CPU workers", () => {
  const opened = useRuntime(CPU);
  choleskyTests(() => opened.runtime, 90, 40);

  test("needs one element type", () => {
    const [l, b] = ["f64", "f32"].map((type) => opened.runtime.buffer({ type, shape: [2, 2] }));
    expect(() => opened.runtime.submit(solve, { l, b })).toThrow("needs one element type, but l is f64 and b is f32");
  });
});

describe("Cholesky in f64 under CUDA", () => choleskyTests(openCard, 9, 6));

describe("LU under CUDA", () => {
  test.each(["f32", "f64"])("has the textbook's pivots in %s", async (type) => {
    const size = PANELS.large.subpanel + 2;
    // The first column's entries differ only in their last bits.
    const step = type === "f32" ? 2 ** -23 : 2 ** -52;
    const source = matrixOf(type, size, size, (i, j) => (j === 0 ? 1 + step * (i % 5) : random()));
    const result = await factored(await openCard(), source, 0);
    expect([...result.pivots]).toEqual(eliminated(source).pivots);
    expect(factorResidual(source, result)).toBeLessThan(1);
  });

  test.each([
    [(i, j) => (3 * i + j + 1) / 10, 3],
    [(i, j) => (j === 1 && i === 0 ? NaN : i + 1 + i * j), 2],
  ])("names the pivot of a singular f64 matrix (case %#)", async (entry, failCode) => {
    await expect(factored(await openCard(), matrixOf("f64", 3, 3, entry), 0)).rejects.toMatchObject({ failCode });
  });
});
