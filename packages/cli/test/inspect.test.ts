import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { allGpus } from "../../../test/support/gpu.js";
import { LIMITS } from "../src/graph/limits.js";
import { createProgram } from "../src/program.js";
import { toDot, toMermaid } from "../src/terminal/diagram.js";
import { body, EXAMPLES, folderWith, millrace, slot } from "./support/command.js";

const HOSTILE = 'a" ] } <b>&amp;\\N\n\x1b[2J';
const copy = (id, from, to, more = {}) => ({ id, kernel: "copy", buffers: { from, to }, ...more });
const half = (at) => ({ buffer: "m", tile: [1, 2], at: [at, 0] });

/** Its module leaves a file behind if it is ever loaded. */
function project(tasks, files = {}) {
  const graph = {
    version: 1,
    buffers: { x: { data: [1, 2] }, y: { shape: [2] }, m: { shape: [2, 2] }, c: { shape: [2, 2] } },
    kernels: { copy: { buffers: { from: slot("read"), to: slot("write") }, cpu: body("copy") } },
    tasks,
  };
  const module = 'import { writeFileSync } from "node:fs"; writeFileSync("loaded", "");';
  return folderWith({ "graph.json": graph, "kernels.mjs": module, ...files });
}

describe.concurrent("validate", () => {
  test("lists every mistake with its line and column", async () => {
    const text = [
      '{ "version": 1, "version": 1,',
      '  "buffers": { "input": { "file": "a.mtx" }, "b": { "shap": [2] } },',
      '  "tasks": [{ "kernel": "linalg.choleski", "buffers": { "a": "inptu" }, "on": 3 }] }',
    ].join("\r\n");
    const folder = folderWith({ "g.json": text, "a.mtx": "%%MatrixMarket matrix array real general\n1 1\nx\n" });
    const { status, stdout, stderr } = await millrace(folder, "validate", "g.json", "--json");
    expect(status).toBe(2);
    expect(stderr.replace(/\/\S+\//, "").split("\n")).toEqual([
      'g.json:1:17: duplicate key "version"',
      'g.json:2:35: cannot read a.mtx: line 3: "x" is not a number (buffers.input.file)',
      'g.json:2:53: unknown key "shap"; did you mean "shape"? (buffers.b.shap)',
      'g.json:3:25: unknown kernel "linalg.choleski"; did you mean "linalg.cholesky"? (tasks[0].kernel)',
      'g.json:3:62: unknown buffer "inptu"; did you mean "input"? (tasks[0].buffers.a)',
      "g.json:3:79: expected a string, not 3 (tasks[0].on)",
      "error: 6 mistakes in g.json",
      "",
    ]);
    expect(JSON.parse(stdout).problems[5]).toMatchObject({ file: "g.json", line: 3, column: 79, path: "tasks[0].on" });
  });

  test.each([
    ["validate", "is valid: 3 tasks, 4 buffers"],
    ["graph", '"t[1]" -> "t[2]"'],
    ["simulate", "Simulated: 3 tasks"],
  ])("%s loads none of the graph's code", async (command, expected) => {
    const folder = project([{ for: { i: [0, 3] }, tasks: [copy("t", "x", "y")] }]);
    expect(await millrace(folder, command, "graph.json")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(expected),
    });
    expect(existsSync(join(folder, "loaded"))).toBe(false);
  });
});

