// Discovery from end to end, with the model in place of NVIDIA's driver.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime, listAdapters } from "@millrace/library";
import { afterAll, expect, test, vi } from "vitest";
import { modelEnvironment } from "./support/cuda/environment.js";
import { readCounts } from "./support/cuda/log.js";
import { ROOT, run } from "./support/run.js";

const folder = mkdtempSync(join(tmpdir(), "millrace-cards-"));
afterAll(() => rmSync(folder, { recursive: true }));

const CARDS = [{ pciAddress: "00ff:09:00.0", memoryBytes: 2 ** 33 }, {}, {}];

function node(args, variables) {
  const machine = { ...modelEnvironment({ cards: CARDS }), VK_DRIVER_FILES: join(folder, "none.json") };
  const unset = { MILLRACE_GPU_API: undefined, CUDA_VISIBLE_DEVICES: undefined };
  return run(process.execPath, args, { cwd: ROOT, env: { ...process.env, ...unset, ...machine, ...variables } });
}

async function devices(flags, variables) {
  const { stdout, stderr } = await node(["packages/cli/bin/millrace.js", "devices", ...flags], variables);
  expect(stderr).toBe("");
  return flags.includes("--json") ? JSON.parse(stdout) : stdout;
}

async function refusalOf(options, variables) {
  const program = `import { createRuntime } from "millrace";
    await createRuntime(${JSON.stringify(options)}).catch(({ code, message }) => console.log(code, message));`;
  return (await node(["--input-type=module", "-e", program], variables)).stdout;
}

test("lists every card without Vulkan, by address, with its ordinal, UUID and memory", async () => {
  const { adapters, problems } = await devices(["--json"]);
  expect(adapters.map(({ index, ordinal }) => `${index}:${ordinal}`)).toEqual(["0:1", "1:2", "2:0"]);
  expect(adapters[2]).toMatchObject({ api: "cuda", kind: "discrete", memoryBytes: 2 ** 33, driver: "CUDA 13.0" });
  expect(new Set(adapters.map(({ uuid }) => uuid)).size).toBe(3);
  expect(adapters[0]).not.toHaveProperty("card");
  expect(problems.join()).not.toMatch(/NVIDIA|CUDA/);
});

test("prints only the cards that CUDA_VISIBLE_DEVICES leaves", async () => {
  const text = await devices([], { CUDA_VISIBLE_DEVICES: "GPU-0303" });
  expect(text.match(/Model Card/g)).toHaveLength(1);
  expect(text).toMatch(/discrete, cuda device 0, CUDA 13\.0, PCI 00ff:03:00\.0, 2 GiB\s+uuid +GPU-03030303-/);
});

test("takes the API from the flag, or else from MILLRACE_GPU_API", async () => {
  const variables = { MILLRACE_GPU_API: "webgpu" };
  expect((await devices(["--json"], variables)).adapters).toEqual([]);
  expect((await devices(["--json", "--gpu-api", "cuda"], variables)).adapters).toHaveLength(3);
});

test("survives a driver that crashes, and says so", async () => {
  const MILLRACE_CUDA_DRIVER = join(folder, "crash.mjs");
  writeFileSync(MILLRACE_CUDA_DRIVER, "process.exit(9);");
  const { problems } = await devices(["--json"], { MILLRACE_CUDA_DRIVER });
  expect(problems).toContainEqual(expect.stringContaining("CUDA cards crashed with status 9"));
});

const OPEN = `import { createRuntime } from "millrace";
  const runtimes = await Promise.all(JSON.parse(process.argv[1]).map((gpus) => createRuntime({ gpus, workers: 0 })));
  console.log(JSON.stringify(runtimes.map(({ devices, warnings }) => [devices.filter(({ api }) => api).length, warnings])));
  await Promise.all(runtimes.map((runtime) => runtime.close()));`;

async function openAtOnce(choices, variables) {
  return JSON.parse((await node(["--input-type=module", "-e", OPEN, JSON.stringify(choices)], variables)).stdout);
}

