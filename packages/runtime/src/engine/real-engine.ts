import type { ElementType } from "@millrace/base";
import { type Clock, CpuExecutor, hasStarvedWorker, type PolledExecutor } from "@millrace/devices";
import type { Region } from "@millrace/memory";
import { Core, type CostModel, type Device, MeasuredCosts } from "@millrace/scheduler";
import type { Engine } from "../api/context.js";
import type { Settings } from "../api/options.js";
import { onKernelCollected } from "../kernel/collected.js";
import { BorrowedArenas } from "./borrowed-arenas.js";
import { ClusteredDevices } from "./clustered-devices.js";
import { type CostFile, openCostFile } from "./cost-file.js";
import { EventLoop } from "./event-loop.js";
import { Hardware } from "./hardware.js";

/** Runs a core on real devices. */
export class RealEngine implements Engine {
  readonly core: Core;
  readonly now: Clock;
  readonly warnings: string[];
  readonly #loop: EventLoop;
  readonly #arenas: BorrowedArenas;
  readonly #costFile: CostFile;
  readonly #stopReleasing: () => void;

  static async open(settings: Settings): Promise<RealEngine> {
    const hardware = await Hardware.open(settings);
    let clustered: ClusteredDevices | undefined;
    let engine: RealEngine | undefined;
    try {
      clustered =
        settings.cluster &&
        (await ClusteredDevices.open(settings, hardware, {
          join: (executors) => engine?.core.join(executors),
          warn(message) {
            // Nothing observes the core until the runtime has been made.
            if (engine?.core.observers.warning) engine.core.observers.warning(message);
            else hardware.warnings.push(message);
          },
        }));
      engine = new RealEngine(settings, hardware, clustered);
      await clustered?.cluster.whenReady();
      return engine;
    } catch (error) {
      await (engine?.close() ?? Promise.all([clustered?.close(), hardware.close()]));
      throw error;
    }
  }

  private constructor(
    settings: Settings,
    readonly hardware: Hardware,
    private readonly clustered: ClusteredDevices | undefined,
  ) {
    const { topology, executors, doorbell } = hardware;
    ({ now: this.now, warnings: this.warnings } = hardware);
    const { table } = (this.#costFile = openCostFile(settings.costs, (message) => this.warnings.push(message)));
    const costs = (devices: readonly Device[]): CostModel => new MeasuredCosts(table, devices, topology);
    const { graph, queues } = (this.core = new Core({ ...settings, topology, executors, costs }));
    const workers = queues.flatMap(({ device, lanes }) => (device.executor instanceof CpuExecutor ? lanes : []));
    const isStarved = (now: number): boolean => hasStarvedWorker(workers, graph.tasks.count, now);
    this.#loop = new EventLoop(this.core, clustered ?? hardware, doorbell, this.now, isStarved);
    this.#arenas = new BorrowedArenas((arena) => {
      hardware.forget(arena);
      this.#loop.wake();
    });
    this.#stopReleasing = onKernelCollected((program) => {
      for (const { executor } of this.core.devices) executor.release(program);
      (clustered ?? hardware).flush();
    });
    this.#loop.wake();
  }

  requestPump(): void {
    this.#loop.requestPump();
  }

  yieldIfDue(): Promise<void> | undefined {
    return this.#loop.yieldIfDue();
  }

  copyIn(array: ArrayBufferView, target: Region, type: ElementType, name: string): void {
    this.hardware.host.copier.copyIn(array, target, type, name);
  }

  borrow(buffer: SharedArrayBuffer): ReturnType<Engine["borrow"]> {
    return this.#arenas.borrow(buffer);
  }

  stagingOf({ index }: Device): PolledExecutor["staging"] {
    return this.hardware.executors.at(index)?.staging;
  }

  get pinnedBytes(): number {
    return this.hardware.pinnedBytes;
  }

  trim(): void {
    this.hardware.trim();
    this.clustered?.cluster.trim();
    // Budgets may have risen, so that tasks fit where they did not.
    this.core.placement.restart();
    this.#loop.wake();
  }

  whenIdle(): Promise<void> {
    return this.#loop.whenIdle();
  }

  async close(): Promise<void> {
    this.#loop.stop();
    this.#stopReleasing();
    this.#costFile.save();
    await Promise.all([this.clustered?.close(), this.hardware.close()]);
  }
}
