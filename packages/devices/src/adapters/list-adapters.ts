import { checkOneOf } from "@millrace/base";
import type { WebGpuReport } from "../webgpu/adapters/problems.js";
import type { AdapterInfo, AdapterList, GpuApi } from "./adapter-info.js";
import type { CudaReport } from "./cuda-cards.js";
import { mergeFindings, webGpuAdapters } from "./merge.js";
import { listPciCards } from "./pci.js";
import { type ProbeOutcome, runProbe } from "./run-probe.js";

const GPU_APIS = ["auto", "cuda", "webgpu"] as const;

/** A probe's time limit. It is long because waking eight cards that have no persistence daemon is slow. */
const TIME_LIMIT_MS = 60_000;

/** Checks the option `gpuApi`, whose default is in MILLRACE_GPU_API. */
export function gpuApiOf(option?: unknown): GpuApi | "auto" {
  return option === undefined
    ? checkOneOf(process.env.MILLRACE_GPU_API || "auto", GPU_APIS, "the environment variable MILLRACE_GPU_API")
    : checkOneOf(option, GPU_APIS, "gpuApi");
}

let webGpuProbe: Promise<ProbeOutcome<WebGpuReport>> | undefined;
let cudaProbe: Promise<ProbeOutcome<CudaReport>> | undefined;
const listings: Partial<Record<GpuApi | "auto", Promise<AdapterList<AdapterInfo>>>> = {};

/** Each API has a process of its own, so that they search side by side and neither can take the other down. */
async function search(api: GpuApi | "auto"): Promise<AdapterList<AdapterInfo>> {
  webGpuProbe ??= runProbe(new URL("../webgpu/adapters/probe.js", import.meta.url), TIME_LIMIT_MS);
  if (api === "webgpu") return webGpuAdapters(await webGpuProbe);
  cudaProbe ??= runProbe(new URL("./cuda-probe.js", import.meta.url), TIME_LIMIT_MS);
  const machine = { pci: listPciCards(), visibleDevices: process.env.CUDA_VISIBLE_DEVICES };
  return mergeFindings({ ...machine, cuda: await cudaProbe, webGpu: await webGpuProbe }, api);
}

/** Every adapter that can be opened, found once for the process. It never rejects: `problems` says what went wrong. */
export function listAdapters(api = gpuApiOf()): Promise<AdapterList<AdapterInfo>> {
  return (listings[api] ??= search(api));
}
