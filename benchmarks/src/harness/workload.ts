import type { GpuApi } from "@millrace/library";
import type { Bench } from "./bench.js";

/** A measurement's median, or the ratio of two, held against a bound. Without a bound it is only reported. */
export interface Target {
  readonly claim: string;
  /** The name of the measurement. If `over` names another, the figure is the ratio of the two. */
  readonly of: string;
  readonly over?: string;
  readonly atMost?: number;
  readonly atLeast?: number;
  readonly below?: number;
  readonly above?: number;
  /** The largest distance of the ratio from 1. */
  readonly within?: number;
  /** The one API that the bound holds for. Under another, the figure is shown and not judged. */
  readonly api?: GpuApi;
  /** A name by which `--targets` chooses it, with others. */
  readonly set?: string;
}

/** Puts targets into the set that docs/performance.md leads with. */
export function linearAlgebra(...targets: Target[]): Target[] {
  return targets.map((target) => ({ ...target, set: "linear-algebra" }));
}

/** Puts targets into the set of the kernels for arrays, signals and sparse matrices. */
export function standardKernels(...targets: Target[]): Target[] {
  return targets.map((target) => ({ ...target, set: "standard-kernels" }));
}

/** Puts targets into the set for several machines. */
export function cluster(...targets: Target[]): Target[] {
  return targets.map((target) => ({ ...target, set: "cluster" }));
}

export interface Workload {
  readonly name: string;
  readonly summary: string;
  /** Without a GPU it is passed over, and its targets are not measured. */
  readonly needsGpu?: boolean;
  /** Measurements named "COLUMN, ROW" are then shown as a grid of their medians. */
  readonly columns?: readonly string[];
  readonly targets: readonly Target[];
  /** Runs in a process of its own. */
  run(bench: Bench): Promise<void>;
}
