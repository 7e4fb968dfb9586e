import { getOrInsert } from "@millrace/base";
import type { Journal, TaskEntry } from "@millrace/runtime/engine";
import { Means } from "./averages.js";
import { DeviceTimes, type JobTime, type RanTask } from "./device-times.js";
import { type DeviceModel, devicesOf, type GpuModel, type HostModel, hardwareOf } from "./recorded-machine.js";

interface KernelTimes {
  readonly bySize: Means<number | "any">;
  /** The time for each unit of size. */
  readonly rate: Means<"any">;
}

/** What the jobs of a recording say of its kernels and devices. */
export class JobTimes {
  /** These two are by recorded device. */
  readonly #devices = new Map<number, DeviceTimes>();
  readonly #hardware = new Map<number, string>();
  /** By kernel, and then by hardware. */
  readonly #kernels = new Map<string, Map<string, KernelTimes>>();

  constructor(
    { tasks, transfers, preparations }: Pick<Journal, "tasks" | "transfers" | "preparations">,
    hosts: readonly HostModel[],
  ) {
    for (const device of devicesOf(hosts)) {
      const { original, label, memory } = device as DeviceModel & Partial<GpuModel>;
      const moved = transfers.filter(({ from, to, isFill }) => !isFill && [from, to].includes(memory?.original ?? -1));
      const bytes = moved.reduce((sum, transfer) => sum + transfer.bytes, 0);
      const largestBytes = moved.reduce((most, transfer) => Math.max(most, transfer.bytes), 0);
      const times = new DeviceTimes(
        device,
        tasks.filter((task): task is RanTask => task.job?.device === original),
        preparations.filter((each) => each.device === original),
        { bytes, largestBytes, msPerByte: memory ? 1 / memory.nominal.bytesPerMs : 0 },
      );
      const hardware = hardwareOf(label);
      this.#devices.set(original, times);
      this.#hardware.set(original, hardware);
      for (const [{ work, job }, { kernelMs }] of times.jobs) this.#learn(work.name, hardware, job.size, kernelMs);
    }
  }

  on({ original }: DeviceModel): DeviceTimes {
    return this.#devices.get(original) as DeviceTimes;
  }

  /** A kernel's time is known only where it ran. One that ran nowhere merges partials that the run did not need. */
  mayRunOn(kernel: string, hardware: string): boolean {
    return this.#kernels.get(kernel)?.has(hardware) ?? true;
  }

  /** What a cost model would have learnt. It cannot tell apart two tasks of one kernel and size. */
  usualMs(kernel: string, size: number | undefined, hardware: string): number {
    const known = this.#kernels.get(kernel)?.get(hardware);
    return known?.bySize.get(size ?? "any") ?? (known?.rate.get("any") ?? 0) * Math.max(1, size ?? 1);
  }

  /** Undefined unless the task ran on a device of this hardware. */
  timeOf(task: TaskEntry | undefined, hardware: string): JobTime | undefined {
    const device = task?.job?.device ?? -1;
    return this.#hardware.get(device) === hardware ? this.#devices.get(device)?.jobs.get(task as RanTask) : undefined;
  }

  #learn(kernel: string, hardware: string, size: number, ms: number): void {
    const byHardware = getOrInsert(this.#kernels, kernel, () => new Map<string, KernelTimes>());
    const known = getOrInsert(byHardware, hardware, (): KernelTimes => ({ bySize: new Means(), rate: new Means() }));
    for (const key of [size, "any"] as const) known.bySize.add(key, ms);
    known.rate.add("any", ms, Math.max(1, size));
  }
}
