import { describe, expect, test } from "vitest";
import { describeGpu } from "../../../test/support/gpu.js";
import { matmul } from "../src/matmul.js";
import { CPU, firstDifference, GPU, integers, onEachDevice, product, useRuntime } from "./support.js";

async function expectExactProduct(runtime, rows, inner, columns, tile) {
  const [a, b] = [integers(rows, inner), integers(inner, columns)];
  const buffers = {
    a: runtime.buffer(a),
    b: runtime.buffer(b),
    c: runtime.buffer({ type: "f32", shape: [rows, columns], fill: NaN }),
  };
  runtime.submit(matmul, buffers, { tile });
  expect(firstDifference(await runtime.read(buffers.c), product(a, b).data)).toBe(-1);
}

onEachDevice((opened) => {
  test.each([
    [1, 1, 1, 0],
    [3, 5, 7, 0],
    [3, 5, 7, 1],
    [3, 5, 7, 4_000_000_000],
    [64, 64, 64, 32],
    [131, 67, 93, 50],
    [1, 700, 1, 0],
    [600, 1, 530, 600],
    [270, 300, 141, 0],
    [0, 4, 3, 0],
    [3, 4, 0, 2],
    [3, 0, 4, 0],
  ])("%i×%i times %i columns, tile %i", (...size) => expectExactProduct(opened.runtime, ...size));

  test("an infinity reaches only its own row", async () => {
    const { runtime } = opened;
    const a = runtime.buffer({ data: new Float32Array([1, 2, Infinity, 3, 4, 5]), shape: [2, 3] });
    const c = runtime.buffer({ type: "f32", shape: [2, 1] });
    runtime.submit(matmul, { a, b: runtime.buffer({ type: "f32", shape: [3, 1], fill: 1 }), c });
    expect([...(await runtime.read(c))]).toEqual([Infinity, 12]);
  });

  test("squares a matrix", async () => {
    const { runtime } = opened;
    const values = integers(40, 40);
    const [a, c] = [runtime.buffer(values), runtime.buffer({ type: "f32", shape: [40, 40] })];
    runtime.submit(matmul, { a, b: a, c }, { tile: 16 });
    expect(firstDifference(await runtime.read(c), product(values, values).data)).toBe(-1);
  });
});

describeGpu("with a GPU budget of a tenth of the data", () => {
  const opened = useRuntime({ ...GPU, gpuMemory: "64KiB" });

  test("chooses tiles that fit", async () => {
    await expectExactProduct(opened.runtime, 250, 230, 240, 0);
    const { memory } = opened.runtime.stats().devices[0];
    expect(memory.evictions).toBeGreaterThan(0);
    expect(memory.peak).toBeLessThanOrEqual(65_536);
  });
});

describe("bad input", () => {
  const opened = useRuntime(CPU);

  test.each([
    [[6], [6, 2], [1, 2], "c of shape [2], but c has shape [1, 2]"],
    [[], [2], [2], "vectors or matrices, but a has shape [] and b has shape [2]"],
    [[3], [4], [1], "as many rows in b as columns in a, but a has shape [3] and b has shape [4]"],
    [[2, 1, 3], [3, 3, 1], [3, 1, 1], "batch axes that are equal or 1, but a has shape [2, 1, 3]"],
    [[2, 1, 3], [3, 4], [1, 4], "c of shape [2, 1, 4], but c has shape [1, 4]"],
    [[2, 3], [4, 2], [2, 2], "as many rows in b as columns in a, but a has shape [2, 3] and b has shape [4, 2]"],
    [[2, 3], [3, 4], [4, 2], "c of shape [2, 4], but c has shape [4, 2]"],
    [[200, 200], [200, 200], [200, 200], "about 8000000 tasks, over the limit of 4000000"],
  ])("%j times %j into %j is refused, and c is kept", async (aShape, bShape, cShape, message) => {
    const { runtime } = opened;
    const [a, b, c] = [aShape, bShape, cShape].map((shape) => runtime.buffer({ type: "f32", shape, fill: 7 }));
    expect(() => runtime.submit(matmul, { a, b, c }, { tile: 1 })).toThrow(
      expect.objectContaining({ code: "INVALID_ARGUMENT", message: expect.stringContaining(message) }),
    );
    expect(new Set(await runtime.read(c))).toEqual(new Set([7]));
  });

  test("a mismatch is worded for the operands as they are stored", () => {
    const [a, b, c] = [
      [2, 3],
      [4, 3],
      [3, 4],
    ].map((shape) => opened.runtime.buffer({ type: "f32", shape }));
    expect(() => opened.runtime.submit(matmul, { a, b, c }, { transposeA: 1, transposeB: 1 })).toThrow(
      "needs as many columns in b as rows in a, but a has shape [2, 3] and b has shape [4, 3]",
    );
  });

  test("element types may not be mixed", () => {
    const [a, b, c] = ["f64", "f64", "f32"].map((type) => opened.runtime.buffer({ type, shape: [2, 2] }));
    expect(() => opened.runtime.submit(matmul, { a, b, c })).toThrow(
      "one element type, but a is f64 and b is f64 and c is f32",
    );
  });
});
