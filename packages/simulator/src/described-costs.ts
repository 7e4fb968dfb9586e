import type { Link, Space, Topology } from "@millrace/memory";
import { Curve, type Device, EMPTY_DISPATCH_MS, type KernelPlan, routeMs, type Task } from "@millrace/scheduler";
import { KnownCosts } from "./known-costs.js";
import { type FullCpu, type FullGpu, type FullMachine, msToMove } from "./machine-description.js";

const EMPTY_CALL_MS = 0.001;

/** The times that a machine description implies. */
export class DescribedCosts extends KnownCosts {
  /** By device index. */
  readonly #processors: readonly (FullGpu | FullCpu)[];
  readonly #curves: readonly ReadonlyMap<string, Curve>[];

  constructor(
    private readonly machine: FullMachine,
    private readonly topology: Topology,
    /** In the order of the devices. */
    private readonly gpuBySpace: ReadonlyMap<Space, FullGpu>,
  ) {
    super();
    this.#processors = [...gpuBySpace.values(), machine.cpu];
    this.#curves = this.#processors.map(({ kernels }) => {
      const entries = Object.entries(kernels);
      return new Map(entries.map(([name, times]) => [name, new Curve(times.map(([size, ms]) => [size, ms, 1]))]));
    });
  }

  runMs(task: Task, { index, traits }: Device): number {
    const kernel = task.work.kernel as KernelPlan;
    const { gflops, memoryGBps } = this.#processors[index];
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
    const { diskGBps, sharedGBps = Infinity } = this.machine.host;
    const receiver = this.gpuBySpace.get(to);
    const gpu = receiver ?? this.gpuBySpace.get(from);
    if (!gpu) return msToMove(bytes, diskGBps);
    const hostGBps = receiver ? gpu.uploadGBps : gpu.downloadGBps;
    const stagingGBps = gpu.api === "cuda" ? Infinity : (receiver?.stagingUpGBps ?? gpu.stagingGBps);
    return gpu.launchMs + msToMove(bytes, Math.min(hostGBps, stagingGBps, sharedGBps));
  }
}
