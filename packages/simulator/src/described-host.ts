import type { HostSpec, Link, SpaceSpec, Transfer } from "@millrace/memory";
import type { DeviceLabel } from "@millrace/scheduler";
import { type Computer, msToMove } from "./machine-description.js";
import { Resource, type Timeline } from "./timeline.js";
import { virtualDisk, virtualSpace } from "./virtual-machine.js";

/** A host of a machine description: the parts that its own copies and all its GPUs' transfers take turns on. */
export class DescribedHost implements HostSpec {
  readonly memory: SpaceSpec;
  readonly disk: SpaceSpec;
  readonly copy: Link["start"];
  /** The bytes that have been moved to and from GPUs. */
  bytesMoved = 0;
  readonly #memoryBus = new Resource();
  readonly #sharedLink = new Resource();
  readonly #drive = new Resource();

  constructor(
    readonly computer: Computer,
    /** The time for a command to come from the program's host, and for its result to go back. */
    readonly roundTripMs: number,
    private readonly timeline: Timeline,
  ) {
    this.memory = virtualSpace(this.identify("host").id, computer.host.memory);
    this.disk = virtualDisk(this.identify("disk").id);
    this.copy = this.onCommand((transfer) => this.#copy(transfer));
  }

  /** What the machine calls one of this host's devices or spaces. */
  identify(localId: string): Pick<DeviceLabel, "id" | "agent"> {
    const { agent } = this.computer;
    return agent === undefined ? { id: localId } : { id: `${agent}/${localId}`, agent };
  }

  /** Makes one of this host's links pay the round trip for each transfer. */
  onCommand(start: Link["start"]): Link["start"] {
    const { timeline, roundTripMs } = this;
    return roundTripMs === 0 ? start : (transfer) => timeline.at(timeline.now + roundTripMs, () => start(transfer));
  }

  #copy(transfer: Transfer): void {
    const { timeline } = this;
    const startedAt = timeline.now;
    const copiedAt = this.#memoryBus.use(startedAt, msToMove(transfer.bytes, this.computer.host.copyGBps));
    timeline.at(Math.max(copiedAt, this.#useDrive(transfer)), () =>
      transfer.finish(undefined, startedAt, timeline.now),
    );
  }

  /** Starts the host's side of a GPU's transfer. Returns when that ends. */
  feedGpu(transfer: Transfer, gigabytesPerSecond: number): number {
    const { now } = this.timeline;
    const { bytes } = transfer;
    const sharedUntil = this.#sharedLink.use(now, msToMove(bytes, this.computer.host.sharedGBps ?? Infinity));
    this.bytesMoved += bytes;
    return Math.max(now + msToMove(bytes, gigabytesPerSecond), sharedUntil, this.#useDrive(transfer));
  }

  /** Starts reading or writing one of its files. Returns when that ends. */
  accessFile(bytes: number): number {
    return this.#drive.use(this.timeline.now, msToMove(bytes, this.computer.host.diskGBps));
  }

  /** When the disk has finished its part of the transfer, or 0 if the transfer touches no file. */
  #useDrive({ source, target, bytes }: Transfer): number {
    return source.space.traits.isFiles || target.space.traits.isFiles ? this.accessFile(bytes) : 0;
  }
}
