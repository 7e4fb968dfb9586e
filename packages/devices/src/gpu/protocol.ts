import type { ErrorCode } from "@millrace/base";
import type { Arena, FileStore, FillStore, GpuStore } from "@millrace/memory";
import type { Failure, Program } from "@millrace/scheduler";
import type { Layout } from "../copy/layout.js";

// What the runtime's thread and a GPU's thread say to each other, whichever API that thread speaks.

/** WebGPU's limit on each dimension of a dispatch. */
export const MAX_WORKGROUPS = 65535;

/** A long coalesced launch is submitted in parts of this many tasks, so that preparing, encoding and running overlap. */
export const TASKS_IN_PART = 64;
export const MAX_PARTS = 4;
export const MAX_WINDOW = 1024;

/** Host memory as a WebGPU thread is told of it: in an arena that it has been sent. */
export interface InArena {
  readonly kind: "memory";
  readonly arena: number;
  readonly offset: number;
}

/** Host memory as the CUDA thread is told of it. `pin` names the registration that covers it, if one was asked for. */
export interface AtAddress {
  readonly kind: "address";
  readonly address: number;
  readonly pin: number | undefined;
}

/** A block of another card, which is given by its place among the CUDA thread's cards. */
export interface OnPeer {
  readonly kind: "peer";
  readonly card: number;
  readonly block: GpuStore;
}

export interface TransferCommand {
  readonly type: "upload" | "download";
  readonly id: number;
  readonly block: GpuStore;
  readonly bytes: number;
  readonly other: InArena | AtAddress | OnPeer | FileStore | FillStore;
  readonly layout: Layout;
  /** The memory of a `Relay`, which a download announces its chunks in, and an upload waits for them in. */
  readonly relay?: SharedArrayBuffer;
  /** The buffer's, for errors. */
  readonly name?: string;
}

/** One submission to the queue: one dispatch, or several when coalesced. */
export interface LaunchCommand {
  readonly type: "launch";
  readonly id: number;
  /** See dispatch.ts. */
  readonly dispatches: number[];
  /** Nothing else is in flight, so every earlier failure has been heard of. */
  readonly first: boolean;
  /** It depends on launches that are still in flight. */
  follows: boolean;
  timed: boolean;
  /** In milliseconds, or Infinity. */
  readonly timeout: number;
  /**
   * Results that the host is about to ask for, each as a block's id and its bytes. On CUDA, an offset for `EarlyReads`
   * follows each pair.
   */
  readonly wanted: number[];
}

export type Command =
  | TransferCommand
  | LaunchCommand
  | { readonly type: "program"; readonly program: Program }
  | { readonly type: "arena"; readonly arena: Arena }
  | { readonly type: "pin"; readonly id: number; readonly address: number; readonly bytes: number }
  | { readonly type: "forget-arena" | "unpin" | "forget-program" | "destroy-block"; readonly id: number }
  | { readonly type: "trim" | "close" };

/** The size of a GPU's staging buffers, and their best rate to it in bytes a millisecond, which is 0 until measured. */
export interface StagingReport {
  readonly bytes: number;
  readonly fastestUpload: number;
}

export type Reply =
  | {
      readonly type: "launched";
      readonly id: number;
      readonly outcome: "done" | "returned" | Failure;
      readonly startedAt: number;
      readonly endedAt: number;
      readonly measuredMs: number;
    }
  | {
      readonly type: "transferred";
      readonly id: number;
      readonly error?: { readonly code: ErrorCode; readonly message: string };
      readonly startedAt: number;
      readonly endedAt: number;
    }
  /** `refused` comes before the replies of the commands that used the block. */
  | { readonly type: "overdue" | "refused"; readonly id: number }
  /** The range is not registered, either because it was asked to be so no longer, or because registering it failed. */
  | { readonly type: "unpinned"; readonly id: number }
  | { readonly type: "compiled"; readonly startedAt: number; readonly endedAt: number }
  | ({ readonly type: "staging" } & StagingReport)
  | { readonly type: "warning" | "lost"; readonly message: string };
