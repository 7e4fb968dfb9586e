import { Queue } from "@millrace/base";
import type { GpuLaunch } from "@millrace/devices";
import { type Pool, Space, type Store, type Transfer } from "@millrace/memory";
import type { Core, CostModel, DeviceSpec, Flight, Lane, Machine } from "@millrace/runtime/engine";
import { Resource, Timeline } from "./timeline.js";

export const UNLIMITED = Number.MAX_SAFE_INTEGER;
/** Where all of a simulation's host data pretend to be. */
export const NOWHERE: Store = { kind: "memory", arena: { id: -1, buffer: new SharedArrayBuffer(0) }, offset: 0 };

interface Waiting {
  readonly flight: Flight;
  readonly gpu: GpuLaunch | undefined;
}

interface VirtualLane {
  /** Launched, and behind one whose inputs are still on their way. */
  readonly waiting: Queue<Waiting>;
  readonly queue: Resource;
}

/** Hands out blocks that take no memory. */
export function emptyPool(block: Store): Pool {
  return {
    cached: 0,
    cacheCounts: false,
    sizeFor: (bytes) => bytes,
    reuse: () => undefined,
    create: () => block,
    free(): void {},
    trim(): void {},
  };
}

/** Devices that take the time of a kernel without running it. How data travel is left to a subclass. */
export abstract class VirtualDevices implements Machine {
  readonly timeline = new Timeline();
  readonly host: Space;
  readonly disk = new Space("disk", 1, "disk", emptyPool({ kind: "file", path: "", offset: 0 }), UNLIMITED);
  readonly specs: DeviceSpec[] = [];
  bytesMoved = 0;
  /** Set before anything is launched. */
  core!: Core;
  /** The times that things really take, which the policy may or may not be told. */
  abstract readonly truth: CostModel;
  readonly #lanes = new Map<Lane, VirtualLane>();

  constructor(hostMemory: number) {
    this.host = new Space("host", 0, "host", emptyPool(NOWHERE), hostMemory);
  }

  launch(flight: Flight, lane: Lane, gpu?: GpuLaunch): void {
    this.#virtual(lane).waiting.push({ flight, gpu });
    this.#startArrived(lane);
  }

  recall(): number {
    return 0;
  }

  abstract transfer(transfer: Transfer): void;

  /** Called when a kernel has been given its place in the queue. */
  protected abstract queued(flight: Flight, endsAt: number, gpu: GpuLaunch | undefined): void;

  protected addDevice(spec: Pick<DeviceSpec, "id" | "kind" | "name" | "workers" | "space" | "integrated">): void {
    this.specs.push({ ...spec, software: false, lastResort: false, hasF16: true, maxBufferBytes: Number.MAX_VALUE });
  }

  protected addGpu(id: string, name: string, pool: Pool, budget: number, integrated = false): void {
    const space = new Space(id, this.disk.index + 1 + this.specs.length, "gpu", pool, budget);
    this.addDevice({ id, kind: "gpu", name, workers: 1, space, integrated });
  }

  /** The index of the device that a GPU's space belongs to. */
  protected indexOf(space: Space): number {
    return space.index - this.disk.index - 1;
  }

  protected queueOf(space: Space): Resource {
    return this.#virtual(this.core.devices[this.indexOf(space)].lanes[0]).queue;
  }

  /** Reports a transfer as over now. */
  protected arrived(transfer: Transfer, startedAt: number, endedAt = this.timeline.now): void {
    this.core.transferred(transfer, undefined, startedAt, endedAt);
    const space = transfer.target.replica?.space;
    if (space?.kind === "gpu") this.#startArrived(this.core.devices[this.indexOf(space)].lanes[0]);
  }

  #virtual(lane: Lane): VirtualLane {
    let virtual = this.#lanes.get(lane);
    if (!virtual) this.#lanes.set(lane, (virtual = { waiting: new Queue(), queue: new Resource() }));
    return virtual;
  }

  #startArrived(lane: Lane): void {
    const { timeline, truth } = this;
    const { waiting, queue } = this.#virtual(lane);
    while (waiting.first?.flight.held.every(({ state }) => state !== "arriving")) {
      const { flight, gpu } = waiting.shift() as Waiting;
      const oneWayMs = truth.launchMs(lane.device) / 2;
      const ms = truth.runMs(flight.task, lane.device);
      const startsAt = Math.max(queue.freeAt, timeline.now + oneWayMs);
      const endsAt = queue.use(startsAt, ms);
      this.queued(flight, endsAt, gpu);
      const measuredMs = gpu?.timed === false ? NaN : ms;
      timeline.at(endsAt + oneWayMs, () => this.core.finished(flight, "done", startsAt, endsAt, measuredMs));
    }
  }
}
