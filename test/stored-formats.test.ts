// The files in stored/ were written or read by the first release of their format. They must never be edited.
import { copyFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createSimulation, defineKernel, parseMachine } from "@millrace/library";
import { expect, test } from "vitest";
import { CPU_ONLY, millrace, runJson } from "../packages/cli/test/support/command.js";
import { open, temporaryFolder } from "../packages/runtime/test/support.js";

const STORED = join(import.meta.dirname, "stored");
const readJson = (folder, name) => JSON.parse(readFileSync(join(folder, name), "utf8"));

test("a graph file of version 1 runs", async () => {
  const { status, stdout, stderr } = await millrace(STORED, "run", "graph-1.json", "--json", ...CPU_ONLY);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).outputs[0].values).toEqual([3, 5, 7]);
});

test("a machine description of version 1 keeps every figure, and can be simulated", () => {
  const stored = readJson(STORED, "machine-1.json");
  const machine = parseMachine(stored);
  expect(machine).toMatchObject(stored);
  const { devices } = createSimulation({ machine }).run();
  expect(devices.map(({ name }) => name)).toEqual([stored.gpus[0].name, stored.cpu.name]);
});

test("stored costs of version 1 keep every entry when a run adds its own", async () => {
  const folder = temporaryFolder();
  copyFileSync(join(STORED, "costs-1.json"), join(folder, "costs.json"));
  const runtime = await open({ gpus: "none", workers: 1, costs: join(folder, "costs.json") });
  await runtime.submit(defineKernel({ name: "new", buffers: {}, cpu: () => {} }), {}).done;
  await runtime.close();
  const [before, after] = [readJson(STORED, "costs-1.json"), readJson(folder, "costs.json")];
  expect(runtime.warnings).toEqual([]);
  expect(after.curves).toHaveLength(before.curves.length + 1);
  expect(after).toMatchObject({
    curves: expect.arrayContaining(before.curves),
    links: expect.arrayContaining(before.links),
  });
});

test("a checkpoint of version 1 is restored, and its run goes on", async () => {
  const folder = temporaryFolder();
  cpSync(join(STORED, "checkpoint-1"), folder, { recursive: true });
  const runtime = await open({ gpus: "none", workers: 0 });
  const { buffers, state } = await runtime.restore(join(folder, "progress"));
  expect([state.tasks, ...(await runtime.read(buffers.y))]).toEqual([4, 15, 22, 1, 1]);
  const { status, stderr, report, values } = await runJson(folder, "--checkpoint", "progress");
  expect(status, stderr).toBe(0);
  expect([report.tasks.done, values]).toEqual([2, { first: [1, 1, 1, 1], y: [63, 94, 1, 1] }]);
});
