// Some kernels, tilings and limits are reached only by large problems on hardware. Other adapters get small ones. Each
// result is checked through its product with a vector, which takes no longer than reading it.
import { describe, expect, test } from "vitest";
import { describeGpu, fastGpuApi, isOnHardware } from "../../../test/support/gpu.js";
import { cholesky, lstsq, lu, luSolve, matmul, solve } from "../src/index.js";
import { PRECISIONS } from "../src/precision.js";
import { ARRAYS, firstDifference, GPU, random, useRuntime } from "./support.js";

const sized = (extent) => (isOnHardware ? extent : Math.ceil(Math.sqrt(extent)));

function filled(type, shape, entry) {
  const data = new ARRAYS[type](shape.reduce((length, extent) => length * extent));
  // A period that is prime keeps rows from repeating, and saves drawing every entry.
  const drawn = ARRAYS[type].from({ length: Math.min(data.length, 1_000_003) }, entry);
  for (let at = 0; at < data.length; at += drawn.length) data.set(drawn.subarray(0, data.length - at), at);
  return { data, shape };
}

/** One matrix of a batch, or its transpose, times a vector, in f64. */
function times({ data, shape }, x, isTransposed = false, item = 0) {
  const [rows, columns] = shape.slice(-2);
  const y = new Float64Array(isTransposed ? columns : rows);
  for (let i = 0, at = item * rows * columns; i < rows; i++) {
    if (isTransposed) for (let j = 0; j < columns; j++) y[j] += data[at++] * x[i];
    else for (let j = 0; j < columns; j++) y[i] += data[at++] * x[j];
  }
  return y;
}

const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
const smallInteger = () => Math.round(3 * random()) + 0;
const coin = () => Number(random() > 0);

async function expectExactProduct(runtime, type, [rows, inner, columns, ...batch]) {
  const params = { transposeA: coin(), transposeB: coin(), alpha: 1 + coin(), beta: -coin() };
  const [a, b, c] = [
    params.transposeA ? [inner, rows] : [rows, inner],
    params.transposeB ? [columns, inner] : [inner, columns],
    [rows, columns],
  ].map((shape) => filled(type, [...batch, ...shape], smallInteger));
  const scope = runtime.scope();
  const buffers = { a: scope.buffer(a), b: scope.buffer(b), c: scope.buffer(c) };
  // Operands that are on the GPU already stay whole.
  const isResident = coin();
  if (isResident) for (const buffer of Object.values(buffers)) scope.stage(buffer);
  scope.submit(matmul, buffers, params);
  const result = { data: await scope.read(buffers.c), shape: c.shape };
  await scope.close();

  const x = filled("f64", [columns], () => 1 + Math.floor(64 * (random() + 0.5))).data;
  const items = Array.from({ length: batch[0] ?? 1 }, (_, item) => item);
  const wrong = items.find((item) => {
    const before = times(c, x, false, item);
    const product = times(a, times(b, x, params.transposeB, item), params.transposeA, item);
    const expected = product.map((sum, i) => params.alpha * sum + params.beta * before[i]);
    return firstDifference(times(result, x, false, item), expected) >= 0;
  });
  expect(wrong, JSON.stringify({ rows, inner, columns, isResident, ...params })).toBeUndefined();
}

function randomSystem(type, rows, columns) {
  const a = { data: new ARRAYS[type](rows * columns).map(random), shape: [rows, columns] };
  const b = ARRAYS[type].from(times(a, Array.from({ length: columns }, random)));
  return { a, b };
}

const SOLVERS = {
  cholesky(scope, a, b) {
    scope.submit(cholesky, { a });
    scope.submit(solve, { l: a, b });
    return b;
  },
  lu(scope, a, b) {
    const pivots = scope.buffer({ type: "i32", shape: b.shape });
    scope.submit(lu, { a, pivots });
    scope.submit(luSolve, { lu: a, pivots, b });
    return b;
  },
  lstsq(scope, a, b) {
    const x = scope.buffer({ type: b.type, shape: [a.shape[1]] });
    scope.submit(lstsq, { a, b, x });
    return x;
  },
};

async function solved(runtime, solver, { a, b }) {
  const scope = runtime.scope();
  try {
    const x = SOLVERS[solver](scope, scope.buffer(a), scope.buffer(b));
    await scope.wait();
    return await scope.read(x);
  } finally {
    await scope.close();
  }
}

function makePositiveDefinite({ data, shape: [size] }) {
  for (let i = 0; i < size; i++) {
    for (let j = 0; j < i; j++) data[j * size + i] = data[i * size + j];
    data[i * size + i] = 1 + Math.sqrt(size);
  }
}

describeGpu("at real sizes", () => {
  describe.each([
    ["f32", undefined],
    ...(isOnHardware ? [["f32", "48MiB"]] : []),
    ...(isOnHardware && fastGpuApi === "cuda" ? [["f64", undefined]] : []),
  ])("in %s, with a budget of %s", { timeout: 120_000 }, (type, gpuMemory) => {
    const opened = useRuntime({ ...GPU, gpuMemory });

    test.each([
      [[2 ** 23 + 3, 3, 2]],
      [[2, 3, 2 ** 23 + 1]],
      [[2, 2 ** 22 + 5, 3]],
      [[5003, 4100, 4501]],
      [[3, 3, 3, 200_000]],
      [[17, 9, 18, 66_000]],
      [[130, 260, 132, 50]],
    ])("the product of %j is exact", (extents) => expectExactProduct(opened.runtime, type, extents.map(sized)));

    test("products of random shapes are exact", async () => {
      for (let round = 0; round < (isOnHardware ? 40 : 4); round++) {
        const multiple = round % 2 ? 8 : 1;
        const extent = () => multiple * Math.ceil(sized(6000) ** (random() + 0.5) / multiple);
        await expectExactProduct(opened.runtime, type, [extent(), extent(), extent()]);
      }
    });

    test.each([
      ["cholesky", 4703, 4703],
      ["lu", 4703, 4703],
      ["lstsq", 5001, 2803],
      ["lstsq", 1203, 9001],
      ["lstsq", 400_001, 41],
    ])("%s solves a system of %i×%i with a small backward error", async (solver, ...extents) => {
      const { a, b } = randomSystem(type, ...extents.map(sized));
      if (solver === "cholesky") makePositiveDefinite(a);
      const x = await solved(opened.runtime, solver, { a, b });
      const residual = norm(times(a, x).map((value, i) => value - b[i]));
      // LAPACK's tests allow 30 roundings for each column.
      expect(residual / norm(a.data) / norm(x) / PRECISIONS[type].roundoff).toBeLessThan(30);
    });

    test.each(["lu", "lstsq"])("%s finds a repeated column", async (solver) => {
      const size = sized(3001);
      const { a, b } = randomSystem(type, size, size);
      for (let row = 0; row < size; row++) a.data[row * size + size - 9] = a.data[row * size + 5];
      await expect(solved(opened.runtime, solver, { a, b })).rejects.toMatchObject({ failCode: size - 8 });
    });
  });
});
