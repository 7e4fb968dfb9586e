import { describe, expect, test } from "vitest";
import { allGpus, describeGpu } from "../../../../test/support/gpu.js";
import { CPU, GPU, useRuntime } from "../support.js";
import { testRandomCases } from "./check.js";

const BUDGET = 64 * 1024;
const LARGER = { size: 50_000, longest: 600 };

function expectWithinBudgets(runtime) {
  for (const { memory } of runtime.stats().devices) expect(memory.peak).toBeLessThanOrEqual(BUDGET);
}

describe("on data beyond the host's budget", () => {
  const opened = useRuntime({ ...CPU, hostMemory: BUDGET });
  testRandomCases(
    () => opened.runtime,
    [
      { ...LARGER, float: "f32" },
      { ...LARGER, float: "f64" },
    ],
    expectWithinBudgets,
  );
});

describeGpu("on data beyond the budgets of the host and of all GPUs", () => {
  const opened = useRuntime({ ...GPU, gpus: allGpus, gpuMemory: BUDGET, hostMemory: BUDGET });
  testRandomCases(() => opened.runtime, [{ ...LARGER, float: "f32" }], expectWithinBudgets);

  test("every GPU has had a share of that work", () => {
    const idle = opened.runtime.stats().devices.filter(({ id, tasks }) => id !== "cpu" && tasks === 0);
    expect(idle).toEqual([]);
  });
});
