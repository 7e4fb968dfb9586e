import { cpus } from "node:os";
import { messageOf, MillraceError } from "@millrace/base";
import {
  advise,
  canAdvise,
  CHUNK_BYTES,
  type Clock,
  clockSince,
  CopyThreads,
  type CpuListener,
  CpuWorker,
  Doorbell,
  GpuDevice,
  type GpuLaunch,
  type GpuListener,
  HostCopier,
  type JobListener,
  koffiProblem,
  SMALL_COPY_BYTES,
  trimHeap,
} from "@millrace/devices";
import {
  type Arena,
  DiskPool,
  GpuPool,
  HostPool,
  type MemoryStore,
  Space,
  supersede,
  type Transfer,
} from "@millrace/memory";
import type { Settings } from "../api/options.js";
import type { Core } from "../core/core.js";
import type { Device, DeviceSpec, Lane } from "../core/device.js";
import type { Machine } from "../core/machine.js";
import type { Flight } from "../core/task.js";
import { chooseAdapters, type ChosenAdapter } from "./choose-adapters.js";
import { programsAhead } from "./compile-ahead.js";
import { budgetCores, type CoreBudget } from "./core-budget.js";
import type { Pollable } from "./event-loop.js";

const ARENA_BYTES = { least: 2 ** 16, most: 2 ** 26 };
const SMALLEST_PAGE_BYTES = 4096;
/** Spaces 0 and 1 are the host and the disk. */
const FIRST_GPU_SPACE = 2;

interface HostCopy {
  readonly transfer: Transfer;
  readonly error: MillraceError | undefined;
  readonly startedAt: number;
  readonly endedAt: number;
}

function discardHole({ arena: { buffer }, offset, size }: MemoryStore & { readonly size: number }): void {
  if (size < SMALLEST_PAGE_BYTES) return;
  // Linux would otherwise fill the hole again in the background, to make huge pages of what is left.
  advise(buffer, "notHuge");
  advise(buffer, "discard", offset, size);
}

/** The real devices: it carries the core's commands out on them, and brings their news back. */
export class Hardware implements Machine, Pollable {
  readonly relayAboveBytes = CHUNK_BYTES;
  readonly doorbell = new Doorbell();
  readonly warnings: string[] = [];
  readonly now: Clock;
  readonly host: Space;
  readonly disk: Space;
  readonly specs: DeviceSpec[] = [];
  readonly gpus: GpuDevice<Flight>[] = [];
  // Set by `open`.
  cores!: CoreBudget;
  copier!: HostCopier;
  #copyThreads: CopyThreads | undefined;
  /** Set before anything is launched. */
  core!: Core;
  readonly #epoch = process.hrtime.bigint();
  readonly #diskPool: DiskPool;
  readonly #workers: CpuWorker<Flight>[] = [];
  #finishedCopies: HostCopy[] = [];

