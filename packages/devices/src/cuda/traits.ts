import type { DataHandle, LinkSpeed } from "@millrace/memory";
import { type DeviceLabel, type Program, sizeRefusal, type WindowTraits } from "@millrace/scheduler";
import { MAX_PARTS, MAX_WINDOW, TASKS_IN_PART } from "../gpu/protocol.js";
import { wgslRefusal } from "../wgsl/task-rules.js";
import { LARGEST_EARLY_READ } from "./early-reads.js";

/** How a card behaves behind CUDA. The simulator's cards have these traits too. */
export const CUDA_TRAITS: WindowTraits = {
  awaitsInputs: true,
  lanes: 1,
  depth: MAX_WINDOW,
  batchSize: MAX_PARTS * TASKS_IN_PART,
  canRecall: false,
  hasF64: true,
  isAccelerator: true,
  launchMs: 0.015,
  warmUpRuns: 0,
  smallJobMs: 0.05,
  tinyJobMs: 0,
  largestEarlyRead: LARGEST_EARLY_READ,
};

/** The speed assumed for every link of a card. A direct link between cards so beats the two links through the host. */
export const CUDA_LINK_SPEED: LinkSpeed = { latencyMs: 0.015, bytesPerMs: 25e6 };

/** What every card allows a kernel whose shared memory is static, as that of compiled WGSL is. */
export const CUDA_WORKGROUP = { workgroupBytes: 48 * 1024, workgroupThreads: 1024 };

/** For `Executor.refusal`. */
export function cudaRefusal(label: DeviceLabel, program: Program, operands: readonly DataHandle[]): string | undefined {
  return (program.cuda ? undefined : wgslRefusal(label.id, program)) ?? sizeRefusal(label, operands);
}
