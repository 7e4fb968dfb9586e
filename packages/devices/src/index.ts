export { type Clock, clockSince } from "./clock.js";
export { SMALL_COPY_BYTES } from "./copy/copier.js";
export { CopyThreads } from "./copy/copy-threads.js";
export { HostCopier } from "./copy/host-copier.js";
export { advise, canAdvise, trimHeap } from "./copy/libc.js";
export { PIECE_BYTES } from "./copy/move-bytes.js";
export { type CpuListener, CpuWorker } from "./cpu/cpu-worker.js";
export { RING_CAPACITY } from "./cpu/job-ring.js";
export { Doorbell } from "./doorbell.js";
export { koffiProblem, loadKoffi } from "./native.js";
export type {
  CpuBody,
  Failure,
  GpuBody,
  Job,
  JobListener,
  JobOutcome,
  Program,
  ProgramParam,
  ProgramSlot,
} from "./program.js";
export { usableCores } from "./usable-cores.js";
export { rankOfFloat } from "./webgpu/accumulate.js";
export type { AdapterDescription, AdapterInfo, AdapterKind, AdapterList } from "./webgpu/adapters/adapter-info.js";
export { listAdapters } from "./webgpu/adapters/list-adapters.js";
export { abandonGpusAtExit } from "./webgpu/exit-guard.js";
export { GpuDevice, type GpuLaunch, type GpuListener } from "./webgpu/gpu-device.js";
export { MAX_PARTS, MAX_WINDOW, MAX_WORKGROUPS, TASKS_IN_PART } from "./webgpu/protocol.js";
export { usesShapes } from "./webgpu/shader.js";
export { dispatchProblem } from "./webgpu/split-dispatch.js";
export { CHUNK_BYTES } from "./webgpu/staging.js";
