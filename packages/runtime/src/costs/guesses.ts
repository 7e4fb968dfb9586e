import { volume } from "@millrace/base";
import type { Device } from "../core/device.js";
import type { Task } from "../core/task.js";
import type { KernelPlan } from "../kernel/plan.js";
import type { LinkSpeed } from "./link.js";

// What is assumed until it has been measured.

export const USUAL_GPU_LINK: LinkSpeed = { latencyMs: 0.05, bytesPerMs: 15e6 };
export const USUAL_DISK_LINK: LinkSpeed = { latencyMs: 0.1, bytesPerMs: 1e6 };
export const LAUNCH_MS = { gpu: 0.065, cpu: 0.002 };
/** What a hardware GPU's clock shows for a kernel that does nothing. */
export const EMPTY_DISPATCH_MS = 0.005;

/** Milliseconds for one operation of a cost hint, or else for one byte. */
const RATES = { core: { hinted: 5e-7, bytes: 5e-7 }, gpu: { hinted: 1e-10, bytes: 2e-9 } };
const MOST_CORES_IN_A_GPU = 1000;
/** A GPU thread is about this many times slower than a core. */
const THREADS_IN_A_CORE = 8;
const USUAL_WORKGROUP = 256;

/** Anything else computes at about the speed of one core. */
export function isAccelerator({ kind, spec }: Device): boolean {
  return kind === "gpu" && !spec.software;
}

export function usualRate(kernel: KernelPlan, device: Device): number {
  const rates = isAccelerator(device) ? RATES.gpu : RATES.core;
  return kernel.hasCostHint ? rates.hinted : rates.bytes;
}

export function workgroupSizeOf({ program }: KernelPlan): number {
  const extents = /@workgroup_size\(([^)]*)\)/.exec(program.gpu?.wgsl ?? "")?.[1].match(/\w+/g);
  return volume(extents?.map((extent) => Number.parseInt(extent, 10)) ?? [NaN]) || USUAL_WORKGROUP;
}

/** How many threads the task's GPU body runs on. */
export function threadsOf(task: Task, workgroupSize: number): number {
  const kernel = task.work.kernel as KernelPlan;
  const each = kernel.program.gpu?.each;
  return each === undefined ? volume(kernel.workgroups(task)) * workgroupSize : volume(task.data[each].shape);
}

/** How many cores it takes to match a hardware GPU, on a task with this many threads. */
export function coresToMatchGpu(threads: number): number {
  return Math.min(MOST_CORES_IN_A_GPU, (threads >= 1 ? threads : 1) / THREADS_IN_A_CORE);
}
