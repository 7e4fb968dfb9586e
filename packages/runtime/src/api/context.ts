import { type ElementType, serialName } from "@millrace/base";
import type { Arena, Region } from "@millrace/memory";
import {
  type Constraints,
  type Core,
  type Device,
  type DeviceInfo,
  type Prerequisite,
  UNCONSTRAINED,
} from "@millrace/scheduler";
import type { Grouping } from "../kernel/defined-kernel.js";
import { UnobservedFailures } from "./failures.js";
import { type FileSystem, RealFileSystem } from "./file-system.js";
import { FileUses } from "./file-uses.js";
import { HostRoom } from "./host-room.js";
import { WaitGroup } from "./wait-group.js";

/** What the API needs from whatever runs the core: real devices, or a simulation. */
export interface Engine {
  readonly now: () => number;
  /** The graph has changed, so the core must be pumped soon. */
  requestPump(): void;
  /** A promise to wait for if the event loop has been kept from turning for too long. */
  yieldIfDue(): Promise<void> | undefined;
  /** Copies a caller's array before returning. */
  copyIn(array: ArrayBufferView, target: Region, type: ElementType, name: string): void;
  /** Makes a caller's shared memory usable by other threads, until `release` is called. */
  borrow(buffer: SharedArrayBuffer): { readonly arena: Arena; release(): void };
}

/** The part of the core that the API may use. Only an engine pumps it. */
export type ApiCore = Pick<Core, "submit" | "cancel" | "graph" | "devices" | "residency" | "observers" | "isBusy">;

export interface ContextOptions {
  readonly grouping: Grouping;
  readonly timeout: number;
  readonly maxPending: number;
  readonly spill?: { readonly dir?: string };
}

/** What all the scopes of one runtime share. */
export class Context {
  readonly unobserved = new UnobservedFailures();
  readonly root = new WaitGroup(undefined, "scope", this.unobserved);
  /** What a task gets when `submit` is given no options. */
  readonly defaults: Constraints;
  readonly files: FileUses;
  readonly hostRoom: HostRoom;
  /** The kernels whose warnings have been emitted. */
  readonly warnedOf = new WeakSet<object>();
  /** Whether the runtime has stopped taking work. */
  isClosed = false;
  /** Whether the core has been pumped for the last time. */
  isStopped = false;
  #bufferCount = 0;
  readonly #deviceLists = new Map<string | undefined, readonly DeviceInfo[]>();

  constructor(
    readonly core: ApiCore,
    readonly engine: Engine,
    readonly options: ContextOptions,
    fileSystem: FileSystem = new RealFileSystem(options.spill?.dir),
  ) {
    this.files = new FileUses(fileSystem);
    this.hostRoom = new HostRoom(core.graph, core.residency, () => this.root.whenSettled());
    this.root.onSettled = this.hostRoom.recheck;
    this.defaults = { ...UNCONSTRAINED, timeout: options.timeout };
  }

  /** All that `on` may say. */
  get deviceNames(): string[] {
    const { devices } = this.core;
    return [...new Set(["cpu", "gpu", ...devices.map(({ id }) => id), ...devices.flatMap(({ agent }) => agent ?? [])])];
  }

  /** The usable devices that `on` allows. It is the same frozen array until one of them changes. */
  devicesNamedBy(on: string | undefined): readonly DeviceInfo[] {
    const { devices } = this.core;
    const known = this.#deviceLists.get(on);
    if (known && isListOf(known, devices, on)) return known;
    const list = Object.freeze(devices.filter((device) => isListed(device, on)).map(({ info }) => info));
    this.#deviceLists.set(on, list);
    return list;
  }

  /** Tells the graph's tracers, if it has any: see `Tracer.waiting`. */
  noteWaiting(awaited?: Prerequisite, isCallback = false): (() => void) | undefined {
    const ends = this.core.graph.tracers?.map((tracer) => tracer.waiting(awaited, isCallback));
    return ends && (() => ends.forEach((end) => end()));
  }

  nextBufferName(): string {
    return serialName("buffer", this.#bufferCount++);
  }
}

function isListed(device: Device, on: string | undefined): boolean {
  return !device.lost && device.workers > 0 && device.isNamedBy(on);
}

function isListOf(list: readonly DeviceInfo[], devices: readonly Device[], on: string | undefined): boolean {
  let count = 0;
  for (let index = 0; index < devices.length; index++) {
    if (isListed(devices[index], on) && list[count++] !== devices[index].info) return false;
  }
  return count === list.length;
}
