import { expect, test } from "vitest";
import { cpuQuota } from "../src/usable-cores.js";

const V1 = { "cpu/cpu.cfs_period_us": "100000\n" };

test.for([
  ["a container under cgroups 2", "0::/\n", { "cpu.max": "200000 100000\n" }, 2],
  ["no limit", "0::/\n", { "cpu.max": "max 100000\n" }, Infinity],
  ["a tighter group above", "0::/a/b\n", { "a/b/cpu.max": "800000 100000\n", "a/cpu.max": "150000 100000\n" }, 1.5],
  [
    "a container under cgroups 1",
    "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n",
    { ...V1, "cpu/cpu.cfs_quota_us": "50000\n" },
    0.5,
  ],
  ["no limit under cgroups 1", "4:cpu:/\n", { ...V1, "cpu/cpu.cfs_quota_us": "-1\n" }, Infinity],
  ["another system", "", {}, Infinity],
])("the CPU quota of %s", ([, groups, files, cores]) => {
  const read = (path) => (path === "/proc/self/cgroup" ? groups : (files[path.replace("/sys/fs/cgroup/", "")] ?? ""));
  expect(cpuQuota(read)).toBe(cores);
});
