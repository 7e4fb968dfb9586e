import { cpSync, existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createRuntime } from "@millrace/library";
import { describe, expect, onTestFinished, test } from "vitest";
import { Random } from "../../runtime/test/schedules/random.js";
import { JsonDocument } from "../src/graph/json-document.js";
import { loadGraph } from "../src/graph/load-graph.js";
import { fingerprintOf, mismatchOf } from "../src/run/checkpoints/fingerprint.js";
import { cutAgain } from "../src/run/checkpoints/saved-run.js";
import { body, CPU_ONLY, folderWith, millrace, npy, readNpy, runJson, slot, start } from "./support/command.js";

const MANIFEST = "ck/millrace-checkpoint.json";
const FLAGS = ["--checkpoint", "ck", "--checkpoint-every", "20ms"];
const STEPS = 12;
const floats = (...values) => npy("<f4", [values.length], Float32Array.from(values));

// While a file "hold-STEP" or "fail-STEP" exists, that step waits or fails.
const KERNELS = `import { existsSync, writeFileSync } from "node:fs";
import { FACTOR } from "./lib/factor.mjs";
const pause = () => new Promise((done) => setTimeout(done, 10));
export async function step({ u, x }, { t }) {
  if (existsSync("hold-" + t)) writeFileSync("held", "");
  do await pause(); while (existsSync("hold-" + t));
  u.forEach((value, i) => (u[i] = value * FACTOR + x[i] + t));
}
export function audit(_, { t }) {
  if (existsSync("fail-" + t)) throw new Error("the audit failed");
}
export function count({ total }) { total[0] += 1; }`;

const GRAPH = {
  version: 1,
  settings: { n: STEPS },
  buffers: {
    x: { file: "x.npy", type: "f32" },
    u: { shape: [4, 4], fill: 1 },
    early: { shape: [4] },
    snap: { shape: [4, 4], count: "n" },
    total: { shape: [1] },
    untouched: { data: [7] },
  },
  kernels: {
    step: { buffers: { u: slot("readwrite"), x: slot("read") }, params: { t: "i32" }, cpu: body("step") },
    audit: { buffers: {}, params: { t: "i32" }, cpu: body("audit") },
    count: { buffers: { total: { ...slot("accumulate"), reduce: "sum" } }, cpu: body("count") },
    unused: { buffers: { y: slot("write") }, gpu: { each: "y", file: "unused.wgsl" } },
  },
  tasks: [
    { id: "first", kernel: "array.scan", buffers: { x: "x", y: "early" } },
    {
      for: { t: [0, "n"] },
      tasks: [
        {
          id: "step",
          kernel: "step",
          buffers: { u: { buffer: "u", tile: [1, 4], at: ["t % 4", 0] }, x: "x" },
          params: { t: { expr: "t" } },
          after: ["first"],
        },
        { id: "audit", kernel: "audit", params: { t: { expr: "t" } }, after: ["step"] },
        { kernel: "linalg.matmul", buffers: { a: "u", b: "u", c: "snap[t]" } },
        { kernel: "count", buffers: { total: "total" } },
      ],
    },
    { kernel: "array.fill", buffers: { buffer: "snap[0]" }, params: { value: 3 }, after: ["audit"] },
  ],
  outputs: ["early", "u", "snap", "total", "untouched"],
};
const TASKS = 2 + 4 * STEPS;

const project = (files = {}) =>
  folderWith({
    "graph.json": GRAPH,
    "kernels.mjs": KERNELS,
    "lib/factor.mjs": "export const FACTOR = 1.1;",
    "unused.wgsl": "y[i] = 0;",
    "x.npy": floats(0.1, 0.2, 0.3, 0.4),
    ...files,
  });
const savedIn = (cwd) =>
  existsSync(join(cwd, MANIFEST)) ? JSON.parse(readFileSync(join(cwd, MANIFEST), "utf8")).checkpoint : undefined;
const tasksSaved = (cwd) => savedIn(cwd)?.state.tasks ?? 0;
const filesIn = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "hex")]);

/** Starts a run, and resolves once it has a checkpoint beyond this many tasks, or has one and can get no further. */
async function runBeyond(cwd, tasks, ...flags) {
  rmSync(join(cwd, "held"), { force: true });
  const run = start(cwd, ["run", "graph.json", ...CPU_ONLY, ...FLAGS, ...flags]);
  onTestFinished(() => void run.child.kill("SIGKILL"));
  while (tasksSaved(cwd) <= (existsSync(join(cwd, "held")) ? 0 : tasks) && run.child.exitCode === null) await sleep(2);
  return run;
}

