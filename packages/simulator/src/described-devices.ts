import { Queue } from "@millrace/base";
import { CHUNK_BYTES, type GpuLaunch } from "@millrace/devices";
import { GpuPool, type Place, type Replica, type Space, type Transfer } from "@millrace/memory";
import type { Flight } from "@millrace/runtime/engine";
import { DescribedCosts } from "./described-costs.js";
import { type FullGpu, type FullMachine, gpusOf, msToMove } from "./machine-description.js";
import { Resource } from "./timeline.js";
import { UNLIMITED, VirtualDevices } from "./virtual-devices.js";

interface HostCopy {
  readonly transfer: Transfer;
  readonly gigabytesPerSecond: number;
  readonly started?: (endsAt: number) => void;
  readonly done: (startedAt: number) => void;
}

/** When a download has its first chunk on the host, and when all of them. */
interface Landing {
  readonly firstAt: number;
  readonly lastAt: number;
}

/**
 * The machine of a description. A transfer to or from a GPU is two copies: one on the host, between the data and
 * staging memory, and one on the GPU's queue, where it takes turns with kernels. They overlap, apart from one chunk.
 */
export class DescribedDevices extends VirtualDevices {
  readonly relayAboveBytes = CHUNK_BYTES;
  readonly truth: DescribedCosts;
  readonly #gpus: readonly FullGpu[];
  /** By GPU. The first of each is under way. */
  readonly #hostCopies: readonly Queue<HostCopy>[];
  readonly #sharedLink = new Resource();
  readonly #hostMemory = new Resource();
  readonly #diskDrive = new Resource();
  /** When the read-backs that were queued directly behind their kernels end. */
  readonly #stagedAt = new WeakMap<Replica, number>();
  /** By download. Until its host copy starts, the relayed uploads that wait to hear. */
  readonly #landings = new WeakMap<Transfer, Landing | ((landing: Landing) => void)[]>();

