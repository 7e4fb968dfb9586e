import type { Core, Device } from "@millrace/scheduler";
import type { Stats } from "../types/stats.js";

export function statsOf(
  core: Pick<Core, "lifecycle" | "graph" | "devices" | "residency">,
  wallMs: number,
  stagingBytes: (device: Device) => number,
  pinnedBytes = 0,
): Stats {
  const { counts } = core.lifecycle;
  return {
    status: counts.failed > 0 ? "failed" : "ok",
    wallMs,
    tasks: { ...counts },
    pending: Object.values(counts).reduce((left, count) => left - count, core.graph.leaves),
    devices: core.devices.map((device) => {
      const { id, kind, lost, label, counters, space } = device;
      const { bytesIn, bytesOut } = space.counters;
      return {
        id,
        kind,
        ...(label.api && { api: label.api }),
        name: label.name,
        lost,
        ...counters,
        bytesIn,
        bytesOut,
        stagingBytes: stagingBytes(device),
        memory: space.stats(),
      };
    }),
    disk: core.residency.programHost.disk.stats(),
    pinnedBytes,
  };
}
