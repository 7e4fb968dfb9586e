import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Runtime } from "@millrace/library";
import { largeProduct } from "../data/product.js";
import type { Bench } from "../harness/bench.js";
import { type Span, togetherMs } from "../harness/overlap.js";
import { timeOnce, type Trial } from "../harness/trial.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";
import { runPlainWebGpu, runPyTorch } from "../peers/external.js";
import { PLAIN_WEBGPU } from "../peers/webgpu-names.js";

const BORROWED = "borrowed arrays";
const COPIED = "copied arrays";
const DELAY = "event loop delay, 99th percentile";
const IN_KERNELS = "share of the run in the GPU's kernels";
const AT_ONCE = "an upload, a kernel and a download at once";
const PYTORCH = "PyTorch, ordinary tensors";
const PINNED = "PyTorch, pinned tensors";
const TICK_MS = 1;

function withWindow(window: number): string {
  return `GPU alone, window ${window}`;
}

async function measureEventLoop(bench: Bench, trial: Trial): Promise<void> {
  const delays = monitorEventLoopDelay({ resolution: TICK_MS });
  // The monitor measures only between two of its ticks, so it must tick once before the run and once after.
  const watched = async (): Promise<void> => {
    delays.enable();
    await sleep(2 * TICK_MS);
    await trial.run();
    await sleep(2 * TICK_MS);
    delays.disable();
  };
  await timeOnce({ ...trial, run: watched });
  bench.value(DELAY, "ms", delays.percentile(99) / 1e6);
  bench.value("event loop delay, longest", "ms", delays.max / 1e6);
  bench.note(`An event loop delay is the whole time between two ticks of a ${TICK_MS} ms timer.`);
}

/** Follows further warm runs through the events that a trace is made of. */
async function measureOverlap(bench: Bench, runtime: Runtime, trial: Trial, gpu: string): Promise<void> {
  const shares: number[] = [];
  const overlaps: number[] = [];
  for (let run = 0; run < bench.repeats(); run++) {
    const [uploads, kernels, downloads]: Span[][] = [[], [], []];
    const removers = [
      runtime.on("task", (task) => task.device === gpu && kernels.push(task)),
      runtime.on("transfer", (transfer) => {
        if (transfer.from === "host" && transfer.to === gpu) uploads.push(transfer);
        if (transfer.from === gpu && transfer.to === "host") downloads.push(transfer);
      }),
    ];
    const wallMs = await timeOnce(trial);
    for (const remove of removers) remove();
    shares.push((100 * togetherMs([kernels])) / wallMs);
    overlaps.push(togetherMs([uploads, kernels, downloads]));
  }
  bench.value(IN_KERNELS, "%", ...shares);
  bench.value(AT_ONCE, "ms", ...overlaps);
}

export const product: Workload = {
  name: "product",
  summary: "a large matrix product, from host arrays to a host array",
  targets: [
    { claim: "share of the run in kernels", of: IN_KERNELS, api: "cuda" },
    { claim: AT_ONCE, of: AT_ONCE, above: 0, api: "cuda" },
    { claim: "time, against PyTorch from ordinary tensors", of: BORROWED, over: PYTORCH, atMost: 0.65 },
    ...linearAlgebra(
      { claim: "time, against PyTorch from pinned tensors", of: BORROWED, over: PINNED, atMost: 0.5, api: "cuda" },
      { claim: "time, against PyTorch pipelined on three streams", of: BORROWED, over: `${PINNED} on three streams` },
    ),
    { claim: "time with copied arrays, against PyTorch from ordinary tensors", of: COPIED, over: PYTORCH },
    { claim: "time, against plain WebGPU", of: BORROWED, over: PLAIN_WEBGPU.product },
    { claim: "speed of window 2, against window 1", of: withWindow(1), over: withWindow(2) },
    { claim: "speed of window 3, against window 1", of: withWindow(1), over: withWindow(3) },
    { claim: "speed of window 4, against window 1", of: withWindow(1), over: withWindow(4) },
    { claim: "99% of the caller's event loop delays", of: DELAY, below: 5 },
  ],
  async run(bench) {
    const problem = largeProduct(bench);
    const [gpu] = bench.machine.gpus;
    await bench.withRuntime(BORROWED, {}, async (runtime) => {
      const trial = problem.on(runtime);
      await bench.time(BORROWED, trial);
      if (gpu !== undefined && bench.wants(IN_KERNELS, AT_ONCE)) await measureOverlap(bench, runtime, trial, gpu.id);
      await bench.profile(`${problem.side}² matrix product`, runtime, trial);
      if (bench.wants(DELAY)) await measureEventLoop(bench, trial);
      if (!bench.wants(COPIED)) return;
      const ordinary = { a: problem.a.slice(), b: problem.b.slice(), c: problem.c.slice() };
      await bench.time(COPIED, problem.on(runtime, ordinary), { mostRepeats: 5 });
    });
    for (const window of [1, 2, 3, 4]) {
      if (gpu === undefined || !bench.wants(withWindow(window))) continue;
      await bench.timeOn(withWindow(window), { window, workers: 0 }, (runtime) => problem.on(runtime));
    }
    await bench.sweep(BORROWED, (runtime) => problem.on(runtime));
    await runPyTorch(bench, "product", problem.side, { mostRepeats: 5 });
    await runPlainWebGpu(bench, "product", problem.side, { mostRepeats: 1 });
  },
};
