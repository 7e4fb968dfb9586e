import type { Device } from "../core/device.js";
import type { KernelPlan } from "../graph/kernel-plan.js";

// What is assumed until it has been measured.

/** What an accelerator's clock shows for a kernel that does nothing. */
export const EMPTY_DISPATCH_MS = 0.005;

/** Milliseconds for one operation of a cost hint, or else for one byte. */
const RATES = { core: { hinted: 5e-7, bytes: 5e-7 }, gpu: { hinted: 1e-10, bytes: 2e-9 } };
const MOST_CORES_IN_A_GPU = 1000;
/** A GPU thread is about this many times slower than a core. */
const THREADS_IN_A_CORE = 8;

export function usualRate(kernel: KernelPlan, device: Device): number {
  const rates = device.traits.isAccelerator ? RATES.gpu : RATES.core;
  return (kernel.hasCostHint ? rates.hinted : rates.bytes) * emulationOf(kernel, device).slowness;
}

const NO_EMULATION = { startMs: 0, slowness: 1 };

export function emulationOf({ program }: KernelPlan, { traits }: Device): typeof NO_EMULATION {
  const hasCpuBodies = program.passes ? program.passes.every(({ cpu }) => cpu) : program.cpu;
  return hasCpuBodies ? NO_EMULATION : (traits.emulation ?? NO_EMULATION);
}

/** How many cores it takes to match a hardware GPU, on a task with this many threads. */
export function coresToMatchGpu(threads: number): number {
  return Math.min(MOST_CORES_IN_A_GPU, (threads >= 1 ? threads : 1) / THREADS_IN_A_CORE);
}
