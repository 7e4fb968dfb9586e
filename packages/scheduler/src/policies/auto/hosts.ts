import type { PolicyDevice, PolicyMachine } from "../policy.js";

/** The GPUs that exchange data without the network. */
export interface GpuHost {
  readonly gpus: readonly PolicyDevice[];
  /** The device that works in the host's memory. Transfers between two of these cross the network and nothing else. */
  readonly cpu: PolicyDevice;
}

/** The hosts of these GPUs, in the order of the devices. */
export function hostsOf(gpus: readonly PolicyDevice[], { devices }: PolicyMachine): GpuHost[] {
  return [...new Set(gpus.map((gpu) => gpu.agent))].map((agent) => {
    const own = gpus.filter((gpu) => gpu.agent === agent);
    return { gpus: own, cpu: devices.findLast((each) => !each.prefetches && each.agent === agent) ?? own[0] };
  });
}
