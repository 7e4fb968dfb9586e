import type { DeviceInfo } from "@millrace/runtime";

const BYTES_IN_ENTRY = 4;

/**
 * What tile sizes and loop orders need to know of the devices. The main devices are those that will do most of the
 * work: hardware GPUs if there are any. Sizes count f32 entries.
 */
export interface DeviceSummary {
  /** Whether the main devices are hardware GPUs. */
  readonly accelerated: boolean;
  /** How many tasks the main devices run at once. */
  readonly lanes: number;
  /** Whether the only main device is a discrete GPU, beside which CPU workers add little. */
  readonly isSingleDiscreteGpu: boolean;
  /** The smallest memory budget of a main device. */
  readonly memory: number;
  /** The smallest budget of any space that a tile may pass through. */
  readonly tightestMemory: number;
  readonly largestBuffer: number;
}

export function isHardwareGpu({ kind, software }: DeviceInfo): boolean {
  return kind === "gpu" && !software;
}

export function summariseDevices(devices: readonly DeviceInfo[]): DeviceSummary {
  const working = devices.filter(({ workers }) => workers > 0);
  const preferences = [working.filter(isHardwareGpu), working.filter(({ lastResort }) => !lastResort)];
  const main = preferences.find((group) => group.length > 0) ?? working;
  const involved = devices.filter((device) => !device.lastResort || main.includes(device));
  const least = (group: readonly DeviceInfo[], limit: "budget" | "maxBufferBytes"): number =>
    Math.min(...group.map((device) => device[limit])) / BYTES_IN_ENTRY;
  return {
    accelerated: main.some(isHardwareGpu),
    lanes: main.reduce((sum, { workers }) => sum + workers, 0),
    isSingleDiscreteGpu: main.length === 1 && isHardwareGpu(main[0]) && !main[0].integrated,
    memory: least(main, "budget"),
    tightestMemory: least(involved, "budget"),
    largestBuffer: least(involved, "maxBufferBytes"),
  };
}
