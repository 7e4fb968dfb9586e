import type { Profile } from "@millrace/library";
import { median } from "d3-array";

export type Unit = "ms" | "µs" | "GB/s" | "GFLOP/s" | "TFLOP/s" | "B" | "MiB" | "%" | "×";

/** One figure, from one or more runs. */
export interface Measurement {
  readonly name: string;
  readonly unit: Unit;
  /** The first run, with its compilation, allocation and unknown costs. */
  readonly cold?: number;
  readonly samples: readonly number[];
  /** Whether it measures a peer, not Millrace. */
  readonly peer?: boolean;
}

export function medianOf(measurement: Measurement): number {
  return median(measurement.samples) ?? Number.NaN;
}

/** The share of peak throughput, in percent, against the time for each task, in microseconds. */
export interface Curve {
  readonly name: string;
  readonly points: readonly (readonly [microseconds: number, percent: number])[];
}

/** One extra run, recorded. */
export interface RecordedRun {
  readonly name: string;
  /** The run's time as the caller saw it. The profile covers only the first transfer or kernel to the last. */
  readonly wallMs: number;
  readonly profile: Profile;
}

/** What a workload's process sends as it goes, so that a crash or a hang loses nothing before it. */
export interface Findings {
  measurements: Measurement[];
  curves: Curve[];
  recorded: RecordedRun[];
  /** Sizes and methods. */
  notes: string[];
  /** Peers and devices that this machine lacks, with the reason. */
  absent: string[];
  /** Why the figures cannot be held against the targets, such as a smaller size. */
  offTarget: string[];
  /** Errors and wrong results. */
  failures: string[];
}

export type Finding = { [K in keyof Findings]: { kind: K; value: Findings[K][number] } }[keyof Findings];

export function noFindings(): Findings {
  return { measurements: [], curves: [], recorded: [], notes: [], absent: [], offTarget: [], failures: [] };
}
