import type { MessagePort } from "node:worker_threads";
import type { Arena, ErrorCode, FileStore, FillStore, GpuStore } from "@millrace/memory";
import type { AdapterInfo } from "../adapters/adapter-info.js";
import type { CopierSeat } from "../copy/copier.js";
import type { Layout } from "../copy/layout.js";
import type { Failure, Program } from "../program.js";

/** Words of `GpuSetup.signals`: how many messages the thread has sent, and whether it has let go of the GPU. */
export const [REPLIES_SENT, STOPPED] = [0, 1];

/** WebGPU's limit on each dimension of a dispatch. */
export const MAX_WORKGROUPS = 65535;

export interface GpuSetup {
  readonly adapter: AdapterInfo;
  readonly port: MessagePort;
  readonly signals: SharedArrayBuffer;
  readonly doorbell: SharedArrayBuffer;
  readonly copier: CopierSeat;
  readonly epoch: bigint;
  readonly check: boolean;
}

/** The thread's answer to being started. */
export type Opened = { readonly maxBufferBytes: number; readonly hasF16: boolean } | { readonly problem: string };

export interface TransferCommand {
  readonly type: "upload" | "download";
  readonly id: number;
  readonly block: GpuStore;
  readonly bytes: number;
  readonly host: { readonly kind: "memory"; readonly arena: number; readonly offset: number } | FileStore | FillStore;
  readonly layout: Layout;
  /** The buffer's, for errors. */
  readonly name: string;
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
  /** Results that the host is about to ask for, as pairs of block id and bytes. */
  readonly wanted: number[];
}

export type Command =
  | TransferCommand
  | LaunchCommand
  | { readonly type: "program"; readonly program: Program }
  | { readonly type: "arena"; readonly arena: Arena }
  | { readonly type: "forget-arena" | "destroy-block"; readonly id: number }
  | { readonly type: "trim" | "close" };

export type Reply =
  | {
      readonly type: "launched";
      readonly id: number;
      readonly outcome: "done" | "returned" | Failure;
      readonly startedAt: number;
      readonly endedAt: number;
      readonly measured: boolean;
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
  | { readonly type: "staging"; readonly bytes: number }
  | { readonly type: "lost"; readonly message: string };
