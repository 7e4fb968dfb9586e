import { messageOf } from "@millrace/base";
import {
  type Clock,
  clockSince,
  CopyDemand,
  CopyThreads,
  CpuExecutor,
  CudaCards,
  Doorbell,
  type GpuOptions,
  koffiProblem,
  LocalHost,
  PinnedMemory,
  type PolledExecutor,
  startCudaEarly,
  trimHeap,
  WebGpuExecutor,
} from "@millrace/devices";
import { type Arena, LinkGraph, Replica, supersede } from "@millrace/memory";
import { type Settings, usableMemory } from "../api/options.js";
import { chooseAdapters, type ChosenAdapter } from "./choose-adapters.js";
import { budgetCores, type CoreBudget } from "./core-budget.js";
import type { Pollable } from "./event-loop.js";
import { resolveWorkerImports } from "./worker-imports.js";

/** The share of the machine's memory that may be registered with CUDA, and so cannot be paged out. */
const PINNED_SHARE = 0.25;

/** This computer's real devices. It opens the back ends, joins them into a topology, and polls them as one. */
export class Hardware implements Pollable {
  readonly doorbell = new Doorbell();
  readonly now: Clock;
  readonly topology: LinkGraph;
  /** The GPUs, then the CPU. */
  readonly executors: PolledExecutor[] = [];
  readonly host: LocalHost;
  readonly #epoch = process.hrtime.bigint();
  readonly #copyThreads: CopyThreads;
  readonly #copyDemand = new CopyDemand();
  readonly #pinned = new PinnedMemory(PINNED_SHARE * usableMemory());
  #cuda: CudaCards | undefined;

  static async open(settings: Settings): Promise<Hardware> {
    const warnings: string[] = [];
    const imports = await resolveWorkerImports(settings.workerImports);
    startCudaEarly(settings.gpus, settings.gpuApi);
    const adapters = await chooseAdapters(settings, warnings);
    const hardwareGpus = adapters.filter(({ adapter }) => adapter.kind !== "software").length;
    const cores = budgetCores(hardwareGpus, settings.workers, settings.hostMemory);
    // This thread and each GPU's thread hand work to the copy threads.
    const copyThreads = new CopyThreads(cores.copyThreads, 1 + adapters.length);
    if (!copyThreads.isParallel)
      warnings.push(`Large copies use one thread, because koffi did not load: ${koffiProblem()}.`);
    const hardware = new Hardware(settings, copyThreads, cores.leavesCore, warnings);
    try {
      if (hardwareGpus > 0) copyThreads.start();
      await hardware.#openDevices(adapters, cores, imports, settings.lazyWorkers && hardwareGpus > 0);
      return hardware;
    } catch (error) {
      await hardware.close();
      throw error;
    }
  }

  private constructor(
    private readonly settings: Settings,
    copyThreads: CopyThreads,
    readonly leavesCore: boolean,
    readonly warnings: string[],
  ) {
    this.now = clockSince(this.#epoch);
    this.#copyThreads = copyThreads;
    this.host = new LocalHost({
      memoryBudget: settings.hostMemory,
      spill: settings.spill,
      copyThreads,
      doorbell: this.doorbell,
      now: this.now,
      onArenaReleased: (arena) => this.forget(arena),
      mayDiscard: ({ buffer }, later) => this.#pinned.release(buffer, later),
    });
    this.topology = new LinkGraph(this.host);
  }

  get pinnedBytes(): number {
    return this.#pinned.bytes;
  }

  /** Gives back what is kept for reuse. */
  trim(): void {
    this.#pinned.trim();
    for (const executor of this.executors) {
      executor.space.trim();
      executor.trim?.();
    }
  }

  flush(): void {
    for (let at = 0; at < this.executors.length; at++) this.executors[at].flush();
  }

  get hasUrgentNews(): boolean {
    for (let at = 0; at < this.executors.length; at++) if (this.executors[at].hasUrgentNews) return true;
    return false;
  }

  poll(isQuick = false): boolean {
    const { executors } = this;
    let hasReported = this.host.poll();
    for (let at = 0; at < executors.length; at++) hasReported = executors[at].poll(isQuick) || hasReported;
    return hasReported;
  }

  /** Lets every thread drop its hold on shared memory. */
  forget(arena: Arena): void {
    for (const executor of this.executors) executor.forget(arena);
  }

  async close(): Promise<void> {
    // No transfer is under way by now, so the copy threads need not outlast the GPUs.
    await Promise.all([...this.executors, this.#cuda, this.#copyThreads].map((part) => part?.close()));
    this.#pinned.close();
    const { memory } = this.topology.programHost;
    // The caller may keep the runtime and its buffers for a long time yet, so their memory is given back now.
    for (const { handle } of Replica.allIn(memory)) supersede(handle);
    memory.trim();
    this.host.close();
    trimHeap();
  }

  async #openDevices(
    adapters: readonly ChosenAdapter[],
    { workers, yieldingWorkers }: CoreBudget,
    imports: readonly string[],
    isLazy: boolean,
  ): Promise<void> {
    const { doorbell, settings } = this;
    const cpu = new CpuExecutor(this.topology.programHost.memory, {
      workers,
      yieldingWorkers,
      copyDemand: this.#copyDemand,
      doorbell,
      epoch: this.#epoch,
      check: settings.check,
      imports,
    });
    // The workers start while the GPUs open. Both must be over before anything is closed.
    const results = await Promise.allSettled([this.#openGpus(adapters), isLazy || cpu.start()]);
    this.executors.push(cpu);
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** For the thread that drives the adapter at this index. */
  #gpuOptions(index: number): GpuOptions {
    const copier = this.#copyThreads.client(1 + index);
    return {
      thread: { check: this.settings.check, doorbell: this.doorbell.memory, copier, epoch: this.#epoch },
      onBulkCopy: (bytes) => {
        this.#copyThreads.start();
        this.#copyDemand.note(bytes, this.now());
      },
    };
  }

  async #openGpus(adapters: readonly ChosenAdapter[]): Promise<void> {
    const { executors, settings, topology } = this;
    const cards = adapters.filter(({ api }) => api === "cuda");
    if (cards.length > 0) {
      const options = this.#gpuOptions(adapters.indexOf(cards[0]));
      this.#cuda = await CudaCards.open(
        cards.map(({ adapter }) => adapter),
        options,
        this.#pinned,
      );
    }
    for (const [index, chosen] of adapters.entries()) {
      const choice = { ...chosen, id: `gpu${executors.length}` };
      try {
        if (this.#cuda && cards.includes(chosen))
          executors.push(this.#cuda.executor(cards.indexOf(chosen), choice, topology));
        else executors.push(await WebGpuExecutor.open(choice, this.#gpuOptions(index), topology));
      } catch (error) {
        // An adapter that was asked for by index must open; otherwise the rest go on without it.
        if (typeof settings.gpus !== "string") throw error;
        this.warnings.push(messageOf(error));
      }
    }
  }
}
