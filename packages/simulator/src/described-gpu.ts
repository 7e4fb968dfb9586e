import { Queue } from "@millrace/base";
import { CHUNK_BYTES, WEBGPU_LINK, webGpuRefusal, webGpuTraits } from "@millrace/devices";
import { GpuPool, type Host, type LinkGraph, type Replica, type Space, type Transfer } from "@millrace/memory";
import type { Job } from "@millrace/scheduler";
import type { DescribedHost } from "./described-host.js";
import { type FullGpu, msToMove } from "./machine-description.js";
import type { Resource, Timeline } from "./timeline.js";
import { VirtualExecutor, type VirtualSpec } from "./virtual-executor.js";
import { describedLabel, UNLIMITED } from "./virtual-machine.js";

/** The copy between a transfer's data and staging memory. */
interface StagingCopy {
  readonly transfer: Transfer;
  readonly gigabytesPerSecond: number;
  readonly started?: (endsAt: number) => void;
  readonly done: (startedAt: number) => void;
}

/** When a download has its first chunk on the host, and when all of them. */
interface Progress {
  readonly firstAt: number;
  readonly lastAt: number;
}

/**
 * For each download, its progress. Until its staging copy starts, the entry is instead a list of callbacks from the
 * uploads that relay it. Those are on other GPUs, so all GPUs share this map.
 */
const downloads = new WeakMap<Transfer, Progress | ((progress: Progress) => void)[]>();

const NO_LIMITS = { maxBindings: Infinity, hasF16: true };

export interface GpuSurroundings {
  readonly topology: LinkGraph;
  readonly host: DescribedHost;
  /** The memory and the disk of `host`. */
  readonly spaces: Host;
  readonly timeline: Timeline;
}

/**
 * A WebGPU device of a machine description, with its links. A transfer is two copies: one on the host, between the data and
 * staging memory, and one on the GPU's queue, where it takes turns with kernels. They overlap, apart from one chunk.
 */
export class DescribedGpu {
  readonly executor: VirtualExecutor;
  readonly #host: DescribedHost;
  readonly #timeline: Timeline;
  readonly #queue: Resource;
  /** The staging copies, which run one at a time because they share the GPU's copy threads. The first is under way. */
  readonly #stagingCopies = new Queue<StagingCopy>();
  /** When the read-backs that were queued directly behind their kernels end. */
  readonly #stagedAt = new WeakMap<Replica, number>();

  constructor(
    localId: string,
    private readonly description: FullGpu,
    { topology, host, spaces, timeline }: GpuSurroundings,
    runMs: (job: Job) => number,
  ) {
    const { name, memory: budget, launchMs } = description;
    const label = describedLabel(host.identify(localId), description);
    const pool = new GpuPool(UNLIMITED, () => {});
    const space: Space = topology.addDeviceMemory({ id: label.id, model: name, pool, budget }, spaces, {
      ...WEBGPU_LINK,
      start: host.onCommand((transfer) =>
        transfer.target.space === space ? this.#upload(transfer) : this.#download(transfer),
      ),
    });
    const spec: VirtualSpec = {
      label,
      space,
      traits: { ...webGpuTraits(false), launchMs: launchMs + host.roundTripMs },
      refusal: (program, operands) => webGpuRefusal(label, NO_LIMITS, program, operands),
      runMs,
      onScheduled: (job, endsAt) => this.#queueReadBacks(job, endsAt),
    };
    this.executor = new VirtualExecutor(spec, timeline);
    this.#host = host;
    this.#timeline = timeline;
    this.#queue = this.executor.lanes[0].queue;
  }

  #queueReadBacks({ program, replicas, options }: Job, endsAt: number): void {
    for (const [slot, replica] of replicas.entries())
      if (program.slots[slot].use !== "read") this.#stagedAt.delete(replica);
    for (const slot of options.wanted) {
      const ms = msToMove(replicas[slot].handle.bytes, this.description.stagingGBps);
      this.#stagedAt.set(replicas[slot], this.#queue.use(endsAt, ms));
    }
  }

  #upload(transfer: Transfer): void {
    const timeline = this.#timeline;
    const { bytes, source } = transfer;
    const { uploadGBps, stagingGBps, stagingUpGBps = stagingGBps, memoryGBps } = this.description;
    const finish = (startedAt: number): void => {
      transfer.finish(undefined, startedAt, timeline.now);
      this.executor.noteArrival();
    };
    if (source.region.store.kind === "fill") {
      this.#queue.use(timeline.now, msToMove(bytes, memoryGBps));
      return timeline.at(timeline.now, () => finish(timeline.now));
    }
    const done = (startedAt: number): void => {
      const lastChunk = Math.min(bytes, CHUNK_BYTES);
      this.#queue.use(startedAt, msToMove(bytes - lastChunk, stagingUpGBps));
      this.#queue.use(timeline.now, msToMove(lastChunk, stagingUpGBps));
      finish(startedAt);
    };
    const copy = { transfer, gigabytesPerSecond: uploadGBps, done };
    if (source.filledBy) this.#relay(copy, source.filledBy);
    else this.#enqueue(copy);
  }

  #relay(copy: StagingCopy, download: Transfer): void {
    const timeline = this.#timeline;
    const follow = ({ firstAt, lastAt }: Progress): void => {
      const earliestEnd = lastAt + msToMove(CHUNK_BYTES, copy.gigabytesPerSecond);
      const done = (startedAt: number): void => timeline.at(earliestEnd, () => copy.done(startedAt));
      timeline.at(firstAt, () => this.#enqueue({ ...copy, done }));
    };
    const progress = downloads.get(download) ?? [];
    if (Array.isArray(progress)) downloads.set(download, [...progress, follow]);
    else follow(progress);
  }

  #download(transfer: Transfer): void {
    const timeline = this.#timeline;
    const { bytes } = transfer;
    const replica = transfer.source.replica as Replica;
    const { downloadGBps, stagingGBps, launchMs } = this.description;
    const stagedAt =
      this.#stagedAt.get(replica) ?? this.#queue.use(timeline.now + launchMs, msToMove(bytes, stagingGBps));
    this.#stagedAt.delete(replica);
    const done = (startedAt: number): void =>
      timeline.at(stagedAt, () => transfer.finish(undefined, startedAt, timeline.now));
    const started = (endsAt: number): void => {
      const lastAt = Math.max(endsAt, stagedAt);
      const progress = { firstAt: timeline.now + ((lastAt - timeline.now) * CHUNK_BYTES) / bytes, lastAt };
      const waiting = downloads.get(transfer);
      downloads.set(transfer, progress);
      if (Array.isArray(waiting)) for (const follow of waiting) follow(progress);
    };
    timeline.at(stagedAt - msToMove(Math.max(0, bytes - CHUNK_BYTES), stagingGBps), () =>
      this.#enqueue({ transfer, gigabytesPerSecond: downloadGBps, started, done }),
    );
  }

  #enqueue(copy: StagingCopy): void {
    this.#stagingCopies.push(copy);
    if (this.#stagingCopies.length === 1) this.#startFirst();
  }

  #startFirst(): void {
    const copies = this.#stagingCopies;
    const { transfer, gigabytesPerSecond, started, done } = copies.first as StagingCopy;
    const startedAt = this.#timeline.now;
    const endsAt = this.#host.feedGpu(transfer, gigabytesPerSecond);
    started?.(endsAt);
    this.#timeline.at(endsAt, () => {
      copies.shift();
      if (copies.length > 0) this.#startFirst();
      done(startedAt);
    });
  }
}
