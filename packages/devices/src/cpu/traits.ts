import type { DataHandle } from "@millrace/memory";
import { type BatchTraits, type DeviceLabel, type Program, sizeRefusal } from "@millrace/scheduler";
import { wgslRefusal } from "../wgsl/task-rules.js";
import { RING_CAPACITY } from "./job-ring.js";

/** How `workers` threads of the CPU behave. The simulator's workers have these traits too. */
export function cpuTraits(workers: number): BatchTraits {
  return {
    awaitsInputs: false,
    lanes: workers,
    depth: RING_CAPACITY,
    batchSize: 1,
    canRecall: true,
    hasF64: true,
    isAccelerator: false,
    launchMs: 0.002,
    // V8 optimises a body only after it has run a few times.
    warmUpRuns: 8,
    emulation: { startMs: 50, slowness: 4 },
    batchMs: 0.5,
    wakeMs: 0.02,
    // A worker that has merely lost its core gets it back within a time slice of the system's, which is about this.
    stuckMs: 4,
  };
}

/** For `Executor.refusal`. */
export function cpuRefusal(label: DeviceLabel, program: Program, operands: readonly DataHandle[]): string | undefined {
  const { cpu, gpu, cuda } = program;
  if (!cpu && !gpu)
    return `${label.id} needs a cpu body or a gpu body${cuda ? ", since it cannot run a cuda body" : ""}`;
  return (cpu ? undefined : wgslRefusal(label.id, program)) ?? sizeRefusal(label, operands);
}
