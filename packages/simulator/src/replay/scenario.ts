import type { Burst, Settings, TaskEntry } from "@millrace/runtime/engine";
import type { JobTimes } from "./job-times.js";
import type { LinkTimes } from "./link-times.js";
import type { HostModel } from "./recorded-machine.js";

/** What every replay of a run has in common. */
export interface RecordedRun {
  readonly tasks: readonly TaskEntry[];
  readonly bursts: readonly Burst[];
  readonly jobTimes: JobTimes;
  readonly linkTimes: LinkTimes;
  /** The time that the scheduler took on the program's thread. */
  readonly schedulerMs: number;
}

/** The conditions of one replay. */
export interface Scenario {
  readonly hosts: readonly HostModel[];
  readonly settings: Pick<Settings, "policy" | "window" | "coalesce" | "eviction" | "hostCopies" | "check">;
  /** The name of a kernel that takes half its time. */
  readonly fasterKernel?: string;
  // These two multiply the recorded times.
  readonly linkTime: number;
  readonly programTime: number;
  /** Whether the runtime has done such work before, so that nothing is compiled, started or slow for being the first. */
  readonly isWarm: boolean;
  /** Whether the program waits where it did. */
  readonly awaits: boolean;
}
