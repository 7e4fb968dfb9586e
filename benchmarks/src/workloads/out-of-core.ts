import { formatBytes } from "@millrace/base";
import type { Runtime, RuntimeOptions } from "@millrace/library";
import { max, sum } from "d3-array";
import { largeProduct } from "../data/product.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";

const UNLIMITED = "unlimited";
const PLANNED = "a quarter";
const LRU = "a quarter, LRU";

function movedBy(name: string): string {
  return `${name}: data moved`;
}

function gpuFigures(runtime: Runtime): { moved: number; peak: number } {
  const gpus = runtime.stats().devices.filter(({ kind }) => kind === "gpu");
  return { moved: sum(gpus, (gpu) => gpu.bytesIn + gpu.bytesOut), peak: max(gpus, (gpu) => gpu.memory.peak) ?? 0 };
}

export const outOfCore: Workload = {
  name: "out-of-core",
  summary: "the large product with a GPU budget of a quarter of its data",
  needsGpu: true,
  targets: [
    ...linearAlgebra({ claim: "time, against an unlimited budget", of: PLANNED, over: UNLIMITED, atMost: 1.3 }),
    { claim: "bytes moved, against LRU", of: movedBy(PLANNED), over: movedBy(LRU), below: 1 },
  ],
  async run(bench) {
    const problem = largeProduct(bench);
    const gpuMemory = Math.ceil((3 * problem.c.byteLength) / 4);
    bench.note(`The GPU alone, with a budget of ${formatBytes(gpuMemory)}.`);
    const variants: Record<string, RuntimeOptions> = {
      [UNLIMITED]: { gpuMemory: undefined },
      [PLANNED]: { gpuMemory },
      [LRU]: { gpuMemory, eviction: "lru" },
    };
    for (const [name, options] of Object.entries(variants)) {
      if (!bench.wants(name, movedBy(name))) continue;
      await bench.withRuntime(name, { workers: 0, ...options }, async (runtime) => {
        const trial = problem.on(runtime);
        const totals = [0];
        const check = (): void => {
          trial.check();
          const { moved, peak } = gpuFigures(runtime);
          if (name !== UNLIMITED && peak > gpuMemory) throw new Error(`the peak, ${peak} bytes, passed the budget`);
          totals.push(moved);
        };
        await bench.time(name, { ...trial, check });
        const warm = totals.slice(2).map((total, run) => (total - totals[run + 1]) / 2 ** 20);
        bench.value(movedBy(name), "MiB", ...warm);
        if (name === PLANNED)
          await bench.profile(`${problem.side}² product in ${formatBytes(gpuMemory)}`, runtime, trial);
      });
    }
  },
};
