import type { DataHandle } from "@millrace/memory";
import { type DeviceLabel, type Program, sizeRefusal, type WindowTraits } from "@millrace/scheduler";
import { MAX_PARTS, MAX_WINDOW, TASKS_IN_PART } from "../gpu/protocol.js";
import { wgslRefusal } from "../wgsl/task-rules.js";
import { CHUNK_BYTES } from "./staging.js";

export interface Capabilities {
  readonly maxBufferBytes: number;
  readonly workgroupBytes: number;
  readonly workgroupThreads: number;
  /** How many storage buffers one shader may bind. */
  readonly maxBindings: number;
  readonly hasF16: boolean;
}

/** How a GPU behaves behind WebGPU. The simulator's GPUs have these traits too. */
export function webGpuTraits(isSoftware: boolean): WindowTraits {
  return {
    awaitsInputs: true,
    lanes: 1,
    depth: MAX_WINDOW,
    batchSize: MAX_PARTS * TASKS_IN_PART,
    canRecall: false,
    hasF64: false,
    isAccelerator: !isSoftware,
    launchMs: 0.065,
    warmUpRuns: 0,
    smallJobMs: 0.25,
    tinyJobMs: 0.03,
  };
}

/** The links to and from a GPU. */
export const WEBGPU_LINK = { nominal: { latencyMs: 0.05, bytesPerMs: 15e6 }, chunkBytes: CHUNK_BYTES };

/** For `Executor.refusal`. */
export function webGpuRefusal(
  label: DeviceLabel,
  { maxBindings, hasF16 }: Pick<Capabilities, "maxBindings" | "hasF16">,
  program: Program,
  operands: readonly DataHandle[],
): string | undefined {
  const { id } = label;
  const { gpu, slots, exceeds } = program;
  const refusal = wgslRefusal(id, program);
  if (refusal !== undefined) return refusal;
  if (gpu?.usesF64) return `it uses f64, which ${id} lacks under WebGPU: such a kernel runs through CUDA or on the CPU`;
  // `fail` has a storage buffer of its own.
  const bindings = slots.length + (gpu?.canFail ? 1 : 0);
  if (bindings > maxBindings) return `it binds ${bindings} buffers, and ${id} allows ${maxBindings}`;
  if (exceeds) return `${id} cannot dispatch it`;
  if (!hasF16 && slots.some(({ type }) => type === "f16")) return `${id} has no f16`;
  return sizeRefusal(label, operands);
}
