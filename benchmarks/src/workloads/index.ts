import { advice, adviceCluster, adviceGpu } from "../advice/workloads.js";
import { clusterLoss } from "../cluster/loss.js";
import { clusterGpu, clusterLink, clusterProduct, clusterTasks } from "../cluster/workloads.js";
import type { Workload } from "../harness/workload.js";
import { simulatedHosts } from "../simulated/hosts.js";
import { simulatedPolicies, simulatedScaling } from "../simulated/workloads.js";
import { arrays } from "./arrays.js";
import { balance } from "./balance.js";
import { commandLine } from "./command-line.js";
import { cpuKernels } from "./cpu-kernels.js";
import { cpuProduct } from "./cpu-product.js";
import { emptyTasks } from "./empty-tasks.js";
import { cholesky, lu } from "./factorisations.js";
import { fairness } from "./fairness.js";
import { firstRun } from "./first-run.js";
import { footprint } from "./footprint.js";
import { growth } from "./growth.js";
import { metg } from "./metg.js";
import { million } from "./million.js";
import { mixed } from "./mixed.js";
import { outOfCore } from "./out-of-core.js";
import { productKernel } from "./product-kernel.js";
import { product } from "./product.js";
import { recordingCosts } from "./recording.js";
import { reductions } from "./reductions.js";
import { search } from "./search.js";
import { shapes } from "./shapes.js";
import { stencil } from "./stencil.js";
import { streaming } from "./streaming.js";
import { tinyGpuTasks } from "./tiny-gpu-tasks.js";
import { transfer } from "./transfer.js";
import { transformer } from "./transformer.js";

/** In the order in which they run. */
export const WORKLOADS: readonly Workload[] = [
  product,
  productKernel,
  shapes,
  cholesky,
  lu,
  firstRun,
  commandLine,
  transfer,
  tinyGpuTasks,
  reductions,
  arrays,
  transformer,
  search,
  outOfCore,
  balance,
  mixed,
  stencil,
  streaming,
  emptyTasks,
  million,
  footprint,
  growth,
  fairness,
  cpuProduct,
  cpuKernels,
  metg,
  clusterTasks,
  clusterLink,
  clusterLoss,
  clusterProduct,
  clusterGpu,
  recordingCosts,
  advice,
  adviceGpu,
  adviceCluster,
  simulatedScaling,
  simulatedPolicies,
  simulatedHosts,
];
