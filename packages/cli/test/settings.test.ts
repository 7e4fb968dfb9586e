import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { safetensors, zip } from "../../formats/test/support/archives.js";
import { JsonDocument } from "../src/graph/json-document.js";
import { loadGraph } from "../src/graph/load-graph.js";
import { body, folderWith, millrace, npy, runJson, slot } from "./support/command.js";
import { mistakesOf } from "./support/mistakes.js";

const FILES = {
  "a0.npy": npy("<f4", [2, 3], new Float32Array(6)),
  "a1.npy": npy("<f4", [5, 3], new Float32Array(15)),
  "wide.npy": npy("<f8", [4], Float64Array.of(1, 2, 3, 4)),
  "both.npz": zip(
    [0, 1].map((i) => [`v${i}.npy`, npy("<i4", [1], Int32Array.of(i + 7))]),
    { deflate: true },
  ),
  "model.safetensors": safetensors([["fc.bias", "BF16", [2], Uint16Array.of(0x3f80, 0xc000)]]),
  "sparse.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 5\n3 1 6\n",
  "kernels.mjs": "export function put({ y }, { a, b, text, any }) { y.set([a, b, text.length, any.length]); }",
};
const PUT = {
  buffers: { y: slot("write", "f64") },
  params: { a: "f32", b: { type: "f64", default: "-Infinity" }, text: "string", any: "json" },
  cpu: body("put"),
};
const put = (params, more = {}) => ({
  settings: { huge: "Infinity" },
  buffers: { y: { type: "f64", shape: [4] } },
  kernels: { put: PUT },
  tasks: [{ kernel: "put", buffers: { y: "y" }, params: { a: 0, text: "NaN", any: "NaN", ...params }, ...more }],
  outputs: ["y"],
});
const project = (graph) => folderWith({ ...FILES, "graph.json": { version: 1, ...graph } });

async function buffersOf(graph, overrides) {
  const { buffers } = await loadGraph(new JsonDocument(join(project(graph), "graph.json")), overrides);
  return Object.fromEntries(buffers.map((each) => [each.name, { count: each.count, ...each.contentsOf(0) }]));
}

