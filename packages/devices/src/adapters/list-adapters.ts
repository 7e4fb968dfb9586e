// Finds the adapters of both APIs. WebGPU does not tell a card's kind, UUID, PCI address or memory, so its survey asks the
// system through koffi: Vulkan on Linux for all four, and DXGI and Direct3D 12 on Windows for the kind and the memory. On
// macOS the vendor gives the kind. A card that both APIs see is matched by UUID or PCI address, or failing those by name.
import { existsSync } from "node:fs";
import { checkOneOf } from "@millrace/base";
import type { CardDescription } from "../cuda/driver.js";
import type { WebGpuReport } from "../webgpu/adapters/problems.js";
import type { AdapterInfo, AdapterList, GpuApi } from "./adapter-info.js";
import { cudaCardsOf, type CudaReport } from "./cuda-cards.js";
import { cudaAlone, type Findings, mergeFindings, webGpuAdapters } from "./merge.js";
import { hasOtherVendor, listPciCards } from "./pci.js";
import { takeProof } from "./proven-driver.js";
import { type ProbeOutcome, runProbe, runProbeInThread } from "./run-probe.js";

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

/** Whether it is worth preparing for CUDA before its probe has answered. Nothing but speed depends on this. */
export function seemsToHaveCuda(): boolean {
  return Boolean(process.env.MILLRACE_CUDA_DRIVER) || existsSync("/dev/nvidiactl");
}

function probeWebGpu(): Promise<ProbeOutcome<WebGpuReport>> {
  return (webGpuProbe ??= runProbe(new URL("../webgpu/adapters/probe.js", import.meta.url), TIME_LIMIT_MS));
}

function probeCuda(run = runProbe): Promise<ProbeOutcome<CudaReport>> {
  return (cudaProbe ??= run(new URL("./cuda-probe.js", import.meta.url), TIME_LIMIT_MS));
}

function describeMachine(): Pick<Findings, "pci" | "visibleDevices"> {
  return { pci: listPciCards(), visibleDevices: process.env.CUDA_VISIBLE_DEVICES };
}

/** Each API has a process of its own, so that they search side by side and neither can take the other down. */
async function search(api: GpuApi | "auto"): Promise<AdapterList<AdapterInfo>> {
  if (api === "webgpu") return webGpuAdapters(await probeWebGpu());
  const [webGpu, cuda] = await Promise.all([probeWebGpu(), probeCuda()]);
  return mergeFindings({ ...describeMachine(), cuda, webGpu }, api);
}

/** Every adapter that can be opened, found once for the process. It never rejects: `problems` says what went wrong. */
export function listAdapters(api = gpuApiOf()): Promise<AdapterList<AdapterInfo>> {
  return (listings[api] ??= search(api));
}

/**
 * The cards that CUDA can open, for a caller that is going to open them. `isSafe` says whether the driver may be started
 * in this process before they are known.
 */
export function findCardsToOpen(): { isSafe: boolean; cards: Promise<readonly CardDescription[]> } {
  const isSafe = !cudaProbe && takeProof();
  const probing = probeCuda(isSafe ? runProbeInThread : runProbe);
  return { isSafe, cards: probing.then((outcome) => cudaCardsOf(outcome, undefined).usable) };
}

/** As `listAdapters`, but where CUDA opens every card there is, it saves the time that WebGPU takes to find software. */
export async function listHardwareFirst(api: GpuApi | "auto"): Promise<AdapterList<AdapterInfo>> {
  const machine = describeMachine();
  // Only Linux says which cards it has without a driver being asked.
  const mayBeAllCuda =
    api !== "webgpu" && process.platform === "linux" && seemsToHaveCuda() && !hasOtherVendor(machine.pci);
  return (mayBeAllCuda && cudaAlone({ ...machine, cuda: await probeCuda() })) || listAdapters(api);
}
