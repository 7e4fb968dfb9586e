// What a driver and an agent say to each other during a lease. README.md, beside the sources, has the rules.
import { createRequire } from "node:module";
import type { ElementType, ErrorCode, Shape } from "@millrace/base";
import type { Capabilities, Thrown, WorkerFailure } from "@millrace/devices";
import type { FillStore, LinkSpeed, RemoteStore } from "@millrace/memory";
import type { DeviceLabel, EncodedParams, Job, Preparation, Program, Traits } from "@millrace/scheduler";

/** Raise this with any change to the messages. */
const PROTOCOL = 2;
const { version } = createRequire(import.meta.url)("../package.json") as { version: string };
/** A driver takes only agents with the same, since they also run Millrace's own kernels from their own installation. */
export const VERSION = `${version} (protocol ${PROTOCOL})`;

/** Reports carry times on this clock, which every thread of a machine shares. */
export function machineClock(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** The places of a host's own spaces, among its others. */
export const [MEMORY, DISK] = [0, 1];

export interface DeviceDescription {
  readonly label: DeviceLabel;
  readonly traits: Traits;
  readonly space: number;
  /** For WebGPU. */
  readonly capabilities?: Capabilities;
}

/** An agent's hardware. Spaces and devices are named by their places in these lists. */
export interface HostDescription {
  readonly spaces: readonly { readonly id: string; readonly model: string; readonly budget: number }[];
  readonly devices: readonly DeviceDescription[];
  /** The links into its GPUs' memory: from the host, and from any GPU that has a direct one. */
  readonly links: readonly { readonly from: number; readonly to: number; readonly nominal: LinkSpeed }[];
  readonly warnings: readonly string[];
}

/** One end of a transfer. */
export interface End {
  readonly space: number;
  readonly store: RemoteStore | FillStore;
  readonly extent: Shape;
  readonly start: readonly number[];
}

/** What a transfer moves. Its `id` is also its ticket, by which the other machine asks for it. */
export interface Cargo {
  readonly id: number;
  readonly name: string;
  readonly elementType: ElementType;
  readonly shape: Shape;
}

export interface RemoteCall {
  readonly program: number;
  readonly blocks: readonly number[];
  readonly shapes: readonly Shape[] | undefined;
  readonly params: EncodedParams;
  readonly workgroups: readonly number[];
  readonly cudaLaunch: readonly number[];
}

export interface LaunchCommand extends RemoteCall {
  readonly type: "launch";
  readonly id: number;
  readonly device: number;
  readonly lane: number;
  /** `first`: the lane has nothing else in flight, so the driver has heard of every earlier failure. */
  readonly place: "first" | "behind" | "beside";
  readonly timeout: number;
  readonly options: Job["options"];
  readonly passes: readonly RemoteCall[] | undefined;
}

export type DeviceCommand =
  | LaunchCommand
  | { readonly type: "recall"; readonly device: number; readonly lane: number }
  | { readonly type: "release"; readonly device: number; readonly program: number }
  | {
      readonly type: "program";
      readonly device: number;
      readonly program: Omit<Program, "passes">;
      readonly passes: readonly number[] | undefined;
    };

export interface AllocateCommand {
  readonly type: "allocate";
  readonly block: number;
  readonly space: number;
  readonly size: number;
  readonly name: string;
  readonly elementType: ElementType;
  readonly shape: Shape;
}

export type TransferCommand =
  | (Cargo & { readonly type: "copy"; readonly source: End; readonly target: End })
  /** Lets the holder of the token read or write this end, until the ticket is withdrawn. */
  | (Cargo & { readonly type: "offer"; readonly role: "source" | "target"; readonly end: End })
  | (Cargo & { readonly type: "pull"; readonly from: string; readonly target: End })
  /** Ends an offer or a pull. It touches its block no more, whatever is still on the wire. */
  | { readonly type: "withdraw"; readonly id: number };

/** A file or a symbolic link, under its URL on the driver. */
export type ModuleCommand = { readonly type: "module"; readonly url: string } & (
  | { readonly content: Uint8Array }
  | { readonly linkTo: string }
);

export type Command =
  | DeviceCommand
  | TransferCommand
  | AllocateCommand
  | { readonly type: "free"; readonly block: number; readonly isReusable: boolean }
  | ModuleCommand
  | { readonly type: "open"; readonly check: boolean; readonly imports: readonly string[] }
  | { readonly type: "trim" }
  | { readonly type: "end" };

interface Times {
  readonly startedAt: number;
  readonly endedAt: number;
}

export type DeviceReport = { readonly device: number } & (
  | (Times & {
      readonly type: "finished";
      readonly id: number;
      readonly outcome: "done" | "returned" | WorkerFailure;
      readonly measuredMs: number;
      readonly returned: Uint8Array | undefined;
    })
  | (Times & { readonly type: "abandoned"; readonly id: number; readonly failure: WorkerFailure })
  | (Times & { readonly type: "prepared"; readonly preparation: Preparation })
  | { readonly type: "overdue"; readonly id: number }
  | { readonly type: "refused"; readonly block: number | undefined }
  | { readonly type: "lost"; readonly reason: string }
  | { readonly type: "declined"; readonly program: number; readonly reason: string }
  | { readonly type: "warning"; readonly message: string; readonly thrown: Thrown }
);

export type TransferReport = Times & {
  readonly type: "transferred";
  readonly id: number;
  /** `DEVICE_LOST` from a pull means that the other agent cannot be reached. */
  readonly error: { readonly code: ErrorCode; readonly message: string } | undefined;
};

export type Report =
  | DeviceReport
  | TransferReport
  | { readonly type: "opened"; readonly host: HostDescription }
  | { readonly type: "printed"; readonly stream: "stdout" | "stderr"; readonly chunk: Uint8Array }
  | { readonly type: "leaving" };
