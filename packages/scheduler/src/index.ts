export { isExpectedOnGpu } from "./core/whereabouts.js";
export { committedBytes } from "./core/committed-bytes.js";
export { Core } from "./core/core.js";
export { Device } from "./core/device.js";
export type { CostModel } from "./costs/cost-model.js";
export { CostTable } from "./costs/cost-table.js";
export { Curve } from "./costs/curve.js";
export { EMPTY_DISPATCH_MS } from "./costs/guesses.js";
export { routeMs } from "./costs/link-cost.js";
export { MeasuredCosts } from "./costs/measured-costs.js";
export { COSTS_VERSION, isStoredCosts, NO_COSTS, type StoredCosts } from "./costs/stored-costs.js";
export { jobOf, ScheduledJob } from "./dispatch/job.js";
export { type DeviceInfo, type DeviceLabel, sizeRefusal } from "./executor/device-info.js";
export type { Call, Executor, ExecutorListener, Failure, Job, JobOutcome } from "./executor/executor.js";
export type {
  CpuBody,
  CudaBody,
  EncodedParams,
  GpuBody,
  OwnBindings,
  ParamLayout,
  Program,
  ProgramParam,
  ProgramSlot,
  RangeLimit,
} from "./executor/program.js";
export type { BatchTraits, Traits, WindowTraits } from "./executor/traits.js";
export { BARRIER, Graph, JOIN } from "./graph/graph.js";
export { type KernelPlan, type Pass, passArguments, type Reduction, type TaskArguments } from "./graph/kernel-plan.js";
export { loanOf, setLoan } from "./graph/loan.js";
export { ACCUMULATES, COMMUTES, UNLISTED, UPDATE } from "./graph/modes.js";
export { Operand } from "./graph/operand.js";
export type { TaskOutcome } from "./graph/task-state.js";
export {
  type Constraints,
  inScopeOf,
  NO_PARAMS,
  type Prerequisite,
  type Requester,
  Task,
  type TaskCounter,
  UNCONSTRAINED,
} from "./graph/task.js";
export type { Preparation, Tracer } from "./graph/tracer.js";
export { NO_OP, type StepTraits, Work } from "./graph/work.js";
export { POLICIES } from "./policies/index.js";
export type {
  Policy,
  PolicyBuffer,
  PolicyDevice,
  PolicyFactory,
  PolicyMachine,
  PolicyName,
  PolicyTask,
} from "./policies/policy.js";
export { type CopyBox, copyRun, copyWork, type DeviceCopy } from "./steps/copy.js";
export { DETACH, releaseRoot } from "./steps/loans.js";
export { exportTasks, fillWork, REFRESH, stageWork, WRITE_SNAPSHOT } from "./steps/operations.js";
export { stepWork } from "./steps/step.js";
export { Alias, footprintsOf, isStale, reshape, unshaped } from "./tiles/alias.js";
export { type Edge, piecesOf, withBorder } from "./tiles/borders.js";
export { EmptySlice, HaloTile, sliceOf } from "./tiles/halo.js";
export { fullestTiling, tileBox, Tiling, viewNames, viewOf } from "./tiles/tiling.js";
export { releaseTile } from "./tiles/views.js";
