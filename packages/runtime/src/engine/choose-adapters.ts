import { MillraceError } from "@millrace/base";
import { type AdapterInfo, listAdapters } from "@millrace/devices";
import { type Settings, usableMemory } from "../api/options.js";

/** The share of a discrete GPU's memory that is its budget. The rest is for staging, its driver and other programs. */
const DISCRETE_SHARE = 0.8;
/** The budget of a GPU whose size is not known. If it has less, the budget falls at the first failed allocation. */
const MODEST_BUDGET = 4 * 2 ** 30;

export interface ChosenAdapter {
  readonly adapter: AdapterInfo;
  readonly budget: number;
  readonly lastResort: boolean;
}

function defaultBudget({ kind, memoryBytes }: AdapterInfo): number {
  if (kind === "discrete" && memoryBytes) return memoryBytes * DISCRETE_SHARE;
  return Math.min(kind === "integrated" ? Infinity : MODEST_BUDGET, usableMemory() / 4);
}

export async function chooseAdapters({ gpus, gpuMemory }: Settings, warnings: string[]): Promise<ChosenAdapter[]> {
  if (gpus === "none" || gpus.length === 0) return [];
  const { adapters, problems } = await listAdapters();
  const hardware = adapters.filter(({ kind }) => kind !== "software");
  let chosen: AdapterInfo[];
  if (typeof gpus === "string") {
    warnings.push(...problems);
    chosen = gpus === "all" ? adapters : hardware.length > 0 ? hardware : adapters.slice(0, 1);
  } else {
    chosen = gpus.map((index) => {
      if (index < adapters.length) return adapters[index];
      const known = adapters.map((adapter) => `${adapter.index} (${adapter.name})`).join(", ") || "none";
      throw new MillraceError(
        "NO_DEVICE",
        [`there is no adapter ${index}; this machine has ${known}.`, ...problems].join(" "),
      );
    });
  }
  return chosen.map((adapter) => ({
    adapter,
    budget: gpuMemory ?? Math.floor(defaultBudget(adapter) / chosen.filter((other) => other === adapter).length),
    lastResort: gpus === "auto" && adapter.kind === "software",
  }));
}
