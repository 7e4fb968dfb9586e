import { describe, expect, test } from "vitest";
import { body, folderWith, millrace, runJson, slot } from "./support/command.js";
import { mistakesOf } from "./support/mistakes.js";

const BUFFERS = {
  x: { data: [1, 2, 3, 4] },
  y: { shape: [4] },
  m: { shape: [2, 3] },
  bytes: { type: "i8", shape: [4] },
};
const copy = (source, target, params, more = {}) => ({
  kernel: "array.copy",
  buffers: { source, target },
  params,
  ...more,
});
const fill = (buffer, value, more = {}) => ({ kernel: "array.fill", buffers: { buffer }, params: { value }, ...more });
const half = (buffer, at) => ({ buffer, tile: [2], at: [at] });
const loop = (end, ...tasks) => ({ for: { i: [0, end] }, tasks });

function project(...tasks) {
  const kernels = { fail: { buffers: { y: slot("write") }, cpu: body("fail") } };
  return folderWith({
    "graph.json": { version: 1, buffers: BUFFERS, kernels, tasks, outputs: Object.keys(BUFFERS) },
    "kernels.mjs": 'export function fail() { throw new Error("no"); }',
  });
}

describe.concurrent("array.copy and array.fill", () => {
  test("do what the library's calls do, on buffers, tiles and blocks that overlap", async () => {
    const folder = project(
      copy("x", "y", {}, { on: "cpu", priority: 1, timeout: 60_000 }),
      copy("x", "x", { to: [1], shape: ["x.length - 1"] }),
      fill(half("y", 1), "-Infinity"),
      loop(2, fill({ buffer: "m", tile: [1, 3], at: ["i", 0] }, { expr: "i + 5" })),
      copy("m", "m", { from: [1, { expr: "2" }] }),
      fill("bytes", -128),
    );
    expect((await runJson(folder)).values).toEqual({
      x: [1, 1, 2, 3],
      y: [1, 2, "-Infinity", "-Infinity"],
      m: [6, 5, 5, 6, 6, 6],
      bytes: [-128, -128, -128, -128],
    });
  });

  test("are skipped after a task that failed, and so is what comes after them", async () => {
    const folder = project(
      { id: "bad", kernel: "fail", buffers: { y: "y" } },
      fill("m", 1, { id: "next", after: ["bad"] }),
      fill("bytes", 1, { after: ["next"] }),
    );
    const { status, report, values } = await runJson(folder);
    expect({ status, errors: report.errors.length, values }).toEqual({
      status: 1,
      errors: 1,
      values: { x: [1, 2, 3, 4] },
    });
  });

  test("are called by their id when they fail", async () => {
    const buffers = { x: { type: "i8", file: "x.mtx" }, y: { type: "i8", shape: [2, 1] } };
    const folder = folderWith({
      "graph.json": { version: 1, buffers, tasks: [loop(1, copy("x", "y", {}, { id: "load" }))], outputs: ["y"] },
      "x.mtx": "%%MatrixMarket matrix array real general\n1 1\n0.5\n",
    });
    const { status, stderr } = await millrace(folder, "run", "graph.json", "--gpus", "none");
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('task "load[0]/copy"') });
  });

  test("are drawn with their dependencies, and simulated", async () => {
    const folder = project(
      fill("x", 1, { id: "a" }),
      copy("x", "y", {}, { id: "b" }),
      { id: "c", kernel: "fail", buffers: { y: "x" } },
      fill("m", 1, { id: "d", after: ["a"] }),
    );
    for (const flags of [[], ["--expand"]]) {
      const { stdout } = await millrace(folder, "graph", "graph.json", ...flags);
      expect(stdout).toContain("array.copy");
      expect(stdout.match(/".*->.*"/g)).toEqual(expect.arrayContaining(['"a" -> "b"', '"b" -> "c"', '"a" -> "d"']));
    }
    expect(await millrace(folder, "simulate", "graph.json")).toMatchObject({ status: 0, stderr: "" });
  });
});

test.each([
  [/^tasks\[0\].buffers: cannot copy "x" \(f32 \[4\]\) to "bytes" \(i8 \[4\]\): their types/, copy("x", "bytes")],
  [/^tasks\[0\].buffers: .* does not lie inside "y\[1\]"$/, copy("x", half("y", 1))],
  [
    /tasks\[0\].params: .* at \[3\] does not lie inside "y" \(at i = 3\)$/,
    loop(4, copy(half("x", 0), "y", { to: ["i"] })),
  ],
  [/^tasks\[0\].params: from\[0\] must be a whole number/, copy("x", "y", { from: [0.5] })],
  [/^tasks\[0\].params.from: expected a list/, copy("x", "y", { from: 1 })],
  [/^tasks\[0\].params.to\[0\]: unknown setting "n"/, copy("x", "y", { to: ["n"] })],
  [/^tasks\[0\].buffers.target.at: .* the grid of "y"/, copy("x", half("y", 2))],
  [/^tasks\[0\].buffers.target: unknown buffer "z"/, copy("x", "z")],
  [/^tasks\[0\].params.value: cannot fill "bytes": 128 does not fit i8/, fill("bytes", 128)],
  [/^tasks\[0\].params.value: cannot fill "bytes": NaN does not fit i8/, fill("bytes", "NaN")],
  [/^tasks\[0\].params.value: cannot fill "x": 1e\+39 is too large for f32/, fill("x", 1e39)],
  [/^tasks\[0\].params.value: expected a finite number/, fill("x", { expr: "1 / 0" })],
  [/^tasks\[0\].params: .* needs the parameter "value"/, fill("x")],
])("%s", async (mistake, task) => {
  expect(await mistakesOf({ buffers: BUFFERS, tasks: [task] })).toEqual([expect.stringMatching(mistake)]);
});
