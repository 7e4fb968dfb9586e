import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadKoffi } from "@millrace/devices";
import { describe, expect, test } from "vitest";
import { BIN, body, CPU_ONLY, folderWith, millrace, npy, readNpy, runJson, slot, start } from "./support/command.js";

const MODULE = `
import { existsSync, writeSync } from "node:fs";
export function add({ x, y }, { a }) { for (let i = 0; i < y.length; i++) y[i] += a * x[i]; }
export function boom(_, { text }) { throw new Error(text); }
export function chat() { console.log("from a kernel"); writeSync(1, "from a driver\\n"); }
export function one({ p }) { p.fill(1); }
export function times({ p, q }) { p[0] *= q[0]; }
export function scale({ p, work }, { options }) { p[0] *= options.by * work.length; }
export async function hold({ y }) {
  writeSync(2, "holding\\n");
  while (!existsSync("release")) await new Promise((wake) => setTimeout(wake, 5));
  y.fill(7);
}
export function spin() { writeSync(2, "spinning\\n"); for (;;); }
`;
const changes = (name, params?) => ({ buffers: { y: slot("readwrite") }, params, cpu: body(name) });
const KERNELS = {
  add: {
    buffers: { x: slot("read"), y: slot("readwrite") },
    params: { a: { type: "f32", default: 1 } },
    cpu: body("add"),
  },
  boom: changes("boom", { text: "string" }),
  chat: changes("chat"),
  hold: changes("hold"),
  spin: changes("spin"),
};
const add = (x, y, more = {}) => ({ kernel: "add", buffers: { x, y }, ...more });
const on = (kernel, y, more = {}) => ({ kernel, buffers: { y }, ...more });

function project({ buffers = {}, kernels = {}, ...rest }, files = {}) {
  const graph = {
    version: 1,
    buffers: { x: { data: [1, 2] }, y: { shape: [2] }, z: { shape: [2] }, ...buffers },
    kernels: { ...KERNELS, ...kernels },
    ...rest,
  };
  return folderWith({ "graph.json": graph, "kernels.mjs": MODULE, ...files });
}

const pageOf = (folder) => readFileSync(join(folder, "r.html"), "utf8");
const verdictOf = (folder) => /<p class="verdict.*?>(.*?)</.exec(pageOf(folder))[1];