let uninterrupted;
async function expected() {
  const cwd = project();
  uninterrupted ??= runJson(cwd, "--out", "out").then(({ report }) => ({ report, files: filesIn(join(cwd, "out")) }));
  return uninterrupted;
}

async function expectToFinish(cwd) {
  const resumedAt = tasksSaved(cwd);
  const { status, stderr, report } = await runJson(cwd, ...FLAGS, "--out", "out");
  expect(status, stderr).toBe(0);
  expect(report.checkpoint).toMatchObject({ dir: "ck", resumedAt, tasks: TASKS, failed: 0 });
  expect(report.outputs).toEqual((await expected()).report.outputs);
  expect(filesIn(join(cwd, "out"))).toEqual((await expected()).files);
  expect(report.tasks.done).toBeLessThan((await expected()).report.tasks.done);
  return report;
}

test("a run that is killed at seeded moments ends with the outputs of an uninterrupted one", async () => {
  const cwd = project({ [`hold-${STEPS - 1}`]: "" });
  const random = new Random(Number(process.env.SEED ?? 1));
  for (const [round, beyond] of [0, 16].entries()) {
    // The first round has no --out, and its finished outputs must be kept all the same.
    const { child, ended } = await runBeyond(cwd, beyond, ...(round > 0 ? ["--out", "out"] : []));
    await sleep(random.between(0, 30));
    child.kill("SIGKILL");
    expect((await ended).status).toBe(null);
  }
  expect(savedIn(cwd).buffers.map(({ name }) => name)).not.toContain("x");
  rmSync(join(cwd, `hold-${STEPS - 1}`));
  await expectToFinish(cwd);
  expect(readdirSync(join(cwd, "ck"))).toHaveLength(savedIn(cwd).buffers.length + 1);

  // The checkpoint of a finished run gives the outputs again, wherever the project is.
  const moved = folderWith();
  rmSync(join(cwd, "out"), { recursive: true });
  cpSync(cwd, moved, { recursive: true });
  expect(await expectToFinish(moved)).toMatchObject({ tasks: { done: 0 }, checkpoint: { written: 0 } });
});

test("no checkpoint passes a failed task, even one that poisons nothing", async () => {
  const cwd = project({ "fail-8": "" });
  expect((await runJson(cwd, ...FLAGS)).status).toBe(1);
  expect(tasksSaved(cwd)).toBeGreaterThan(0);
  expect(tasksSaved(cwd)).toBeLessThanOrEqual(2 + 4 * 8);
  rmSync(join(cwd, "fail-8"));
  await expectToFinish(cwd);
});

test("Ctrl-C leaves the last checkpoint, and the input that a finished output would replace", async () => {
  const graph = { ...GRAPH, buffers: { ...GRAPH.buffers, x: { file: "early.npy" } } };
  const cwd = project({ "graph.json": graph, "early.npy": floats(1, 2, 3, 4), "hold-8": "" });
  const run = await runBeyond(cwd, 4, "--out", ".");
  run.child.kill("SIGINT");
  await run.sees("Interrupted");
  rmSync(join(cwd, "hold-8"));
  expect(await run.ended).toMatchObject({ status: 130, stderr: expect.not.stringContaining("warning") });
  const { status, stderr } = await runJson(cwd, ...FLAGS, "--out", ".");
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^Resuming from the checkpoint in ck: \d+ of 50 tasks/)]);
  expect(readNpy(join(cwd, "early.npy")).values).toEqual([1, 3, 6, 10]);
});

test("a checkpoint that cannot be written is a warning, and the run goes on", async () => {
  const cwd = project({ "hold-8": "" });
  const run = await runBeyond(cwd, 0, "--json");
  writeFileSync(join(cwd, "file"), "");
  // A stopped process cannot make the folder again before the file is in its place.
  run.child.kill("SIGSTOP");
  rmSync(join(cwd, "ck"), { recursive: true, maxRetries: 5 });
  cpSync(join(cwd, "file"), join(cwd, "ck"));
  run.child.kill("SIGCONT");
  rmSync(join(cwd, "hold-8"));
  const { status, stdout, stderr } = await run.ended;
  expect(stderr).toMatch(/warning: a checkpoint failed, and the run goes on without it: .*it is not a folder/);
  expect(status).toBe(0);
  expect(JSON.parse(stdout).checkpoint.failed).toBeGreaterThan(0);
});

