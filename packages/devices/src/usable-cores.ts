import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { posix } from "node:path";

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** Converts a cgroup's "quota period" to a number of cores. Without a limit the quota is "max" (v2) or -1 (v1). */
function coresOf(quotaAndPeriod: string): number {
  const [quota, period] = quotaAndPeriod.trim().split(/\s+/).map(Number);
  return quota > 0 && period > 0 ? quota / period : Infinity;
}

/**
 * The tightest CPU quota of this process's control group and those above it, in cores. A container may see only the
 * end of its group's path, or none of it, so every level is tried.
 */
export function cpuQuota(read = readOrEmpty): number {
  let cores = Infinity;
  for (const [, controllers, path] of read("/proc/self/cgroup").matchAll(/^\d+:([^:\n]*):(\/.*)$/gm)) {
    if (controllers !== "" && !controllers.split(",").includes("cpu")) continue;
    const files = controllers === "" ? ["cpu.max"] : ["cpu.cfs_quota_us", "cpu.cfs_period_us"];
    for (let group = path, below = ""; group !== below; below = group, group = posix.dirname(group)) {
      const folder = posix.join("/sys/fs/cgroup", controllers && "cpu", group);
      cores = Math.min(cores, coresOf(files.map((file) => read(posix.join(folder, file))).join(" ")));
    }
  }
  return cores;
}

/** The cores that this process can keep busy. Node 20's own count overlooks a container's quota. */
export function usableCores(): number {
  return Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota())));
}
