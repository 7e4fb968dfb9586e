import { isNetwork, type Link, type Space, type Topology, type Transfer } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { KernelPlan } from "../graph/kernel-plan.js";
import type { Task } from "../graph/task.js";
import type { CostModel } from "./cost-model.js";
import { type CostTable, kernelKey } from "./cost-table.js";
import type { Curve, Point } from "./curve.js";
import { coresToMatchGpu, EMPTY_DISPATCH_MS, emulationOf, usualRate } from "./guesses.js";
import { type LinkCost, routeMs } from "./link-cost.js";

/** The least time that is recorded. A clock may read zero for a short kernel, and curves divide by their times. */
const SHORTEST_MS = 1e-4;
/** A launch is timed once for this much kernel time. Timing takes tens of microseconds, so it then costs about 1%. */
const SAMPLE_EVERY_MS = 4;
const EAGER_SAMPLES = 3;
const SIZES_KEPT = 64;
/**
 * A task this small may go to a CPU worker before any GPU has been timed on it: it cannot fill a GPU, and a round trip
 * to one would probably take longer.
 */
const SMALL = { threads: 4096, ms: 0.1 };
/**
 * During a device's `warmUpRuns`, a kernel shorter than `belowMs` is predicted to take only `share` of its measured
 * time. Those runs are mostly compilation, and believing them would send the kernel to another device for good.
 */
const WARM_UP = { belowMs: 1, share: 0.05 };

interface KernelCosts {
  readonly kernel: KernelPlan;
  /** By device index. */
  readonly curves: readonly Curve[];
}

/** Links between spaces of the same models share a cost, but each has traffic of its own. */
interface LinkState {
  readonly cost: LinkCost;
  busyUntil: number;
}

/** Learns from the runs and transfers of real devices. */
export class MeasuredCosts implements CostModel {
  version = 0;
  #kernels = new WeakMap<KernelPlan, KernelCosts>();
  /** By two device indices: how many times longer one GPU took than the other, on the latest kernel that both ran. */
  #slowness: number[][] = [];
  #latest: KernelCosts | undefined;
  /** The indices and sizes of some recent tasks, each at its index's remainder. */
  readonly #sized = new Float64Array(SIZES_KEPT).fill(-1);
  readonly #sizes = new Float64Array(SIZES_KEPT);
  readonly #links = new Map<Link, LinkState>();

  constructor(
    private readonly table: CostTable,
    private readonly devices: readonly Device[],
    private readonly topology: Topology,
  ) {
    this.noteJoined();
  }

  noteJoined(): void {
    const { devices } = this;
    this.#slowness = devices.map((_one, row) => devices.map((_other, column) => this.#slowness[row]?.[column] ?? 1));
    this.#kernels = new WeakMap();
    this.#latest = undefined;
  }

  runMs(task: Task, device: Device): number {
    const costs = this.#costsOf(task.work.kernel as KernelPlan);
    const curve = costs.curves[device.index];
    const size = this.#sizeOf(task);
    const point = curve.pointAt(size);
    if (point) return ((isWarmingUp(point, device) ? WARM_UP.share : 1) * point.ms * size) / point.size;
    const rate = usualRate(costs.kernel, device);
    const reference = curve.pointNear(size) ? undefined : this.#referenceDevice(costs, size, device);
    const startMs = curve.isEmpty ? emulationOf(costs.kernel, device).startMs : 0;
    if (reference) return startMs + this.#scaleFromReference(task, costs, device, reference);
    return curve.isEmpty ? startMs + SHORTEST_MS + size * rate : curve.predict(size, rate);
  }

  isMeasured(task: Task, device: Device): boolean {
    const point = this.#curveOf(task, device).pointNear(this.#sizeOf(task));
    return point !== undefined && point.isSettled && !isWarmingUp(point, device);
  }

  isRisky(task: Task, device: Device): boolean {
    if (device.traits.isAccelerator) return false;
    const { kernel, curves } = this.#costsOf(task.work.kernel as KernelPlan);
    const size = this.#sizeOf(task);
    if (curves[device.index].pointNear(size)) return false;
    let hasUntriedGpu = false;
    for (const other of this.devices) {
      if (!other.traits.isAccelerator || !other.accepts(task)) continue;
      if (curves[other.index].pointNear(size)) return false;
      hasUntriedGpu = true;
    }
    if (!hasUntriedGpu) return false;
    const threads = kernel.threads(task);
    return coresToMatchGpu(threads) > 1 && (threads > SMALL.threads || size * usualRate(kernel, device) > SMALL.ms);
  }

  wantsSample(task: Task, device: Device): boolean {
    const point = this.#curveOf(task, device).pointAt(this.#sizeOf(task));
    if (!point || point.samples < EAGER_SAMPLES) return true;
    if (++point.untimed * (point.ms + EMPTY_DISPATCH_MS) < SAMPLE_EVERY_MS) return false;
    point.untimed = 0;
    return true;
  }

  recordRun(task: Task, device: Device, ms: number): void {
    if (!(ms >= 0 && ms < Infinity)) return;
    if (this.#curveOf(task, device).add(this.#sizeOf(task), Math.max(SHORTEST_MS, ms))) {
      this.version++;
      if (device.traits.isAccelerator) this.#compareGpus(task, device);
    }
  }

