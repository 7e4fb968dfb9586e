import type { Cluster, LocalCluster } from "@millrace/cluster";
import { usableCores } from "@millrace/devices";
import type { Executor } from "@millrace/scheduler";
import type { ClusterSettings } from "../api/cluster-options.js";
import type { Settings } from "../api/options.js";
import type { Pollable } from "./event-loop.js";
import type { Hardware } from "./hardware.js";
import type { LocalAgentOptions } from "./local-agent.js";
import { urlOfPath } from "./worker-imports.js";

export interface ClusterHooks {
  join(executors: readonly Executor[]): void;
  warn(message: string): void;
}

/** This computer's devices and those of its agents, polled as one. */
export class ClusteredDevices implements Pollable {
  /** Nothing is reported before the first poll, so the hooks are not called before that. */
  static async open(settings: Settings, hardware: Hardware, hooks: ClusterHooks): Promise<ClusteredDevices> {
    const { accessOf, Cluster, startLocalCluster } = await import("@millrace/cluster");
    const options = settings.cluster as ClusterSettings;
    const entry = new URL("./local-agent.js", import.meta.url);
    const local = options.localAgents ? await startLocalCluster(entry, localAgentsOf(settings)) : undefined;
    const { topology, doorbell, now } = hardware;
    const workerImports = settings.workerImports.map((specifier) => urlOfPath(specifier) ?? specifier);
    const clusterSettings = {
      ...options,
      access: accessOf(local?.access ?? options),
      check: settings.check,
      workerImports,
    };
    return new ClusteredDevices(hardware, new Cluster(clusterSettings, { topology, doorbell, now, ...hooks }), local);
  }

  private constructor(
    private readonly hardware: Hardware,
    readonly cluster: Cluster,
    private readonly local: LocalCluster | undefined,
  ) {}

  get hasUrgentNews(): boolean {
    return this.hardware.hasUrgentNews;
  }

  get leavesCore(): boolean {
    return this.hardware.leavesCore;
  }

  poll(isQuick?: boolean): boolean {
    const hasReported = this.hardware.poll(isQuick);
    return this.cluster.poll() || hasReported;
  }

  flush(): void {
    this.hardware.flush();
    this.cluster.flush();
  }

  /** Leaves the hardware open. */
  async close(): Promise<void> {
    await this.cluster.close();
    await this.local?.close();
  }
}

/** Local agents share the cores and the memory. The first also gets the GPUs, unless the driver has been given a choice. */
function localAgentsOf({
  cluster,
  localAgentGpus,
  gpuApi,
  gpuMemory,
  hostMemory,
  spill,
}: Settings): LocalAgentOptions[] {
  const count = cluster?.localAgents ?? 0;
  const workers = Math.max(1, Math.floor(usableCores() / count));
  return Array.from({ length: count }, (_, index) => ({
    name: String.fromCharCode("a".charCodeAt(0) + index),
    hardware: { gpus: index === 0 ? localAgentGpus : "none", gpuApi, workers, gpuMemory, hostMemory, spill },
  }));
}
