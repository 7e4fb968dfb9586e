import type { Core, Device } from "@millrace/scheduler";
import type { Stats } from "../types/stats.js";

export function statsOf(
  core: Pick<Core, "lifecycle" | "graph" | "devices" | "residency">,
  wallMs: number,
  stagingBytes: (device: Device) => number,
  pinnedBytes = 0,
): Stats {
  const { counts } = core.lifecycle;
  const { programHost, topology } = core.residency;
  const agentDisks = core.devices.flatMap(({ agent, space }) =>
    agent !== undefined && space.traits.isAddressable ? [[agent, topology.spillTargets(space)[0].stats()]] : [],
  );
  return {
    status: counts.failed > 0 ? "failed" : "ok",
    wallMs,
    tasks: { ...counts },
    pending: Object.values(counts).reduce((left, count) => left - count, core.graph.leaves),
    devices: core.devices.map((device) => {
      const { id, kind, agent, lost, hasLeft, label, counters, space } = device;
      const { bytesIn, bytesOut } = space.counters;
      return {
        id,
        kind,
        ...(label.api && { api: label.api }),
        name: label.name,
        ...(agent !== undefined && { agent }),
        lost: lost && !hasLeft,
        ...(hasLeft && { left: true }),
        ...counters,
        bytesIn,
        bytesOut,
        stagingBytes: stagingBytes(device),
        memory: space.stats(),
      };
    }),
    disk: programHost.disk.stats(),
    ...(agentDisks.length > 0 && { agentDisks: Object.fromEntries(agentDisks) }),
    pinnedBytes,
  };
}
