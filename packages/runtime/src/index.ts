// The runtime's share of the public API. Everything exported here is kept in every later release.
export { MillraceError } from "@millrace/base";
export type { ArrayOf, ByteSize, ElementType, ErrorCode, Shape } from "@millrace/base";
export type { AdapterDescription as AdapterInfo, AdapterKind, AdapterList, GpuApi } from "@millrace/devices";
export type { SpaceStats } from "@millrace/memory";
export type {
  DeviceInfo,
  Policy,
  PolicyBuffer,
  PolicyDevice,
  PolicyFactory,
  PolicyMachine,
  PolicyName,
  PolicyTask,
  TaskOutcome,
} from "@millrace/scheduler";
export { listAdapters } from "./adapters.js";
export { checkTask } from "./api/check-task.js";
export { createRuntime } from "./api/runtime.js";
export { type CheckedExpression, checkExpression, type ExpressionVariables } from "./kernel/check-expression.js";
export { defineKernel } from "./kernel/define-kernel.js";
export type * from "./types/advice.js";
export type * from "./types/buffer.js";
export type * from "./types/check.js";
export type * from "./types/cluster.js";
export type * from "./types/events.js";
export type * from "./types/kernel.js";
export type * from "./types/kernel-definition.js";
export type * from "./types/runtime.js";
export type * from "./types/stats.js";
export type * from "./types/task.js";
