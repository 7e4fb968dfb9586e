import { cpuRefusal, cpuTraits, WEBGPU_LINK, webGpuRefusal, webGpuTraits } from "@millrace/devices";
import { GpuPool, HostPool, LinkGraph } from "@millrace/memory";

/** Every second buffer or so is large enough to be relayed. */
const GPU_LINK = { ...WEBGPU_LINK, chunkBytes: 32 };

/** The kinds of machine, each with the fewest GPUs that make it so. */
export const TOPOLOGIES = { "one host": 0, "a direct GPU link": 2, "two hosts": 0, agents: 0 };

const LABEL = { name: "faulty", software: false, integrated: false, lastResort: false, maxBufferBytes: 2 ** 20 };

function diskPool(machine, id) {
  let count = 0;
  return {
    cached: 0,
    sizeFor: (bytes) => bytes,
    reuse() {},
    create(size) {
      const path = `${id} ${++count}`;
      machine.files.set(path, new Uint32Array(size / 4));
      return { kind: "file", path, offset: 0 };
    },
    free: ({ path }) => machine.files.delete(path),
    trim() {},
  };
}

const discard = ({ arena, offset, size }) => new Uint8Array(arena.buffer, offset, size).fill(0xee);

/**
 * Builds a topology and its executors on a FaultyMachine, as a back end would. `budget()` gives each memory's. With agents,
 * `addAgent(name)` returns the executors of one more, and `agentLinks` has the links between them.
 */
export function assemble(machine, random, { kind, gpus, workers, diskBudget }, budget) {
  const executors = [];
  const spacesOf =
    (...ids) =>
    () =>
      topology.spaces.filter(({ id }) => ids.includes(id));
  const hostSpec = (prefix) => {
    const [memory, disk] = [`${prefix}host`, `${prefix}disk`];
    return {
      memory: { id: memory, pool: new HostPool(1024, { released() {}, discard }), budget: budget() },
      disk: { id: disk, pool: diskPool(machine, disk), budget: diskBudget },
      copy: machine.starter(spacesOf(memory, disk), spacesOf(memory, disk)),
    };
  };
  const topology = new LinkGraph(hostSpec(""));

  function addGpu(id, host) {
    const pool = new GpuPool(2 ** 20, (block) => machine.blocks.delete(`${id} ${block.id}`));
    const ends = spacesOf(id, host.memory.id, host.disk.id);
    const space = topology.addDeviceMemory({ id, pool, budget: budget() }, host, {
      ...GPU_LINK,
      start: machine.starter(ends, ends),
    });
    const label = { ...LABEL, id, kind: "gpu" };
    const refusal = (...task) => webGpuRefusal(label, { maxBindings: 8, hasF16: true }, ...task);
    executors.push(machine.executor(label, space, webGpuTraits(false), refusal));
  }

  function addCpu(id, host, agent?) {
    const label = { ...LABEL, id, kind: "cpu", agent };
    const traits = agent
      ? { ...cpuTraits(Math.max(1, workers)), canRecall: false, prefetches: true }
      : cpuTraits(workers);
    executors.push(machine.executor(label, host.memory, traits, (...task) => cpuRefusal(label, ...task)));
  }

  /** A link that is faster or slower than a GPU's to its host, so that routes differ. */
  function connect(sources, targets, chunkBytes?) {
    const nominal = { latencyMs: 0.01, bytesPerMs: GPU_LINK.nominal.bytesPerMs * random.pick([0.1, 0.75, 10]) };
    const start = machine.starter(
      () => sources,
      () => targets,
    );
    const link = { from: sources[0], to: targets[0], nominal, chunkBytes, start };
    topology.connect(link);
    return link;
  }

  const agentLinks = [];
  function addAgent(name) {
    const [first, host] = [executors.length, topology.addHost(hostSpec(`${name}/`))];
    if (random.chance(0.5)) addGpu(`${name}/gpu0`, host);
    addCpu(`${name}/cpu`, host, name);
    for (const other of hosts.filter(({ memory }) => !memory.lost)) {
      const [near, far] = [other, host].map(({ memory, disk }) => [memory, disk]);
      const links = [connect(near, far), connect(far, near)];
      if (other !== topology.programHost) agentLinks.push(...links);
    }
    hosts.push(host);
    return executors.slice(first);
  }

  const hosts = [topology.programHost, ...(kind === "two hosts" ? [topology.addHost(hostSpec("far "))] : [])];
  for (let index = 0; index < gpus; index++) addGpu(`gpu${index}`, hosts.at(-1 - (index % hosts.length)));
  for (const [index, host] of hosts.entries()) addCpu(index === 0 ? "cpu" : "far cpu", host);
  if (kind === "two hosts") {
    const [near, far] = hosts.map(({ memory, disk }) => [memory, disk]);
    const chunkBytes = random.pick([undefined, GPU_LINK.chunkBytes]);
    connect(near, far, chunkBytes);
    connect(far, near, chunkBytes);
  }
  // With two hosts, these two GPUs are on different ones.
  if (kind === "a direct GPU link" || (kind === "two hosts" && gpus >= 2 && random.chance(0.3))) {
    const [a, b] = executors.map(({ space }) => [space]);
    connect(a, b);
    if (random.chance(0.8)) connect(b, a);
  }
  if (kind === "agents") for (const name of ["a", "b"]) addAgent(name);
  return { topology, executors: [...executors], addAgent, agentLinks };
}
