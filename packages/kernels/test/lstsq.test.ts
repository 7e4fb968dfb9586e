import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describeGpu, fastGpuApi } from "../../../test/support/gpu.js";
import { compileForCuda } from "../../devices/src/wgsl/compile.js";
import { lstsq } from "../src/lstsq.js";
import { CHUNK_ROWS, WIDEST_PANEL } from "../src/qr/conventions.js";
import { leavesFor } from "../src/qr/leaves.js";
import { CPU, GPU, productEntry, random, useRuntime } from "./support.js";

const MATRICES = new URL("../../../../shared/data/mtx/", import.meta.url);

const TYPES = {
  f32: { Floats: Float32Array, epsilon: 2 ** -23, condition: 1e5, scale: 1e30 },
  f64: { Floats: Float64Array, epsilon: 2 ** -52, condition: 1e13, scale: 1e290 },
};

function matrixOf(Floats, rows, columns, entry) {
  const data = Floats.from({ length: rows * columns }, (_, i) => entry(Math.floor(i / columns), i % columns));
  return { data, shape: [rows, columns] };
}

const at = ({ data, shape }, i, j) => data[i * shape[1] + j];
const transposed = (a) => matrixOf(a.data.constructor, a.shape[1], a.shape[0], (i, j) => at(a, j, i));
const times = (a, b, Floats = Float64Array) =>
  matrixOf(Floats, a.shape[0], b.shape[1], (i, j) => productEntry(a, b, i, j));
const minus = (a, b) => matrixOf(Float64Array, a.shape[0], a.shape[1], (i, j) => at(a, i, j) - at(b, i, j));
const norm = ({ data }) => Math.sqrt(data.reduce((sum, value) => sum + value * value, 0));

/** Its singular values fall evenly from 1 to 1 / `condition`, and its singular vectors are cosines. */
function illConditioned(Floats, rows, columns, condition) {
  const cosines = (size) => (i, k) => Math.sqrt(2 / size) * Math.cos((Math.PI * (i + 0.5) * (k + 0.5)) / size);
  const left = matrixOf(Float64Array, rows, columns, (i, k) => cosines(rows)(i, k) * condition ** (-k / (columns - 1)));
  return times(left, matrixOf(Float64Array, columns, columns, cosines(columns)), Floats);
}

async function solved(runtime, a, b, tile = 0) {
  const scope = runtime.scope();
  const buffers = { a: scope.buffer(a), b: scope.buffer(b) };
  const x = scope.buffer({ type: buffers.a.type, shape: [a.shape[1], ...b.shape.slice(1)], fill: NaN });
  scope.submit(lstsq, { ...buffers, x }, { tile });
  try {
    await scope.wait();
    return { data: await scope.read(x), shape: x.shape };
  } finally {
    await scope.close();
  }
}

// These are LAPACK's scaled residuals, in units of rounding. They leave out its allowance for the size of the matrix.
const residual = (a, x, b) => norm(minus(times(a, x), b)) / (norm(a) * norm(x));

function orthogonality(a, x, b) {
  const left = minus(times(a, x), b);
  return norm(times(transposed(a), left)) / (norm(a) * (norm(a) * norm(x) + norm(left)));
}

