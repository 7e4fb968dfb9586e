import type { Space, Transfer } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Task } from "../core/task.js";

/** Predicts how long kernels and transfers take, in milliseconds. The kernel methods are on the hot path. */
export interface CostModel {
  /** The task has a kernel, and the device a body for it. */
  runMs(task: Task, device: Device): number;
  /** Whether `runMs` rests on measurements of this kernel on this device, at about this size. */
  isMeasured(task: Task, device: Device): boolean;
  /** Whether to time this launch with the GPU's own clock, which makes it a little slower. */
  wantsSample(task: Task, device: Device): boolean;
  recordRun(task: Task, device: Device, ms: number): void;
  /** Between two GPUs it includes both legs through the host. */
  transferMs(bytes: number, from: Space, to: Space): number;
  recordTransfer(transfer: Transfer, startedAt: number, endedAt: number): void;
}
