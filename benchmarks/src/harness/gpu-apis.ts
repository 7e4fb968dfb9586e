import { type GpuApi, MillraceError, type Runtime, type RuntimeOptions } from "@millrace/library";
import type { Bench, TimeOptions } from "./bench.js";
import type { Trial } from "./trial.js";
import type { Target } from "./workload.js";

/** For a task that is to measure the GPU: any kernel with WGSL could also be placed on the CPU. */
export const ON_GPU = { on: "gpu0" } as const;

/** What compiles WGSL under each API. */
export const COMPILERS: Record<GpuApi, string> = { cuda: "CUDA", webgpu: "Dawn" };

function figureOf(api: GpuApi): string {
  return `${COMPILERS[api]}, resident`;
}

/** The target that `timeThroughEachApi` measures, given a scale that is a rate. */
export function againstDawn(kernel: string): Target {
  const claim = `speed of the WGSL ${kernel}, against Dawn's on the same card`;
  return { claim, of: figureOf("cuda"), over: figureOf("webgpu"), atLeast: 0.9, api: "cuda" };
}

/** A runtime that drives the machine's first GPU through this API, or the reason why there is none. */
async function openThrough(bench: Bench, gpuApi: GpuApi, changes: RuntimeOptions): Promise<Runtime | string> {
  const [card] = bench.machine.gpus;
  if (card === undefined) return "there is no GPU";
  try {
    const runtime = await bench.open({ ...changes, gpuApi });
    // A card has the same place among the adapters under either API.
    if (runtime.devices[0]?.name === card.name) return runtime;
    await runtime.close();
    return [`it does not reach ${card.name}.`, ...runtime.warnings].join(" ");
  } catch (error) {
    if (error instanceof MillraceError && error.code === "NO_DEVICE") return error.message;
    throw error;
  }
}

/** Runs one part of a workload on the first GPU through this API, or names the API as absent. */
export function withGpuApi(
  bench: Bench,
  api: GpuApi,
  changes: RuntimeOptions,
  body: (runtime: Runtime) => Promise<unknown>,
): Promise<void> {
  return bench.part(COMPILERS[api], async () => {
    const runtime = await openThrough(bench, api, changes);
    if (typeof runtime === "string") return bench.send({ kind: "absent", value: `${COMPILERS[api]} (${runtime})` });
    try {
      await body(runtime);
    } finally {
      await runtime.close();
    }
  });
}

/** Times a trial on the same card through each API in turn, whichever the other figures use. */
export async function timeThroughEachApi(
  bench: Bench,
  trialOn: (runtime: Runtime) => Trial,
  options: TimeOptions,
): Promise<void> {
  for (const api of ["cuda", "webgpu"] as const) {
    if (!bench.wants(figureOf(api))) continue;
    await withGpuApi(bench, api, { workers: 0 }, (runtime) => bench.time(figureOf(api), trialOn(runtime), options));
  }
}
