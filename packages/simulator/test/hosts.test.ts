import { cholesky, lu, matmul } from "@millrace/kernels";
import { createSimulation, parseMachine, record, simulateWorkflow } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { listen } from "../../runtime/test/support.js";
import { describeCore } from "../src/describe-machine.js";
import { MB, POLICIES, simulate, sketch } from "./support.js";

const GB = 1000 * MB;
const consume = sketch("consume", { x: "read", y: "write" });
const produce = sketch("produce", { y: "write" });

/** The program's host and agents that are like it. */
function cluster(hosts, gpus, GBps, workers = 0) {
  const computer = { gpus: [{ count: gpus, api: "cuda" }], cpu: { workers } };
  return { version: 1, ...computer, agents: [{ ...computer, count: hosts - 1 }], network: { GBps } };
}

describe("a description with agents", () => {
  test("lists the program's devices, and then each agent's", () => {
    const agents = [{ name: "a", gpus: [{ count: 2 }] }, { name: "b", count: 2, gpus: [] }, { gpus: [] }];
    const { devices } = createSimulation({ machine: { version: 1, agents } });
    expect(devices.map(({ id, agent }) => [id, agent])).toEqual([
      ["gpu0", undefined],
      ["cpu", undefined],
      ["a/gpu0", "a"],
      ["a/gpu1", "a"],
      ["a/cpu", "a"],
      ["b0/cpu", "b0"],
      ["b1/cpu", "b1"],
      ["agent3/cpu", "agent3"],
    ]);
  });

  test("can be read again, and one without agents gains no key", () => {
    const machine = parseMachine({ version: 1, agents: [{ name: "a", count: 2 }], network: {} });
    expect(machine.network).toEqual({ GBps: 12.5, latencyMs: 0.2 });
    expect(parseMachine(JSON.parse(JSON.stringify(machine)))).toEqual(machine);
    expect(Object.keys(parseMachine({ version: 1 }))).toEqual(["version", "gpus", "cpu", "host"]);
    expect(createSimulation().run()).not.toHaveProperty("networkBytes");
  });

  test.each([
    [{ agents: [{ name: "a" }, { name: "a" }] }, 'two are called "a"'],
    [{ agents: [{ name: "a", count: 2 }, { name: "a1" }] }, 'two are called "a1"'],
    [{ agents: [{ name: "gpu", count: 2 }] }, '"gpu0" is the name of a device or a space'],
    [{ agents: [{ name: "a/b" }] }, "agents[0].name: expected a name"],
    [{ agents: [{ count: 40 }, { count: 40 }] }, "at most 64 in all, not 80"],
    [{ agents: [{ count: 32, gpus: [{ count: 8 }] }] }, "at most 256 GPUs on all the hosts, not 257"],
    [{ agents: [{ count: 5, cpu: { workers: 1000 } }] }, "at most 4096 workers"],
    [{ agents: [{ gpu: [] }] }, /agents\[0\]: unknown key "gpu".*gpus/],
    [{ network: { GBps: 0 } }, "network.GBps"],
  ])("%j is refused", (json, message) => {
    expect(() => parseMachine({ version: 1, ...json })).toThrow(message);
  });

  test("gives a workflow a node for each of their workers, with the network between hosts", () => {
    const tasks = [{ id: "a", outputFiles: ["f"] }, ...["b", "c"].map((id) => ({ id, inputFiles: ["f"] }))];
    const workflow = { specification: { tasks, files: [{ id: "f", sizeInBytes: GB }] } };
    const secondsAt = (GBps) => simulateWorkflow({ workflow }, { machine: cluster(2, 0, GBps, 1) }).makespan;
    expect(secondsAt(4)).toBeCloseTo(2.25);
    expect(secondsAt(0.1)).toBeCloseTo(3);
  });

  test("is what describeMachine makes of a core with remote devices", () => {
    const agents = [{ name: "a", gpus: [{ api: "cuda", launchMs: 0.02, memory: 4 * GB }], cpu: { workers: 3 } }];
    const machine = { agents, cpu: { workers: 2 }, network: { GBps: 5, latencyMs: 1 } };
    const { simulation, onHost, blank } = simulate(machine, { calibrated: false });
    simulation.submit(consume, { x: onHost(2 * GB), y: blank() }, {}, { on: "a/gpu0" });
    simulation.run();
    expect(describeCore(simulation.context.core, () => undefined)).toMatchObject({
      gpus: [{ memory: 64 * 2 ** 30 }],
      cpu: { workers: 2 },
      agents: [{ name: "a", gpus: [{ launchMs: expect.closeTo(0.02), memory: 4 * GB }], cpu: { workers: 3 } }],
      network: { GBps: expect.closeTo(5, 0), latencyMs: expect.closeTo(1) },
    });
  });
});