describe.concurrent("run", () => {
  test("prints small outputs and a summary by device", async () => {
    const buffers = {
      m: {
        data: [
          [0.1, -20],
          [3, 4],
        ],
      },
      h: { type: "f16", data: 0.1 },
      big: { shape: [999] },
    };
    const folder = project({ buffers, tasks: [add("x", "y")], outputs: ["y", "m", "h", "big"] });
    const { status, stdout, stderr } = await millrace(folder, "run", "graph.json", ...CPU_ONLY);
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(stdout).toContain(
      "y f32[2] = [1, 2]\nm f32[2, 2] =\n  0.1  -20\n    3    4\nh f16[] = 0.1\nbig f32[999] is too large",
    );
    expect(stdout).toMatch(/1 task done in .*\ndevice +name +tasks.*\ncpu .* 1 /);
  });

  test("streams a family of files through a small budget, and writes the trace and the report", async () => {
    const inputs = Array.from({ length: 40 }, (_, i) => [
      `in/${i}.npy`,
      npy("<f8", [4096], new Float64Array(4096).fill(i)),
    ]);
    const folder = project(
      {
        buffers: { a: { count: 40, file: "in/{i}.npy", type: "f32" }, b: { count: 40, shape: [4096], fill: 1 } },
        tasks: [{ for: { i: [0, "a.count"] }, tasks: [add("a[i]", "b[i]", { params: { a: { expr: "i" } } })] }],
        outputs: ["b"],
      },
      Object.fromEntries(inputs),
    );
    const flags = "--out out/deep --trace t.json --report r.html --host-memory 256KiB --max-pending 4".split(" ");
    const { status, report } = await runJson(folder, ...flags);
    expect([status, report.status, report.tasks.done]).toEqual([0, "ok", 40]);
    expect(report.skipped).toEqual([]);
    expect(report.advice.replayedMs).toBeGreaterThan(0);
    expect(report.devices[0].memory.peak).toBeLessThanOrEqual(256 << 10);
    expect(readdirSync(join(folder, "out/deep"))).toHaveLength(40);
    expect(readNpy(join(folder, "out/deep/b[39].npy")).values).toEqual(Array(4096).fill(39 * 39 + 1));
    expect(JSON.parse(readFileSync(join(folder, "t.json"), "utf8")).traceEvents.length).toBeGreaterThan(40);
    expect(readFileSync(join(folder, "r.html"), "utf8")).toContain("graph.json");
    expect(readdirSync(folder).sort()).toEqual(["graph.json", "in", "kernels.mjs", "out", "r.html", "t.json"]);
  });

  test("kernels take custom reducers, scratch buffers and JSON parameters", async () => {
    const kernels = {
      one: { buffers: { p: slot("write") }, cpu: body("one") },
      times: { buffers: { p: slot("readwrite"), q: slot("read") }, cpu: body("times") },
      scale: {
        buffers: {
          p: { ...slot("accumulate"), reduce: { init: "one", combine: "times" } },
          work: { ...slot("scratch"), shape: ["p.length * 2"] },
        },
        params: { options: "json" },
        cpu: body("scale"),
      },
    };
    const tasks = [
      { for: { i: [0, 3] }, tasks: [{ kernel: "scale", buffers: { p: "p" }, params: { options: { by: 5 } } }] },
    ];
    expect((await runJson(project({ buffers: { p: { data: [3] } }, kernels, tasks, outputs: ["p"] }))).values).toEqual({
      p: [3000],
    });
  });

  test("a failed task gives status 1, and the outputs that it did not poison", async () => {
    const boom = on("boom", "y", { id: "bad\x1b[2J", params: { text: "no \x1b]0;luck\x07" } });
    const folder = project({ tasks: [boom, add("x", "y"), add("x", "z")], outputs: ["y", "z"] });
    const { status, report, stderr } = await runJson(folder, "--out", "out");
    expect([status, report.status, report.tasks]).toEqual([
      1,
      "failed",
      { done: 1, failed: 1, skipped: 1, cancelled: 0 },
    ]);
    expect(report.errors).toMatchObject([{ code: "KERNEL_FAILED", kernel: "boom", device: "cpu" }]);
    expect(report.skipped).toEqual([{ task: expect.any(String), kernel: "add", error: 0 }]);
    expect(stderr).toMatch(/no \\u001b\]0;luck\\u0007\n +at .*kernels.mjs:4:\d+\)?\n$/);
    expect(stderr).not.toContain("\x1b");
    expect(readdirSync(join(folder, "out"))).toEqual(["z.npy"]);
    expect(readNpy(join(folder, "out/z.npy")).values).toEqual([1, 2]);
  });

  test("--json says which failure each task was skipped for, and the report where it was thrown", async () => {
    const files = { "a.mtx": "%%MatrixMarket matrix array real general\n2 1\n1\noops\n" };
    const tasks = [
      on("boom", "y", { id: "bad", params: { text: "no" } }),
      add("x", "y", { id: "next" }),
      add("x", "y", { id: "last" }),
      add("a", "z", { id: "reader" }),
      add("x", "z", { id: "after" }),
    ];
    const folder = project({ buffers: { a: { file: "a.mtx" } }, tasks }, files);
    const { report } = await runJson(folder, "--report", "r.html");
    const causes = Object.fromEntries(report.skipped.map(({ task, error }) => [task, report.errors[error].code]));
    expect(causes).toEqual({ next: "KERNEL_FAILED", last: "KERNEL_FAILED", after: "FILE_INVALID" });
    expect(verdictOf(folder)).toBe("This run failed.");
    expect(pageOf(folder)).toContain("And 1 other failure.");
    expect(pageOf(folder)).toMatch(/at boom \(file:[^"]*kernels.mjs:4:\d+\)"/);
  });

  test("a run that fails outside any task says so first, in the summary and in the report", async () => {
    const folder = project({ tasks: [add("x", "y")], outputs: ["y"] });
    mkdirSync(join(folder, "out/y.npy"), { recursive: true });
    const { stdout } = await millrace(folder, "run", "graph.json", ...CPU_ONLY, "--out", "out", "--report", "r.html");
    expect(stdout).toMatch(/^The run failed: 1 task done in/m);
    expect(verdictOf(folder)).toBe("This run failed.");
    expect(pageOf(folder)).toMatch(/"evidence">cannot write out.y.npy/);
  });

  test("a bad value met during the run gives status 2", async () => {
    const files = { "a.mtx": "%%MatrixMarket matrix array real general\n2 1\n1\noops\n" };
    const folder = project({ buffers: { a: { file: "a.mtx" } }, tasks: [add("a", "y")], outputs: ["y", "a"] }, files);
    const { status, stderr } = await runJson(folder);
    expect(status).toBe(2);
    expect(stderr).toMatch(/^error: .*a.mtx: line 4: "oops" is not a number\n$/);
  });

  test("outputs may replace the inputs, and a link in --out is not followed", async () => {
    const buffers = { a: { file: "b.npy" }, b: { file: "a.npy" } };
    const files = {
      "a.npy": npy("<f4", [1], Float32Array.of(1)),
      "b.npy": npy("<f4", [1], Float32Array.of(2)),
      precious: "kept",
    };
    const folder = project({ buffers, outputs: ["a", "b", "x"] }, files);
    symlinkSync("precious", join(folder, "x.npy"));
    expect((await runJson(folder, "--out", ".")).status).toBe(0);
    expect(["a", "b", "x"].map((name) => readNpy(join(folder, `${name}.npy`)).values)).toEqual([[2], [1], [1, 2]]);
    expect(readFileSync(join(folder, "precious"), "utf8")).toBe("kept");
  });

  test("a place that cannot be written is status 2, and other outputs are kept", async () => {
    const folder = project({ outputs: ["x", "y"] });
    expect(await millrace(folder, "run", "graph.json", "--out", "graph.json/out")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error: cannot write graph.json\/out: .*not a folder\n$/),
    });
    mkdirSync(join(folder, "out/x.npy"), { recursive: true });
    const { status, stderr } = await runJson(folder, "--out", "out");
    expect([status, stderr]).toEqual([2, expect.stringContaining("x.npy")]);
    expect(readNpy(join(folder, "out/y.npy")).values).toEqual([0, 0]);
    expect(readNpy(join(folder, /is kept as (.*)/.exec(stderr)[1])).values).toEqual([1, 2]);
  });

  test("the hidden folder of a killed run is swept by the next", async () => {
    const folder = project({ tasks: [on("hold", "y")], outputs: ["x", "y"] });
    const { child, ended, sees } = start(folder, ["run", "graph.json", ...CPU_ONLY, "--out", "out"]);
    await sees("holding");
    child.kill("SIGKILL");
    await ended;
    expect(readdirSync(join(folder, "out"))).toEqual([expect.stringMatching(/^\.millrace-/)]);
    writeFileSync(join(folder, "release"), "");
    await runJson(folder, "--out", "out");
    expect(readdirSync(join(folder, "out"))).toEqual(["x.npy", "y.npy"]);
  });

  test("an input that changes before its first use is refused", async () => {
    const input = (value) => npy("<f4", [2], Float32Array.of(value, value));
    const tasks = [on("hold", "y"), add("y", "z"), add("late", "z")];
    const folder = project(
      { buffers: { late: { file: "late.npy" } }, tasks, outputs: ["z"] },
      { "late.npy": input(1) },
    );
    const { ended, sees } = start(folder, ["run", "graph.json", ...CPU_ONLY, "--max-pending", "1"]);
    await sees("holding");
    writeFileSync(join(folder, "late.npy"), input(2));
    writeFileSync(join(folder, "release"), "");
    expect(await ended).toMatchObject({ status: 2, stderr: expect.stringContaining("late.npy: it has changed") });
  });

  test("chatter stays off standard output", async ({ skip }) => {
    skip(loadKoffi() === undefined, "koffi does not load here");
    const { report, stderr } = await runJson(project({ tasks: [on("chat", "y")] }));
    expect(report.status).toBe("ok");
    expect(stderr.split("\n").sort()).toEqual(["", "from a driver", "from a kernel"]);
  });

  test("a time limit stops a kernel that hangs", async () => {
    const { status, report } = await runJson(project({ tasks: [on("spin", "y")] }), "--timeout", "0.2s");
    expect([status, report.errors[0].code]).toEqual([1, "TIMEOUT"]);
  });
});

