import type { RuntimeOptions } from "./runtime.js";

/** What a recorded run would take after one change, as a replay in the simulator has it. */
export interface Prediction {
  readonly change:
    | "workers"
    | "gpu"
    | "agent"
    | "window"
    | "coalesce"
    | "gpuMemory"
    | "hostMemory"
    | "links"
    | "kernel"
    | "warm"
    | "submitAhead"
    | "program";
  /** Such as "28 CPU workers". */
  readonly summary: string;
  /** What to do, or what it takes, beyond any flag. */
  readonly how?: string;
  /** For the command line, such as "--workers 28". */
  readonly flag?: string;
  /** The same for `createRuntime`. */
  readonly options?: RuntimeOptions;
  /** Whether it takes neither other hardware nor faster code. */
  readonly isAvailable: boolean;
  /** To be compared with the profile's `spanMs`. */
  readonly predictedMs: number;
  /** The share of the run's time that it saves. It may be 0, or negative. */
  readonly gain: number;
}

export interface Advice {
  /** The changes that save at least a twentieth of the time. The first is the one to try. */
  readonly helpful: readonly Prediction[];
  /** The others that were tried. */
  readonly unhelpful: readonly Prediction[];
  /** The time of the replay in which nothing is changed, if there was one. */
  readonly replayedMs?: number;
  /** Why there are no predictions, as a clause. */
  readonly withheld?: string;
}
