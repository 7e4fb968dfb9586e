import type { Direction } from "./tracks.js";

/** What a run spent most of its time on. `"overhead"` is time with no kernel or transfer under way. */
export interface Limit {
  readonly cause: "device" | "transfers" | "dependencies" | "overhead" | "none";
  readonly headline: string;
  /** The evidence. */
  readonly detail: string;
}

export interface DeviceProfile {
  readonly id: string;
  readonly name: string;
  readonly workers: number;
  readonly tasks: number;
  /** Time in kernels, averaged over the workers. With `headMs`, `gapsMs` and `tailMs` it makes up the run. */
  readonly kernelMs: number;
  /** The device's idle time before its first kernel, between kernels, and after its last. */
  readonly headMs: number;
  readonly gapsMs: number;
  readonly tailMs: number;
}

export interface LinkProfile {
  /** A device's id, or a space such as `"host"` or `"disk"`. */
  readonly device: string;
  readonly direction: Direction;
  /** For `"receives"` only: the spaces that sent the data. */
  readonly from?: readonly string[];
  readonly transfers: number;
  readonly bytes: number;
  /** How long at least one transfer was under way. */
  readonly busyMs: number;
  /** The part of `busyMs` during which the device ran a kernel. For a host or a disk, any device counts. */
  readonly hiddenMs: number;
}

export interface KernelProfile {
  readonly kernel: string;
  readonly device: string;
  readonly tasks: number;
  readonly totalMs: number;
  readonly longestMs: number;
  /** The time that these tasks contribute to the critical path. */
  readonly criticalMs: number;
}

/** What the time with no kernel or transfer under way went on. Each moment counts for the first of these that applies. */
export interface IdleProfile {
  /** A device compiled a kernel, or loaded its body. */
  readonly compilingMs: number;
  /** A worker's thread was starting. */
  readonly startingMs: number;
  /** All that the scheduler had been given had ended, or the program kept the scheduler's thread to itself. */
  readonly programMs: number;
  /** The rest: scheduling, allocating, and the round trips to the devices. */
  readonly dispatchMs: number;
}

/** Where a run's time went. */
export interface Profile {
  readonly simulated: boolean;
  /** From the first fetch, transfer or kernel to the end of the last. */
  readonly spanMs: number;
  /** The time during which data moved and no kernel ran. */
  readonly transferOnlyMs: number;
  /** The time with no kernel or transfer under way. */
  readonly idleMs: number;
  /** Its parts, which only a runtime or a simulation can tell. */
  readonly idle?: IdleProfile;
  /** The chain of dependent tasks with the most kernel time. */
  readonly criticalPath: { readonly tasks: number; readonly ms: number };
  /** The devices that ran a task. */
  readonly devices: readonly DeviceProfile[];
  readonly links: readonly LinkProfile[];
  /** One for each kernel and device, the largest total first. */
  readonly kernels: readonly KernelProfile[];
  readonly limit: Limit;
}
