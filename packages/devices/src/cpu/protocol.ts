import type { MessagePort } from "node:worker_threads";
import type { ErrorCode } from "@millrace/base";
import type { Arena } from "@millrace/memory";
import type { Program } from "@millrace/scheduler";

export interface WorkerSetup {
  readonly ring: SharedArrayBuffer;
  readonly doorbell: SharedArrayBuffer;
  readonly port: MessagePort;
  readonly epoch: bigint;
  readonly check: boolean;
  readonly imports: readonly string[];
}

/** For each buffer its arena, byte offset, rank and extents; then the parameters; then, for WGSL, three workgroup counts. */
export type Arguments = ArrayLike<number | string>;

/** In the ring of a thread for calls, this entry has the id of the call whose code is running, or else -1. */
export const RUNNING_CALL = 0;

export type WorkerMessage =
  | { readonly type: "program"; readonly program: Program }
  | { readonly type: "arena"; readonly arena: Arena }
  | { readonly type: "forget-arena" | "forget-program"; readonly id: number }
  | { readonly type: "arguments"; readonly entry: number; readonly values: Arguments }
  | CallMessage;

/** Starts a job of a kernel that has `concurrency`. */
export interface CallMessage {
  readonly type: "call";
  readonly id: number;
  readonly program: number;
  readonly hasTimeLimit: boolean;
  readonly values: Arguments;
}

/** Whatever was thrown, in a form that survives cloning, which drops an error's name and own properties. */
export type Thrown =
  | { readonly value: unknown }
  | { readonly error: { name: string; message: string; stack?: string }; readonly properties: Record<string, Thrown> };

/** What a kernel wrote to one of its standard streams. */
export interface WorkerOutput {
  readonly stream: "stdout" | "stderr";
  readonly chunk: Uint8Array;
}

/** An error from something that a finished job left running. */
export interface WorkerWarning {
  readonly warning: string;
  readonly thrown: Thrown;
}

/** Why the compiler cannot take a job's WGSL. The job has done nothing. */
export interface WorkerRefusal {
  readonly unsupported: string;
  /** The id of the program that has the WGSL, which may be a pass. */
  readonly program: number;
}

/** What the body of a ring's job has returned, serialised. */
export interface WorkerReturn {
  readonly returned: Uint8Array;
}

/** When a thread began and finished loading a program's body, or compiling its WGSL. */
export interface WorkerLoad {
  readonly loaded: readonly [startedAt: number, endedAt: number];
}

/** A `fault` fails a call whose body has not settled. If it does settle, `endedAt` follows. */
export type CallReport = { readonly call: number } & (
  | { readonly startedAt: number }
  | { readonly fault: WorkerFailure }
  | { readonly endedAt: number; readonly returned?: Uint8Array; readonly failure?: WorkerFailure }
);

export type WorkerReport =
  | WorkerOutput
  | WorkerWarning
  | WorkerFailure
  | WorkerRefusal
  | WorkerReturn
  | WorkerLoad
  | CallReport;

export interface WorkerFailure {
  readonly code: ErrorCode;
  readonly message: string;
  readonly failCode?: number;
  readonly thrown?: Thrown;
}
