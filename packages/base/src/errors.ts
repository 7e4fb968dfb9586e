/** Stable identifiers of what went wrong. Messages may be reworded; codes are not. */
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "INVALID_KERNEL"
  | "OVERLAPPING_BUFFERS"
  | "DISPOSED"
  | "CLOSED"
  | "FILE_INVALID"
  | "IO_FAILED"
  | "NO_DEVICE"
  | "OUT_OF_MEMORY"
  | "SPILL_FAILED"
  | "KERNEL_FAILED"
  | "SHADER_INVALID"
  | "CHECK_FAILED"
  | "WORKER_CRASHED"
  | "DEVICE_LOST"
  | "CLUSTER_FAILED"
  | "TIMEOUT"
  | "CANCELLED"
  | "SKIPPED"
  | "POISONED"
  | "STALLED";

export interface ErrorDetails {
  readonly cause?: unknown;
  /** The id of the task that the error is about. */
  readonly task?: string;
  readonly kernel?: string;
  readonly device?: string;
  /** What a GPU kernel passed to `fail`. */
  readonly failCode?: number;
  /** Every failure, when one rejection reports several. */
  readonly errors?: readonly MillraceError[];
}

export class MillraceError extends Error {
  override readonly name = "MillraceError";
  readonly code: ErrorCode;
  declare readonly task?: string;
  declare readonly kernel?: string;
  declare readonly device?: string;
  declare readonly failCode?: number;
  declare readonly errors?: readonly MillraceError[];

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    const { cause, ...facts } = details;
    super(message, "cause" in details ? { cause } : undefined);
    this.code = code;
    Object.assign(this, Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined)));
  }
}

/** The message of anything that can be thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