test("a checkpoint that does not suit the run is refused with status 2, and is left as it was", async () => {
  const cwd = project();
  const refusal = async (...flags) => {
    const { status, stdout, stderr } = await millrace(cwd, "run", "graph.json", ...CPU_ONLY, ...flags);
    expect([status, stdout]).toEqual([2, ""]);
    return stderr;
  };
  expect(await refusal("--checkpoint-every", "1s")).toContain("needs --checkpoint DIR");
  expect(await refusal("--checkpoint", "x.npy")).toContain("cannot write x.npy");
  await runJson(cwd, ...FLAGS, "--set", "n=1");
  const before = filesIn(join(cwd, "ck"));
  expect(await refusal(...FLAGS)).toContain('the checkpoint in ck: the setting "n" was 1, and is now 12');
  expect(filesIn(join(cwd, "ck"))).toEqual(before);
  truncateSync(join(cwd, "ck", savedIn(cwd).buffers[0].file), 10);
  expect(await refusal(...FLAGS, "--set", "n=1")).toContain("is damaged");
  const runtime = await createRuntime({ gpus: "none", workers: 0, costs: false });
  await runtime.checkpoint(join(cwd, "ck"), { state: 1 });
  await runtime.close();
  expect(await refusal(...FLAGS)).toContain('written by a program, not by "millrace run"');
});

describe("a fingerprint", () => {
  const matrix = "%%MatrixMarket matrix coordinate real general\n4 4 4\n1 1 1\n2 2 2\n3 3 3\n4 4 4\n";

  async function mismatch(files, overridesIn = () => ({}), earlierOverridesIn = () => ({})) {
    const load = async (cwd, overrides) => loadGraph(new JsonDocument(join(cwd, "graph.json")), overrides(cwd));
    const was = await fingerprintOf(await load(project({ "m.mtx": matrix }), earlierOverridesIn));
    const graph = await load(project({ "m.mtx": matrix, ...files }), overridesIn);
    return mismatchOf(graph, JSON.parse(JSON.stringify(was)), await fingerprintOf(graph));
  }

  test("ignores comments, layout, paths, and a setting that is set to its own value", async () => {
    const files = { "graph.json": `// a note\n${JSON.stringify(GRAPH)}`, "same.npy": floats(0.1, 0.2, 0.3, 0.4) };
    const overrides = (cwd) => ({ set: new Map([["n", STEPS]]), input: new Map([["x", join(cwd, "same.npy")]]) });
    expect(await mismatch(files, overrides)).toBeUndefined();
  });

  test.each([
    ["another graph", { "graph.json": { ...GRAPH, outputs: ["u"] } }],
    ["the kernel file kernels.mjs has changed", { "kernels.mjs": `${KERNELS};` }],
    ["the kernel file lib/factor.mjs has changed", { "lib/factor.mjs": "export const FACTOR = 1.2;" }],
    ["the kernel file unused.wgsl has changed", { "unused.wgsl": "y[i] = 1;" }],
    ["x.npy has other contents", { "x.npy": floats(0.1, 0.2, 0.3, 0.5) }],
  ])("tells: %s", async (reason, files) => expect(await mismatch(files)).toContain(reason));

  test("tells another --input or --key", async () => {
    const input = (cwd) => ({ input: new Map([["early", join(cwd, "x.npy")]]) });
    expect(await mismatch({}, input)).toBe('the input "early" has changed: it did not come from a file (--input)');
    const key = (name) => (cwd) => ({ input: new Map([["x", join(cwd, "m.mtx")]]), key: new Map([["x", name]]) });
    expect(await mismatch({}, key("data"), key("indices"))).toContain('the key "indices", and now has the key "data"');
  });
});

test("a resumed buffer has the tileShape that it had, and keeps its value", async () => {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
  onTestFinished(() => runtime.close());
  const buffer = runtime.buffer({ type: "i32", shape: [5, 4], fill: 2 });
  cutAgain(runtime, buffer, [2, 3]);
  await runtime.read(buffer.tiles([4, 4]).at(0, 0));
  expect(buffer.tileShape).toEqual([2, 3]);
  expect(new Set(await runtime.read(buffer))).toEqual(new Set([2]));
});