  constructor(private readonly machine: FullMachine) {
    super(machine.host.memory);
    this.#gpus = gpusOf(machine);
    this.#hostCopies = this.#gpus.map(() => new Queue());
    this.truth = new DescribedCosts(machine, this.#gpus, (space) => this.#gpuOf(space));
    for (const [index, { name, memory, integrated }] of this.#gpus.entries()) {
      this.addGpu(`gpu${index}`, name, new GpuPool(UNLIMITED, () => {}), memory, integrated);
    }
    const { name, workers } = machine.cpu;
    this.addDevice({ id: "cpu", kind: "cpu", name, workers, space: this.host, integrated: false });
  }

  transfer(transfer: Transfer): void {
    const { source, target, bytes } = transfer;
    if (source.replica?.space.kind === "gpu") return this.#download(transfer, source.replica);
    if (target.replica?.space.kind === "gpu") return this.#upload(transfer, target.replica.space);
    const { now } = this.timeline;
    const endsAt = this.#hostMemory.use(now, msToMove(bytes, this.machine.host.copyGBps));
    this.timeline.at(Math.max(endsAt, this.#useDisk(transfer)), () => this.arrived(transfer, now));
  }

  protected queued({ task, held, device }: Flight, endsAt: number, gpu: GpuLaunch | undefined): void {
    if (!gpu) return;
    for (const [slot, replica] of held.entries()) if (task.writes(slot)) this.#stagedAt.delete(replica);
    for (const slot of gpu.wanted) {
      const ms = msToMove(held[slot].datum.bytes, this.#gpus[device.index].stagingGBps);
      this.#stagedAt.set(held[slot], this.queueOf(device.space).use(endsAt, ms));
    }
  }

  #upload(transfer: Transfer, space: Space): void {
    const { timeline } = this;
    const { bytes, source } = transfer;
    const { uploadGBps, stagingGBps, stagingUpGBps = stagingGBps, memoryGBps } = this.#gpuOf(space);
    const queue = this.queueOf(space);
    if (source.region.store.kind === "fill") {
      queue.use(timeline.now, msToMove(bytes, memoryGBps));
      return timeline.at(timeline.now, () => this.arrived(transfer, timeline.now));
    }
    const done = (startedAt: number): void => {
      const lastChunk = Math.min(bytes, CHUNK_BYTES);
      queue.use(startedAt, msToMove(bytes - lastChunk, stagingUpGBps));
      queue.use(timeline.now, msToMove(lastChunk, stagingUpGBps));
      this.arrived(transfer, startedAt);
    };
    const copy = { transfer, gigabytesPerSecond: uploadGBps, done };
    if (source.filledBy) this.#relay(space, copy, source.filledBy);
    else this.#copyOnHost(space, copy);
  }

  #relay(space: Space, copy: HostCopy, download: Transfer): void {
    const { timeline } = this;
    const follow = ({ firstAt, lastAt }: Landing): void => {
      const earliestEnd = lastAt + msToMove(CHUNK_BYTES, copy.gigabytesPerSecond);
      const done = (startedAt: number): void => timeline.at(earliestEnd, () => copy.done(startedAt));
      timeline.at(firstAt, () => this.#copyOnHost(space, { ...copy, done }));
    };
    const landing = this.#landings.get(download) ?? [];
    if (Array.isArray(landing)) this.#landings.set(download, [...landing, follow]);
    else follow(landing);
  }

  #download(transfer: Transfer, replica: Replica): void {
    const { timeline } = this;
    const { space } = replica;
    const { bytes } = transfer;
    const { downloadGBps, stagingGBps, launchMs } = this.#gpuOf(space);
    const stagedAt =
      this.#stagedAt.get(replica) ?? this.queueOf(space).use(timeline.now + launchMs, msToMove(bytes, stagingGBps));
    this.#stagedAt.delete(replica);
    const done = (startedAt: number): void => timeline.at(stagedAt, () => this.arrived(transfer, startedAt));
    const started = (endsAt: number): void => {
      const lastAt = Math.max(endsAt, stagedAt);
      const landing = { firstAt: timeline.now + ((lastAt - timeline.now) * CHUNK_BYTES) / bytes, lastAt };
      const waiting = this.#landings.get(transfer);
      this.#landings.set(transfer, landing);
      if (Array.isArray(waiting)) for (const follow of waiting) follow(landing);
    };
    timeline.at(stagedAt - msToMove(Math.max(0, bytes - CHUNK_BYTES), stagingGBps), () =>
      this.#copyOnHost(space, { transfer, gigabytesPerSecond: downloadGBps, started, done }),
    );
  }

  /** A GPU's uploads and downloads share its copy threads. */
  #copyOnHost(space: Space, copy: HostCopy): void {
    const copies = this.#hostCopies[this.indexOf(space)];
    copies.push(copy);
    if (copies.length === 1) this.#startFirst(copies);
  }

  #startFirst(copies: Queue<HostCopy>): void {
    const { transfer, gigabytesPerSecond, started, done } = copies.first as HostCopy;
    const { now } = this.timeline;
    const { bytes } = transfer;
    const sharedUntil = this.#sharedLink.use(now, msToMove(bytes, this.machine.host.sharedGBps ?? Infinity));
    this.bytesMoved += bytes;
    const endsAt = Math.max(now + msToMove(bytes, gigabytesPerSecond), sharedUntil, this.#useDisk(transfer));
    started?.(endsAt);
    this.timeline.at(endsAt, () => {
      copies.shift();
      if (copies.length > 0) this.#startFirst(copies);
      done(now);
    });
  }

  /** When the disk has done its part, if it has one. */
  #useDisk({ source, target, bytes }: Transfer): number {
    if (!isOnDisk(source) && !isOnDisk(target)) return 0;
    return this.#diskDrive.use(this.timeline.now, msToMove(bytes, this.machine.host.diskGBps));
  }

  #gpuOf(space: Space): FullGpu {
    return this.#gpus[this.indexOf(space)];
  }
}

function isOnDisk({ region: { store } }: Place): boolean {
  return store.kind === "file" || store.kind === "encoded";
}
