import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isWorkflow, record, simulateWorkflow } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { ROOT } from "../../../test/support/run.js";
import { listen, times } from "../../runtime/test/support.js";
import { POLICIES } from "./support.js";

const DATA = join(ROOT, "../shared/data");

function table(costs, edges) {
  return {
    processors: costs[0].map((_, at) => `P${at + 1}`),
    tasks: costs.map((cost, at) => ({ id: `n${at + 1}`, cost })),
    edges: edges.map(([from, to, comm]) => ({ from: `n${from}`, to: `n${to}`, comm })),
  };
}

function triples(text) {
  return text.split(",").map((triple) => triple.trim().split(" ").map(Number));
}

/** The worked example of Topcuoglu, Hariri and Wu, IEEE TPDS 13(3), 2002. */
const HEFT_EXAMPLE = table(
  triples("14 16 9, 13 19 18, 11 13 19, 13 8 17, 12 13 10, 13 16 9, 7 15 11, 5 11 14, 18 12 20, 21 7 16"),
  triples(`1 2 18, 1 3 12, 1 4 9, 1 5 11, 1 6 14, 2 8 19, 2 9 16, 3 7 23, 4 8 27, 4 9 23, 5 9 13, 6 8 15,
    7 10 17, 8 10 11, 9 10 13`),
);

/** The worked example of Arabnejad and Barbosa, IEEE TPDS 25(3), 2014. */
const PEFT_EXAMPLE = table(
  triples("22 21 36, 22 18 18, 32 27 43, 7 10 4, 29 27 35, 26 17 24, 14 25 30, 29 23 36, 15 21 8, 13 16 33"),
  triples(`1 2 17, 1 3 31, 1 4 29, 1 5 13, 1 6 7, 2 8 3, 2 9 30, 3 7 16, 4 8 11, 4 9 7, 5 9 57, 6 8 5,
    7 10 9, 8 10 42, 9 10 7`),
);

function eventsOf(workflow, options) {
  let events;
  const result = simulateWorkflow(workflow, { ...options, observe: (source) => (events = listen(source, "task")) });
  return { ...result, byId: Object.fromEntries(events.map((event) => [event.id, event])) };
}

test.each([
  [80, HEFT_EXAMPLE, "2 0 2 1 2 1 2 0 1 1", [0, 27, 9, 18, 28, 26, 38, 57, 56, 73]],
  [133, PEFT_EXAMPLE, "1 0 1 2 1 2 1 0 2 0", [0, 38, 48, 52, 21, 28, 75, 67, 105, 120]],
])("heft gives the published schedule of length %d", (length, example, nodes, starts) => {
  const { makespan, byId } = eventsOf(example, { policy: "heft" });
  expect(makespan).toBe(length);
  expect(example.tasks.map(({ id }) => byId[id].device.at(-1)).join(" ")).toBe(nodes);
  expect(example.tasks.map(({ id }) => byId[id].startedAt / 1000)).toEqual(starts);
});

test.each(POLICIES)("%s starts no task before its data can have arrived", (policy) => {
  const { byId, makespan, lowerBound } = eventsOf(HEFT_EXAMPLE, { policy });
  for (const { from, to, comm } of HEFT_EXAMPLE.edges) {
    const travelMs = byId[from].device === byId[to].device ? 0 : comm * 1000;
    expect(byId[to].startedAt).toBeGreaterThanOrEqual(byId[from].endedAt + travelMs);
  }
  // The optimum, by exhaustive search, is 73.
  expect(makespan).toBeGreaterThanOrEqual(73);
  expect(lowerBound).toBe(41);
});

const dagBench = (dependencies, edges = [{ source: "slow", target: "fast", speed: 4 }]) => ({
  task_graph: { tasks: ["c", "b", "a"].map((name) => ({ name, cost: 12 })), dependencies },
  network: {
    nodes: [
      { name: "slow", speed: 2 },
      { name: "fast", speed: 3 },
    ],
    edges,
  },
});
const arrows = (...pairs) => pairs.map(([source, target]) => ({ source, target, size: 2 }));

function wfFormat(tasks, files = []) {
  const execution = { tasks: tasks.map(({ id }) => ({ id, runtimeInSeconds: 10 })) };
  return { schemaVersion: "1.5", workflow: { specification: { tasks, files }, execution } };
}

test("a DAGBench file's times are costs and sizes over speeds, and a link serves both ways", () => {
  expect(simulateWorkflow(dagBench(arrows("ab", "ac")))).toMatchObject({
    makespan: 4 + 0.5 + 6,
    tasks: 3,
    bytesMoved: 2,
  });
});

