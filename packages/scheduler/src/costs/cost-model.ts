import type { DataHandle, Space, Transfer } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Task } from "../graph/task.js";

/** Predicts how long kernels and transfers take, in milliseconds. The kernel methods are on the hot path. */
export interface CostModel {
  /** Changes when predictions have changed enough to upset decisions that were based on them. */
  readonly version: number;
  /** Whether a task's inputs all travel at once, without slowing each other. */
  readonly hasParallelLinks?: boolean;
  /** The task has a kernel, and the device a body for it. */
  runMs(task: Task, device: Device): number;
  /** Whether `runMs` rests on measurements of this kernel on this device, at about this size. */
  isMeasured(task: Task, device: Device): boolean;
  /** Whether `runMs` may be so far too low that another device should run the task first. */
  isRisky(task: Task, device: Device): boolean;
  /** Whether to time this launch with the device's own clock, which makes it a little slower. */
  wantsSample(task: Task, device: Device): boolean;
  recordRun(task: Task, device: Device, ms: number): void;
  /** What it takes to start a kernel and hear that it has ended. */
  launchMs(device: Device): number;
  /** Along the whole route. `handle` is given if it would start to move now. */
  transferMs(bytes: number, from: Space, to: Space, handle?: DataHandle): number;
  recordTransfer(transfer: Transfer, startedAt: number, endedAt: number): void;
}