/** When each of some transfers ends, in seconds at 1 GB/s. Each is a sender, a receiver and gigabytes. */
function arrivalsOf(...transfers) {
  const agents = [..."abcd"].map((name) => ({ name, gpus: [] }));
  const { simulation, blank } = simulate({ agents, network: { GBps: 1, latencyMs: 0 } });
  const events = listen(simulation, "transfer");
  const buffers = transfers.map(([from, , size]) => {
    const y = blank(size * GB);
    simulation.submit(produce, { y }, {}, { on: `${from}/cpu` });
    return y;
  });
  const { makespan: start } = simulation.run();
  for (const [at, [, to]] of transfers.entries()) simulation.stage(buffers[at], `${to}/cpu`);
  const { networkBytes, bytesMoved } = simulation.run();
  expect([networkBytes, bytesMoved]).toEqual(Array(2).fill(transfers.reduce((sum, each) => sum + each[2] * GB, 0)));
  return transfers.map(([sender, receiver]) => {
    const { endedAt } = events.find(({ from, to }) => from === `${sender}/host` && to === `${receiver}/host`);
    return Number((endedAt / 1000 - start).toFixed(6));
  });
}

describe("the network", () => {
  test("lets a host send and receive at once, beside other pairs", () => {
    expect(arrivalsOf(["a", "b", 1], ["b", "a", 1], ["c", "d", 1])).toEqual([1, 1, 1]);
  });

  test("shares a host's interface among what it sends, and among what it receives", () => {
    expect(arrivalsOf(["a", "b", 1], ["a", "c", 2])).toEqual([2, 3]);
    expect(arrivalsOf(["a", "c", 1], ["b", "c", 1])).toEqual([2, 2]);
  });

  test("gives a transfer what another, which is held up elsewhere, leaves of their interface", () => {
    expect(arrivalsOf(["a", "d", 1], ["b", "d", 1], ["c", "d", 1], ["a", "b", 1])).toEqual([3, 3, 3, 1.5]);
  });

  test.each(["cuda", "webgpu"])("adds a round trip to a launch on an agent's %s GPU, and to each transfer", (api) => {
    const msAt = (latencyMs) => {
      const { simulation, onHost, blank } = simulate({ agents: [{ gpus: [{ api }] }], network: { latencyMs } });
      const y = blank();
      simulation.submit(consume, { x: onHost(), y }, {}, { on: "agent0/gpu0" });
      return 1000 * simulation.run().makespan;
    };
    expect(msAt(100) - msAt(0)).toBeCloseTo(300, 0);
  });

  test("reads what an agent has spilled at the speed of that agent's disk", () => {
    const agents = [{ name: "a", gpus: [], cpu: { workers: 1 }, host: { memory: GB, diskGBps: 0.1 } }];
    const { simulation, blank } = simulate({ agents });
    const events = listen(simulation, "transfer");
    const [spilled, kept] = [blank(GB), blank(GB)];
    for (const y of [spilled, kept]) simulation.submit(produce, { y }, {}, { on: "a/cpu" });
    const { makespan: start } = simulation.run();
    simulation.output(spilled);
    expect(simulation.run().makespan - start).toBeCloseTo(10);
    expect(events.map(({ from, to }) => `${from} ${to}`)).toEqual(["a/host a/disk", "a/disk host"]);
  });
});

