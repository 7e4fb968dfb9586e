import type { MillraceError } from "@millrace/base";
import type { TransferObserver } from "@millrace/memory";
import type { Task } from "../graph/task.js";
import type { Device } from "./device.js";

/** Each is called inside the core, and must not call back into it. */
export interface Observers {
  /** A leaf has settled. It still has its job, if it had one. */
  task?(task: Task): void;
  /** A leaf was skipped. Unlike `task`, it costs nothing while tasks succeed. */
  skipped?(task: Task): void;
  transfer?: TransferObserver;
  deviceJoined?(device: Device): void;
  deviceLost?(device: Device, error: MillraceError): void;
  warning?(message: string, cause?: unknown): void;
}