function solvesIn(type, opened) {
  const { Floats, epsilon, condition, scale } = TYPES[type];
  const matrix = (rows, columns, entry = random) => matrixOf(Floats, rows, columns, entry);

  const shapes = [
    [1, 1, 1, 0],
    [9, 4, 2, 1],
    [WIDEST_PANEL + 5, WIDEST_PANEL + 5, 3, 0],
    [90, 75, 41, 40],
    [CHUNK_ROWS + 3, 7, 1, 0],
    [103, 5, 9, 7],
  ];

  test.each(shapes)("fits %i×%i with %i right-hand sides and tile %i", async (rows, columns, systems, tile) => {
    const [a, b] = [matrix(rows, columns), matrix(rows, systems)];
    expect(orthogonality(a, await solved(opened.runtime, a, b, tile), b)).toBeLessThan(2 * epsilon);
  });

  test.each(shapes)("finds the shortest solution for the transpose of %i×%i, %i, %i", async (...size) => {
    const [columns, rows, systems, tile] = size;
    const a = matrix(rows, columns + 10);
    const shortest = times(transposed(a), matrix(rows, systems));
    const b = times(a, shortest, Floats);
    const x = await solved(opened.runtime, a, b, tile);
    expect(residual(a, x, b)).toBeLessThan(2 * epsilon);
    expect(norm(minus(x, shortest)) / norm(shortest)).toBeLessThan(40 * epsilon);
  });

  test.each([0, 36])("solves what the normal equations cannot, with tile %i", async (tile) => {
    const tall = illConditioned(Floats, 200, 40, condition);
    const wanted = matrix(40, 1);
    const b = times(tall, wanted, Floats);
    const x = await solved(opened.runtime, tall, b, tile);
    expect(residual(tall, x, b)).toBeLessThan(2 * epsilon);
    expect(norm(minus(x, wanted)) / norm(wanted)).toBeLessThan(condition * epsilon);

    const wide = transposed(tall);
    const reachable = times(wide, matrix(200, 1), Floats);
    for (const right of [wanted, reachable]) {
      expect(residual(wide, await solved(opened.runtime, wide, right, tile), right)).toBeLessThan(2 * epsilon);
    }
  });

  test.each([0, 3])("is indifferent to the scale of each column, with tile %i", async (tile) => {
    const scales = [scale, 1 / scale, 1, 1 / scale, scale];
    const [a, b] = [matrix(40, 5), matrix(40, 1)];
    const scaled = matrix(40, 5, (i, j) => at(a, i, j) * scales[j]);
    const x = await solved(opened.runtime, scaled, b, tile);
    const unscaled = matrix(5, 1, (j) => x.data[j] * scales[j]);
    expect(orthogonality(a, unscaled, b)).toBeLessThan(2 * epsilon);
  });

  test("fits a matrix whose bands are each rank deficient", async () => {
    const a = matrix(96, 4, (i, j) => (Math.floor(i / 24) === j || j === 0 ? 1 : 1e-25 * random()));
    const b = matrix(96, 1);
    expect(orthogonality(a, await solved(opened.runtime, a, b, 4), b)).toBeLessThan(2 * epsilon);
  });

  test("keeps a NaN in one right-hand side out of the others", async () => {
    const b = matrix(3, 2, (i, j) => (i === 1 && j === 0 ? NaN : 6));
    const { data } = await solved(
      opened.runtime,
      matrix(3, 1, () => 2),
      b,
    );
    expect([...data]).toEqual([NaN, expect.closeTo(3, 5)]);
  });

  describe.each([0, 20])("with tile %i", (tile) => {
    test.each([
      ["a zero column", 1, () => 0],
      ["a repeated column", 21, (a, i) => at(a, i, 4)],
      ["a sum of two columns", 35, (a, i) => at(a, i, 2) + at(a, i, 33)],
      ["a NaN", 7, (_, i) => (i === 150 ? NaN : random())],
      ["an infinity", 34, (_, i) => (i === 0 ? -Infinity : random())],
    ])("names the first bad column for %s", async (_, failCode, entry) => {
      const good = matrix(170, 38);
      const a = matrix(170, 38, (i, j) => (j === failCode - 1 ? entry(good, i) : j === 37 ? 0 : at(good, i, j)));
      await expect(solved(opened.runtime, a, matrix(170, 1), tile)).rejects.toMatchObject({
        code: "KERNEL_FAILED",
        failCode,
        message: expect.stringContaining(`the matrix is rank deficient: column ${failCode} (counting from 1) is zero`),
      });
    });
  });

  test.each([60, 600])("finds two constant columns of %i rows, whose rounding errors add up", async (rows) => {
    for (const first of [1, 0.3, 1.7]) {
      const a = matrix(rows, 34, (_, j) => (j === 0 ? first : j === 33 ? 0.1 : random()));
      await expect(solved(opened.runtime, a, matrix(rows, 1))).rejects.toMatchObject({ failCode: 34 });
    }
  });

  test("names the row of a wide matrix", async () => {
    const a = matrix(3, 5, (i, j) => i + j);
    await expect(solved(opened.runtime, a, matrix(3, 1))).rejects.toThrow("rank deficient: row 3 (counting from 1)");
  });

  test("draws the line at a share of the column's norm", async () => {
    // The last column's norm is 2, and its distance from the others is its last entry.
    const nearly = (distance) => matrix(5, 5, (i, j) => (j < 4 ? Number(i === j) : i < 4 ? 1 : distance));
    const limit = 2 * (16 + 5 / 4) * epsilon;
    await expect(solved(opened.runtime, nearly(0.9 * limit), matrix(5, 1))).rejects.toMatchObject({ failCode: 5 });
    const x = await solved(
      opened.runtime,
      nearly(1.1 * limit),
      matrix(5, 1, () => 1.1 * limit),
    );
    expect(x.data[4]).toBeCloseTo(1, 5);
  });

  test("sums long columns accurately, through three levels of chunks", async () => {
    const rows = CHUNK_ROWS * 20;
    const indicators = matrix(rows, 30, (i, j) => (j === 29 ? 0.1 : Number(i % 29 === j)));
    await expect(solved(opened.runtime, indicators, matrix(rows, 1))).rejects.toMatchObject({ failCode: 30 });

    const mean = await solved(
      opened.runtime,
      matrix(100_000, 1, () => 1),
      matrix(100_000, 1, () => 0.1),
    );
    // Equal terms all round the same way. That may cost 96 in a run of 512, and costs over 1,000 in one long sum.
    expect(Math.abs(mean.data[0] / 0.1 - 1)).toBeLessThan(100 * epsilon);
  });
}

