// Works out, from the CUDA probe's report, which cards can be used, and says why the others cannot.
import { type CardDescription, MAX_BUFFER_BYTES, Status } from "../cuda/driver.js";
import type { AdapterInfo } from "./adapter-info.js";
import type { ProbeOutcome } from "./run-probe.js";

export type CudaReport =
  | { readonly version: number; readonly cards: readonly CardDescription[] }
  | { readonly error: string; readonly status?: number; readonly koffiProblem?: string };

export interface CudaCards {
  /** Every card that CUDA_VISIBLE_DEVICES leaves, usable or not. Undefined if the driver could not be asked. */
  readonly visible?: readonly CardDescription[];
  readonly usable: readonly CardDescription[];
  /** As "CUDA 12.4". */
  readonly driver?: string;
  readonly problems: readonly string[];
}

const OLDEST_DRIVER = 11_000;
const OLDEST_CAPABILITY = 60;

const CONTAINER_FIX = "start a container with --gpus all";

function cudaVersion(version: number): string {
  return `CUDA ${Math.floor(version / 1000)}.${(version % 1000) / 10}`;
}

function explainNoCard(visibleDevices: string | undefined): string {
  return visibleDevices === undefined
    ? `NVIDIA's driver found no card. Check that nvidia-smi lists one; ${CONTAINER_FIX}.`
    : `CUDA_VISIBLE_DEVICES is ${JSON.stringify(visibleDevices)}, which leaves no NVIDIA card.`;
}

function explainError({ error, status, koffiProblem }: Extract<CudaReport, { error: string }>): string {
  if (status !== Status.NOT_FOUND) {
    return `NVIDIA's driver did not start: ${error}. Check that nvidia-smi works; after an update of the driver, reboot.`;
  }
  return koffiProblem
    ? `CUDA needs the optional package koffi, which did not load (${koffiProblem}).`
    : `CUDA needs NVIDIA's driver, and ${error}. Install the driver, which needs no toolkit; ${CONTAINER_FIX}.`;
}

/** `version` is the driver's. */
export function usableAmong(cards: readonly CardDescription[], version: number): CardDescription[] {
  return cards.filter(({ capability }) => version >= OLDEST_DRIVER && capability >= OLDEST_CAPABILITY);
}

export function cudaCardsOf(outcome: ProbeOutcome<CudaReport>, visibleDevices: string | undefined): CudaCards {
  if ("failure" in outcome) {
    return { usable: [], problems: [`The search for CUDA cards ${outcome.failure}. Update NVIDIA's driver.`] };
  }
  const { report } = outcome;
  if ("error" in report ? report.status === Status.NO_DEVICE : report.cards.length === 0) {
    return { visible: [], usable: [], problems: [explainNoCard(visibleDevices)] };
  }
  if ("error" in report) return { usable: [], problems: [explainError(report)] };
  const { version, cards } = report;
  const driver = cudaVersion(version);
  if (version < OLDEST_DRIVER) {
    const needed = `${cudaVersion(OLDEST_DRIVER)} is needed. Update it to release 450 or later`;
    return { visible: cards, usable: [], problems: [`NVIDIA's driver offers ${driver}, and ${needed}.`] };
  }
  const usable = usableAmong(cards, version);
  const problems = cards
    .filter((card) => !usable.includes(card))
    .map(
      ({ name, capability }) =>
        `"${name}" has compute capability ${(capability / 10).toFixed(1)}, and Millrace needs ` +
        `${(OLDEST_CAPABILITY / 10).toFixed(1)} for CUDA. Use it through WebGPU, with NVIDIA's Vulkan driver.`,
    );
  return { visible: cards, usable, driver, problems };
}

/** What a WGSL kernel may use through CUDA, under WebGPU's names. */
function limitsOf({ memoryBytes }: CardDescription): Record<string, number> {
  const maxBufferSize = Math.min(memoryBytes, MAX_BUFFER_BYTES);
  return {
    maxBufferSize,
    maxStorageBufferBindingSize: maxBufferSize,
    maxStorageBuffersPerShaderStage: 128,
    maxComputeInvocationsPerWorkgroup: 1024,
    maxComputeWorkgroupSizeX: 1024,
    maxComputeWorkgroupSizeY: 1024,
    maxComputeWorkgroupSizeZ: 64,
    maxComputeWorkgroupStorageSize: 48 * 1024,
    maxComputeWorkgroupsPerDimension: 65_535,
  };
}

/** `twin` is the same card as WebGPU sees it. */
export function cudaAdapter(card: CardDescription, cuda: CudaCards, twin?: AdapterInfo): Omit<AdapterInfo, "index"> {
  const { name, ordinal, uuid, pciAddress, memoryBytes } = card;
  return {
    name,
    kind: card.isIntegrated ? "integrated" : "discrete",
    api: "cuda",
    backend: "cuda",
    vendor: "nvidia",
    driver: twin?.driver ? `${twin.driver}, ${cuda.driver}` : cuda.driver,
    ordinal,
    uuid,
    pciAddress,
    memoryBytes,
    limits: { ...twin?.limits, ...limitsOf(card) },
    features: ["core-features-and-limits", "shader-f16", "shader-f64", "subgroups", "timestamp-query"],
    card,
    selector: twin?.selector,
  };
}
