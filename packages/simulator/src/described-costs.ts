import type { Space } from "@millrace/memory";
import {
  Curve,
  type Device,
  EMPTY_DISPATCH_MS,
  journeyMs,
  type KernelPlan,
  LAUNCH_MS,
  type Task,
} from "@millrace/runtime/engine";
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
    private readonly gpus: readonly FullGpu[],
    private readonly gpuOf: (space: Space) => FullGpu,
  ) {
    super();
    this.#processors = [...gpus, machine.cpu];
    this.#curves = this.#processors.map(({ kernels }) => {
      const entries = Object.entries(kernels);
      return new Map(entries.map(([name, times]) => [name, new Curve(times.map(([size, ms]) => [size, ms, 1]))]));
    });
  }

  runMs(task: Task, { index, kind }: Device): number {
    const kernel = task.work.kernel as KernelPlan;
    const { gflops, memoryGBps } = this.#processors[index];
    const size = Math.max(1, kernel.size(task));
    const msPerUnit = msToMove(1, kernel.hasCostHint ? gflops : memoryGBps);
    const curve = this.#curves[index].get(kernel.name);
    if (curve) return curve.predict(size, msPerUnit);
    let bytes = 0;
    for (const operand of task.data) bytes += operand.bytes;
    return (
      (kind === "gpu" ? EMPTY_DISPATCH_MS : EMPTY_CALL_MS) + Math.max(size * msPerUnit, msToMove(bytes, memoryGBps))
    );
  }

  launchMs({ index, kind }: Device): number {
    return kind === "gpu" ? this.gpus[index].launchMs : LAUNCH_MS.cpu;
  }

  transferMs(bytes: number, from: Space, to: Space): number {
    if (from === to) return 0;
    return journeyMs(bytes, from, to, this.#legMs(bytes, from, "downloadGBps"), this.#legMs(bytes, to, "uploadGBps"));
  }

  #legMs(bytes: number, space: Space, direction: "uploadGBps" | "downloadGBps"): number {
    const { diskGBps, sharedGBps = Infinity } = this.machine.host;
    if (space.kind !== "gpu") return space.kind === "disk" ? msToMove(bytes, diskGBps) : 0;
    const gpu = this.gpuOf(space);
    const stagingGBps = (direction === "uploadGBps" ? gpu.stagingUpGBps : undefined) ?? gpu.stagingGBps;
    return gpu.launchMs + msToMove(bytes, Math.min(gpu[direction], stagingGBps, sharedGBps));
  }
}
