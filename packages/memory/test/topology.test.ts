import { expect, test } from "vitest";
import { isPending, WAIT } from "../src/attempt.js";
import { DataHandle, Replica } from "../src/handle.js";
import { LinkGraph } from "../src/link-graph.js";
import { HostPool } from "../src/pools/host-pool.js";
import { Residency } from "../src/residency.js";

const speed = (bytesPerMs) => ({ latencyMs: 0, bytesPerMs });

/** Two hosts with a network between them. The near one has two GPUs, and the far one has one. */
function machine({ farBudget = Infinity } = {}) {
  const started = [];
  const start = (transfer) => void started.push(transfer);
  const spec = (id, budget = Infinity) => ({ id, pool: new HostPool(1024, { released() {} }), budget });
  const topology = new LinkGraph({ memory: spec("host"), disk: spec("disk"), copy: start });
  const far = topology.addHost({ memory: spec("far", farBudget), disk: spec("far disk"), copy: start });
  for (const [index, host] of [topology.programHost, topology.programHost, far].entries())
    topology.addDeviceMemory(spec(`gpu${index}`), host, { nominal: speed(10), start });
  const space = (id) => topology.spaces.find((each) => each.id === id);
  const connect = (from, to, bytesPerMs) =>
    topology.connect({ from: space(from), to: space(to), nominal: speed(bytesPerMs), start });
  connect("host", "far", 1);
  connect("far", "host", 1);
  const residency = new Residency(topology, { order: "planned", onTransferred() {} });
  return {
    space,
    residency,
    connect,
    route: (from, to) => topology.route(space(from), space(to)).map((link) => link.to.id),
    /** The spaces that a value with valid replicas in `holders` is copied through, to reach `to`. */
    spacesCrossed(holders, to) {
      const handle = new DataHandle("x", "u8", [64]);
      for (const id of holders) Replica.allocate(handle, space(id), 64).moveTo("valid");
      const passed = [];
      let source;
      while (isPending((source = residency.sourceFor(handle, space(to))))) {
        expect([source, started.length]).toEqual([WAIT, 1]);
        passed.push(started[0].source.space.id);
        started.pop().finish(undefined, 0, 0);
      }
      return [...passed, source.space.id];
    },
  };
}

test("a route is the fastest path, and never passes through a device", () => {
  const { connect, route } = machine();
  expect(route("disk", "gpu2")).toEqual(["host", "far", "gpu2"]);
  connect("gpu0", "gpu1", 1);
  connect("gpu1", "gpu0", 100);
  connect("gpu0", "gpu2", 100);
  expect([route("gpu0", "gpu1"), route("gpu1", "gpu0")]).toEqual([["host", "gpu1"], ["gpu0"]]);
  expect(route("gpu1", "gpu2")).toEqual(["host", "far", "gpu2"]);
});

test("a value takes a replica on each host of its route, or on that host's disk if its memory is full", () => {
  expect(machine().spacesCrossed(["gpu0"], "gpu2")).toEqual(["gpu0", "host", "far"]);
  expect(machine({ farBudget: 0 }).spacesCrossed(["gpu0"], "gpu2")).toEqual(["gpu0", "host", "far disk"]);
});

test("the nearest copy is read, and a host's disk before a device", () => {
  const { connect, spacesCrossed } = machine();
  expect(spacesCrossed(["host", "far disk"], "gpu2")).toEqual(["far disk"]);
  expect(spacesCrossed(["gpu0", "disk", "far"], "host")).toEqual(["disk"]);
  expect(spacesCrossed(["gpu0", "host"], "gpu1")).toEqual(["host"]);
  connect("gpu0", "gpu1", 100);
  expect(spacesCrossed(["gpu0", "host"], "gpu1")).toEqual(["gpu0"]);
});

test("what the program's host has too is dropped from another host, and not written to its disk", () => {
  const { spacesCrossed, space } = machine({ farBudget: 128 });
  for (let count = 0; count < 5; count++) expect(spacesCrossed(["host"], "gpu2")).toEqual(["host", "far"]);
  expect([space("far").counters.evictions, space("far disk").inUse]).toEqual([3, 0]);
});

test("a lack of memory is not blamed on another host's disk", () => {
  const { residency, space } = machine();
  const codeFor = (id) => {
    space("far disk").writeError = new Error("full");
    return residency.outOfMemory(64, space(id)).code;
  };
  expect([codeFor("gpu0"), codeFor("gpu2")]).toEqual(["OUT_OF_MEMORY", "SPILL_FAILED"]);
});
