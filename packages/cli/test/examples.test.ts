import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeGpu, fastGpu } from "../../../test/support/gpu.js";
import { CPU_ONLY, EXAMPLES, folderWith, millrace, npy, readNpy } from "./support/command.js";

const lastDigits = Array(10).fill(0);
for (let row = 0; row < 1000; row++) for (let column = 0; column < 1000; column++) lastDigits[(row * column) % 10]++;

const PLATE = Array.from({ length: 5 }, (_, row) => [0, 0, row === 1 ? 4096 : 0, 0, 0, row === 4 ? 8192 : 0]);

/** The stencil of stencil.json, on a whole plate. With eighths of whole numbers, a few steps are exact in f32. */
function diffused(plate, steps) {
  if (steps === 0) return plate;
  const next = plate.map((values, row) =>
    values.map((value, column) => {
      const around = [plate[row - 1]?.[column], plate[row + 1]?.[column], values[column - 1], values[column + 1]];
      return value / 2 + around.reduce((sum, other) => sum + (other ?? value), 0) / 8;
    }),
  );
  return diffused(next, steps - 1);
}

const RESULTS = {
  "saxpy.json": [3, 5, 7],
  "springs.json": [1, 2, 3, 4, 5].map((value) => expect.closeTo(value, 4)),
  "fit.json": [2, 20, 9.8].map((value) => expect.closeTo(value, 4)),
  "heat.json": [1, 8, 28, 56, 70, 56, 28, 8, 1],
  "digits.json": lastDigits,
  "stencil.json": diffused(PLATE, 4).flat(),
  "kmeans.json": [1, 1, 10, 2, 5, 8],
  "peaks.json": [12, 7],
};

function testExamples(flags, device) {
  test.concurrent.each(Object.entries(RESULTS))("%s", async (name, expected) => {
    const { status, stdout, stderr } = await millrace(EXAMPLES, "run", name, "--json", ...flags);
    expect(status, stderr).toBe(0);
    const { outputs, tasks, devices } = JSON.parse(stdout);
    expect(outputs.at(-1).values).toEqual(expected);
    expect(devices.find(({ id }) => id === device).tasks).toBe(tasks.done);
  });

  test.concurrent("stencil.json takes its sizes from its input", async () => {
    const plate = Array.from({ length: 23 }, (_, row) =>
      Array.from({ length: 9 }, (__, column) => (row * column) % 11),
    );
    const folder = folderWith({ "p.npy": npy("<f4", [23, 9], Float32Array.from(plate.flat())) });
    const changes = ["--input", "plate=p.npy", "--set", "side=4", "--set", "steps=3", "--out", "."];
    const { status, stderr } = await millrace(folder, "run", join(EXAMPLES, "stencil.json"), ...changes, ...flags);
    expect(status, stderr).toBe(0);
    expect(readNpy(join(folder, "result.npy")).values).toEqual(diffused(plate, 3).flat());
  });

  test.concurrent("kmeans.json takes its sizes from its input", async () => {
    // Point p is near corner p % 4 of a box. Within a cluster, the offsets cancel out.
    const corners = [0, 1, 2, 3].map((corner) => [0, 1, 2].map((axis) => (axis === corner ? 100 : 0)));
    const points = Array.from({ length: 60 }, (_, p) => corners[p % 4].map((value) => value + (p % 5) - 2));
    const folder = folderWith({ "p.npy": npy("<f8", [60, 3], Float64Array.from(points.flat())) });
    const changes = ["--input", "points=p.npy", "--set", "k=4", "--set", "rows=25", "--set", "steps=2"];
    const { stdout, stderr } = await millrace(
      folder,
      "run",
      join(EXAMPLES, "kmeans.json"),
      "--json",
      ...changes,
      ...flags,
    );
    expect(stdout, stderr).not.toBe("");
    const { centres, labels } = Object.fromEntries(JSON.parse(stdout).outputs.map((output) => [output.name, output]));
    expect(centres).toMatchObject({ shape: [4, 3], values: corners.flat().map((value) => expect.closeTo(value, 4)) });
    expect(labels.values).toEqual(points.map((_, p) => p % 4));
  });
}

describe("the example graphs on the CPU", () => testExamples(CPU_ONLY, "cpu"));
describeGpu("the example graphs on a GPU", () =>
  testExamples(["--gpus", `${fastGpu}`, "--workers", "0", "--no-costs"], "gpu0"),
);

test("every example is run here or simulated", () => {
  const graphs = readdirSync(EXAMPLES).filter((name) => name.endsWith(".json"));
  expect(graphs.sort()).toEqual([...Object.keys(RESULTS), "product.json"].sort());
});

test("the manual's first graph is the first example", () => {
  const manual = readFileSync(join(EXAMPLES, "../../docs/graph-file.md"), "utf8");
  const example = JSON.parse(readFileSync(join(EXAMPLES, "saxpy.json"), "utf8"));
  expect(JSON.parse(/```json\n(.*?)```/s.exec(manual)[1])).toEqual({
    ...example,
    $schema: undefined,
    description: undefined,
  });
});

test("a product of files, in tiles, under a budget smaller than its operands", async () => {
  const [rows, inner, columns] = [150, 130, 70];
  const a = Float32Array.from({ length: rows * inner }, (_, at) => (at % 7) - 3);
  const b = Float32Array.from({ length: inner * columns }, (_, at) => (at % 11) - 5);
  const graph = {
    version: 1,
    buffers: { a: { file: "a.npy" }, b: { file: "b.npy" }, c: { shape: [rows, columns] } },
    tasks: [{ kernel: "linalg.matmul", buffers: { a: "a", b: "b", c: "c" }, params: { tile: 32 } }],
    outputs: ["c"],
  };
  const folder = folderWith({
    "g.json": graph,
    "a.npy": npy("<f4", [rows, inner], a),
    "b.npy": npy("<f4", [inner, columns], b),
  });
  const { status, stderr } = await millrace(
    folder,
    "run",
    "g.json",
    ...CPU_ONLY,
    "--host-memory",
    "32KiB",
    "--out",
    ".",
  );
  expect(status, stderr).toBe(0);
  const expected = Array(rows * columns).fill(0);
  for (let at = 0; at < expected.length; at++) {
    for (let k = 0; k < inner; k++)
      expected[at] += a[Math.floor(at / columns) * inner + k] * b[k * columns + (at % columns)];
  }
  expect(readNpy(join(folder, "c.npy"))).toEqual({ header: expect.stringContaining("(150, 70)"), values: expected });
});
