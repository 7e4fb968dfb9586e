import { expect, test } from "vitest";
import { folderWith, millrace, runJson, slot } from "./support/command.js";
import { mistakesOf } from "./support/mistakes.js";

const BUFFERS = { x: { data: [1, 2, 3, 4, 5, 6] }, y: { count: 4, shape: [5] } };
const KERNELS = { take: { buffers: { from: slot("read"), to: slot("write") }, gpu: { each: "to", wgsl: "" } } };
const tile = (at, options = {}) => ({ buffer: "x", tile: [3], at: [at], ...options });
const copy = (source, target, id?) => ({ id, kernel: "array.copy", buffers: { source, target } });
const take = (from, to) => ({ kernel: "take", buffers: { from, to } });
const project = (...tasks) =>
  folderWith({ "graph.json": { version: 1, settings: { r: 1 }, buffers: BUFFERS, tasks, outputs: ["y"] } });

test.concurrent("tiles of one shape keep their own halos and edges", async () => {
  const folder = project(
    copy(tile(0, { halo: 1 }), "y[0]"),
    copy(tile(0, { halo: "r", edge: "clamp" }), "y[1]"),
    copy(tile(0, { halo: ["r"], edge: "wrap" }), "y[2]"),
    copy(tile(0), "y[3]"),
  );
  expect(Object.values((await runJson(folder)).values)).toEqual([
    [0, 1, 2, 3, 4],
    [1, 1, 2, 3, 4],
    [6, 1, 2, 3, 4],
    [1, 2, 3, 0, 0],
  ]);
});

test.concurrent("a halo is drawn as depending on its neighbour", async () => {
  const folder = project(copy(tile(0), tile(1), "right"), copy(tile(0, { halo: 1 }), "y[0]", "left"));
  expect((await millrace(folder, "graph", "graph.json")).stdout).toContain('"right" -> "left"');
});

test.each([
  [
    /from.halo: the halo .* not -1 \(at i = 2\)$/,
    { for: { i: [0, 3] }, tasks: [take(tile(0, { halo: "1 - i" }), "y[0]")] },
  ],
  [/from.halo: the halo .* not \[ ?1, 1 ?\]/, take(tile(0, { halo: [1, 1] }), "y[0]")],
  [/from.halo\[0\]: unknown setting "r"/, take(tile(0, { halo: ["r"] }), "y[0]")],
  [/from.edge: .* without a halo/, take(tile(0, { edge: "wrap" }), "y[0]")],
  [/from.edge: unknown value "clamped"; did you mean "clamp"/, take(tile(0, { halo: 1, edge: "clamped" }), "y[0]")],
  [/buffers.to: .*halo/, take("y[0]", tile(0, { halo: 1 }))],
  [/buffers.to: .* overlap/, take(tile(0, { halo: 1 }), tile(1))],
  [/buffers.target: a tile with a halo is read-only/, copy("y[0]", tile(0, { halo: 1 }))],
  [/buffers: cannot copy "x\[0\]\+halo" \(f32 \[7\]\)/, copy(tile(0, { halo: 2 }), "y[0]")],
])("%s", async (mistake, task) => {
  const graph = { buffers: BUFFERS, kernels: KERNELS, tasks: [task] };
  expect(await mistakesOf(graph)).toEqual([expect.stringMatching(mistake)]);
});
