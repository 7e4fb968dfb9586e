import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { JsonDocument } from "../src/graph/json-document.js";
import { loadGraph } from "../src/graph/load-graph.js";
import { graphJsonSchema } from "../src/graph/schema.js";
import { GraphFeeder } from "../src/graph/feeder.js";
import { InputError } from "../src/input-error.js";
import { body, folderWith, npy, slot } from "./support/command.js";
import shipped from "../graph.schema.json" with { type: "json" };

const ADD = {
  buffers: { x: slot("read"), y: slot("readwrite") },
  params: { a: { type: "i32", default: 1 } },
  cpu: body("add"),
};
const add = (x = "x", y = "y", more = {}) => ({ kernel: "add", buffers: { x, y }, ...more });
const loop = (ranges, ...tasks) => ({ for: ranges, tasks });
const tile = (at, shape = [2, 2]) => ({ buffer: "m", tile: shape, at });

function graphWith({ buffers = {}, kernels = {}, ...rest }) {
  const standard = { x: { data: [1, 2] }, y: { shape: [2] }, m: { shape: [3, 4] }, f: { count: 3, shape: [2] } };
  return { version: 1, buffers: { ...standard, ...buffers }, kernels: { add: ADD, ...kernels }, ...rest };
}

async function load(content) {
  const folder = folderWith({
    "graph.json": content,
    "kernels.mjs": "",
    "in/00.npy": npy("<i8", [1], BigInt64Array.of(-1n)),
  });
  return loadGraph(new JsonDocument(join(folder, "graph.json")), { verifyData: true });
}

