import type { SpaceStats } from "@millrace/memory";
import type { TaskOutcome } from "@millrace/scheduler";

export interface DeviceStats {
  readonly id: string;
  readonly kind: "gpu" | "cpu";
  /** As in `DeviceInfo`. */
  readonly api?: "cuda" | "webgpu";
  readonly name: string;
  /** The name of the agent that has it, if it is on another machine. */
  readonly agent?: string;
  readonly lost: boolean;
  /** Set once its agent has asked to leave, which loses nothing. */
  readonly left?: true;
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
  /** The counters of its memory space, which for `cpu` is the host's memory. */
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
  /** The GPUs, then `cpu`, which is listed even when it has no workers. Then the same for each agent. */
  readonly devices: readonly DeviceStats[];
  readonly disk: SpaceStats;
  /** In a cluster: what each agent has spilled to, by its name. */
  readonly agentDisks?: Readonly<Record<string, SpaceStats>>;
  /** Arrays and arenas on the host that are registered with CUDA, and so cannot be paged out. */
  readonly pinnedBytes: number;
}