describe.concurrent("graph", () => {
  test("prints dependencies through buffers, tiles and after", async () => {
    const folder = project([
      copy("top", "x", half(0), { on: "cpu" }),
      copy("bottom", "x", half(1)),
      { id: "square", kernel: "linalg.matmul", buffers: { a: "m", b: "m", c: "c" }, params: { tile: 1 }, on: "gpu7" },
      copy("other", "x", "y", { after: ["top"] }),
    ]);
    const { stdout } = await millrace(folder, "graph", "graph.json");
    expect(stdout.match(/".*->.*"/g)).toEqual(['"top" -> "square"', '"bottom" -> "square"', '"top" -> "other"']);
    const expanded = await millrace(folder, "graph", "graph.json", "--expand", "--format", "mermaid");
    expect(expanded.stdout).toMatch(/^flowchart TD\n/);
    expect(expanded.stdout.match(/\["square\//g)).toHaveLength(8);
  });

  test("names stay text, and equal ids stay apart", () => {
    const diagram = { nodes: [HOSTILE, HOSTILE].map((id) => ({ id, kernel: "k" })), predecessors: [[], [0]] };
    const name = String.raw`a\" ] } <b>&amp;amp;\\N\\u000a\\u001b[2J`;
    expect(toDot(diagram)).toContain(`\n  "${name}" -> "${name}@1";\n`);
    expect(toMermaid(diagram)).toContain(
      '\n  t0["a#34; ] #125; #60;b#62;#38;amp#59;#92;N#92;u000a#92;u001b[2J<br>k"]\n',
    );
  });
});

test("graph keeps the edges of a built-in whose buffers are empty", async () => {
  const tasks = [
    { id: "before", kernel: "array.fill", buffers: { buffer: "x" }, params: { value: 1 } },
    { id: "empty", kernel: "array.transpose", buffers: { x: "none", y: "noneAgain" }, after: ["before"] },
    { id: "later", kernel: "array.fill", buffers: { buffer: "y" }, params: { value: 1 }, after: ["empty"] },
  ];
  const buffers = { x: { shape: [2] }, y: { shape: [2] }, none: { shape: [0, 0] }, noneAgain: { shape: [0, 0] } };
  const { stdout } = await millrace(
    folderWith({ "graph.json": { version: 1, buffers, tasks } }),
    "graph",
    "graph.json",
  );
  expect(stdout.match(/"\w+" -> "\w+"/g)).toEqual(
    expect.arrayContaining(['"before" -> "empty"', '"empty" -> "later"']),
  );
});

describe.concurrent("simulate", () => {
  test("plays a graph on a described machine, and writes its views", async () => {
    const folder = folderWith({ "four.json": '{ "version": 1, "gpus": [{ "count": 4 }], } // H100s' });
    const simulate = async (...flags) =>
      JSON.parse((await millrace(folder, "simulate", join(EXAMPLES, "product.json"), "--json", ...flags)).stdout);
    const one = await simulate();
    const four = await simulate("--machine", "four.json", "--trace", "t.json", "--report", "r.html");
    expect(four.devices.map(({ id }) => id)).toEqual(["gpu0", "gpu1", "gpu2", "gpu3", "cpu"]);
    expect(four.makespan).toBeLessThan(one.makespan);
    expect(four.makespan).toBeGreaterThanOrEqual(four.lowerBound);
    for (const view of ["t.json", "r.html"]) expect(readFileSync(join(folder, view), "utf8")).toMatch(/simulated/i);
  });

  test("ends with the best advice if it has made a recording, and --json has all of it", async () => {
    const folder = folderWith({ "cpu.json": '{ "version": 1, "gpus": [] }' });
    const flags = ["simulate", join(EXAMPLES, "product.json"), "--machine", "cpu.json", "--workers", "2"];
    const [plain, traced, json] = await Promise.all(
      [[], ["--trace", "t.json"], ["--report", "r.html", "--json"]].map((more) => millrace(folder, ...flags, ...more)),
    );
    const [best] = JSON.parse(json.stdout).advice.helpful;
    expect(best).toMatchObject({ change: "workers", flag: `--workers ${best.options.workers}` });
    expect(traced.stdout.replace(plain.stdout, "")).toMatch(
      new RegExp(
        String.raw`^What would help: ${best.summary} \(${best.flag}\). A replay predicts .* in place of .*, \d+% less.\n$`,
      ),
    );
  });

  test("recognises a workflow by its content", async () => {
    const workflow = {
      task_graph: {
        tasks: [
          { name: "b", cost: 4 },
          { name: "a", cost: 2 },
        ],
        dependencies: [{ source: "a", target: "b", size: 1 }],
      },
      network: { nodes: [{ name: "only", speed: 2 }], edges: [] },
    };
    const { stdout } = await millrace(folderWith({ w: workflow }), "simulate", "w", "--json", "--policy", "heft");
    expect(JSON.parse(stdout)).toMatchObject({ simulated: true, makespan: 3, lowerBound: 3, tasks: 2 });
  });
});

describe.concurrent("usage", () => {
  test.each([
    [["run"], /missing required argument/],
    [["run", "absent.json"], /^error: cannot read absent.json: there is no such file\n$/],
    [["run", "graph.json", "--gpu-memory", "lots"], /--gpu-memory.*a size such as 64MiB/],
    [["run", "graph.json", "--gpus", "99"], /no adapter 99/],
    [["simulate", "graph.json", "--machine", "machine.json"], /machine.json: .*unknown key "gpu"/],
    [
      ["graph", "graph.json"],
      new RegExp(`has ${(LIMITS.simulatedTasks + 1).toLocaleString("en-US")} tasks, over the limit`),
    ],
    [["run", "workflow.json"], /workflow.json is a workflow, .*"millrace simulate"/],
    [["bench", "--nonsense"], /unknown option/],
  ])("%j is status 2, without a stack trace", async (args, message) => {
    const turns = args[0] === "graph" ? LIMITS.simulatedTasks + 1 : 1;
    const folder = project([{ for: { i: [0, turns] }, tasks: [copy("t", "x", "y")] }], {
      "machine.json": { version: 1, gpu: [] },
      "workflow.json": { task_graph: {} },
    });
    const { status, stdout, stderr } = await millrace(folder, ...args);
    expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test("each command's help has examples, and the manual has its flags", async () => {
    const manual = readFileSync(resolve(EXAMPLES, "../../docs/command-line.md"), "utf8");
    for (const command of createProgram(() => {}).commands.filter((each) => each.name() !== "bench")) {
      let help = "";
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      expect(help).toContain(`Examples:\n  millrace ${command.name()}`);
      expect(command.options.filter(({ long }) => !manual.includes(long))).toEqual([]);
    }
    const { status, stdout } = await millrace(".", "help", "bench");
    expect([status, stdout]).toEqual([0, expect.stringMatching(/Examples:\n +millrace bench/)]);
  });

  test("devices lists each adapter by its index", async () => {
    const { adapters, cpu } = JSON.parse((await millrace(".", "devices", "--json")).stdout);
    expect(adapters.map(({ index }) => index)).toEqual(allGpus);
    const { stdout } = await millrace(".", "devices");
    for (const { index = "cpu", name } of [...adapters, cpu])
      expect(stdout).toContain(`${String(index).padEnd(5)}${name}\n`);
  });
});
