import { describe, inject } from "vitest";

const adapters = inject("adapters");

/** The index of every adapter. CI has two different ones. */
export const allGpus: number[] = adapters.map(({ index }) => index);

/** The index of the best adapter: hardware, else lavapipe, which is much quicker than SwiftShader. */
export const fastGpu: number =
  adapters.find(({ kind, name }) => kind !== "software" || name.startsWith("llvmpipe"))?.index ?? 0;

/** `describe` for tests that need an adapter. Without one they are skipped and say so; in CI the run fails instead. */
export function describeGpu(name: string, tests: () => void): void {
  if (adapters.length > 0) {
    describe(name, tests);
  } else {
    console.warn(`SKIPPED for lack of a WebGPU adapter: ${name}`);
    describe.skip(name, tests);
  }
}
