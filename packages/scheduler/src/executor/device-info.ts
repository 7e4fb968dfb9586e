import { formatBytes } from "@millrace/base";
import type { DataHandle } from "@millrace/memory";

export interface DeviceInfo {
  /** `gpu0`, `gpu1`, … in the order opened, or `cpu`. On an agent, its name and a slash come first. */
  readonly id: string;
  /** The name of the agent that has it, if it is on another machine. */
  readonly agent?: string;
  readonly kind: "gpu" | "cpu";
  /** How a GPU was opened. The CPU has none, and nor has a simulated GPU unless it stands for CUDA. */
  readonly api?: "cuda" | "webgpu";
  readonly name: string;
  /** A GPU that the CPU emulates. */
  readonly software: boolean;
  /** A GPU that is part of the processor, and so may be no faster than its cores. */
  readonly integrated: boolean;
  /** Takes only the tasks that can run nowhere else. */
  readonly lastResort: boolean;
  /** How many tasks it runs at once: the worker count, or 1 for a GPU. */
  readonly workers: number;
  /** The budget of its memory space, in bytes. */
  readonly budget: number;
  /** The largest buffer that one of its tasks may use, in bytes. */
  readonly maxBufferBytes: number;
  /** Whether it runs kernels that use f64. Every device of a runtime or a simulation says. */
  readonly hasF64?: boolean;
  /** For a GPU: the most bytes of workgroup memory that a WGSL shader may declare. */
  readonly workgroupBytes?: number;
  /** For a GPU: the most invocations in one workgroup. */
  readonly workgroupThreads?: number;
  /** Under CUDA: the card's generation, as 90 for 9.0. */
  readonly computeCapability?: number;
  /** Under CUDA: how many multiprocessors the card has. */
  readonly multiprocessors?: number;
}

/** What an executor says of itself. The rest of `DeviceInfo` comes from its traits and its space. */
export type DeviceLabel = Omit<DeviceInfo, "workers" | "budget" | "hasF64">;

/** For `Executor.refusal`: why the device cannot take one of these operands, if that is so. */
export function sizeRefusal({ id, maxBufferBytes }: DeviceLabel, operands: readonly DataHandle[]): string | undefined {
  for (let slot = 0; slot < operands.length; slot++) {
    if (operands[slot].bytes <= maxBufferBytes) continue;
    const { name, bytes } = operands[slot];
    return `"${name}" is ${exactBytes(bytes)}, over the ${exactBytes(maxBufferBytes)} that ${id} can bind`;
  }
  return undefined;
}

/** Two sizes that a message compares may round to the same figure, so it gives the bytes too. */
export function exactBytes(bytes: number): string {
  return bytes < 1024 ? formatBytes(bytes) : `${formatBytes(bytes)} = ${bytes} bytes`;
}