  readonly #jobListener: JobListener<Flight> = {
    finished: (flight, outcome, startedAt, endedAt, measuredMs) =>
      this.core.finished(flight, outcome, startedAt, endedAt, measuredMs),
  };

  constructor(private readonly settings: Settings) {
    const { hostMemory, spill } = settings;
    this.now = clockSince(this.#epoch);
    const hostPool = new HostPool(Math.min(ARENA_BYTES.most, Math.max(ARENA_BYTES.least, hostMemory)), {
      created: ({ buffer }) => advise(buffer, "huge"),
      released: (arena) => {
        advise(arena.buffer, "discard");
        this.forget(arena);
      },
      discard: canAdvise() ? discardHole : undefined,
    });
    this.host = new Space("host", 0, "host", hostPool, hostMemory);
    this.#diskPool = new DiskPool(spill.dir);
    this.disk = new Space("disk", 1, "disk", this.#diskPool, spill.limit);
  }

  /** Must be followed by `close`, even if it rejects. */
  async open(): Promise<void> {
    const { settings, doorbell } = this;
    const chosen = await chooseAdapters(settings, this.warnings);
    const hardwareCount = chosen.filter(({ adapter }) => adapter.kind !== "software").length;
    this.cores = budgetCores(hardwareCount, settings.workers, settings.hostMemory);
    const copyThreads = (this.#copyThreads = new CopyThreads(this.cores.copyThreads, 1 + chosen.length));
    this.copier = new HostCopier(copyThreads);
    if (hardwareCount > 0) copyThreads.start();
    if (!copyThreads.isParallel)
      this.warnings.push(`Large copies use one thread, because koffi did not load: ${koffiProblem()}.`);

    const listener: CpuListener<Flight> = {
      ...this.#jobListener,
      abandoned: (flight, failure, startedAt, now) => this.core.abandoned(flight, failure, startedAt, now),
      strayError: (message, cause) => this.core.observers.warning?.(message, cause),
    };
    const options = { listener, doorbell, epoch: this.#epoch, check: settings.check };
    while (this.#workers.length < this.cores.workers) this.#workers.push(new CpuWorker(options));
    const started = Promise.all(this.#workers.map((worker) => worker.start())).then(
      () => undefined,
      (cause: unknown) =>
        new MillraceError("WORKER_CRASHED", `cannot start a CPU worker: ${messageOf(cause)}`, { cause }),
    );
    for (const each of chosen) await this.#openGpu(each, copyThreads);
    const failure = await started;
    if (failure) throw failure;
    this.specs.push({
      id: "cpu",
      kind: "cpu",
      name: cpus()[0]?.model.trim() || "CPU",
      software: false,
      integrated: false,
      lastResort: false,
      workers: this.cores.workers,
      // The longest typed array of bytes on Node 20.
      maxBufferBytes: 2 ** 32,
      space: this.host,
      hasF16: true,
    });
  }

  launch(flight: Flight, lane: Lane, gpu?: GpuLaunch): void {
    if (gpu) this.gpus[lane.device.index].launch(flight, gpu);
    else this.#workers[lane.index].launch(flight);
  }

  recall(lane: Lane): number {
    return lane.device.kind === "cpu" ? this.#workers[lane.index].recall() : 0;
  }

  transfer(transfer: Transfer): void {
    const gpuEnd = [transfer.source, transfer.target].find(({ region }) => region.store.kind === "gpu");
    if (gpuEnd?.replica) {
      const kinds = [transfer.source.region.store.kind, transfer.target.region.store.kind];
      if (kinds.includes("file") || (transfer.bytes > SMALL_COPY_BYTES && !kinds.includes("fill")))
        this.#copyThreads?.start();
      return this.gpus[gpuEnd.replica.space.index - FIRST_GPU_SPACE].transfer(transfer);
    }
    const startedAt = this.now();
    const finish = (error?: MillraceError): void => {
      this.#finishedCopies.push({ transfer, error, startedAt, endedAt: this.now() });
      this.doorbell.ring();
    };
    const copying = this.copier.start(transfer);
    if (copying) void copying.then(finish);
    else finish();
  }

  flush(): void {
    for (const gpu of this.gpus) gpu.flush();
    for (const worker of this.#workers) worker.flush();
  }

  poll(): boolean {
    let heard = this.#finishedCopies.length > 0;
    if (heard) {
      const finished = this.#finishedCopies;
      this.#finishedCopies = [];
      for (const { transfer, error, startedAt, endedAt } of finished)
        this.core.transferred(transfer, error, startedAt, endedAt);
    }
    for (const gpu of this.gpus) heard = gpu.poll() || heard;
    for (const worker of this.#workers) heard = worker.poll() || heard;
    return heard;
  }

  /** Lets every thread drop its hold on shared memory. */
  forget(arena: Arena): void {
    for (const gpu of this.gpus) gpu.forget(arena);
    for (const worker of this.#workers) worker.forget(arena);
  }

  async close(): Promise<void> {
    await Promise.all([...this.gpus, ...this.#workers].map((device) => device.close()));
    await this.#copyThreads?.close();
    // The caller may keep the runtime and its buffers for a long time yet.
    for (const { datum } of this.host.replicas) supersede(datum);
    this.host.trim();
    this.#diskPool.close();
    trimHeap();
  }

  async #openGpu({ adapter, budget, lastResort }: ChosenAdapter, copyThreads: CopyThreads): Promise<void> {
    const index = this.gpus.length;
    const device = (): Device => this.core.devices[index];
    const listener: GpuListener<Flight> = {
      ...this.#jobListener,
      transferred: (transfer, error, startedAt, endedAt) => this.core.transferred(transfer, error, startedAt, endedAt),
      programsAhead: () => programsAhead(this.core.graph, device()),
      overdue: (flight) => this.core.overdue(flight),
      refused: (blockId) => this.core.refused(device(), blockId),
      lost: (reason) => this.core.lost(device(), reason),
    };
    const { check, gpus } = this.settings;
    const options = {
      adapter,
      check,
      doorbell: this.doorbell.memory,
      copier: copyThreads.seat(1 + index),
      epoch: this.#epoch,
    };
    let gpu: GpuDevice<Flight>;
    try {
      gpu = await GpuDevice.open(options, listener);
    } catch (error) {
      // An adapter that was asked for by index must open; otherwise the rest go on without it.
      if (typeof gpus !== "string") throw error;
      return void this.warnings.push(messageOf(error));
    }
    this.gpus.push(gpu);
    const id = `gpu${index}`;
    const { capabilities } = gpu;
    const pool = new GpuPool(capabilities.maxBufferBytes, (block) => gpu.destroy(block));
    const space = new Space(id, FIRST_GPU_SPACE + index, "gpu", pool, budget);
    this.specs.push({
      id,
      kind: "gpu",
      name: adapter.name,
      software: adapter.kind === "software",
      integrated: adapter.kind === "integrated",
      lastResort,
      workers: 1,
      space,
      ...capabilities,
    });
  }
}