async function problemsOf(content) {
  const error = await load(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  return error.problems;
}

test("graph.schema.json is current; `pnpm --filter @millrace/cli schema` rewrites it", () => {
  expect(shipped).toEqual(graphJsonSchema());
});

describe("JSON as people save it", () => {
  const text = JSON.stringify(graphWith({ description: "é", tasks: [add()] }), undefined, 2);
  test.each([
    ["a byte-order mark", `\ufeff${text}`],
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["UTF-16LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["two byte-order marks", `\ufeff\ufeff${text}`],
    ["UTF-16 with a one-byte line end", Buffer.concat([Buffer.from(`\ufeff${text}`, "utf16le"), Buffer.from("\n")])],
    ["Latin-1 in a comment", Buffer.concat([Buffer.from("// café\n", "latin1"), Buffer.from(text)])],
    ["comments", `// one\n${text.replace('"version"', '/* two */ "version"')} // three`],
    ["trailing commas", text.replaceAll(/(?<=[^[{])\n(?=\s*[\]}])/g, ",\n")],
  ])("%s", async (_, content) => {
    expect((await load(content)).document.value).toEqual(JSON.parse(text));
  });

  test.each([
    ["UTF-16LE without a mark", Buffer.from(text, "utf16le")],
    ["UTF-16BE without a mark", Buffer.from(text, "utf16le").swap16()],
    ["UTF-32", Buffer.from(Uint32Array.from(`\ufeff${text}`, (character) => character.codePointAt(0)).buffer)],
  ])("%s is refused, with the fix", async (_, content) => {
    await expect(load(content)).rejects.toThrow(/neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8/);
  });

  test.each([
    ['{"version": 1,\r\n "version": 1}', 2, 2, /duplicate key "version"/],
    ['{"version": 1\n "tasks": []}', 2, 2, /comma is missing/],
    ['{"version": 1, "tasks": [', 1, 26, /truncated/],
    ["{'version': 1}", 1, 2, /double quotes/],
    ['{"version": 1, "buffers": {"__proto__": {}}}', 1, 28, /reserved/],
    ['{"version": NaN}', 1, 13, /unexpected "NaN"/],
    ["", 1, 1, /empty/],
    ["[]", 1, 1, /expected an object/],
    ["[".repeat(100_000), 1, 101, /deeper than the limit of 100/],
  ])("case %#: $3", async (content, line, column, message) => {
    expect(await problemsOf(content)).toMatchObject([{ line, column, message: expect.stringMatching(message) }]);
  });
});

describe("each mistake is reported once, at its place", () => {
  const buffer = (b) => ({ buffers: { b } });
  const kernel = (changes) => ({ kernels: { add: { ...ADD, ...changes } } });
  const tasks = (...list) => ({ tasks: list });

  test.each([
    ["version", /expected 1, not 2/, { version: 2 }],
    ["output", /unknown key "output"; did you mean "outputs"/, { output: [] }],
    ['buffers["../b"]', /a name starts with a letter/, { buffers: { "../b": { shape: [] } }, outputs: ["../b"] }],
    ["buffers.b.shap", /did you mean "shape"/, buffer({ shap: [1] })],
    ["buffers.b.type", /unknown value "f3"; did you mean "f32"/, buffer({ type: "f3", shape: [1] })],
    ["buffers.b.type", /did you mean "f32"/, buffer({ type: "float32", shape: [1] })],
    ["tasks[0].for", /a loop is written/, tasks({ ...add(), for: { i: [0, 1] } })],
    ["buffers.b.shape[1]", /at least 0, not -1/, buffer({ shape: [1, -1] })],
    ["buffers.b.shape[0]", /a whole number, not 1.5/, buffer({ shape: [1.5] })],
    ["buffers.b.shape", /over the limit of 1 TiB/, buffer({ shape: [1e6, 1e6] })],
    ["buffers.b.count", /at most 10,000,000/, buffer({ shape: [1], count: 1e12 })],
    ["buffers.b", /needs "shape", "data" or "file"/, buffer({})],
    ["buffers.b.fill", /"data" or "fill", not both/, buffer({ data: [1], fill: 1 })],
    ["buffers.b.fill", /256 does not fit u8/, buffer({ type: "u8", shape: [1], fill: 256 })],
    ["buffers.b.shape", /does not match "data", which has 2 values/, buffer({ data: [1, 2], shape: [3] })],
    ["buffers.b.data[1]", /a list of 2 items/, buffer({ data: [[1, 2], [3]] })],
    ["buffers.b.data[1]", /1.5 does not fit i32/, buffer({ type: "i32", data: [1, 1.5] })],
    ["buffers.b.file", /01.npy: there is no such file/, buffer({ file: "in/{i:02}.npy", type: "i32", count: 1e6 })],
    ["buffers.b.file", /-1 at \[0\] does not fit u32/, buffer({ file: "in/00.npy", type: "u32" })],
    ["buffers.b.file", /has the shape \[1\], not \[2\]/, buffer({ file: "in/00.npy", type: "i32", shape: [2] })],
    ["kernels.add.buffers.x.access", /did you mean "read"/, kernel({ buffers: { x: slot("reed") } })],
    ["kernels.add.cpu.module", /no such file/, kernel({ cpu: { module: "absent.mjs" } })],
    ["kernels.add.gpu.each", /unknown buffer "yy"; did you mean "y"/, kernel({ gpu: { each: "yy", wgsl: "" } })],
    ["kernels.add.gpu", /either "wgsl" or "file"/, kernel({ gpu: { each: "y" } })],
    ["kernels.add", /z\.length/, kernel({ gpu: { wgsl: "fn main() {}", workgroups: ["z.length"] } })],
    ["kernels.add.gpu.entryPoint", /goes with "workgroups"/, kernel({ gpu: { each: "y", wgsl: "", entryPoint: "f" } })],
    [
      "kernels.add.gpu.bindings.yy",
      /unknown buffer "yy"/,
      kernel({ gpu: { each: "y", wgsl: "", bindings: { yy: [0, 0] } } }),
    ],
    ["kernels.add.cuda", /one of "source", "ptx" and "file"/, kernel({ cuda: { entry: "f", grid: [1], block: [1] } })],
    ["kernels.add.cuda.file", /no such file/, kernel({ cuda: { file: "a.cu", entry: "f", grid: [1], block: [1] } })],
    ["tasks[0].kernel", /unknown kernel "ad"; did you mean "add"/, tasks({ ...add(), kernel: "ad" })],
    ["tasks[0].kernel", /did you mean "linalg.matmul"/, tasks({ kernel: "matmul" })],
    ["tasks[0].kernel", /unknown kernel "constructor"/, tasks({ kernel: "constructor" })],
    ["tasks[0].kernal", /did you mean "kernel"/, tasks({ kernal: "add" })],
    ["tasks[0].buffers.x", /unknown buffer "xx"; did you mean "x"/, tasks(add("xx"))],
    ["tasks[0].buffers.x", /expected a string or an object, not 3/, tasks(add(3))],
    ["tasks[0].buffers", /needs the buffer "y"/, tasks({ kernel: "add", buffers: { x: "x" } })],
    ["tasks[0].buffers.Y", /did you mean "y"/, tasks({ kernel: "add", buffers: { x: "x", Y: "y" } })],
    [
      "tasks[0].buffers.x",
      /"x" of add must be f32, but "b" is u32/,
      { ...buffer({ type: "u32", data: 1 }), ...tasks(add("b")) },
    ],
    ["tasks[0].buffers.y", /"x" .* and "y" .* overlap/, tasks(add("m", tile([1, 1])))],
    ["tasks[0].buffers.x", /is a family/, tasks(add("f"))],
    ["tasks[0].buffers.x", /takes no index/, tasks(add("x[0]"))],
    ["tasks[0].buffers.x.at", /the grid of "m" is \[2, 2\]/, tasks(add(tile([0, 2])))],
    ["tasks[0].buffers.x.tile", /for each axis/, tasks(add(tile([0], [2])))],
    [
      "tasks[0].params.a",
      /is i32, so it must be a whole number .* not 0.5/,
      tasks(add("x", "y", { params: { a: 0.5 } })),
    ],
    [
      "tasks[0].params.a.expr",
      /unknown function "process.exit"/,
      tasks(add("x", "y", { params: { a: { expr: "process.exit(1)" } } })),
    ],
    ["tasks[0].on", /has no "gpu" body/, tasks(add("x", "y", { on: "gpu1" }))],
    ["tasks[0].after[0]", /earlier tasks only/, tasks(add("x", "y", { after: ["z"] }), add("x", "y", { id: "z" }))],
    ["tasks[1].id", /duplicate id "z"/, tasks(add("x", "y", { id: "z" }), add("x", "y", { id: "z" }))],
    [
      "tasks[0].buffers",
      /needs a square matrix, but a has shape \[3, 4\]/,
      tasks({ kernel: "linalg.cholesky", buffers: { a: "m" } }),
    ],
    ["tasks[0].tasks[0].buffers.x", /index 3 is out of range.*at i = 2/, tasks(loop({ i: [0, 9] }, add("f[i + 1]")))],
    ["tasks[0].tasks[0].buffers.x", /unknown loop variable "j"/, tasks(loop({ i: [0, 1] }, add("f[j]")))],
    [
      "tasks[0].tasks[0].priority",
      /not Infinity \(at i = 0/,
      tasks(loop({ i: [0, 1] }, add("x", "y", { priority: "1 / i" }))),
    ],
    ["tasks[0].for.j", /whole numbers \(at i = 1/, tasks(loop({ i: [0, 4], j: [0, "i / 2"] }, add()))],
    ["tasks[0].for.i", /step is 0/, tasks(loop({ i: [0, 4, 0] }, add()))],
    ["tasks[0].tasks[0].for.i", /already uses "i"/, tasks(loop({ i: [0, 1] }, loop({ i: [0, 1] }, add())))],
    ["tasks[0].for.i", /limit of 50,000,000 tasks/, tasks(loop({ i: [0, 1e15] }))],
    ["tasks[0].for.i", /limit of 50,000,000 tasks/, tasks(loop({ i: [0, 1e5], j: [0, 1e5], k: [0, 1e5] }, add()))],
    ["tasks[0].for.i", /limit of 50,000,000 tasks/, tasks(loop({ i: [0, 1e6], j: [0, "i"] }, add()))],
    [
      "tasks[0].params.tile",
      /tiles of 1 .* limit/,
      {
        ...buffer({ shape: [9999, 9999] }),
        ...tasks({ kernel: "linalg.cholesky", buffers: { a: "b" }, params: { tile: 1 } }),
      },
    ],
    ["outputs[1]", /index 3 is out of range/, { outputs: ["f", "f[3]"] }],
  ])("%s: %s", async (path, message, changes) => {
    expect(await problemsOf(graphWith(changes))).toMatchObject([{ path, message: expect.stringMatching(message) }]);
  });
});

test("a damaged graph is accepted or refused, and never crashes the checks", async () => {
  const reduce = { init: "add", combine: "add" };
  const whole = graphWith({
    settings: { n: 2, last: { expr: "f[0].length - 1" } },
    buffers: { s: { count: "n", shape: ["n + i", "f[i].length"], fill: "NaN" }, d: { data: ["n", "-Infinity"] } },
    kernels: { sum: { buffers: { t: { ...slot("accumulate"), reduce } }, gpu: { each: "t", wgsl: ["a", "b"] } } },
    tasks: [
      add("x", "y", { id: "one", on: "cpu", priority: 1 }),
      loop(
        { i: [0, 2], j: [0, { expr: "i + 1" }] },
        add("f[i]", tile(["i", "j"]), { after: ["one"], params: { a: { expr: "j" } } }),
      ),
      { kernel: "linalg.solve", buffers: { l: tile([0, 0]), b: "y" }, params: { tile: 1 } },
      {
        kernel: "array.copy",
        buffers: { source: { buffer: "d", tile: [1], at: [0], halo: [1], edge: "wrap" }, target: "y" },
        params: { from: ["last"] },
        timeout: "n",
      },
      { kernel: "array.fill", buffers: { buffer: "s[last]" }, params: { value: "Infinity" } },
    ],
    outputs: ["y", "f[1]"],
  });
  const pathsIn = (value, path) =>
    Object.entries(typeof value === "object" ? value : {}).flatMap(([key, inner]) => [
      [...path, key],
      ...pathsIn(inner, [...path, key]),
    ]);
  const junk = fc.constantFrom(
    undefined,
    null,
    true,
    0,
    -1,
    2.5,
    1e300,
    "",
    "i",
    "x",
    "sum",
    "toString",
    [],
    [null],
    [[]],
    {},
    { expr: 1 },
    { for: 1 },
  );
  const edit = fc.tuple(
    fc.constantFrom(...pathsIn(whole, [])),
    junk,
    fc.option(fc.constantFrom("constructor", "tasks", "kernel", "typ"), { freq: 2 }),
  );
  const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
    const graph = structuredClone(whole);
    for (const [path, value, otherKey] of edits) {
      const parent = path.slice(0, -1).reduce((outer, key) => outer?.[key], graph);
      if (typeof parent === "object" && parent) parent[otherKey ?? path.at(-1)] = structuredClone(value);
    }
    await load(graph).catch((error) => {
      if (!(error instanceof InputError)) throw error;
      expect(error.problems.map(({ message }) => message).join()).not.toMatch(/undefined|Cannot read|Invalid input/);
    });
  });
  await fc.assert(property, { seed: 5, numRuns: 1500 });
});

describe("submission", () => {
  /** What the graph asks of a runtime, call by call. */
  async function callsOf(changes, limit = Infinity) {
    const calls = [];
    const scope = {
      buffer: ({ name }) => (calls.push(`+${name}`), { name, dispose: () => calls.push(`-${name}`) }),
      submit: (_kernel, _buffers, _params, { id, after }) => {
        calls.push(after ? `${id} after ${after.map((task) => task.id).join(" ")}` : id);
        return { id };
      },
    };
    const onOutput = ({ name }) => calls.push(`output ${name}`);
    const feeder = new GraphFeeder(await load(graphWith(changes)), scope, onOutput);
    for (const _ of feeder.submitEach()) if (feeder.submitted === limit) break;
    return calls;
  }

  test("a buffer lives from its first use to its last", async () => {
    const tasks = [loop({ i: [0, 2] }, add("f[i]", "f[i + 1]", { id: "t" }))];
    expect((await callsOf({ tasks, outputs: ["f[1]", "x"] })).join(", ")).toBe(
      "+f[0], +f[1], t[0], -f[0], +f[2], t[1], output f[1], -f[1], -f[2], +x, output x, -x",
    );
  });

  test("a loop is unrolled only as far as it is taken", async () => {
    expect(await callsOf({ tasks: [loop({ i: [1e5, 0, -2] }, add())] }, 2)).toEqual([
      "+x",
      "+y",
      "add#0[100000]",
      "add#0[99998]",
    ]);
  });

  test("after means the repetitions within the current turn of the loops that both share", async () => {
    const inner = loop({ j: [0, "2 - i"] }, add("x", "y", { id: "a" }));
    const tasks = [
      loop({ i: [0, 3] }, inner, add("x", "y", { id: "b", after: ["a"] })),
      add("x", "y", { id: "c", after: ["b"] }),
    ];
    expect((await callsOf({ tasks })).filter((call) => call.includes("after"))).toEqual([
      "b[0] after a[0,0] a[0,1]",
      "b[1] after a[1,0]",
      "b[2] after ",
      "c after b[0] b[1] b[2]",
    ]);
  });
});