describe("expressions", () => {
  test("settings and buffers refer to each other in any order, and --set reaches all that follows", async () => {
    const graph = {
      settings: { twice: "2 * n", n: "a[1].shape[0]" },
      buffers: {
        b: { count: "a.count + 1", shape: ["twice", { expr: "c.length" }], fill: "n / 2" },
        c: { type: "i16", data: [1, "-n"] },
        a: { count: 2, file: "a{i}.npy" },
        d: { shape: ["b.shape[0]"] },
      },
    };
    expect(await buffersOf(graph)).toMatchObject({
      b: { count: 3, shape: [10, 2], source: { fill: 2.5 } },
      c: { source: { data: Int16Array.of(1, -5) } },
      d: { shape: [10] },
    });
    expect(await buffersOf(graph, { set: new Map([["n", 0]]) })).toMatchObject({ d: { shape: [0] } });
  });

  test("a loop variable called Infinity is still a loop variable", async () => {
    const task = { kernel: "array.fill", buffers: { buffer: "f[Infinity]" }, params: { value: 1 } };
    const tasks = [{ for: { Infinity: [0, 2] }, tasks: [task] }];
    expect(await mistakesOf({ buffers: { f: { count: 2, shape: [] } }, tasks })).toEqual([]);
  });

  const buffer = (b, settings = { n: 3 }) => ({ settings, buffers: { b, a: { count: 2, file: "a{i}.npy" } } });
  const chain = Object.fromEntries(Array.from({ length: 150 }, (_, i) => [`s${i}`, i === 149 ? 1 : `s${i + 1}`]));
  test.each([
    [/^buffers.b.shape\[0\]: expected a whole number, not 1.5 \(from "n \/ 2"\)$/, buffer({ shape: ["n / 2"] })],
    [
      /^buffers.b.shape: expected a list, not "a.shape"; give an expression for each axis/,
      buffer({ shape: "a.shape" }),
    ],
    [/^buffers.b.count: expected at least 0, not -1/, buffer({ shape: [], count: "2 - n" })],
    [/^buffers.b.shape: .* over the limit of 1 TiB/, buffer({ shape: ["n", "n"] }, { n: 1e6 })],
    [/^buffers.b.shape\[0\]: unknown setting "size"; did you mean "sizes"/, buffer({ shape: ["size"] }, { sizes: 1 })],
    [/^buffers.b.shape\[0\]: unknown buffer "aa"/, buffer({ shape: ["aa.length"] })],
    [/^buffers.b.shape\[0\]: "a" has members of \[2, 3\] and \[5, 3\]/, buffer({ shape: ["a.shape[0]"] })],
    [/^buffers.b.shape\[0\]: the index 2 is out of range/, buffer({ shape: ["a[2].length"] })],
    [/: there is no a\[0\].shape\[2\]: "a\[0\]" has the shape \[2, 3\]$/, buffer({ shape: ["a[0].shape[2]"] })],
    [/^buffers.b.shape\[0\]: this needs "n", which is defined through/, buffer({ shape: ["n"] }, { n: "b.length" })],
    [/: a "-" subtracts, so "my-x" needs/, { buffers: { "my-x": { data: [1] }, y: { shape: ["2 * my-x.length"] } } }],
    [/^settings.s99: .* chain of over 100/, { settings: chain }],
    [/^settings.n: expected a finite number, not Infinity/, buffer({ shape: ["n"] }, { n: "1 / 0" })],
    [/^settings.n: expected a number or a string or an object, not true/, buffer({ shape: ["n"] }, { n: true })],
    [/^settings.a-b: .* only letters, digits and "_"/, { settings: { "a-b": 1 } }],
    [/^settings.NaN: .* cannot name a setting/, { settings: { NaN: 1 } }],
    [/^tasks\[0\].for.n: a setting already has/, { settings: { n: 1 }, tasks: [{ for: { n: [0, 1] }, tasks: [] }] }],
    [/^tasks\[0\].timeout: expected more than 0, not 0$/, put({}, { timeout: "y.length - 4" })],
    [/^buffers.b.fill: NaN does not fit i32/, buffer({ type: "i32", shape: [], fill: "NaN" })],
    [/^buffers.b.fill: expected a finite number, not NaN/, buffer({ shape: [], fill: "0 / 0" })],
    [/^buffers.b.data\[1\]: unknown name "nan"; write "NaN"/, buffer({ data: [1, "nan"] })],
    [/^buffers.b.data\[0\]: -129 does not fit i8/, buffer({ type: "i8", data: [-129] })],
    [/^tasks\[0\].params.any: expected a finite number/, put({ any: { expr: "huge" } })],
    [/^buffers.b: .* or else --input b=FILE$/, buffer({ type: "f32" })],
    [/^buffers.b.shape\[0\]: .* not 2.5 .* \(at i = 1\)$/, buffer({ count: 2, shape: ["a[i].shape[0] / 2"] })],
    [/^buffers.b.shape\[0\]: unexpected "1"/, buffer({ shape: ["a[0 1].length"] })],
    [
      /^buffers.b.file: a1.npy has the shape \[5, 3\], not \[3, 3\]/,
      buffer({ count: 2, file: "a{i}.npy", shape: ["2 + i", 3] }),
    ],
    [/^buffers.b.key: a key goes with "file"/, buffer({ shape: [1], key: "a" })],
    [/^buffers.b.file: .*"v0", "v1"/, buffer({ file: "both.npz" })],
    [/^buffers.b.file: .*"v2".*"v0", "v1"/, buffer({ file: "both.npz", key: "v2" })],
  ])("%s", async (mistake, graph) => {
    expect(await mistakesOf(graph, FILES)).toEqual([expect.stringMatching(mistake)]);
  });

  test("a sparse matrix that is too large to be dense is told of CSR", async () => {
    const files = { "m.mtx": "%%MatrixMarket matrix coordinate real general\n1000000 1000000 1\n1 1 1\n" };
    expect(await mistakesOf({ buffers: { m: { file: "m.mtx" } } }, files)).toEqual([
      expect.stringMatching(/over the limit of 1 TiB .* give it as CSR$/),
    ]);
  });

  const inLoop = (task) => ({ tasks: [{ for: { i: [0, 4] }, tasks: [task] }] });
  const fillWith = (value, target = "a[0]") => ({
    kernel: "array.fill",
    buffers: { buffer: target },
    params: { value },
  });
  test.each([
    ["settings.n", "", { settings: { n: "a[1 + 1].length" } }],
    ["outputs[0]", "", { outputs: ["a[a[1 + 1].length]"] }],
    ["buffers.b.shape[0]", " (at i = 2)", buffer({ count: 4, shape: ["a[i].length"] })],
    ["tasks[0].tasks[0].for.j[1]", " (at i = 2)", inLoop({ for: { j: [0, "a[i].length"] }, tasks: [] })],
    ["tasks[0].tasks[0].params.value.expr", " (at i = 2)", inLoop(fillWith({ expr: "a[i].length" }))],
    ["tasks[0].tasks[0].buffers.buffer", " (at i = 2)", inLoop(fillWith(1, "a[0 * a[i].length]"))],
  ])("a computed index that is out of range in %s is one mistake, with its turn", async (path, turn, graph) => {
    expect(await mistakesOf({ ...buffer({ shape: [] }), ...graph }, FILES)).toEqual([
      `${path}: the index 2 is out of range: "a" has the members 0 to 1${turn}`,
    ]);
  });

  test("a bare NaN is told how to be written", () => {
    const folder = folderWith({ g: '{ "fill": -Infinity }' });
    expect(() => new JsonDocument(join(folder, "g"))).toThrow(
      expect.objectContaining({
        problems: [expect.objectContaining({ message: expect.stringMatching(/in double quotes/) })],
      }),
    );
  });
});

