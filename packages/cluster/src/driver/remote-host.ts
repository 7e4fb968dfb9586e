import { gpuBlockSize, type Link, type LinkGraph, type LinkSpeed, type Pool, type SpaceSpec } from "@millrace/memory";
import { DISK, type HostDescription, MEMORY } from "../protocol.js";
import type { AgentLine } from "./agent-line.js";
import { RemoteExecutor } from "./remote-executor.js";
import type { RemoteTransfers } from "./remote-transfers.js";

/** Routes are chosen by this. It is the same for all links between hosts, so that a direct one is always preferred. */
const NOMINAL: LinkSpeed = { latencyMs: 0.5, bytesPerMs: 125e3 };

/** A link between two agents is not probed, and is taken to be as good as the worse of their links to the driver. */
function speedsOf(...lines: AgentLine[]): Pick<Link, "nominal" | "probed"> {
  const latencyMs = 2 * Math.max(...lines.map(({ roundTripMs }) => roundTripMs));
  return {
    nominal: NOMINAL,
    probed: { latencyMs, bytesPerMs: Math.min(...lines.map(({ bytesPerMs }) => bytesPerMs)) },
  };
}

export interface HostSurroundings {
  readonly topology: LinkGraph;
  readonly transfers: RemoteTransfers;
  /** The agents that have joined earlier, and are still there. */
  readonly peers: readonly AgentLine[];
  /** Called if the driver cannot reach the agent's tile server. */
  unreachable(reason: string): void;
  warn(message: string): void;
}

/** Adds an agent's spaces to the topology, with links to the driver and to every other agent. Returns its devices. */
export function addRemoteHost(
  line: AgentLine,
  host: HostDescription,
  surroundings: HostSurroundings,
): RemoteExecutor[] {
  addSpaces(line, host, surroundings);
  const { topology, transfers, peers, unreachable } = surroundings;
  const [own, far] = [topology.programHost.memory, line.spaces[MEMORY]];
  for (const [from, to, role] of [
    [own, far, "target"],
    [far, own, "source"],
  ] as const) {
    const start: Link["start"] = (transfer) => transfers.withDriver(line, role, transfer, unreachable);
    topology.connect({ from, to, ...speedsOf(line), start });
  }
  for (const peer of peers) {
    connectAgents(line, peer, surroundings);
    connectAgents(peer, line, surroundings);
  }
  return host.devices.map((device, index) => new RemoteExecutor(line, index, device));
}

function addSpaces(line: AgentLine, host: HostDescription, { topology, transfers }: HostSurroundings): void {
  const { spaces, status } = line;
  const start: Link["start"] = (transfer) => transfers.within(line, transfer);
  const specOf = (index: number, pool: Pool = line.newPool()): SpaceSpec => {
    const { id, model, budget } = host.spaces[index];
    // What is learnt of a network link belongs to the machine's address. Another agent may get the same name.
    return {
      id: `${status.name}/${id}`,
      model: `${model} at ${new URL(status.address).hostname} (${status.name})`,
      pool,
      budget,
    };
  };
  const own = topology.addHost({ memory: specOf(MEMORY), disk: specOf(DISK), copy: start });
  spaces.push(own.memory, own.disk);
  for (const { to, nominal } of host.links.filter(({ from }) => from === MEMORY)) {
    const { maxBufferBytes = 0 } = host.devices.find(({ space }) => space === to)?.label ?? {};
    const pool = line.newPool((bytes, exact) => gpuBlockSize(bytes, exact, maxBufferBytes));
    spaces[to] = topology.addDeviceMemory(specOf(to, pool), own, { nominal, start });
  }
  for (const { from, to, nominal } of host.links)
    if (from !== MEMORY) topology.connect({ from: spaces[from], to: spaces[to], nominal, start });
}

/** If the link fails while both agents are there, their tiles go round it. */
function connectAgents(from: AgentLine, to: AgentLine, { topology, transfers, warn }: HostSurroundings): void {
  let isCut = false;
  const cut = (reason: string): void => {
    if (isCut) return;
    isCut = true;
    topology.disconnect(link);
    warn(`tiles from ${from.status.name} to ${to.status.name} now go through another machine (${reason})`);
  };
  const link: Link = {
    from: from.spaces[MEMORY],
    to: to.spaces[MEMORY],
    ...speedsOf(from, to),
    start: (transfer) => transfers.between(from, to, transfer, cut),
  };
  topology.connect(link);
}
