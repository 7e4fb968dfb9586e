import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { describeGpu, describeWebGpu, fastGpu, fastWebGpu } from "../../test/support/gpu.js";
import { WORKLOADS } from "../src/workloads/index.js";
import { transfer as transferWorkload } from "../src/workloads/transfer.js";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "millrace-bench-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

function bench(args, env = {}) {
  return spawnSync(process.execPath, [MAIN, ...args], { encoding: "utf8", env: { ...process.env, ...env } });
}

function quickResults(args, env = {}) {
  const { status, stdout } = bench([...args, "--quick", "--json"], env);
  return { status, ...JSON.parse(stdout) };
}

function namesIn(workload) {
  return workload.measurements.map(({ name }) => name);
}

test("the help lists the workloads", () => {
  const { status, stdout } = bench(["--help"]);
  expect(status).toBe(0);
  for (const { summary } of WORKLOADS) expect(stdout).toContain(summary);
});

test.each([
  [["choleski"], "Did you mean cholesky?"],
  [["--window", "2,0"], '"0" is not a whole number of at least 1'],
  [["--gpu-api", "cdua"], "Did you mean cuda?"],
  [["--targets", "("], "Invalid regular expression"],
  [["stencil", "--targets", "axpy"], "no target of these workloads matches /axpy/"],
  [["--gpu-memory", "lots"], '"lots"'],
  [["--gpus", "none", "--out", join(MAIN, "results")], "cannot write the results"],
])("%j is refused with its cause", (args, cause) => {
  const { status, stderr } = bench(args);
  expect(stderr).toContain(cause);
  expect(status).toBe(2);
});

test("an absent GPU or peer is named, and leaves its targets unmeasured", () => {
  const args = ["transfer", "empty-tasks", "--gpus", "none", "--starpu", join(folder, "missing")];
  const { status, workloads } = quickResults(args);
  const [transfer, emptyTasks] = workloads;
  expect(status).toBe(0);
  expect(transfer.absent).toEqual([expect.stringContaining("a GPU")]);
  expect(emptyTasks.absent).toEqual([expect.stringContaining("StarPU")]);
  expect(emptyTasks.targets.map(({ verdict }) => verdict)).toEqual([
    "not measured",
    "not judged",
    "not measured",
    "not judged",
  ]);
});

test("a workload that crashes or hangs loses neither its earlier figures nor the other workloads", () => {
  const saboteur = join(folder, "saboteur.cjs");
  writeFileSync(
    saboteur,
    `const send = process.send?.bind(process);
     if (send) process.send = (finding) => send(finding, () => {
       if (finding.value?.name === "independent") process.kill(process.pid, "SIGKILL");
       if (finding.value?.name === "a tenth of the tasks") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
     });`,
  );
  const args = ["empty-tasks", "million", "stencil", "--gpus", "none", "--time-limit", "6"];
  const { status, workloads } = quickResults(args, { NODE_OPTIONS: `--require ${JSON.stringify(saboteur)}` });
  expect(workloads.map(({ failures }) => failures)).toEqual([
    [expect.stringContaining("ended with SIGKILL")],
    ["stopped at the time limit of 6 s"],
    [],
  ]);
  expect(workloads.map((workload) => namesIn(workload)[0])).toEqual([
    "independent",
    "a tenth of the tasks",
    "borrowed arrays",
  ]);
  expect(status).toBe(1);
});