  launchMs({ traits }: Device): number {
    return traits.launchMs;
  }

  transferMs(bytes: number, from: Space, to: Space): number {
    return from === to ? 0 : routeMs(this.topology.route(from, to), bytes, this);
  }

  linkMs(link: Link, bytes: number): number {
    return this.costOf(link).predict(bytes);
  }

  recordTransfer({ source, target, bytes }: Transfer, startedAt: number, endedAt: number): void {
    // A fill reads nothing, and a relayed transfer goes at the pace of the one that it follows.
    if (source.region.store.kind === "fill" || source.filledBy || source.space === target.space) return;
    const route = this.topology.route(source.space, target.space);
    // The time of a transfer that crosses several links, as from a file to a GPU, cannot be divided among them. A network
    // is taken to be the slow part, or a run whose inputs are all files would learn nothing of it.
    const link = route.length === 1 ? route[0] : route.find(isNetwork);
    if (!link || !(endedAt >= startedAt)) return;
    const state = this.#stateOf(link);
    // Transfers that overlap share the link, so each moment is counted once.
    state.cost.add(bytes, Math.max(0, endedAt - Math.max(startedAt, state.busyUntil)));
    state.busyUntil = Math.max(state.busyUntil, endedAt);
  }

  costOf(link: Link): LinkCost {
    return this.#stateOf(link).cost;
  }

  /** By kernel name, the times that are known on the device, as sizes and milliseconds. */
  timesOn({ label }: Device): Record<string, [size: number, ms: number][]> {
    const curves = this.table.curvesOn(label.name).filter(([, curve]) => !curve.isEmpty);
    return Object.fromEntries(curves.map(([name, curve]) => [name, curve.toStored().map(([size, ms]) => [size, ms])]));
  }

  /** Many questions are asked about the few tasks that are about to run. A task outside the graph has no index. */
  #sizeOf(task: Task): number {
    const at = task.index & (SIZES_KEPT - 1);
    if (task.index !== this.#sized[at] || task.index < 0) {
      this.#sized[at] = task.index;
      this.#sizes[at] = Math.max(1, (task.work.kernel as KernelPlan).size(task));
    }
    return this.#sizes[at];
  }

  #stateOf(link: Link): LinkState {
    let state = this.#links.get(link);
    if (!state) {
      const cost = this.table.link(`${link.from.model} to ${link.to.model}`, link.probed ?? link.nominal);
      this.#links.set(link, (state = { cost, busyUntil: -Infinity }));
    }
    return state;
  }

  #costsOf(kernel: KernelPlan): KernelCosts {
    if (this.#latest?.kernel === kernel) return this.#latest;
    return (this.#latest = this.#kernels.get(kernel) ?? this.#register(kernel));
  }

  #register(kernel: KernelPlan): KernelCosts {
    const key = kernelKey(kernel);
    const curves = this.devices.map(({ label }) => this.table.curve(key, label.name));
    const costs = { kernel, curves };
    this.#kernels.set(kernel, costs);
    return costs;
  }

  #curveOf(task: Task, device: Device): Curve {
    return this.#costsOf(task.work.kernel as KernelPlan).curves[device.index];
  }

  /** Another device that has run the kernel at about this size, if it says more than the device's own curve does. */
  #referenceDevice({ curves }: KernelCosts, size: number, device: Device): Device | undefined {
    const own = curves[device.index];
    if (own.spans(size)) return undefined;
    let reference: Device | undefined;
    for (const other of this.devices) {
      const point = curves[other.index].pointNear(size);
      // A software adapter's first run includes compiling the shader.
      if (!point || (other.label.software && !point.isSettled)) continue;
      if (!reference || other.traits.isAccelerator === device.traits.isAccelerator) reference = other;
    }
    return reference;
  }

  #compareGpus(task: Task, device: Device): void {
    const size = this.#sizeOf(task);
    const ms = this.runMs(task, device);
    for (const other of this.devices) {
      if (!other.traits.isAccelerator || !this.#curveOf(task, other).pointNear(size)) continue;
      const otherMs = this.runMs(task, other);
      if (Math.max(ms, otherMs) < SMALL.ms) continue;
      this.#slowness[device.index][other.index] = ms / otherMs;
      this.#slowness[other.index][device.index] = otherMs / ms;
    }
  }

  #scaleFromReference(task: Task, { kernel, curves }: KernelCosts, device: Device, reference: Device): number {
    const size = this.#sizeOf(task);
    const ms = curves[reference.index].predict(size, usualRate(kernel, reference));
    if (device.traits.isAccelerator === reference.traits.isAccelerator)
      return ms * this.#slowness[device.index][reference.index];
    const { slowness } = emulationOf(kernel, device.traits.isAccelerator ? reference : device);
    const cores = coresToMatchGpu(kernel.threads(task)) * slowness;
    if (device.traits.isAccelerator) return EMPTY_DISPATCH_MS + ms / cores;
    return Math.max(ms - EMPTY_DISPATCH_MS, ms / 10) * cores;
  }
}

function isWarmingUp({ samples, ms }: Point, { traits }: Device): boolean {
  return samples < traits.warmUpRuns && ms < WARM_UP.belowMs;
}
