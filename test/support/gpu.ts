import { describe, inject } from "vitest";
import type { TestAdapter } from "./global-setup.js";

const adapters = inject("adapters");
const webGpuAdapters = inject("webGpuAdapters");

/** Hardware, else lavapipe, which is much quicker than SwiftShader. */
function bestOf(list: TestAdapter[]): TestAdapter | undefined {
  return list.find(({ kind, name }) => kind !== "software" || name.startsWith("llvmpipe")) ?? list[0];
}

function describeIf(isPossible: boolean, need: string): (name: string, tests: () => void) => void {
  return (name, tests) => {
    if (!isPossible) console.warn(`SKIPPED for lack of ${need}: ${name}`);
    describe.runIf(isPossible)(name, tests);
  };
}

/** The index of every adapter, under the API in MILLRACE_GPU_API. CI has two different ones. */
export const allGpus: number[] = adapters.map(({ index }) => index);

/** The index of the best adapter. */
export const fastGpu: number = bestOf(adapters)?.index ?? 0;

/** How a runtime opens `fastGpu`. */
export const fastGpuApi = bestOf(adapters)?.api;

/** Whether CUDA is the model, whose kernels are interpreted, and so are slow and cannot be timed out. */
export const isOnModel = fastGpuApi === "cuda" && Boolean(process.env.MILLRACE_CUDA_DRIVER);

/** Whether `fastGpu` is real hardware, and so can take problems of a real size. */
export const isOnHardware = adapters.some(({ kind }) => kind !== "software") && !isOnModel;

/** `describe` for tests that need an adapter. Without one they are skipped and say so; in CI the run fails instead. */
export const describeGpu = describeIf(adapters.length > 0, "an adapter");

// The same for tests of WebGPU alone, which must ask for it with `gpuApi: "webgpu"`.
export const allWebGpus: number[] = webGpuAdapters.map(({ index }) => index);
export const fastWebGpu: number = bestOf(webGpuAdapters)?.index ?? 0;
export const describeWebGpu = describeIf(webGpuAdapters.length > 0, "a WebGPU adapter");
