import type { SpaceStats } from "@millrace/memory";
import type { TaskOutcome } from "./runtime.js";

export interface DeviceInfo {
  /** `gpu0`, `gpu1`, … in the order opened, or `cpu`. */
  readonly id: string;
  readonly kind: "gpu" | "cpu";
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
}

export interface DeviceStats {
  readonly id: string;
  readonly kind: "gpu" | "cpu";
  readonly name: string;
  readonly lost: boolean;
  /** Leaf tasks that ran here. */
  readonly tasks: number;
  /** Time in kernels, summed over workers. */
  readonly busyMs: number;
  readonly maxInFlight: number;
  /** Bytes moved into and out of its memory space. */
  readonly bytesIn: number;
  readonly bytesOut: number;
  /** Transfer buffers, which are bounded apart from the budget. */
  readonly stagingBytes: number;
  /** For `cpu`, the host's. */
  readonly memory: SpaceStats;
}

export interface Stats {
  /** `"failed"` once any task has. */
  readonly status: "ok" | "failed";
  /** Since the runtime was created. */
  readonly wallMs: number;
  /** Leaf tasks. Copies, fills, reads and writes are not counted. */
  readonly tasks: Readonly<Record<TaskOutcome, number>>;
  /** Leaf tasks that have not settled. */
  readonly pending: number;
  /** The GPUs, then `cpu`, which is listed even when it has no workers. */
  readonly devices: readonly DeviceStats[];
  readonly disk: SpaceStats;
}
