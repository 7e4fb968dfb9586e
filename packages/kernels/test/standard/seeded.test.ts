import { describe } from "vitest";
import { describeGpu, isOnModel } from "../../../../test/support/gpu.js";
import { CPU, GPU, useRuntime } from "../support.js";
import { testRandomCases } from "./check.js";

const sized = (float, ...sizes) => sizes.map((size) => ({ size, float }));

// Checking mode fails a shader that leaves part of a result unwritten.
describe("on CPU workers", () => {
  const opened = useRuntime({ ...CPU, check: true });
  testRandomCases(() => opened.runtime, [...sized("f32", 12, 3000, 40_000), ...sized("f64", 200, 20_000)]);
});

describeGpu("on a GPU", () => {
  const opened = useRuntime({ ...GPU, check: true });
  testRandomCases(() => opened.runtime, sized("f32", 30, 2000, isOnModel ? 5000 : 40_000));
});