describeGpu("the benchmarks on a GPU", () => {
  test("every workload gives right results, and a figure for every target", { timeout: 300_000 }, () => {
    const out = join(folder, "results");
    const { status, workloads } = quickResults(["--gpus", String(fastGpu), "--out", out]);
    expect(workloads.flatMap(({ failures }) => failures)).toEqual([]);
    expect(workloads.map(({ name }) => name)).toEqual(WORKLOADS.map(({ name }) => name));
    // METG has no figure on a machine too busy to reach half of its own peak, and there a replay may be withheld too.
    const advice = workloads.filter(({ name }) => name.startsWith("advice")).flatMap(({ targets }) => targets);
    expect(advice.filter(({ measured }) => measured > 0).length).toBeGreaterThanOrEqual(6);
    for (const { absent, targets } of workloads.filter(({ name }) => !/^(metg|advice)/.test(name))) {
      if (absent.some((what) => /^(a cluster|network namespaces) \(/.test(what))) continue;
      const isAbsent = (figure = "") =>
        figure
          .split(",")[0]
          .split(" / ")
          .some((peer) => absent.some((what) => what.startsWith(`${peer} (`)));
      const measurable = targets.filter(({ of, over }) => !isAbsent(of) && !isAbsent(over));
      expect(measurable.filter(({ measured }) => !Number.isFinite(measured))).toEqual([]);
    }
    const saved = (name) => readFileSync(join(out, name), "utf8");
    expect(JSON.parse(saved("results.json")).workloads).toEqual(workloads);
    const { atLeast } = transferWorkload.targets.find(({ claim }) => claim === "upload");
    const row = String.raw`\| transfer +\| upload +\| +at least ${atLeast} GB/s \|.*GB/s \| not judged`;
    expect(saved("results.md")).toMatch(new RegExp(row));
    expect(saved("plots.svg")).toContain("<polyline");
    expect(saved("plots.svg")).not.toMatch(/NaN|Infinity/);
    expect(saved("product.html")).toContain("matrix product");
    expect(status).toBe(0);
  });

  test("a sweep measures each configuration", () => {
    const { workloads } = quickResults(["stencil", "--gpus", `${fastGpu}`, "--gpus", "none", "--policy", "auto,eager"]);
    const differences = ["", ", policy eager", ", gpus none", ", gpus none, policy eager"];
    const swept = namesIn(workloads[0]).filter((name) => !name.endsWith(", resident"));
    expect(swept).toEqual(differences.map((difference) => `borrowed arrays${difference}`));
  });
});

describeWebGpu("the benchmarks through WebGPU", () => {
  test("--gpu-api reaches the workloads, and --targets leaves out what the chosen targets do not need", () => {
    const args = [
      "--gpus",
      `${fastWebGpu}`,
      "--workers",
      "0",
      "--gpu-api",
      "webgpu",
      "--targets",
      "^cuda.*(axpy|in kernels)",
    ];
    const { status, machine, workloads } = quickResults([...args, "--python", join(folder, "missing")]);
    expect(machine).toMatchObject({ gpuApi: "webgpu", gpus: [{ api: "webgpu" }] });
    expect(workloads.map(({ name, targets }) => [name, targets.length])).toEqual([
      ["product", 1],
      ["reductions", 1],
    ]);
    const [product, reductions] = workloads;
    expect(product.absent).toEqual([]);
    expect(namesIn(product).filter((name) => /window|copied|plain/.test(name))).toEqual([]);
    expect(product.targets[0].measured).toBeGreaterThan(0);
    expect(product.targets[0].measured).toBeLessThanOrEqual(100);
    expect(namesIn(reductions)).toEqual(["axpy"]);
    expect(reductions.absent).toEqual([expect.stringContaining("PyTorch")]);
    expect(status).toBe(0);
  });

  test("an API that is missing is named, and the other is still measured", () => {
    const args = ["stencil", "--gpus", `${fastWebGpu}`, "--gpu-api", "webgpu", "--targets", "Dawn"];
    const { status, workloads } = quickResults(args, { CUDA_VISIBLE_DEVICES: "" });
    expect(namesIn(workloads[0])).toEqual(["Dawn, resident"]);
    expect(workloads[0].absent).toEqual([expect.stringMatching(/^CUDA \(.+\)$/s)]);
    expect(workloads[0].targets[0].verdict).toBe("not measured");
    expect(status).toBe(0);
  });
});