describe("--input", () => {
  const replace = (x, file = "wide.npy") =>
    buffersOf({ buffers: { x } }, { input: new Map([["x", join(project({}), file)]]) });

  test.each([
    [{ data: [1] }, "f32"],
    [{ type: "u8", file: "absent.npy", key: "old" }, "u8"],
    [{ shape: [4], fill: 7 }, "f32"],
    [{ file: "a0.npy" }, "f64"],
    [{}, "f64"],
  ])("%j becomes %s from the file", async (x, type) => {
    expect((await replace(x)).x).toMatchObject({ type, shape: [4], source: { file: expect.stringMatching(/wide/) } });
  });

  const refusal = (text) => ({ problems: [{ message: expect.stringMatching(text) }] });
  test.each([
    ["both.npz", {}, /"v0", "v1"; choose an array with --key x=KEY$/],
    ["both.npz:v0", {}, /no such file; choose an array with --key x=KEY$/],
    ["sparse.mtx", { key: "old" }, /or the dense matrix with --key x=$/],
    ["absent.npz", {}, /no such file$/],
  ])("%s in place of %j is told of --key where that helps", async (file, x, text) => {
    await expect(replace(x, file)).rejects.toMatchObject(refusal(text));
  });

  test("a member is told to name its family", async () => {
    const replacing = buffersOf({ buffers: { x: { count: 2 } } }, { input: new Map([["x[0]", "a0.npy"]]) });
    await expect(replacing).rejects.toThrow('a whole family, not the member "x[0]"');
  });

  test("a family takes a pattern, and a declared shape still holds", async () => {
    await expect(replace({ count: 2, shape: [2, 3] }, "a{i}.npy")).rejects.toMatchObject({
      problems: [{ message: expect.stringMatching(/^--input x: .*a1.npy has the shape \[5, 3\], not \[2, 3\]$/) }],
    });
  });
});