test("a WfFormat edge carries its files, on the default machine or a given one", () => {
  const readers = ["b", "c"].map((id) => ({ id, parents: ["a"], inputFiles: ["f"] }));
  const workflow = wfFormat([...readers, { id: "a", outputFiles: ["f"] }], [{ id: "f", sizeInBytes: 125e6 }]);
  expect(simulateWorkflow(workflow)).toMatchObject({ makespan: 21, lowerBound: 20, bytesMoved: 125e6 });
  const machine = { version: 1, gpus: [], cpu: { workers: 2, speed: 2 } };
  expect(simulateWorkflow(workflow, { machine }).makespan).toBe(10);
});

test("a long chain listed backwards, with costs of zero, is played", () => {
  const count = 20_000;
  const chain = table(
    times(count, () => [0, 0]),
    times(count - 1, (at) => [at + 2, at + 1, 0]),
  );
  expect(simulateWorkflow(chain)).toMatchObject({ makespan: 0, tasks: count });
});

test.each([
  [dagBench(arrows("ab", "bc", "ca")), 'a cycle: "c" → "a" → "b" → "c"'],
  [dagBench(arrows("aa")), 'a cycle: "a" → "a"'],
  [dagBench(arrows("az")), 'names the task "z"'],
  [dagBench([], []), 'no links join the nodes "slow" and "fast"'],
  [wfFormat([{ id: "a", parents: ["ghost"] }]), 'names the task "ghost"'],
  [wfFormat([{ id: "a", children: ["ghost"] }]), 'names the task "ghost"'],
  [wfFormat([{ id: "a" }, { id: "a" }]), 'two tasks called "a"'],
  [wfFormat([{ id: "a", inputFiles: ["g"] }], [{ id: "f", sizeInBytes: 1 }]), 'names the file "g"'],
  [table([[1, 2], [3]], []), 'task "n2" has 1 costs for 2 processors'],
  [table([[-1]], []), "tasks[0].cost[0]"],
  [{ workflow: { tasks: [] } }, "WfFormat 1.5"],
])("bad workflow %# is refused with its cause", (json, message) => {
  expect(isWorkflow(json)).toBe(true);
  expect(() => simulateWorkflow(json)).toThrow(message);
});

test("a graph file is not a workflow", () => {
  const graph = { version: 1, buffers: {}, tasks: [] };
  expect([graph, { ...graph, processors: 2 }, null, [], "workflow"].some((json) => isWorkflow(json))).toBe(false);
});

if (!existsSync(DATA)) console.warn(`SKIPPED for lack of ${DATA}: public workflows`);

describe.skipIf(!existsSync(DATA))("public workflows", () => {
  test.each(["dagbench", "wfformat"])("on the %s files auto is about as good as heft", (folder) => {
    const files = readdirSync(join(DATA, folder));
    expect(files.length).toBeGreaterThan(0);
    for (const file of files) {
      const json = JSON.parse(readFileSync(join(DATA, folder, file), "utf8"));
      const [auto, heft] = ["auto", "heft"].map((policy) => simulateWorkflow(json, { policy }));
      expect(auto.tasks).toBe((json.task_graph ?? json.workflow.specification).tasks.length);
      expect(auto.makespan / heft.makespan, file).toBeLessThanOrEqual(1.03);
      expect(auto.makespan, file).toBeGreaterThanOrEqual(auto.lowerBound * (1 - 1e-9));
    }
  });
});

test("an edge between two nodes is one transfer, straight from one to the other", () => {
  const tasks = [
    { id: "a", cost: [1, 100] },
    { id: "b", cost: [100, 1] },
  ];
  let recording, transfers, kinds;
  const observe = (simulation) => {
    recording = record(simulation, { simulated: true });
    transfers = listen(simulation, "transfer");
    kinds = simulation.devices.map(({ kind }) => kind);
  };
  const result = simulateWorkflow(
    { processors: ["P", "Q"], tasks, edges: [{ from: "a", to: "b", comm: 7 }] },
    { observe },
  );
  expect(kinds).toEqual(["cpu", "cpu"]);
  expect(transfers).toMatchObject([{ from: "node0", to: "node1", bytes: 7, startedAt: 1000, endedAt: 8000 }]);
  expect([result.makespan, result.bytesMoved]).toEqual([9, 7]);
  expect(recording.profile().links).toMatchObject([{ device: "node1", transfers: 1, bytes: 7 }]);
});