describe("on CPU workers", () => {
  const opened = useRuntime(CPU);
  describe.each(["f32", "f64"])("in %s", (type) => solvesIn(type, opened));

  test.runIf(existsSync(MATRICES)).each(["494_bus.mtx", "LFAT5.mtx"])("solves %s", async (file) => {
    for (const [type, { Floats, epsilon }] of Object.entries(TYPES)) {
      const loaded = opened.runtime.buffer({ file: new URL(file, MATRICES), type });
      const a = { data: await opened.runtime.read(loaded), shape: loaded.shape };
      const b = matrixOf(Floats, a.shape[0], 1, random);
      expect(residual(a, await solved(opened.runtime, a, b), b)).toBeLessThan(2 * epsilon);
    }
  });
});

describeGpu("on a GPU", () => {
  const opened = useRuntime(GPU);
  solvesIn("f32", opened);

  describe.runIf(fastGpuApi === "cuda")("in f64", () => solvesIn("f64", opened));
});

describeGpu("on a GPU with little memory", () => {
  const opened = useRuntime({ ...GPU, gpuMemory: 100_000 });

  test.each([
    [26_000, 1],
    [2, 26_000],
    [160, 160],
  ])("solves %i×%i, which does not fit", async (rows, columns) => {
    const [a, b] = [matrixOf(Float32Array, rows, columns, random), matrixOf(Float32Array, rows, 1, random)];
    const x = await solved(opened.runtime, a, b);
    expect(orthogonality(a, x, b)).toBeLessThan(2 * TYPES.f32.epsilon);
  });
});

