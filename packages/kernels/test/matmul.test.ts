import { describe, expect, test } from "vitest";
import { describeGpu } from "../../../test/support/gpu.js";
import { productKernel, slices } from "../src/leaves/product.js";
import { matmul } from "../src/matmul.js";
import {
  CPU,
  firstDifference,
  GPU,
  integers,
  matrix,
  onEachDevice,
  product,
  transpose,
  useRuntime,
} from "./support.js";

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

  test.each(["setProduct", "subtractTransposedA", "subtractTransposedB"])("%s can be cut into slices", async (name) => {
    const { runtime } = opened;
    const [a, b, c] = [integers(9, 21), integers(21, 13), integers(9, 13)];
    const tiles = {
      a: runtime.buffer(name.endsWith("A") ? transpose(a) : a),
      b: runtime.buffer(name.endsWith("B") ? transpose(b) : b),
      c: runtime.buffer(c),
    };
    const parts = slices(name, tiles, 8);
    expect(parts.map(([, { inner }]) => inner)).toEqual([8, 8, 5]);
    for (const [partName, blocks] of parts) runtime.submit(productKernel(partName, "compact"), tiles, blocks);
    const expected = product(a, b).data.map((value, i) => (name === "setProduct" ? value : c.data[i] - value));
    expect(firstDifference(await runtime.read(tiles.c), expected)).toBe(-1);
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

// matmul picks these only for hardware, so they are submitted directly.
describeGpu("the wide shaders", () => {
  const opened = useRuntime(GPU);

  describe.each([
    ["aligned", 132, 24, 140],
    ["ragged", 131, 27, 141],
  ])("%s", (variant, rows, inner, columns) => {
    test.each(["setProduct", "subtractTransposedA", "subtractTransposedB"])("%s", async (name) => {
      const { runtime } = opened;
      const [a, b, c] = [integers(rows, inner), integers(inner, columns), integers(rows, columns)];
      const buffers = {
        a: runtime.buffer(name.endsWith("A") ? transpose(a) : a),
        b: runtime.buffer(name.endsWith("B") ? transpose(b) : b),
        c: runtime.buffer(c),
      };
      runtime.submit(productKernel(name, variant), buffers, { rows, columns, inner });
      const expected = product(a, b).data.map((value, i) => (name === "setProduct" ? value : c.data[i] - value));
      expect(firstDifference(await runtime.read(buffers.c), expected)).toBe(-1);
    });

    test("a product of blocks of one tile changes nothing outside its result", async () => {
      const { runtime } = opened;
      const [size, start, end] = [columns + inner + 8, 8, 8 + inner];
      const { data, shape } = integers(size, size);
      const a = runtime.buffer({ data, shape });
      const starts = { aStart: end * size + start, bStart: end * size + start, cStart: end * size + end };
      runtime.submit(productKernel("updateFactor", variant), { a }, { rows, columns: columns - 4, inner, ...starts });
      const panel = matrix(size, inner, (i, k) => data[i * size + start + k]);
      const shares = product(panel, transpose(panel)).data;
      const isInside = (i, j) => i >= end && i < end + rows && j >= end && j < size - 4;
      const expected = matrix(size, size, (i, j) => data[i * size + j] - (isInside(i, j) ? shares[i * size + j] : 0));
      expect(firstDifference(await runtime.read(a), expected.data)).toBe(-1);
    });
  });
});

describe("bad input", () => {
  const opened = useRuntime(CPU);

  test.each([
    [[6], [6, 2], [1, 2], "matrices, with two dimensions, but a has shape [6]"],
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
});
