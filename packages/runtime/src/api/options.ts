import { totalmem } from "node:os";
import {
  checkInteger,
  checkIntegers,
  checkKeys,
  checkOneOf,
  checkOptional,
  checkTimeout,
  invalid,
  parseByteSize,
  show,
} from "@millrace/base";
import { gpuApiOf, MAX_WINDOW } from "@millrace/devices";
import type { EvictionOrder } from "@millrace/memory";
import { POLICIES, type PolicyFactory, type PolicyName } from "@millrace/scheduler";
import type { RuntimeOptions } from "../types/runtime.js";
import { type ClusterSettings, clusterSettingsOf } from "./cluster-options.js";
import type { ContextOptions } from "./context.js";

const FLAGS = ["coalesce", "deterministic", "hostCopies", "check", "lazyWorkers"] as const;
const KEYS = [
  "gpus",
  "gpuApi",
  "workers",
  "workerImports",
  "window",
  "policy",
  "gpuMemory",
  "hostMemory",
  "spill",
  "maxPending",
  "eviction",
  "timeout",
  "costs",
  "cluster",
  ...FLAGS,
];
const MAX_WORKERS = 1024;

/** The options, checked, with the defaults that do not depend on which devices open. */
export interface Settings extends ContextOptions {
  readonly gpus: NonNullable<RuntimeOptions["gpus"]>;
  readonly gpuApi: NonNullable<RuntimeOptions["gpuApi"]>;
  readonly workers: number | undefined;
  readonly workerImports: readonly string[];
  readonly window: number;
  readonly policy: PolicyFactory;
  readonly gpuMemory: number | undefined;
  readonly hostMemory: number;
  readonly spill: { readonly dir?: string; readonly limit: number };
  readonly eviction: EvictionOrder;
  readonly coalesce: boolean;
  readonly hostCopies: boolean;
  readonly check: boolean;
  readonly lazyWorkers: boolean;
  readonly costs: string | false | undefined;
  readonly cluster: ClusterSettings | undefined;
  /** What the first agent of `local:N` opens. */
  readonly localAgentGpus: "auto" | "none";
}

/** The memory that this process may use, which in a container is less than the machine's. */
export function usableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

export function policyOf(policy: unknown): PolicyFactory {
  if (typeof policy === "function") return policy as PolicyFactory;
  return POLICIES[checkOneOf(policy ?? "auto", Object.keys(POLICIES) as PolicyName[], "policy")] as PolicyFactory;
}

export function settingsOf(options: RuntimeOptions): Settings {
  checkKeys(options, KEYS, "the options of createRuntime");
  for (const flag of FLAGS) checkOptional(options[flag], "boolean", flag);
  const { gpuMemory, hostMemory, timeout, costs, deterministic, hostCopies = false, check = false } = options;
  if (costs !== false) checkOptional(costs, "string", "costs, unless it is false,");
  const cluster = options.cluster === undefined ? undefined : clusterSettingsOf(options.cluster);
  // Local agents have this machine's devices, so their driver has only those that it is told to have.
  const { gpus = cluster?.localAgents ? "none" : "auto", workers = cluster?.localAgents ? 0 : undefined } = options;
  return {
    gpus: gpusOf(gpus ?? "auto"),
    gpuApi: gpuApiOf(options.gpuApi),
    workers: workers === undefined ? undefined : checkInteger(workers, 0, MAX_WORKERS, "workers"),
    workerImports: workerImportsOf(options.workerImports ?? []),
    window: checkInteger(options.window ?? 2, 1, MAX_WINDOW, "window"),
    policy: policyOf(options.policy),
    gpuMemory: gpuMemory === undefined ? undefined : parseByteSize(gpuMemory, "gpuMemory"),
    hostMemory:
      hostMemory === undefined
        ? Math.floor(usableMemory() / 2 / (1 + (cluster?.localAgents ?? 0)))
        : parseByteSize(hostMemory, "hostMemory"),
    spill: spillOf(options.spill ?? {}),
    maxPending:
      options.maxPending === Infinity
        ? Infinity
        : checkInteger(options.maxPending ?? 65_536, 1, Number.MAX_SAFE_INTEGER, "maxPending"),
    eviction: checkOneOf(options.eviction ?? "planned", ["planned", "lru"], "eviction"),
    timeout: timeout === undefined ? Infinity : checkTimeout(timeout, "timeout"),
    // A partial that two tasks are writing cannot be copied to the host between them.
    grouping: deterministic ? "ordered" : hostCopies ? "serial" : "parallel",
    // Checks must be able to blame one task.
    coalesce: (options.coalesce ?? false) && !check,
    hostCopies,
    check,
    lazyWorkers: options.lazyWorkers ?? false,
    costs,
    cluster,
    localAgentGpus: options.gpus === undefined ? "auto" : "none",
  };
}

function gpusOf(gpus: unknown): Settings["gpus"] {
  if (gpus === "auto" || gpus === "all" || gpus === "none") return gpus;
  if (Array.isArray(gpus)) return checkIntegers(gpus, 0, "gpus");
  if (typeof gpus === "string" && /^\d+(,\d+)*$/.test(gpus)) return gpus.split(",").map(Number);
  throw invalid(`gpus must be "auto", "all", "none" or a list of adapter indices, not ${show(gpus)}`);
}

function workerImportsOf(imports: unknown): string[] {
  if (!Array.isArray(imports)) throw invalid(`workerImports must be a list of modules, not ${show(imports)}`);
  return Array.from(imports, (module: unknown, at) => {
    if (module instanceof URL || (typeof module === "string" && module !== "")) return String(module);
    throw invalid(`workerImports[${at}] must be a package name, a path or a URL, not ${show(module)}`);
  });
}

function spillOf(spill: NonNullable<RuntimeOptions["spill"]>): Settings["spill"] {
  if (spill === false) return { limit: 0 };
  checkKeys(spill, ["dir", "limit"], "spill, unless it is false,");
  checkOptional(spill.dir, "string", "spill.dir");
  // Not Infinity, which JSON cannot carry.
  const limit = spill.limit === undefined ? Number.MAX_SAFE_INTEGER : parseByteSize(spill.limit, "spill.limit");
  return { dir: spill.dir, limit };
}
