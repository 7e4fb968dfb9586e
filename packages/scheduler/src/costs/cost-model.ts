import type { DataHandle, Space, Transfer } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Task } from "../graph/task.js";

/** Predicts how long kernels and transfers take, in milliseconds. The kernel methods are on the hot path. */
export interface CostModel {
  /** Changes when predictions have moved so far that plans which were based on them should be made again. */
  readonly version: number;
  /** Whether a task's inputs all travel at once, without slowing each other. */
  readonly hasParallelLinks?: boolean;
  /** The predicted time of the task's kernel. The task must have a kernel, and the device a body for it. */
  runMs(task: Task, device: Device): number;
  /** Whether `runMs` rests on measurements of this kernel on this device, at about this size. */
  isMeasured(task: Task, device: Device): boolean;
  /** Whether `runMs` is a guess that may be far too low, so that another device should run such a task first. */
  isRisky(task: Task, device: Device): boolean;
  /** Whether to time this launch with the device's own clock, which makes it a little slower. */
  wantsSample(task: Task, device: Device): boolean;
  /** Called after devices have been added to the list that it was made with. */
  noteJoined?(): void;
  recordRun(task: Task, device: Device, ms: number): void;
  /** The time to start a kernel and to learn that it has ended, on top of `runMs`. */
  launchMs(device: Device): number;
  /** The predicted time along the whole route. `handle` is given if its transfer would start now. */
  transferMs(bytes: number, from: Space, to: Space, handle?: DataHandle): number;
  recordTransfer(transfer: Transfer, startedAt: number, endedAt: number): void;
}
