import { createRuntime } from "@millrace/library";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeGpu, fastGpu } from "../../test/support/gpu.js";
import { Lu } from "../src/data/lu.js";
import { PATTERNS } from "../src/data/patterns.js";
import { Product } from "../src/data/product.js";
import { randomFloats } from "../src/data/random.js";
import { ResidentProduct } from "../src/data/resident-product.js";
import { togetherMs } from "../src/harness/overlap.js";
import { configurationsOf } from "../src/harness/settings.js";
import { judge } from "../src/harness/targets.js";
import { timeOnce } from "../src/harness/trial.js";
import { drawShapes } from "../src/workloads/shapes.js";
import { halfEfficiencyPoint } from "../src/workloads/metg.js";

describe("a target", () => {
  const measurements = [
    { name: "ours", unit: "ms", samples: [9, 2, 3] },
    { name: "theirs", unit: "ms", samples: [4] },
  ];
  const ratio = { claim: "", of: "ours", over: "theirs" };

  test.each([
    [{ atMost: 0.75 }, "met"],
    [{ atMost: 0.7 }, "missed"],
    [{ atLeast: 0.75 }, "met"],
    [{ atLeast: 0.8 }, "missed"],
    [{ below: 0.75 }, "missed"],
    [{ above: 0.7 }, "met"],
    [{ above: 0.75 }, "missed"],
    [{ within: 0.3 }, "met"],
    [{ within: 0.2 }, "missed"],
    [{}, "reported"],
  ])("holds a ratio of medians against %o: %s", (bound, verdict) => {
    const judged = judge({ ...ratio, ...bound }, { measurements, offTarget: [] });
    expect(judged).toMatchObject({ measured: 0.75, unit: "×", verdict });
  });

  test.each([
    ["cuda", "cuda", "missed"],
    ["cuda", "webgpu", "not judged"],
    [undefined, "cuda", "missed"],
  ])("for the API %s, measured under %s, has its figure and is %s", (api, used, verdict) => {
    const judged = judge({ ...ratio, atMost: 0.5, api }, { measurements, offTarget: [] }, used);
    expect(judged).toMatchObject({ measured: 0.75, verdict });
  });

  test("is not met by an absent peer, or at another size", () => {
    expect(judge({ ...ratio, over: "absent", atMost: 9 }, { measurements, offTarget: [] }).verdict).toBe(
      "not measured",
    );
    expect(judge({ ...ratio, atMost: 9 }, { measurements, offTarget: ["quick sizes"] }).verdict).toBe("not judged");
  });
});

test("a sweep has every combination, named by how it differs from the first", () => {
  expect(configurationsOf({ gpus: [[0], [0, 1]], workers: undefined, gpuMemory: [2048, 1024] })).toEqual([
    { options: { gpus: [0], gpuMemory: 2048 }, differences: [] },
    { options: { gpus: [0], gpuMemory: 1024 }, differences: ["GPU budget 1 KiB"] },
    { options: { gpus: [0, 1], gpuMemory: 2048 }, differences: ["gpus 0,1"] },
    { options: { gpus: [0, 1], gpuMemory: 1024 }, differences: ["gpus 0,1", "GPU budget 1 KiB"] },
  ]);
});

test.each([
  ["one track counts overlapping spans once", ["0-4 2-5 7-8"], 6],
  ["three tracks count only what they all share", ["0-10", "1-4 6-12", "3-7 3-8"], 3],
  ["tracks that meet only in pairs share nothing", ["0-2 4-6", "0-4", "2-6"], 0],
  ["a track without spans shares nothing", ["0-2", ""], 0],
])("%s", (_, tracks, ms) => {
  const spansOf = (text) => [...text.matchAll(/(\d+)-(\d+)/g)].map(([, a, b]) => ({ startedAt: +a, endedAt: +b }));
  expect(togetherMs(tracks.map(spansOf))).toBe(ms);
});

test("random inputs are spread evenly over [-1, 1), and differ by seed", () => {
  const values = randomFloats(100_000, 1);
  const mean = (of) => values.reduce((sum, value, index) => sum + of(value, index), 0) / values.length;
  const others = randomFloats(100_000, 2);
  expect(mean((value) => value)).toBeCloseTo(0, 1.7);
  expect(mean((value) => value * value)).toBeCloseTo(1 / 3, 1.7);
  expect(mean((value, index) => value * others[index])).toBeCloseTo(0, 1.7);
});

test("the product's check refuses a result left by an earlier run, and one with a term missing", async () => {
  const side = 32;
  const problem = new Product(side);
  const { a, b, c } = problem;
  const withTerms = (terms) =>
    problem.trial(() => {
      for (let index = 0; index < c.length; index++) {
        const column = index % side;
        c[index] = 0;
        for (let k = 0; k < terms; k++) c[index] += a[index - column + k] * b[k * side + column];
      }
    });
  await timeOnce(withTerms(side));
  await expect(timeOnce(problem.trial(() => {}))).rejects.toThrow("wrong result: c[0] is NaN");
  await expect(timeOnce(withTerms(side - 1))).rejects.toThrow("wrong result");
});

test("the check of an LU factorisation refuses a matrix that was left as it was", async () => {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
  const trial = new Lu(40).on(runtime);
  await timeOnce(trial).finally(() => runtime.close());
  await expect(timeOnce({ ...trial, run: () => {} })).rejects.toThrow("wrong result");
});

describeGpu("the check of a resident product", () => {
  test("refuses a result left by an earlier run", async () => {
    const runtime = await createRuntime({ gpus: [fastGpu], workers: 0, costs: false });
    onTestFinished(() => runtime.close());
    const trial = new ResidentProduct({ rows: 3, inner: 5, columns: 2, transposeB: true }, "f32", 8).on(runtime, 1);
    await timeOnce(trial);
    await expect(timeOnce({ ...trial, run: () => {} })).rejects.toThrow("wrong result");
  });
});

test("shapes are drawn log-uniformly, with transposes, and depend only on the seed", () => {
  const shapes = drawShapes(1, 1000, 2 ** 14);
  const extents = shapes.flatMap(({ rows, inner, columns }) => [rows, inner, columns]);
  const share = (items, holds) => items.filter(holds).length / items.length;
  expect(share(extents, (extent) => extent >= 1 && extent <= 2 ** 14)).toBe(1);
  expect(share(extents, (extent) => extent <= 2 ** 7)).toBeCloseTo(0.5, 1);
  expect(share(shapes, ({ transposeA, transposeB }) => transposeA && !transposeB)).toBeCloseTo(0.25, 1);
  expect(drawShapes(1, 40, 2 ** 14)).toEqual(shapes.slice(0, 40));
  expect(shapes).not.toContainEqual(drawShapes(2, 1, 2 ** 14)[0]);
});

test("the FFT pattern pairs columns at doubling distances", () => {
  const inputs = PATTERNS.FFT(4, 3).map(([, a, b]) => `${a}${b}`);
  expect(inputs.join(" ")).toBe("00 00 00 00 13 24 31 42 56 65 78 87");
});

test("METG is where the curve falls through 50%", () => {
  const curve = (...percents) => percents.map((percent, place) => [40 / 2 ** place, percent]);
  expect(halfEfficiencyPoint(curve(100, 60, 40))).toBe(15);
  expect(halfEfficiencyPoint(curve(100, 90))).toBe(20);
  expect(halfEfficiencyPoint(curve(40, 20))).toBeUndefined();
});
