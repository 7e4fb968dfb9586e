import type { MessagePort } from "node:worker_threads";
import type { ErrorCode } from "@millrace/base";
import type { Arena, FileStore, FillStore, GpuStore } from "@millrace/memory";
import type { Failure, Program } from "@millrace/scheduler";
import type { CopyClient } from "../copy/copier.js";
import type { Layout } from "../copy/layout.js";
import type { AdapterInfo } from "../adapters/adapter-info.js";

/** WebGPU's limit on each dimension of a dispatch. */
export const MAX_WORKGROUPS = 65535;

/** A long coalesced launch is submitted in parts of this many tasks, so that preparing, encoding and running overlap. */
export const TASKS_IN_PART = 64;
export const MAX_PARTS = 4;
export const MAX_WINDOW = 1024;

export interface GpuSetup {
  readonly adapter: AdapterInfo;
  readonly port: MessagePort;
  readonly commands: SharedArrayBuffer;
  readonly replies: SharedArrayBuffer;
  /** One word, which the thread sets once it has let go of the GPU. */
  readonly stopped: SharedArrayBuffer;
  readonly doorbell: SharedArrayBuffer;
  readonly copier: CopyClient;
  readonly epoch: bigint;
  readonly check: boolean;
}

export interface Capabilities {
  readonly maxBufferBytes: number;
  /** How many storage buffers one shader may bind. */
  readonly maxBindings: number;
  readonly hasF16: boolean;
}

/** The thread's answer to being started. */
export type Opened = Capabilities | { readonly problem: string };

export interface TransferCommand {
  readonly type: "upload" | "download";
  readonly id: number;
  readonly block: GpuStore;
  readonly bytes: number;
  readonly host: { readonly kind: "memory"; readonly arena: number; readonly offset: number } | FileStore | FillStore;
  readonly layout: Layout;
  /** The memory of a `Relay`, which a download announces its chunks in, and an upload waits for them in. */
  readonly relay: SharedArrayBuffer | undefined;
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
  | { readonly type: "forget-arena" | "forget-program" | "destroy-block"; readonly id: number }
  | { readonly type: "trim" | "close" };

/** Launches travel as plain lists, which cost under half as much to send as objects. */
export type SentCommand = Exclude<Command, LaunchCommand> | number[];

export function packCommand(command: Command): SentCommand {
  if (command.type !== "launch") return command;
  const { id, first, follows, timed, timeout, wanted, dispatches } = command;
  return [id, Number(first), Number(follows), Number(timed), timeout, wanted.length].concat(wanted, dispatches);
}

export function unpackCommand(sent: SentCommand): Command {
  if (!Array.isArray(sent)) return sent;
  const [id, first, follows, timed, timeout, wantedCount] = sent;
  const [wanted, dispatches] = [sent.slice(6, 6 + wantedCount), sent.slice(6 + wantedCount)];
  return { type: "launch", id, first: first > 0, follows: follows > 0, timed: timed > 0, timeout, wanted, dispatches };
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
  | { readonly type: "staging"; readonly bytes: number; readonly fastestUpload: number }
  | { readonly type: "lost"; readonly message: string };
