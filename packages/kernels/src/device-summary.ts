import type { DeviceInfo } from "@millrace/runtime";
import type { Float } from "./block.js";

/** WebGPU does not say how many multiprocessors a GPU has. These are usual for a large one and for a small one. */
const ASSUMED_MULTIPROCESSORS = { discrete: 96, integrated: 8 };
/** The registers that a thread may have. Integrated GPUs, such as Apple's, have fewer, and lose much speed near that. */
const REGISTERS = { discrete: 256, mixed: 128, integrated: 64 };
/** What WebGPU guarantees. */
const LEAST_LIMITS = { workgroupBytes: 16_384, workgroupThreads: 256 };

/**
 * What tile sizes, loop orders and the choice of kernels need to know of the devices that have one element type. The main
 * devices are those that will do most of the work: hardware GPUs if there are any. Sizes of memory count entries.
 */
export interface DeviceSummary {
  readonly type: Float;
  /** Whether the main devices are hardware GPUs. */
  readonly accelerated: boolean;
  /** Whether some of them are on other machines, where no tile can be used in place, and each costs a transfer. */
  readonly isRemote: boolean;
  /** How many tasks the main devices run at once. */
  readonly lanes: number;
  /** Whether the only main device is a discrete GPU, beside which CPU workers add little. */
  readonly isSingleDiscreteGpu: boolean;
  /** The smallest memory budget of a main device. */
  readonly memory: number;
  /** The smallest budget of any space that a tile may pass through. */
  readonly tightestMemory: number;
  readonly largestBuffer: number;
  /** How many workgroups the largest main device runs side by side. */
  readonly multiprocessors: number;
  // A task may go to any device, so its kernel must suit them all.
  readonly workgroupBytes: number;
  readonly workgroupThreads: number;
  readonly registers: number;
  /** That of the cards under CUDA, or 0 if there are none or they differ. */
  readonly computeCapability: number;
}

export function isHardwareGpu({ kind, software }: DeviceInfo): boolean {
  return kind === "gpu" && !software;
}

function summarise(all: readonly DeviceInfo[], type: Float): DeviceSummary {
  const devices = all.filter(({ hasF64 }) => type === "f32" || hasF64);
  const working = devices.filter(({ workers }) => workers > 0);
  const hardware = working.filter(isHardwareGpu);
  const main = [hardware, working.filter(({ lastResort }) => !lastResort)].find((group) => group.length > 0) ?? working;
  const involved = devices.filter((device) => !device.lastResort || main.includes(device));
  const least = (group: readonly DeviceInfo[], limit: "budget" | "maxBufferBytes"): number =>
    Math.min(...group.map((device) => device[limit])) / (type === "f32" ? 4 : 8);
  const gpus = working.filter(({ kind }) => kind === "gpu");
  const shaderLimit = (limit: keyof typeof LEAST_LIMITS): number =>
    gpus.length > 0 ? Math.min(...gpus.map((gpu) => gpu[limit] ?? LEAST_LIMITS[limit])) : LEAST_LIMITS[limit];
  const discrete = hardware.filter(({ integrated }) => !integrated).length;
  const capabilities = new Set(gpus.flatMap(({ computeCapability }) => computeCapability ?? []));
  return {
    type,
    accelerated: hardware.length > 0,
    isRemote: main.some(({ agent }) => agent !== undefined),
    lanes: main.reduce((sum, { workers }) => sum + workers, 0),
    isSingleDiscreteGpu: main.length === 1 && discrete === 1,
    memory: least(main, "budget"),
    tightestMemory: least(involved, "budget"),
    largestBuffer: least(involved, "maxBufferBytes"),
    multiprocessors: Math.max(
      1,
      ...hardware.map(
        (gpu) => gpu.multiprocessors ?? ASSUMED_MULTIPROCESSORS[gpu.integrated ? "integrated" : "discrete"],
      ),
    ),
    workgroupBytes: shaderLimit("workgroupBytes"),
    workgroupThreads: shaderLimit("workgroupThreads"),
    registers: REGISTERS[discrete === 0 ? "integrated" : discrete < hardware.length ? "mixed" : "discrete"],
    computeCapability: capabilities.size === 1 ? [...capabilities][0] : 0,
  };
}

/** A scope gives the same list of devices until one is lost. */
const summaries = { f32: new WeakMap<object, DeviceSummary>(), f64: new WeakMap<object, DeviceSummary>() };

export function summariseDevices(devices: readonly DeviceInfo[], type: Float = "f32"): DeviceSummary {
  let summary = summaries[type].get(devices);
  if (!summary) summaries[type].set(devices, (summary = summarise(devices, type)));
  return summary;
}
