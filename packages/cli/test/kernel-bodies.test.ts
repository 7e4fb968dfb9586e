import { expect, test } from "vitest";
import { Findings } from "../src/graph/json-location.js";
import { KernelTable } from "../src/graph/kernels.js";
import { body, folderWith, runJson, slot } from "./support/command.js";
import { mistakesOf } from "./support/mistakes.js";

const SHADER = `\ufeffoverride SCALE = 1.0;\r
@group(1) @binding(0) var<storage> x: f32;\r
@group(1) @binding(1) var<storage, read_write> result: f32;\r
@compute @workgroup_size(1) fn clear() { result = 0; }\r
@compute @workgroup_size(1) fn scale() { result = SCALE * x; }`;

test("an existing shader runs from its file, on the CPU if its task says so", async () => {
  const gpu = {
    file: "k.wgsl",
    workgroups: [1],
    entryPoint: "scale",
    constants: { SCALE: 3 },
    bindings: { y: [1, 1] },
  };
  const graph = {
    version: 1,
    buffers: { x: { data: [3] }, y: { shape: [1] } },
    kernels: { k: { buffers: { y: slot("write"), x: slot("read") }, gpu } },
    tasks: [{ kernel: "k", buffers: { x: "x", y: "y" }, on: "cpu" }],
    outputs: ["y"],
  };
  expect(await runJson(folderWith({ "graph.json": graph, "k.wgsl": SHADER }))).toMatchObject({
    status: 0,
    values: { y: [9] },
  });
});

test.for([
  [{ source: ["one", "two"] }, { source: "one\ntwo" }],
  [{ ptx: "inline" }, { ptx: "inline" }],
  [{ file: "k.cu" }, { source: "C++" }],
  [{ file: "k.ptx" }, { ptx: "PTX" }],
])("a cuda body takes its code from %j", ([given, expected]) => {
  const kernels = { k: { buffers: { y: slot("write") }, cuda: { ...given, entry: "k", grid: [1], block: [1] } } };
  const folder = folderWith({ "k.cu": "C++", "k.ptx": "PTX" });
  const { root } = new Findings();
  const { kernel, bodies } = new KernelTable(kernels, root, folder).find("k", root);
  expect([kernel.program.cuda, bodies]).toEqual([
    { ...expected, entry: "k" },
    { cpu: false, gpu: true },
  ]);
});

test("a slot takes each of the types that it lists", async () => {
  const buffers = { x: { access: "readwrite", type: ["f32", "f64"] } };
  const graph = {
    version: 1,
    buffers: { single: { data: [1] }, double: { type: "f64", data: [1] } },
    kernels: { nudge: { buffers, gpu: { each: "x", wgsl: "x[i] += x_type(1e-10);" } } },
    tasks: ["single", "double"].map((x) => ({ kernel: "nudge", buffers: { x } })),
    outputs: ["single", "double"],
  };
  expect(await runJson(folderWith({ "graph.json": graph }))).toMatchObject({
    status: 0,
    values: { single: [1], double: [1 + 1e-10] },
  });
});

const shaped = (access, ...shape) => ({ ...slot(access), shape });

test.each([
  [{ x: "wide", y: "two" }, []],
  [{ x: "wide", y: "three" }, [/^tasks\[0\].buffers.y: .*"three".*"wide"|"wide".*"three"/]],
  [{ x: "tall", y: "three" }, [/^tasks\[0\].buffers.x: .*"tall"/]],
  [{ x: "wide" }, [/^tasks\[0\].buffers: .* needs the buffer "y"/]],
])("%j is held to the slots' shapes, where a setting fixes an extent", async (given, mistakes) => {
  const graph = {
    settings: { width: 3 },
    buffers: { wide: { shape: [2, 3] }, tall: { shape: [3, 2] }, two: { shape: [2] }, three: { shape: [3] } },
    kernels: {
      k: {
        buffers: { x: shaped("read", "...", "m", "width"), y: shaped("write", "...", "m") },
        gpu: { wgsl: "", workgroups: ["m * width"] },
      },
    },
    tasks: [{ kernel: "k", buffers: given }],
  };
  expect(await mistakesOf(graph)).toEqual(mistakes.map((mistake) => expect.stringMatching(mistake)));
});

test("concurrency lets the calls of a body wait for each other on one worker", async () => {
  const module = `let arrived = 0, open;
const gate = new Promise((resolve) => (open = resolve));
export async function meet({ y }) { if (++arrived === 3) open(); await gate; y[0] = arrived; }`;
  const graph = {
    version: 1,
    settings: { n: 3 },
    buffers: { y: { count: "n", shape: [1] } },
    kernels: { meet: { buffers: { y: slot("write") }, cpu: body("meet"), concurrency: "n" } },
    tasks: [{ for: { i: [0, "n"] }, tasks: [{ kernel: "meet", buffers: { y: "y[i]" } }] }],
    outputs: ["y"],
  };
  const { values } = await runJson(folderWith({ "graph.json": graph, "kernels.mjs": module }));
  expect(Object.values(values)).toEqual([[3], [3], [3]]);
});