describe.concurrent("the command", () => {
  test("NaN and the infinities reach data, fills and parameters, and stay text in strings and JSON", async () => {
    const graph = put({ a: { expr: "-huge" } });
    graph.buffers = {
      ...graph.buffers,
      z: { type: "f64", shape: [4] },
      half: { type: "f16", data: ["NaN", "Infinity", "-Infinity", 1] },
      filled: { shape: [1], fill: "-Infinity" },
      narrow: { type: "u16", data: [65535, 1] },
    };
    graph.tasks.push({ ...put({ a: "NaN", b: "Infinity" }).tasks[0], buffers: { y: "z" } });
    expect((await runJson(project({ ...graph, outputs: Object.keys(graph.buffers) }))).values).toEqual({
      y: ["-Infinity", "-Infinity", 3, 3],
      z: ["NaN", "Infinity", 3, 3],
      half: ["NaN", "Infinity", "-Infinity", 1],
      filled: ["-Infinity"],
      narrow: [65535, 1],
    });
  });

  test("key chooses an array: in the file, for each member, for an input, and by --key", async () => {
    const buffers = {
      members: { count: 2, file: "both.npz", key: "v{i}" },
      indptr: { file: "absent.npz", key: "indptr" },
      bias: { type: "f32" },
      dense: { file: "sparse.mtx", key: "data" },
    };
    const inputs = ["--input", "indptr=sparse.mtx", "--input", "bias=model.safetensors"];
    const folder = project({ buffers, outputs: Object.keys(buffers) });
    expect((await runJson(folder, ...inputs, "--key", "bias=fc.bias", "--key", "dense=")).values).toEqual({
      "members[0]": [7],
      "members[1]": [8],
      indptr: [0, 1, 1, 2],
      bias: [1, -2],
      dense: [0, 5, 0, 0, 0, 0, 6, 0, 0],
    });
  });

  test("results and loops follow members of differing sizes", async () => {
    const row = { buffer: "y[j]", tile: [1], at: ["row"] };
    const fill = {
      kernel: "array.fill",
      buffers: { buffer: row },
      params: { value: { expr: "a[ 1 - j ].length + row" } },
    };
    const folder = project({
      buffers: { a: { count: 2, file: "a{i}.npy" }, y: { count: "a.count", shape: ["a[i].shape[0]"] } },
      tasks: [{ for: { j: [0, "a.count"], row: [0, "y[j].length"] }, tasks: [fill] }],
      outputs: ["y"],
    });
    expect((await runJson(folder)).values).toEqual({ "y[0]": [15, 16], "y[1]": [6, 7, 8, 9, 10] });
  });

  const SCALE = {
    settings: { side: 4, gain: 1, offset: 0 },
    buffers: { x: { data: [1] }, y: { shape: ["x.length"] } },
    kernels: {
      scale: {
        buffers: { x: slot("read"), y: slot("write"), spare: { ...slot("scratch"), shape: ["side - offset"] } },
        params: { gain: { type: "f32", default: { expr: "gain" } } },
        gpu: {
          wgsl: [
            "override offset: f32;",
            "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {",
            "  y[id.x] = params.gain * x[id.x] + offset * f32(arrayLength(&spare));",
            "}",
          ],
          workgroups: ["min(side, y.length)"],
          constants: { offset: "offset" },
        },
      },
    },
    tasks: [{ for: { i: [0, "x.length"] }, tasks: [{ id: "t", kernel: "scale", buffers: { x: "x", y: "y" } }] }],
    outputs: ["y"],
  };

  test("run puts settings into a kernel's expressions, constants and defaults", async () => {
    const flags = ["--input", "x=wide.npy", "--set", "gain=3", "--set", "offset=-1", "--set", "gain=1e1"];
    expect((await runJson(project(SCALE), ...flags)).values).toEqual({ y: [5, 15, 25, 35] });
  });

  test.each([
    ["validate", "4 tasks"],
    ["graph", '"t[2]" -> "t[3]"'],
    ["simulate", "Simulated: 4 tasks"],
  ])("%s takes --input, relative to the current folder", async (command, expected) => {
    const folder = folderWith({ ...FILES, "graphs/g.json": { version: 1, ...SCALE } });
    const { stdout, stderr } = await millrace(
      folder,
      command,
      "graphs/g.json",
      "--input",
      "x=wide.npy",
      "--set",
      "gain=2",
    );
    expect(stdout, stderr).toContain(expected);
  });

  test.each([
    [["run", "graph.json", "--set", "gian=2"], /--set for graph.json: unknown setting "gian"; did you mean "gain"/],
    [["run", "graph.json", "--input", "z=wide.npy"], /--input for graph.json: unknown buffer "z"/],
    [["run", "graph.json", "--set", "gain="], /Expected a number such as/],
    [["run", "graph.json", "--input", "wide.npy"], /Expected a name, "=" and a value/],
    [["simulate", "workflow.json", "--set", "n=1"], /is a workflow, and --set/],
  ])("%j is refused", async (args, message) => {
    const folder = folderWith({ "graph.json": { version: 1, ...SCALE }, "workflow.json": { task_graph: {} } });
    expect(await millrace(folder, ...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });
});
