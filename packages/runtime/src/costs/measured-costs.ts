import type { Place, Space, Transfer } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Task } from "../core/task.js";
import type { KernelPlan } from "../kernel/plan.js";
import { type CostBook, kernelKey } from "./cost-book.js";
import type { CostModel } from "./cost-model.js";
import type { Curve, Point } from "./curve.js";
import {
  coresToMatchGpu,
  EMPTY_DISPATCH_MS,
  isAccelerator,
  LAUNCH_MS,
  threadsOf,
  USUAL_DISK_LINK,
  USUAL_GPU_LINK,
  usualRate,
  workgroupSizeOf,
} from "./guesses.js";
import { journeyMs, type Link } from "./link.js";

/** Clocks may read zero, and curves divide. */
const SHORTEST_MS = 1e-4;
/** Timing a launch takes tens of microseconds, which is about 1% of this. */
const SAMPLE_EVERY_MS = 4;
const EAGER_SAMPLES = 3;
/** A task this small may go to a core untried: it cannot fill a GPU, and a round trip would probably take longer. */
const SMALL = { threads: 4096, ms: 0.1 };
/** A short CPU body's first runs are mostly compilation. Believing them would send it to a GPU for good. */
const WARM_UP = { samples: 8, belowMs: 1, share: 0.05 };

interface KernelCosts {
  readonly kernel: KernelPlan;
  /** By device index. */
  readonly curves: readonly Curve[];
  readonly workgroupSize: number;
}

/** One direction between the host and another space. Devices of one name share the link, but not its traffic. */
interface Route {
  readonly link: Link;
  busyUntil: number;
}

/** Learns from the runs and transfers of real devices. */
export class MeasuredCosts implements CostModel {
  version = 0;
  #devices: readonly Device[] = [];
  readonly #kernels = new WeakMap<KernelPlan, KernelCosts>();
  /** By two device indices: how many times longer one GPU took than the other, on the latest kernel that both ran. */
  #slowness: number[][] = [];
  #latest: KernelCosts | undefined;
  readonly #routes = new Map<Space | "disk", { readonly up: Route; readonly down: Route }>();

  constructor(private readonly book: CostBook) {}

  meet(devices: readonly Device[]): void {
    this.#devices = devices;
    this.#slowness = devices.map(() => devices.map(() => 1));
    const add = (end: Space | "disk", name: string): void => {
      const usual = end === "disk" ? USUAL_DISK_LINK : USUAL_GPU_LINK;
      const route = (key: string): Route => ({ link: this.book.link(key, usual), busyUntil: -Infinity });
      this.#routes.set(end, { up: route(`host to ${name}`), down: route(`${name} to host`) });
    };
    add("disk", "disk");
    for (const { kind, space, spec } of devices) if (kind === "gpu") add(space, spec.name);
  }

  runMs(task: Task, device: Device): number {
    const costs = this.#costsOf(task.work.kernel as KernelPlan);
    const curve = costs.curves[device.index];
    const size = sizeOf(task);
    const point = curve.pointAt(size);
    if (point) return ((isWarmingUp(point, device) ? WARM_UP.share : 1) * point.ms * size) / point.size;
    const rate = usualRate(costs.kernel, device);
    const witness = curve.pointNear(size) ? undefined : this.#witness(costs, size, device);
    if (witness) return this.#byAnalogy(task, costs, device, witness);
    return curve.isEmpty ? SHORTEST_MS + size * rate : curve.predict(size, rate);
  }

  isMeasured(task: Task, device: Device): boolean {
    const point = this.#curveOf(task, device).pointNear(sizeOf(task));
    return point !== undefined && point.isSettled && !isWarmingUp(point, device);
  }

  isRisky(task: Task, device: Device): boolean {
    if (isAccelerator(device)) return false;
    const { kernel, curves, workgroupSize } = this.#costsOf(task.work.kernel as KernelPlan);
    const size = sizeOf(task);
    if (curves[device.index].pointNear(size)) return false;
    let hasUntriedGpu = false;
    for (const other of this.#devices) {
      if (!isAccelerator(other) || !other.accepts(task)) continue;
      if (curves[other.index].pointNear(size)) return false;
      hasUntriedGpu = true;
    }
    if (!hasUntriedGpu) return false;
    const threads = threadsOf(task, workgroupSize);
    return coresToMatchGpu(threads) > 1 && (threads > SMALL.threads || size * usualRate(kernel, device) > SMALL.ms);
  }

  wantsSample(task: Task, device: Device): boolean {
    const point = this.#curveOf(task, device).pointAt(sizeOf(task));
    if (!point || point.samples < EAGER_SAMPLES) return true;
    if (++point.untimed * (point.ms + EMPTY_DISPATCH_MS) < SAMPLE_EVERY_MS) return false;
    point.untimed = 0;
    return true;
  }

