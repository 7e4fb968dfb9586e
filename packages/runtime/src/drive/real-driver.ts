import type { ElementType } from "@millrace/base";
import type { Clock, GpuDevice } from "@millrace/devices";
import type { Region } from "@millrace/memory";
import type { Driver } from "../api/context.js";
import type { Settings } from "../api/options.js";
import { Core } from "../core/core.js";
import type { Device } from "../core/device.js";
import type { Flight } from "../core/task.js";
import { type OpenCosts, openCosts } from "../costs/open-costs.js";
import { EventLoop } from "./event-loop.js";
import { Hardware } from "./hardware.js";
import { Loans } from "./loans.js";

/** Drives a core with real devices. */
export class RealDriver implements Driver {
  readonly core: Core;
  readonly now: Clock;
  readonly warnings: string[];
  readonly #hardware: Hardware;
  readonly #loop: EventLoop;
  readonly #loans: Loans;
  readonly #costs: OpenCosts;

  static async open(settings: Settings): Promise<RealDriver> {
    const hardware = new Hardware(settings);
    try {
      await hardware.open();
      return new RealDriver(settings, hardware);
    } catch (error) {
      await hardware.close();
      throw error;
    }
  }

  private constructor(settings: Settings, hardware: Hardware) {
    const { host, disk, specs: devices, cores, doorbell } = hardware;
    ({ now: this.now, warnings: this.warnings } = hardware);
    this.#hardware = hardware;
    this.#costs = openCosts(settings.costs, (message) => this.warnings.push(message));
    const options = {
      ...settings,
      host,
      disk,
      devices,
      costs: this.#costs.model,
      yieldingWorkers: cores.yieldingWorkers,
    };
    this.core = hardware.core = new Core(options, hardware);
    this.#loop = new EventLoop(this.core, hardware, doorbell, this.now);
    this.#loans = new Loans((arena) => {
      hardware.forget(arena);
      this.#loop.wake();
    });
    this.#loop.wake();
  }

  poke(): void {
    this.#loop.poke();
  }

  breathe(): Promise<void> | undefined {
    return this.#loop.breathe();
  }

  copyIn(array: ArrayBufferView, target: Region, type: ElementType, name: string): void {
    this.#hardware.copier.copyIn(array, target, type, name);
  }

  borrow(buffer: SharedArrayBuffer): ReturnType<Driver["borrow"]> {
    return this.#loans.borrow(buffer);
  }

  staging({ kind, index }: Device): GpuDevice<Flight>["staging"] | undefined {
    return kind === "gpu" ? this.#hardware.gpus[index].staging : undefined;
  }

  trim(): void {
    for (const { space } of this.core.devices) space.trim();
    for (const gpu of this.#hardware.gpus) gpu.trim();
    // Budgets may have risen.
    this.core.placement.restart();
    this.#loop.wake();
  }

  destroyGpu(id: string): void {
    this.#hardware.gpus[this.core.devices.findIndex((device) => device.id === id)].destroyDevice();
  }

  whenIdle(): Promise<void> {
    return this.#loop.whenIdle();
  }

  async close(): Promise<void> {
    this.#loop.stop();
    this.#costs.save();
    await this.#hardware.close();
  }
}
