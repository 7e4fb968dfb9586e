export type AdapterKind = "discrete" | "integrated" | "software" | "unknown";

/** A WebGPU adapter that can be opened: one graphics card, or one software driver. */
export interface AdapterDescription {
  /** Its place in the list, which is what the `gpus` option takes. */
  readonly index: number;
  readonly name: string;
  /** `"unknown"` is hardware whose driver could not be asked for more. */
  readonly kind: AdapterKind;
  /** The graphics API in use: `"vulkan"`, `"metal"` or `"d3d12"`. */
  readonly backend: string;
  readonly vendor: string;
  readonly driver?: string;
  /** As `lspci -D` prints it: `"0000:03:00.0"`. */
  readonly pciAddress?: string;
  /** The largest heap local to the device. Integrated and software adapters share theirs with the host. */
  readonly memoryBytes?: number;
  /** WebGPU's limits by name, at the best values the adapter offers. */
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
}

export interface AdapterInfo extends AdapterDescription {
  readonly selector: AdapterSelector;
}

export interface AdapterList<Adapter = AdapterDescription> {
  /** Hardware first. */
  readonly adapters: Adapter[];
  /** Why an adapter that one might expect is absent, each with its fix. */
  readonly problems: string[];
}