  recordRun(task: Task, device: Device, ms: number): void {
    if (!(ms >= 0 && ms < Infinity)) return;
    if (this.#curveOf(task, device).add(sizeOf(task), Math.max(SHORTEST_MS, ms))) {
      this.version++;
      if (isAccelerator(device)) this.#compareGpus(task, device);
    }
  }

  launchMs({ kind }: Device): number {
    return kind === "gpu" ? LAUNCH_MS.gpu : LAUNCH_MS.cpu;
  }

  transferMs(bytes: number, from: Space, to: Space): number {
    if (from === to) return 0;
    const downMs = this.linkOf(from, "down")?.predict(bytes) ?? 0;
    return journeyMs(bytes, from, to, downMs, this.linkOf(to, "up")?.predict(bytes) ?? 0);
  }

  recordTransfer({ source, target, bytes }: Transfer, startedAt: number, endedAt: number): void {
    const [from, to] = [endOf(source), endOf(target)];
    if (source.region.store.kind === "fill" || (from === undefined) === (to === undefined)) return;
    const route = from ? this.#routes.get(from)?.down : to && this.#routes.get(to)?.up;
    if (!route || !(endedAt >= startedAt)) return;
    // Transfers that overlap share the link, so each moment is counted once.
    route.link.add(bytes, Math.max(0, endedAt - Math.max(startedAt, route.busyUntil)));
    route.busyUntil = Math.max(route.busyUntil, endedAt);
  }

  /** `up` leads from the host to the space. The host itself has none. */
  linkOf(space: Space, direction: "up" | "down"): Link | undefined {
    return space.kind === "host"
      ? undefined
      : this.#routes.get(space.kind === "disk" ? "disk" : space)?.[direction].link;
  }

  /** By kernel name, the times that are known on the device, as sizes and milliseconds. */
  timesOn({ spec }: Device): Record<string, [size: number, ms: number][]> {
    const curves = this.book.curvesOn(spec.name).filter(([, curve]) => !curve.isEmpty);
    return Object.fromEntries(curves.map(([name, curve]) => [name, curve.toStored().map(([size, ms]) => [size, ms])]));
  }

  #costsOf(kernel: KernelPlan): KernelCosts {
    if (this.#latest?.kernel === kernel) return this.#latest;
    return (this.#latest = this.#kernels.get(kernel) ?? this.#enrol(kernel));
  }

  #enrol(kernel: KernelPlan): KernelCosts {
    const key = kernelKey(kernel);
    const curves = this.#devices.map(({ spec }) => this.book.curve(key, spec.name));
    const costs = { kernel, curves, workgroupSize: workgroupSizeOf(kernel) };
    this.#kernels.set(kernel, costs);
    return costs;
  }

  #curveOf(task: Task, device: Device): Curve {
    return this.#costsOf(task.work.kernel as KernelPlan).curves[device.index];
  }

  /** Another device that has run the kernel at about this size, if it says more than the device's own curve does. */
  #witness({ curves }: KernelCosts, size: number, device: Device): Device | undefined {
    const own = curves[device.index];
    if (own.spans(size)) return undefined;
    let witness: Device | undefined;
    for (const other of this.#devices) {
      const point = curves[other.index].pointNear(size);
      // A software adapter's first run includes compiling the shader.
      if (!point || (other.spec.software && !point.isSettled)) continue;
      if (!witness || isAccelerator(other) === isAccelerator(device)) witness = other;
    }
    return witness;
  }

  #compareGpus(task: Task, device: Device): void {
    const size = sizeOf(task);
    const ms = this.runMs(task, device);
    for (const other of this.#devices) {
      if (!isAccelerator(other) || !this.#curveOf(task, other).pointNear(size)) continue;
      const otherMs = this.runMs(task, other);
      if (Math.max(ms, otherMs) < SMALL.ms) continue;
      this.#slowness[device.index][other.index] = ms / otherMs;
      this.#slowness[other.index][device.index] = otherMs / ms;
    }
  }

  #byAnalogy(task: Task, { kernel, curves, workgroupSize }: KernelCosts, device: Device, witness: Device): number {
    const size = sizeOf(task);
    const ms = curves[witness.index].predict(size, usualRate(kernel, witness));
    if (isAccelerator(device) === isAccelerator(witness)) return ms * this.#slowness[device.index][witness.index];
    const cores = coresToMatchGpu(threadsOf(task, workgroupSize));
    if (isAccelerator(device)) return EMPTY_DISPATCH_MS + ms / cores;
    return Math.max(ms - EMPTY_DISPATCH_MS, ms / 10) * cores;
  }
}

function isWarmingUp({ samples, ms }: Point, { kind }: Device): boolean {
  return samples < WARM_UP.samples && ms < WARM_UP.belowMs && kind === "cpu";
}

function sizeOf(task: Task): number {
  return Math.max(1, (task.work.kernel as KernelPlan).size(task));
}

/** Undefined on the host. */
function endOf({ region, replica }: Place): Space | "disk" | undefined {
  const { kind } = region.store;
  if (kind === "file" || kind === "encoded") return "disk";
  return kind === "gpu" ? replica?.space : undefined;
}
