import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineKernel, describeMachine } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { CostBook, MAX_ENTRIES } from "../src/costs/cost-book.js";
import { Curve } from "../src/costs/curve.js";
import { Link } from "../src/costs/link.js";
import { MeasuredCosts } from "../src/costs/measured-costs.js";
import { open, resultOf, temporaryFolder, times } from "./support.js";

function curveOf(...samples) {
  const curve = new Curve();
  for (const [size, ms] of samples) curve.add(size, ms);
  return curve;
}

describe("a kernel's curve", () => {
  const after = (...list) => curveOf(...list.map((ms) => [100, ms])).predict(100, 0);

  test("forgets a cold first run, ignores an outlier, and follows a lasting change", () => {
    expect(after(500, 4)).toBe(4);
    expect(after(500, 4, 4, 4)).toBe(4);
    expect(after(4, 4, 4, 900, 4, 4)).toBe(4);
    expect(after(4, 4, 4, 90, 90)).toBe(90);
  });

  test("extrapolates across sizes", () => {
    expect(curveOf([1e6, 2]).predict(8e6, 0)).toBeCloseTo(16);
    const superlinear = curveOf([1e6, 1], [4e6, 8]);
    expect(superlinear.predict(16e6, 0)).toBeCloseTo(64);
    expect(superlinear.predict(2e6, 0)).toBeCloseTo(2 ** 1.5);
  });

  test("does not scale overhead up", () => {
    expect(curveOf([16, 0.005]).predict(1e9, 1e-9)).toBeCloseTo(1, 1);
  });
});

test("transfers that overlap do not make a link look slow", () => {
  const [host, gpu] = [{ kind: "host" }, { kind: "gpu" }];
  const costs = new MeasuredCosts(new CostBook());
  costs.meet([{ kind: "gpu", space: gpu, spec: { name: "card" } }]);
  const upload = {
    bytes: 1e8,
    source: { region: { store: { kind: "memory" } } },
    target: { region: { store: { kind: "gpu" } }, replica: { space: gpu } },
  };
  // Bursts of four share the link, and each burst moves 400 MB in 100 ms.
  for (let start = 0; start < 20_000; start += 1000)
    for (let i = 0; i < 4; i++) costs.recordTransfer(upload, start, start + 100);
  expect(Math.abs(costs.transferMs(1e8, host, gpu) / 25 - 1)).toBeLessThan(0.15);
});

test("a link ignores a pause, and follows a lasting change", () => {
  const link = new Link({ latencyMs: 0, bytesPerMs: 1e6 });
  const after = (...list) => {
    for (const ms of list) link.add(2 ** 26, ms);
    return link.predict(2 ** 26);
  };
  expect(after(...times(32, () => 2))).toBeCloseTo(2);
  expect(after(70, 2, 30)).toBeCloseTo(2);
  expect(after(...times(24, () => 9))).toBeCloseTo(9);
  expect(after(...times(48, () => 1))).toBeCloseTo(1);
});

describe("the cost file", () => {
  const kernel = (name, cpu = () => {}) => defineKernel({ name, buffers: {}, cpu });
  const newPath = () => join(temporaryFolder(), "costs.json");
  const start = (costs) => open({ gpus: "none", workers: 1, costs });
  const namesIn = (path) => JSON.parse(readFileSync(path, "utf8")).curves.map(({ key }) => key.split("#")[0]);

  async function finish(runtime, name = "a") {
    runtime.submit(kernel(name), {});
    await runtime.wait();
    await runtime.close();
    return runtime.warnings;
  }

  test("tells the next runtime of a kernel, unless its code has changed", async () => {
    const path = newPath();
    await finish(await start(path));
    const known = [];
    const policy = (machine) => {
      const tasks = [];
      return {
        ready: (task) => known.push(machine.runMs(task, machine.devices[0])) && tasks.push(task),
        next: () => tasks.pop(),
      };
    };
    const stored = JSON.parse(readFileSync(path, "utf8"));
    stored.curves[0].points = [[1, 1234, 10]];
    writeFileSync(path, JSON.stringify(stored));
    const runtime = await open({ gpus: "none", workers: 1, costs: path, policy });
    runtime.submit(kernel("a"), {});
    runtime.submit(
      kernel("a", () => void Math.random()),
      {},
    );
    await runtime.wait();
    expect(known[0]).toBe(1234);
    expect(known[1]).toBeLessThan(1);
    expect(describeMachine(runtime).cpu.kernels).toHaveProperty("a");
  });

  test("keeps what another runtime saved meanwhile, and leaves no draft", async () => {
    const path = newPath();
    const [first, second] = [await start(path), await start(path)];
    await finish(first, "a");
    await finish(second, "b");
    expect(namesIn(path)).toEqual(["b", "a"]);
    expect(readdirSync(join(path, ".."))).toEqual(["costs.json"]);
  });

  test("drops its oldest entries when it is full", async () => {
    const path = newPath();
    const curves = times(MAX_ENTRIES, (savedAt) => ({ key: `old${savedAt}`, savedAt, points: [[1, 1, 1]] }));
    writeFileSync(path, JSON.stringify({ version: 1, curves, links: [] }));
    await finish(await start(path));
    expect(namesIn(path)).toEqual(["a", ...times(MAX_ENTRIES - 1, (i) => `old${MAX_ENTRIES - 1 - i}`)]);
  });

  test.each([
    '{"version":1,"cur',
    "null",
    '{"version":1,"curves":[{"key":"a","savedAt":0,"points":[[1,-5,1]]}],"links":[]}',
  ])("is replaced when it holds %s", async (text) => {
    const path = newPath();
    writeFileSync(path, text);
    expect(await finish(await start(path))).toEqual([expect.stringContaining("is damaged")]);
    expect(namesIn(path)).toEqual(["a"]);
  });

  test("of a newer version is left alone", async () => {
    const path = newPath();
    writeFileSync(path, '{"version":2}');
    expect(await finish(await start(path))).toEqual([expect.stringContaining("newer")]);
    expect(readFileSync(path, "utf8")).toBe('{"version":2}');
  });

  test("fails no run when it cannot be written", async () => {
    const [file, folder] = [newPath(), newPath()];
    writeFileSync(file, "");
    mkdirSync(folder);
    expect(await finish(await start(join(file, "costs.json")))).toContainEqual(expect.stringContaining("not saved"));
    expect(await finish(await start(folder))).toEqual([expect.stringContaining("not a cost file")]);
  });

  test.runIf(process.platform === "linux").each([
    [true, {}, {}],
    [false, { costs: false }, {}],
    [false, {}, { MILLRACE_COSTS: "off" }],
  ])("is saved in the cache folder at exit: %s, with %j and %j", async (isSaved, options, env) => {
    const cache = temporaryFolder();
    const program = async (library, input) => {
      const runtime = await library.createRuntime({ gpus: "none", workers: 1, ...input });
      await runtime.submit(library.defineKernel({ name: "a", buffers: {}, cpu() {} }), {}).done;
      console.log(1);
    };
    await resultOf(program, options, { env: { XDG_CACHE_HOME: cache, MILLRACE_COSTS: "", ...env } });
    expect(existsSync(join(cache, "millrace", "costs.json"))).toBe(isSaved);
  });
});
