import { MillraceError } from "@millrace/base";
import { type AdapterInfo, type GpuApi, listAdapters, listHardwareFirst } from "@millrace/devices";
import { type Settings, usableMemory } from "../api/options.js";

/** The share of a discrete GPU's memory that is its budget. The rest is for staging, its driver and other programs. */
const DISCRETE_SHARE = 0.8;
/** The budget of a GPU whose size is not known. If it has less, the budget falls at the first failed allocation. */
const MODEST_BUDGET = 4 * 2 ** 30;

export interface ChosenAdapter {
  readonly adapter: AdapterInfo;
  readonly api: GpuApi;
  readonly budget: number;
  readonly lastResort: boolean;
}

function defaultBudget({ kind, memoryBytes }: AdapterInfo): number {
  if (kind === "discrete" && memoryBytes) return memoryBytes * DISCRETE_SHARE;
  return Math.min(kind === "integrated" ? Infinity : MODEST_BUDGET, usableMemory() / 4);
}

export async function chooseAdapters(settings: Settings, warnings: string[]): Promise<ChosenAdapter[]> {
  const { gpus, gpuApi, gpuMemory } = settings;
  if (gpus === "none" || gpus.length === 0) return [];
  const { adapters, problems } = await (gpus === "auto" ? listHardwareFirst : listAdapters)(gpuApi);
  const refusal = (what: string): MillraceError => new MillraceError("NO_DEVICE", [what, ...problems].join(" "));
  if (gpuApi === "cuda" && adapters.length === 0) throw refusal("CUDA was asked for, but it can open no card.");
  const hardware = adapters.filter(({ kind }) => kind !== "software");
  let chosen: AdapterInfo[];
  if (typeof gpus === "string") {
    warnings.push(...problems);
    chosen = gpus === "all" ? adapters : hardware.length > 0 ? hardware : adapters.slice(0, 1);
  } else {
    chosen = gpus.map((index) => {
      const found = adapters.find((adapter) => adapter.index === index);
      if (found) return found;
      const known = adapters.map((adapter) => `${adapter.index} (${adapter.name})`).join(", ") || "none";
      throw refusal(
        `there is no adapter ${index}; this machine has ${known}${gpuApi === "cuda" ? " through CUDA" : ""}.`,
      );
    });
  }
  return chosen.map((adapter) => ({
    adapter,
    api: adapter.api,
    budget: gpuMemory ?? Math.floor(defaultBudget(adapter) / chosen.filter((other) => other === adapter).length),
    lastResort: gpus === "auto" && adapter.kind === "software",
  }));
}