describe.concurrent("while it runs", () => {
  const LONG = { tasks: [on("hold", "z"), { for: { i: [0, 1e5] }, tasks: [add("z", "y")] }], outputs: ["y"] };
  const ARGS = ["run", "graph.json", ...CPU_ONLY, "--max-pending", "100", "--out", "out"];

  test("a pipe gets plain lines of progress, and Ctrl-C lets the running task finish", async () => {
    const folder = project(LONG);
    const { child, sees, ended } = start(folder, [...ARGS, "--json"]);
    await Promise.all([sees("holding"), sees("0/100,001 tasks (cpu 0)\n")]);
    child.kill("SIGINT");
    await sees("Interrupted");
    writeFileSync(join(folder, "release"), "");
    const { status, stdout } = await ended;
    expect(status).toBe(130);
    expect(JSON.parse(stdout)).toMatchObject({ status: "interrupted", tasks: { done: 1, failed: 0 }, errors: [] });
    expect(JSON.parse(stdout).tasks.cancelled).toBeLessThanOrEqual(100);
    expect(readdirSync(join(folder, "out"))).toEqual([]);
  });

  test("Ctrl-C is told first in the summary and in the report, even if it cancels no task", async () => {
    const folder = project({ tasks: [on("hold", "y")] });
    const { child, sees, ended } = start(folder, [...ARGS, "--report", "r.html"]);
    await sees("holding");
    child.kill("SIGINT");
    await sees("Interrupted");
    writeFileSync(join(folder, "release"), "");
    expect((await ended).stdout).toMatch(/^The run was interrupted: 1 task done in/);
    expect(verdictOf(folder)).toBe("This run was interrupted.");
  });

  test("a second Ctrl-C exits at once", async () => {
    const folder = project({ tasks: [on("spin", "y")], outputs: ["y"] });
    const { child, sees, ended } = start(folder, ARGS);
    await sees("spinning");
    child.kill("SIGINT");
    await sees("Interrupted");
    child.kill("SIGINT");
    expect((await ended).status).toBe(130);
    expect(readdirSync(join(folder, "out"))).toEqual([]);
  });

  const hasScript = /util-linux/.test(spawnSync("script", ["--version"]).stdout);
  const NEEDS_SCRIPT = "util-linux's script is needed for a terminal";

  test.for([{}, { NO_COLOR: "1" }])("a terminal gets a live display (%j)", async (env, { skip }) => {
    skip(!hasScript, NEEDS_SCRIPT);
    const folder = project({ tasks: [on("hold", "z")] });
    const line = [`"${process.execPath}" "${BIN}"`, ...ARGS].join(" ");
    const { child, ended } = start(folder, ["-qec", line, "/dev/null"], { TERM: "xterm", ...env }, ["script"]);
    child.stdout.on(
      "data",
      (text) =>
        text.includes("busy") && !existsSync(join(folder, "release")) && writeFileSync(join(folder, "release"), ""),
    );
    const { status, stdout } = await ended;
    expect(status).toBe(0);
    expect(stdout).toMatch(/░.* 0\/1 tasks\r\n +cpu +0 tasks +\d+% busy/);
    expect(stdout.includes("\x1b[32m1 task done")).toBe(!env.NO_COLOR);
  });

  test.for([
    [200, /^device +name +tasks/m],
    [50, /^device +tasks/m],
  ])(
    "the summary drops the devices' names only to fit the terminal (%i columns)",
    async ([columns, heading], { skip }) => {
      skip(!hasScript, NEEDS_SCRIPT);
      const line = [`stty cols ${columns} rows 24; "${process.execPath}" "${BIN}"`, ...ARGS].join(" ");
      const { stdout } = await start(project({ tasks: [] }), ["-qec", line, "/dev/null"], { NO_COLOR: "1" }, ["script"])
        .ended;
      expect(stdout).toMatch(heading);
    },
  );
});
