import type { CardDescription } from "../cuda/driver.js";

export type GpuApi = "cuda" | "webgpu";
export type AdapterKind = "discrete" | "integrated" | "software" | "unknown";

/** An adapter that can be opened: one graphics card, or one software driver. */
export interface AdapterDescription {
  /** Its place in the list, which is what the `gpus` option takes. */
  readonly index: number;
  readonly name: string;
  /** `"unknown"` is hardware whose driver could not be asked for more. */
  readonly kind: AdapterKind;
  /** How a runtime opens it. */
  readonly api: GpuApi;
  /** What lies under that: `"cuda"`, or for WebGPU `"vulkan"`, `"metal"` or `"d3d12"`. */
  readonly backend: string;
  readonly vendor: string;
  readonly driver?: string;
  /** CUDA's number for the card, among those that `CUDA_VISIBLE_DEVICES` leaves. */
  readonly ordinal?: number;
  /** For an NVIDIA card, as `nvidia-smi -L` prints it. */
  readonly uuid?: string;
  /** As `lspci -D` prints it: `"0000:03:00.0"`. */
  readonly pciAddress?: string;
  /** The size of its memory. Integrated and software adapters share theirs with the host. */
  readonly memoryBytes?: number;
  /** Its limits under WebGPU's names, at the best values the adapter offers. */
  readonly limits: Readonly<Record<string, number>>;
  readonly features: readonly string[];
}

export type Environment = Readonly<Record<string, string>>;

/** How to make Dawn open one particular adapter. */
export interface AdapterSelector {
  readonly backend: string;
  /** Dawn opens the first adapter whose name contains this. */
  readonly name: string;
  /** Variables that make the Vulkan loader put the adapter first, or hide the others. */
  readonly environment: Environment;
  /** Set for one of several identical cards: the only address that `environment` may leave visible. */
  readonly soleAddress?: string;
  /** Under Direct3D and Metal, its place in Dawn's list, which puts the faster kinds first. */
  readonly rank?: number;
}

export interface AdapterInfo extends AdapterDescription {
  /** Present if WebGPU can open it. */
  readonly selector?: AdapterSelector;
  /** Present if its `api` is CUDA. */
  readonly card?: CardDescription;
}

export interface AdapterList<Adapter = AdapterDescription> {
  /** Hardware first. */
  readonly adapters: Adapter[];
  /** Why an adapter that one might expect is absent, each with its fix. */
  readonly problems: string[];
}

const KIND_ORDER: readonly AdapterKind[] = ["discrete", "unknown", "integrated", "software"];

/** The order of the list. */
export function compareAdapters(a: Omit<AdapterInfo, "index">, b: Omit<AdapterInfo, "index">): number {
  return (
    KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind) ||
    (a.selector?.rank ?? 0) - (b.selector?.rank ?? 0) ||
    (a.pciAddress ?? a.name).localeCompare(b.pciAddress ?? b.name, "en")
  );
}