test("runtimes that open at once each get their own contexts, and none is left over", async () => {
  const log = join(folder, "calls");
  const opened = await openAtOnce([[1, 1], "auto", "auto"], modelEnvironment({ cards: CARDS, log }));
  expect(opened.map(([gpus]) => gpus)).toEqual([2, 3, 3]);
  expect(readCounts(log)).toMatchObject({ createContext: { calls: 8 }, destroyContext: { calls: 8 } });
});

test("a runtime does not start a driver that crashed its probe", async () => {
  const MILLRACE_CUDA_DRIVER = join(folder, "abort.mjs");
  writeFileSync(MILLRACE_CUDA_DRIVER, `process.kill(process.pid, "SIGKILL");`);
  const [[gpus, warnings]] = await openAtOnce(["auto"], { MILLRACE_CUDA_DRIVER });
  expect(gpus).toBe(0);
  expect(warnings).toContainEqual(expect.stringContaining("CUDA cards crashed"));
});

test.runIf(process.platform === "linux")(
  "a driver that has started before is not tried in a child, until it fails",
  async () => {
    const [MILLRACE_CUDA_DRIVER, starts, broken] = ["fickle.mjs", "starts", "broken"].map((name) => join(folder, name));
    writeFileSync(
      MILLRACE_CUDA_DRIVER,
      `import { appendFileSync, existsSync } from "node:fs";
    export * from ${JSON.stringify(modelEnvironment().MILLRACE_CUDA_DRIVER)};
    appendFileSync(${JSON.stringify(starts)}, process.pid + "\\n");
    if (existsSync(${JSON.stringify(broken)})) process.kill(process.pid, "SIGKILL");`,
    );
    const open = () => openAtOnce(["auto"], { MILLRACE_CUDA_DRIVER, XDG_CACHE_HOME: join(folder, "cache") });
    const processes = () => new Set(readFileSync(starts, "utf8").trim().split("\n")).size;
    expect([await open(), processes()]).toEqual([[[3, []]], 2]);
    expect([await open(), processes()]).toEqual([[[3, []]], 3]);
    writeFileSync(broken, "");
    await expect(open()).rejects.toThrow(/JSON|SIGKILL/);
    expect((await open())[0][1]).toContainEqual(expect.stringContaining("CUDA cards crashed"));
  },
);

test("a run whose graph is wrong ends, although its cards have begun to open", async () => {
  const graph = join(folder, "wrong.json");
  writeFileSync(graph, `{ "version": 2 }`);
  expect(await node(["packages/cli/bin/millrace.js", "run", graph])).toMatchObject({ status: 2, stdout: "" });
});

test.each([
  [{}, { CUDA_VISIBLE_DEVICES: "" }, /can open no card\. CUDA_VISIBLE_DEVICES is ""/],
  [{}, modelEnvironment({ version: 10_010 }), /can open no card\. .*CUDA 10\.1/],
  [{}, { MILLRACE_CUDA_DRIVER: "", MILLRACE_NO_KOFFI: "1" }, /can open no card\. .*koffi/],
  [{ gpus: [3] }, {}, /no adapter 3; this machine has 0 \(Model Card\), 1.* through CUDA/],
])("a runtime that asks for CUDA and gets no card says why: %#", async (options, variables, text) => {
  const printed = await refusalOf({ gpuApi: "cuda", ...options }, variables);
  expect(printed).toMatch(/^NO_DEVICE /);
  expect(printed).toMatch(text);
});

test("refuses an API that it does not know, and names where that came from", async () => {
  await expect(createRuntime({ gpuApi: "metal" })).rejects.toThrow(/gpuApi cannot be "metal".*"cuda"/);
  await expect(listAdapters({ gpuApi: "metal" })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  vi.stubEnv("MILLRACE_GPU_API", "CUDA");
  await expect(createRuntime()).rejects.toThrow(/MILLRACE_GPU_API cannot be "CUDA"/);
  vi.unstubAllEnvs();
});
