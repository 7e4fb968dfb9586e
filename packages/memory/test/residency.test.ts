import { MillraceError } from "@millrace/base";
import { describe, expect, test } from "vitest";
import { WAIT } from "../src/attempt.js";
import { DataHandle, DEAD, READ, Replica, WRITE } from "../src/handle.js";
import { LinkGraph } from "../src/link-graph.js";
import { GpuPool } from "../src/pools/gpu-pool.js";
import { HostPool } from "../src/pools/host-pool.js";
import { release, reserve } from "../src/reservation.js";
import { Residency } from "../src/residency.js";
import { commit } from "../src/versions.js";

const SIZE = 1024;

/** A GPU and a host whose transfers finish only when told to. */
function machine({ gpuBlocks, order = "planned" }) {
  const started = [];
  const start = (transfer) => void started.push(transfer);
  const topology = new LinkGraph({
    memory: { id: "host", pool: new HostPool(2 ** 16, { released() {} }), budget: 100 * SIZE },
    disk: { id: "disk", pool: new GpuPool(0, () => {}), budget: 0 },
    copy: start,
  });
  const { memory: host } = topology.programHost;
  const spec = { id: "gpu0", pool: new GpuPool(Infinity, () => {}), budget: gpuBlocks * SIZE };
  const gpu = topology.addDeviceMemory(spec, topology.programHost, { nominal: { latencyMs: 0, bytesPerMs: 1 }, start });
  const residency = new Residency(topology, { order, recomputeInstead: () => false, onTransferred() {} });
  const finishTransfers = (error?) => started.splice(0).forEach((transfer) => transfer.finish(error, 0, 0));
  const attempt = (data, mode) =>
    reserve(
      residency,
      gpu,
      data,
      data.map(() => mode),
      0,
    );

  /** Runs an imaginary task on the GPU. */
  function use(handle, mode) {
    let replicas = attempt([handle], mode);
    if (replicas === WAIT) {
      finishTransfers();
      replicas = attempt([handle], mode);
    }
    finishTransfers();
    if (mode & WRITE) commit(handle, replicas[0]);
    release([handle], [mode], replicas);
  }
  return {
    host,
    gpu,
    started,
    finishTransfers,
    attempt,
    use,
    onGpu: () => [...Replica.allIn(gpu)].map(({ handle }) => handle.name),
  };
}

function filled(name, nextUse = Infinity) {
  const handle = Object.defineProperty(new DataHandle(name, "u8", [SIZE]), "nextUse", { value: nextUse });
  handle.origin = { kind: "fill", pattern: [0, 0] };
  return handle;
}

describe("eviction", () => {
  const RESIDENTS = [
    ["soon", 1, READ],
    ["late", 9, READ],
    ["dirty", Infinity, WRITE],
    ["clean", Infinity, READ],
    ["newer clean", Infinity, READ],
    ["dead", DEAD, WRITE],
  ];

  test.for([
    ["planned", ["dead", "clean", "newer clean", "dirty", "late", "soon"], SIZE],
    ["lru", ["soon", "late", "dirty", "clean", "newer clean", "dead"], SIZE],
  ])(
    "in %s order takes its victims in turn, and writes back only what is dirty and wanted",
    ([order, expected, writtenBack]) => {
      const { gpu, use, onGpu } = machine({ gpuBlocks: RESIDENTS.length, order });
      for (const [name, nextUse, mode] of RESIDENTS) use(filled(name, nextUse), mode);
      const victims = expected.map(() => {
        const before = onGpu();
        use(filled("newcomer", 0), READ);
        return before.find((name) => !onGpu().includes(name));
      });
      expect([victims, gpu.counters.spilled]).toEqual([expected, writtenBack]);
    },
  );

  test("keeps the only copy until its write-back has succeeded", () => {
    const { host, use, attempt, finishTransfers, onGpu } = machine({ gpuBlocks: 1 });
    const [result, next] = [filled("result"), filled("next")];
    use(result, WRITE);
    expect(attempt([next], WRITE)).toBe(WAIT);
    finishTransfers(new MillraceError("SPILL_FAILED", "no space"));
    expect([onGpu(), host.inUse]).toEqual([["result"], 0]);
    use(next, WRITE);
    expect([onGpu(), result.validIn(host)?.size]).toEqual([["next"], SIZE]);
  });
});

describe("a reservation", () => {
  test("takes all of its memory or none, and evicts nothing while it must wait", () => {
    const { gpu, use, attempt, started, onGpu } = machine({ gpuBlocks: 3 });
    const [running, wanted] = [
      [filled("a"), filled("b")],
      [filled("c"), filled("d")],
    ];
    use(filled("idle"), READ);
    const replicas = attempt(running, WRITE);
    expect([attempt(wanted, READ), onGpu(), started.length]).toEqual([WAIT, ["idle", "a", "b"], 0]);
    release(running, [WRITE, WRITE], replicas);
    expect([attempt(wanted, READ).length, gpu.pinned]).toEqual([2, 2 * SIZE]);
  });

  test("that the system refuses frees the cache and lowers the budget, and the retry evicts", () => {
    const { gpu, use, onGpu } = machine({ gpuBlocks: 100 });
    const create = gpu.pool.create.bind(gpu.pool);
    gpu.pool.create = (size) =>
      gpu.inUse + size > 4 * SIZE ? expect.fail("another program has the rest") : create(size);
    for (const name of "abcdef") use(filled(name), READ);
    expect([gpu.budget, onGpu()]).toEqual([4 * SIZE, [..."cdef"]]);
    gpu.trim();
    expect(gpu.budget).toBe(100 * SIZE);
  });

  test("of new outputs keeps none of them when the system refuses the last", () => {
    const { gpu, attempt, onGpu } = machine({ gpuBlocks: 100 });
    const create = gpu.pool.create.bind(gpu.pool);
    gpu.pool.create = (size) => (gpu.inUse > 0 ? expect.fail("another program has the rest") : create(size));
    expect([attempt([filled("a"), filled("b")], WRITE), onGpu(), gpu.inUse, gpu.pinned]).toEqual([WAIT, [], 0, 0]);
  });
});
