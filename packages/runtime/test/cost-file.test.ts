import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineKernel, describeMachine } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { MAX_ENTRIES } from "../../scheduler/src/costs/cost-table.js";
import { open, resultOf, temporaryFolder, times } from "./support.js";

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

  test.each([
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