function multiply(machine, options) {
  const simulation = createSimulation({ machine, ...options });
  const [a, b, c] = [0, 1, 2].map(() => simulation.hostArray({ type: "f32", shape: [32_768, 32_768] }));
  simulation.submit(matmul, { a, b, c }, { tile: 8192 });
  simulation.output(c);
  return simulation.run();
}

function factor(machine, options, side = 32_768, observe = undefined) {
  const simulation = createSimulation({ machine, ...options });
  observe?.(simulation);
  const a = simulation.hostArray({ type: "f32", shape: [side, side] });
  simulation.submit(cholesky, { a }, { tile: Math.min(4096, side / 4) });
  simulation.output(a);
  return simulation.run();
}

describe.each([
  [2, 1],
  [6, 1],
])("auto on %d hosts of %d GPU", (hosts, gpus) => {
  test.each([
    ["product", multiply],
    ["Cholesky", factor],
  ])("keeps a %s off a slow network, and spreads it over a fast one", (_, run) => {
    const alone = run(cluster(1, gpus, 1)).makespan;
    const [slow, fast] = [0.125, 100].map((GBps) => run(cluster(hosts, gpus, GBps)));
    expect(slow.networkBytes).toBe(0);
    expect(slow.makespan / alone).toBeLessThan(1.25);
    expect(fast.devices.filter(({ tasks }) => tasks > 0).length).toBeGreaterThanOrEqual(Math.min(hosts, 3));
    expect(fast.makespan / alone).toBeLessThan(0.9);
  });
});

test("over a slow network, auto sends the tasks with much work for their bytes, and keeps the others", () => {
  const { simulation, ran, onHost, blank } = simulate(cluster(2, 1, 0.125));
  const submitMany = (bytes, work) => {
    ran.length = 0;
    for (let count = 0; count < 20; count++) simulation.submit(consume, { x: onHost(bytes), y: blank(4) }, { work });
    simulation.run();
    return ran.filter(({ device }) => device === "agent0/gpu0").length;
  };
  expect(submitMany(100 * MB, 1e10)).toBe(0);
  expect(submitMany(MB, 1e13)).toBeGreaterThanOrEqual(9);
});

test.each(POLICIES.flatMap((policy) => [true, false].map((calibrated) => [policy, calibrated])))(
  "%s finishes on several hosts that are short of memory, with calibrated: %s",
  (policy, calibrated) => {
    const computer = { gpus: [{ memory: "64MiB" }], cpu: { workers: 2 }, host: { memory: "96MiB" } };
    const machine = { version: 1, gpus: [], cpu: { workers: 1 }, agents: [{ ...computer, count: 3 }] };
    const { tasks, makespan, lowerBound, networkBytes } = factor(machine, { policy, calibrated }, 8192);
    expect(tasks).toBe(factor({ version: 1 }, {}, 8192).tasks);
    expect(makespan).toBeGreaterThan(lowerBound);
    expect(networkBytes).toBeGreaterThan(0);
  },
);

test("a recording shows the agents' devices and the network", () => {
  let recording;
  factor({ ...cluster(3, 1, 12.5), gpus: [] }, {}, 8192, (each) => (recording = record(each, { simulated: true })));
  expect(JSON.stringify(recording.trace())).toContain("agent0/host");
  expect(recording.report()).toContain("agent0/gpu0");
});

test("auto does not spread an LU whose chain of panels would spend longer on the network than it saves", () => {
  const [one, six] = [1, 6].map((hosts) => {
    const simulation = createSimulation({ machine: cluster(hosts, 1, 5) });
    const a = simulation.buffer({ type: "f32", shape: [32_768, 32_768] });
    simulation.submit(lu, { a, pivots: simulation.buffer({ type: "i32", shape: [32_768] }) }, { tile: 2048 });
    return simulation.run().makespan;
  });
  expect(six / one).toBeLessThan(1.1);
});
