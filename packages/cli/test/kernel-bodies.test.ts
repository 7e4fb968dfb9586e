import { expect, test } from "vitest";
import { Findings } from "../src/graph/json-location.js";
import { KernelTable } from "../src/graph/kernels.js";
import { folderWith, runJson, slot } from "./support/command.js";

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
