import { expect, test } from "vitest";
import { describeGpu } from "../../../test/support/gpu.js";
import { caseOf, expectRandomProducts, resultOf } from "./matmul-cases.js";
import { firstDifference, GPU, onEachDevice, random, useRuntime } from "./support.js";

onEachDevice((opened) => {
  test("vectors, batches, transposes, alpha and beta agree with the definition", () =>
    expectRandomProducts(opened.runtime, "f32", 150));

  test("a batch may be empty", async () => {
    const example = caseOf("f32", { batchA: [0, 1], batchB: [3], rows: 2, inner: 2, columns: 2 });
    expect(await resultOf(opened.runtime, example)).toHaveLength(0);
  });

  test("the product of two vectors may go into a vector of one entry", async () => {
    const example = caseOf("f32", { inner: 5 });
    example.sources.c.shape = [1];
    expect([...(await resultOf(opened.runtime, example))]).toEqual(example.expected);
  });

  test("an alpha of zero leaves the factors unread", async () => {
    const example = caseOf("f32", { rows: 3, inner: 4, columns: 2, alpha: 0, beta: 3 });
    example.sources.a.data.fill(NaN);
    expect(firstDifference(await resultOf(opened.runtime, example), example.expected)).toBe(-1);
  });

  // NumPy 2.4 with OpenBLAS is out by 2 to 9 roundings on such sums, and a plain loop by hundreds.
  test.each([
    [1, 2 ** 20, 1],
    [3, 300_000, 5],
    [40, 30_000, 40],
  ])("a sum of %i×%i×%i positive terms stays accurate", async (rows, inner, columns) => {
    const [a, b] = [rows, columns].map((lines) => ({
      data: Float32Array.from({ length: lines * inner }, () => random() + 0.5),
      shape: [lines, inner],
    }));
    const c = { type: "f32", shape: [rows, columns] };
    const result = await resultOf(opened.runtime, { sources: { a, b, c }, params: { transposeB: 1 } });
    const errors = result.slice(0, columns).map((value, j) => {
      let exact = 0;
      for (let k = 0; k < inner; k++) exact += a.data[k] * b.data[j * inner + k];
      return Math.abs(value / exact - 1);
    });
    expect(Math.max(...errors)).toBeLessThan(10 * 2 ** -24);
  });
});

describeGpu("with a GPU budget of a tenth of the data", () => {
  const opened = useRuntime({ ...GPU, gpuMemory: "32KiB" });

  test.each([
    { batchA: [30, 7], batchB: [7], rows: 12, inner: 14, columns: 10 },
    { batchA: [2], batchB: [2], rows: 110, inner: 120, columns: 100, transposeA: 1, beta: 2 },
    { rows: 300, inner: 280 },
  ])("%j is cut into tiles that fit", async (shapes) => {
    const example = caseOf("f32", shapes);
    expect(firstDifference(await resultOf(opened.runtime, example), example.expected)).toBe(-1);
  });
});
