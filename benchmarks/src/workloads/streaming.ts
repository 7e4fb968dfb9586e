import { defineKernel, type Runtime, type SpaceStats } from "@millrace/library";
import { sum } from "d3-array";
import { expectEqual, timeOnce, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const PIPELINE = "the whole stream";
const HITS = "pool hits";
const BINS = 256;
const DISTINCT_FRAMES = 8;
const OPTIONS = { maxPending: 48 };

function decodeFrame({ frame }: { frame: Uint32Array }, { seed }: { seed: number }): void {
  let state = seed;
  for (let i = 0; i < frame.length; i++) {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    frame[i] = state >>> 24;
  }
}

function smoothFrame({ frame, smoothed }: { frame: Uint32Array; smoothed: Uint32Array }): void {
  for (let i = 0; i < frame.length; i++) smoothed[i] = (frame[i] + frame[(i + 1) % frame.length]) >>> 1;
}

function countValues({ smoothed, bins }: { smoothed: Uint32Array; bins: Uint32Array }): void {
  for (let i = 0; i < smoothed.length; i++) bins[smoothed[i]]++;
}

const decode = defineKernel({
  name: "decode",
  buffers: { frame: { access: "write", type: "u32" } },
  params: { seed: "u32" },
  cpu: decodeFrame,
});

const smooth = defineKernel({
  name: "smooth",
  buffers: { frame: { access: "read", type: "u32" }, smoothed: { access: "write", type: "u32" } },
  cpu: smoothFrame,
  gpu: { each: "frame", wgsl: "smoothed[i] = (frame[i] + frame[(i + 1u) % arrayLength(&frame)]) >> 1u;" },
});

const count = defineKernel({
  name: "count",
  buffers: { smoothed: { access: "read", type: "u32" }, bins: { access: "accumulate", type: "u32" } },
  cpu: countValues,
  gpu: { each: "smoothed", wgsl: "accumulate_bins(smoothed[i], 1u);" },
});

function expectedBins(frames: number, length: number): Uint32Array {
  const arrays = { frame: new Uint32Array(length), smoothed: new Uint32Array(length), bins: new Uint32Array(BINS) };
  for (let seed = 0; seed < DISTINCT_FRAMES; seed++) {
    decodeFrame(arrays, { seed });
    smoothFrame(arrays);
    countValues(arrays);
  }
  return arrays.bins.map((total) => (total * frames) / DISTINCT_FRAMES);
}

async function stream(runtime: Runtime, frames: number, length: number): Promise<Uint32Array> {
  const on = runtime.devices.some(({ kind, lastResort }) => kind === "gpu" && !lastResort) ? "gpu" : "cpu";
  const bins = runtime.buffer({ type: "u32", shape: [BINS] });
  for (let place = 0; place < frames; place++) {
    await runtime.ready();
    const frame = runtime.buffer({ type: "u32", shape: [length] });
    const smoothed = runtime.buffer({ type: "u32", shape: [length] });
    runtime.submit(decode, { frame }, { seed: place % DISTINCT_FRAMES });
    runtime.submit(smooth, { frame, smoothed }, {}, { on });
    runtime.submit(count, { smoothed, bins });
    frame.dispose();
    smoothed.dispose();
  }
  return runtime.read(bins).finally(() => bins.dispose());
}

function allocations(runtime: Runtime): Pick<SpaceStats, "hits" | "misses"> {
  const spaces = runtime.stats().devices.map(({ memory }) => memory);
  return { hits: sum(spaces, ({ hits }) => hits), misses: sum(spaces, ({ misses }) => misses) };
}

export const streaming: Workload = {
  name: "streaming",
  summary: "frames decoded on the CPU, filtered on the GPU and counted into a histogram",
  targets: [{ claim: "pool hits in a steady loop", of: HITS, atLeast: 99 }],
  async run(bench) {
    const frames = bench.size(512, 32);
    const length = bench.hasHardwareGpu ? bench.size(2 ** 20, 4096) : 4096;
    const expected = expectedBins(frames, length);
    bench.note(`${frames} frames of ${length} values, each in new buffers. Hits are of all spaces, in one more run.`);
    const trialOn = (runtime: Runtime): Trial => {
      let bins: Uint32Array = new Uint32Array(BINS);
      return {
        run: async () => (bins = await stream(runtime, frames, length)),
        check: () => expected.forEach((total, bin) => expectEqual(bins[bin], total, `bins[${bin}]`)),
      };
    };
    // Decoding needs a worker, whatever the other workloads are given.
    const options = bench.settings.sweeps.workers?.includes(0) ? { ...OPTIONS, workers: 1 } : OPTIONS;
    if (options !== OPTIONS) bench.note("On one worker throughout, since decoding cannot do without.");
    await bench.withRuntime(PIPELINE, options, async (runtime) => {
      await bench.time(PIPELINE, trialOn(runtime));
      const before = allocations(runtime);
      await timeOnce(trialOn(runtime));
      const after = allocations(runtime);
      const hits = after.hits - before.hits;
      bench.value(HITS, "%", (100 * hits) / (hits + after.misses - before.misses));
    });
    await bench.sweep(PIPELINE, trialOn, options);
  },
};
