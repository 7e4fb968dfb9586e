import type { DeviceInfo } from "@millrace/runtime";

const BYTES_IN_ENTRY = 4;

/** What tile sizes and loop orders depend on. Sizes count f32 entries. */
export interface DeviceSummary {
  /** Whether hardware GPUs will do the bulk of the work. */
  readonly accelerated: boolean;
  /** How many tiles the devices that do the bulk work on at once. */
  readonly lanes: number;
  /** Whether that is one discrete GPU, beside which workers count for little. */
  readonly isSingleDiscreteGpu: boolean;
  /** The smallest budget among them. */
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
