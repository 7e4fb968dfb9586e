import type { Link, Space, Topology } from "@millrace/memory";
import { Curve, type Device, EMPTY_DISPATCH_MS, type KernelPlan, routeMs, type Task } from "@millrace/scheduler";
import type { DescribedHost } from "./described-host.js";
import { KnownCosts } from "./known-costs.js";
import { type FullCpu, type FullGpu, type FullNetwork, msToMove } from "./machine-description.js";

const EMPTY_CALL_MS = 0.001;

/** What a description says of the parts of a machine that has been built from it. */
export interface DescribedParts {
  /** By device index. */
  readonly processors: (FullGpu | FullCpu)[];
  readonly gpuBySpace: Map<Space, FullGpu>;
  readonly hostBySpace: Map<Space, DescribedHost>;
  readonly network: FullNetwork;
}

/** The times that a machine description implies, for a kernel or a transfer that has the machine to itself. */
export class DescribedCosts extends KnownCosts {
  readonly #curves: readonly ReadonlyMap<string, Curve>[];

  constructor(
    private readonly parts: DescribedParts,
    private readonly topology: Topology,
  ) {
    super();
    this.#curves = parts.processors.map(({ kernels }) => {
      const entries = Object.entries(kernels);
      return new Map(entries.map(([name, times]) => [name, new Curve(times.map(([size, ms]) => [size, ms, 1]))]));
    });
  }

  runMs(task: Task, { index, traits }: Device): number {
    const kernel = task.work.kernel as KernelPlan;
    const { gflops, memoryGBps } = this.parts.processors[index];
    const size = Math.max(1, kernel.size(task));
    const msPerUnit = msToMove(1, kernel.hasCostHint ? gflops : memoryGBps);
    const curve = this.#curves[index].get(kernel.costName) ?? this.#curves[index].get(kernel.name);
    if (curve) return curve.predict(size, msPerUnit);
    let bytes = 0;
    for (const operand of task.operands) bytes += operand.bytes;
    return (
      (traits.isAccelerator ? EMPTY_DISPATCH_MS : EMPTY_CALL_MS) +
      Math.max(size * msPerUnit, msToMove(bytes, memoryGBps))
    );
  }

  transferMs(bytes: number, from: Space, to: Space): number {
    return from === to ? 0 : routeMs(this.topology.route(from, to), bytes, this);
  }

  linkMs({ from, to }: Link, bytes: number): number {
    const { gpuBySpace, hostBySpace, network } = this.parts;
    const host = hostBySpace.get(from) as DescribedHost;
    if (host !== hostBySpace.get(to)) return network.latencyMs + msToMove(bytes, network.GBps);
    const { diskGBps, sharedGBps = Infinity } = host.computer.host;
    const receiver = gpuBySpace.get(to);
    const gpu = receiver ?? gpuBySpace.get(from);
    if (!gpu) return host.roundTripMs + msToMove(bytes, diskGBps);
    const hostGBps = receiver ? gpu.uploadGBps : gpu.downloadGBps;
    const stagingGBps = gpu.api === "cuda" ? Infinity : (receiver?.stagingUpGBps ?? gpu.stagingGBps);
    return host.roundTripMs + gpu.launchMs + msToMove(bytes, Math.min(hostGBps, stagingGBps, sharedGBps));
  }
}
