import type { HostSpec, SpaceSpec, Transfer } from "@millrace/memory";
import { type FullMachine, msToMove } from "./machine-description.js";
import { Resource, type Timeline } from "./timeline.js";
import { virtualDisk, virtualSpace } from "./virtual-machine.js";

/** The host of a machine description: the parts that its own copies and all its GPUs' transfers take turns on. */
export class DescribedHost implements HostSpec {
  readonly memory: SpaceSpec;
  readonly disk = virtualDisk();
  /** The bytes that have been moved to and from GPUs. */
  bytesMoved = 0;
  readonly #memoryBus = new Resource();
  readonly #sharedLink = new Resource();
  readonly #drive = new Resource();

  constructor(
    private readonly description: FullMachine["host"],
    private readonly timeline: Timeline,
  ) {
    this.memory = virtualSpace("host", description.memory);
  }

  readonly copy = (transfer: Transfer): void => {
    const { timeline } = this;
    const startedAt = timeline.now;
    const copiedAt = this.#memoryBus.use(startedAt, msToMove(transfer.bytes, this.description.copyGBps));
    timeline.at(Math.max(copiedAt, this.#useDrive(transfer)), () =>
      transfer.finish(undefined, startedAt, timeline.now),
    );
  };

  /** Starts the host's side of a GPU's transfer. Returns when that ends. */
  feedGpu(transfer: Transfer, gigabytesPerSecond: number): number {
    const { now } = this.timeline;
    const { bytes } = transfer;
    const sharedUntil = this.#sharedLink.use(now, msToMove(bytes, this.description.sharedGBps ?? Infinity));
    this.bytesMoved += bytes;
    return Math.max(now + msToMove(bytes, gigabytesPerSecond), sharedUntil, this.#useDrive(transfer));
  }

  /** When the disk has finished its part of the transfer, or 0 if the transfer touches no file. */
  #useDrive({ source, target, bytes }: Transfer): number {
    if (!source.space.traits.isFiles && !target.space.traits.isFiles) return 0;
    return this.#drive.use(this.timeline.now, msToMove(bytes, this.description.diskGBps));
  }
}
