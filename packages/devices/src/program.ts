import type { ElementType, ErrorCode } from "@millrace/base";
import type { Datum, Replica } from "@millrace/memory";

export interface ProgramSlot {
  readonly name: string;
  readonly type: ElementType;
  /** `update`: read and written. `overwrite`: every element is written. */
  readonly use: "read" | "update" | "overwrite" | "scratch";
  readonly atomic?: boolean;
  readonly vector?: boolean;
  /** Declares `accumulate_NAME` with this operation. */
  readonly reduce?: "sum" | "min" | "max";
}

export interface ProgramParam {
  readonly name: string;
  readonly type: "f32" | "i32" | "u32" | "f64" | "string" | "json";
}

export type CpuBody = { readonly source: string } | { readonly url: string; readonly export: string };

export interface GpuBody {
  readonly wgsl: string;
  /** The slot whose indices `wgsl` runs over. Without it, `wgsl` is a whole shader. */
  readonly each?: number;
  readonly header?: string;
  readonly canFail?: boolean;
}

/** A kernel as plain data, which can be sent to another thread. */
export interface Program {
  /** Unique in the process. */
  readonly id: number;
  readonly name: string;
  readonly slots: readonly ProgramSlot[];
  readonly params: readonly ProgramParam[];
  readonly cpu?: CpuBody;
  readonly gpu?: GpuBody;
}

/** One run of a program on data that are reserved in the device's space. */
export interface Job {
  readonly program: Program;
  readonly data: readonly Datum[];
  readonly held: readonly Replica[];
  /** In the program's order, with `json` values as text. */
  readonly params: readonly (number | string)[];
  /** In milliseconds, or Infinity. */
  readonly timeout: number;
}

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  readonly cause?: unknown;
  readonly failCode?: number;
}

/** `returned`: it did not run, or its device is gone, and nothing outside that device has changed. */
export type JobOutcome = "done" | "returned" | Failure;

/**
 * Every job that a device accepts and that is not recalled is reported once, during `poll`. A device runs its jobs in
 * order, and after one that is not `done` it starts no job that could depend on it.
 */
export interface JobListener<J extends Job> {
  /** `measuredMs` is the time of the kernel alone, which can be learnt from, or NaN. */
  finished(job: J, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void;
}