test.each(["f32", "f64"])("the shaders for %s fit the smallest workgroup that WebGPU allows", (type) => {
  const { copyPart, factorChunk, combineChunks, checkColumns } = leavesFor(type);
  const compiled = [copyPart, factorChunk, combineChunks, checkColumns].map(
    ({ program }) => compileForCuda(program, 90).kernel,
  );
  const bytesOf = ({ ptx }) =>
    [...ptx.matchAll(/^\.shared .*\.b32 \w+\[(\d+)/gm)].reduce((sum, [, words]) => sum + 4 * words, 0);
  const mostBytes = Math.max(...compiled.map(bytesOf));
  expect(mostBytes).toBeGreaterThan(4 * CHUNK_ROWS);
  expect(mostBytes).toBeLessThanOrEqual(16_384);
  expect(Math.max(...compiled.map(({ workgroupSize: [x, y, z] }) => x * y * z))).toBeLessThanOrEqual(256);
});

describe("the buffers", () => {
  const opened = useRuntime(CPU);
  const zeros = (shape, type = "f32") => opened.runtime.buffer({ type, shape });

  test("may be vectors; a and b keep their values and their tiles, and a failure poisons only x", async () => {
    const { runtime } = opened;
    const a = runtime.buffer({ data: Float32Array.of(9, 9, 9, 9, 1, 2), shape: [3, 2] });
    const [b, x] = [runtime.buffer(Float32Array.of(1, 1, 0)), zeros([2])];
    runtime.fill(a.tiles([2, 2]).at(0, 0), 1);
    await runtime.submit(lstsq, { a, b, x }).done;
    expect(a.tileShape).toEqual([2, 2]);
    expect([...(await runtime.read(x))]).toEqual([expect.closeTo(2, 5), expect.closeTo(-1, 5)]);
    expect([...(await runtime.read(a))]).toEqual([1, 1, 1, 1, 1, 2]);

    runtime.fill(a, 1);
    await expect(runtime.submit(lstsq, { a, b, x }, { tile: 1 }).done).rejects.toMatchObject({ failCode: 2 });
    await expect(runtime.read(x.tiles([1]).at(0))).rejects.toMatchObject({ code: "POISONED" });
    expect([...(await runtime.read(b))]).toEqual([1, 1, 0]);
  });

  test.each([
    [0, 3, 2],
    [3, 0, 2],
    [3, 2, 0],
  ])("may be empty: %i×%i with %i right-hand sides gives zeros", async (rows, columns, systems) => {
    const [a, b] = [columns, systems].map((width) => matrixOf(Float32Array, rows, width, random));
    expect((await solved(opened.runtime, a, b)).data).toEqual(new Float32Array(columns * systems));
  });

  test.each([
    [[3], [3], [1], "a matrix in a, but a has shape [3]"],
    [[3, 2], [3, 1, 1], [2], "a vector or a matrix in b, but b has shape [3, 1, 1]"],
    [[3, 2], [2], [2], "as many rows in b as in a, but a has shape [3, 2] and b has shape [2]"],
    [[3, 2], [3], [2, 1], "x of shape [2], but x has shape [2, 1]"],
    [[3, 2], [3, 4], [3, 4], "x of shape [2, 4], but x has shape [3, 4]"],
  ])("are refused with shapes %j, %j and %j", (a, b, x, need) => {
    expect(() => opened.runtime.submit(lstsq, { a: zeros(a), b: zeros(b), x: zeros(x) })).toThrow(
      expect.objectContaining({ code: "INVALID_ARGUMENT", message: expect.stringContaining(`lstsq needs ${need}`) }),
    );
  });

  test("are refused with mixed types, or with a tile that makes too many tasks", () => {
    const buffers = { a: zeros([4000, 4000]), b: zeros([4000]), x: zeros([4000]) };
    expect(() => opened.runtime.submit(lstsq, { ...buffers, x: zeros([4000], "f64") })).toThrow("one element type");
    expect(() => opened.runtime.submit(lstsq, buffers, { tile: 1 })).toThrow("give it a larger tile");
  });
});
