import { formatBytes } from "@millrace/base";
import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { sum } from "d3-array";
import { randomFloats, sharedFloats } from "../data/random.js";
import { Samples } from "../data/samples.js";
import type { Bench } from "../harness/bench.js";
import { expectEqual, rate, type Scale, timeOnce } from "../harness/trial.js";
import type { Target, Workload } from "../harness/workload.js";
import { runPlainWebGpu, runPyTorch } from "../peers/external.js";
import { PLAIN_WEBGPU } from "../peers/webgpu-names.js";

const BUFFERS = 8;
const DIRECTIONS = ["upload", "download"];

const negate = defineKernel({
  name: "negate",
  buffers: { x: { access: "read", type: "f32" }, y: { access: "write", type: "f32" } },
  gpu: { each: "y", wgsl: "y[i] = -x[i];" },
});

function firstPass(direction: string): string {
  return `${direction}, first pass`;
}

/** On CUDA an array is staged on its first pass and registered during its second, so the warm passes follow those. */
function reportPasses(bench: Bench, name: string, [first, second, ...warm]: readonly number[], scale: Scale): void {
  bench.times(name, [first, ...warm], { scale });
  bench.value(firstPass(name), scale.unit, scale.fromMs(first));
  bench.value(`${name}, second pass`, scale.unit, scale.fromMs(second));
}

async function timeBothWays(bench: Bench, runtime: Runtime, length: number): Promise<void> {
  const sources = Array.from({ length: BUFFERS }, (_, seed) => randomFloats(length, seed));
  const targets = sources.map(() => sharedFloats(length).fill(Number.NaN));
  const samples = sources.map((source) => new Samples("y", { length, count: 64 }, (index) => -source[index], 0));
  const bytes = sum(sources, (source) => source.byteLength);
  let results: TaskBuffer<"f32">[] = [];

  const upload = async (): Promise<void> => {
    results = targets.map((data) => runtime.buffer({ data, borrow: true }));
    for (const [place, data] of sources.entries()) {
      const x = runtime.buffer({ data, borrow: true });
      runtime.submit(negate, { x, y: results[place] }, {}, { on: "gpu0" });
      x.dispose();
    }
    await runtime.wait();
  };
  const download = (): Promise<unknown> =>
    Promise.all(results.map((y, place) => runtime.read(y, { into: targets[place] })));
  const timeMoving = (counter: "bytesIn" | "bytesOut", run: () => Promise<unknown>): Promise<number> => {
    const moved = (): number => sum(runtime.stats().devices, (device) => (device.kind === "gpu" ? device[counter] : 0));
    const before = moved();
    return timeOnce({ run, check: () => expectEqual(moved() - before, bytes, `${counter} while it was timed`) });
  };

  const [uploads, downloads]: number[][] = [[], []];
  for (let pass = 0; pass < 2 + bench.repeats(); pass++) {
    samples.forEach((expected, place) => expected.invalidate(targets[place]));
    uploads.push(await timeMoving("bytesIn", upload));
    downloads.push(await timeMoving("bytesOut", download));
    samples.forEach((expected, place) => expected.check(targets[place]));
    for (const y of results) y.dispose();
    await runtime.wait();
  }
  reportPasses(bench, "upload", uploads, rate(bytes, "GB/s"));
  reportPasses(bench, "download", downloads, rate(bytes, "GB/s"));
}

export const transfer: Workload = {
  name: "transfer",
  summary: "large buffers to a GPU and back",
  needsGpu: true,
  targets: [
    ...DIRECTIONS.map((direction): Target => ({
      claim: `${direction} speed, against PyTorch's pinned tensors`,
      of: direction,
      over: `PyTorch, pinned ${direction}`,
      atLeast: 0.9,
      api: "cuda",
    })),
    ...DIRECTIONS.map((direction) => ({
      claim: `speed of an array's first ${direction}, against PyTorch's ordinary tensors`,
      of: firstPass(direction),
      over: `PyTorch, ordinary ${direction}`,
    })),
    { claim: "upload", of: "upload", atLeast: 18 },
    { claim: "download", of: "download", atLeast: 18 },
    { claim: "upload speed, against plain WebGPU", of: "upload", over: PLAIN_WEBGPU.upload },
    { claim: "download speed, against plain WebGPU", of: "download", over: PLAIN_WEBGPU.download },
  ],
  async run(bench) {
    const bytes = bench.gpuSize(128 * 2 ** 20, 2 ** 20);
    bench.note(
      `${BUFFERS} borrowed arrays of ${formatBytes(bytes)}; PyTorch moves as many, and plain WebGPU one. ` +
        "The upload's time includes a kernel that reads every element.",
    );
    await bench.withRuntime("Millrace", {}, (runtime) => timeBothWays(bench, runtime, bytes / 4));
    await runPlainWebGpu(bench, "transfer", bytes, { scale: rate(bytes, "GB/s"), mostRepeats: 3 });
    await runPyTorch(bench, "upload-and-download", bytes, { scale: rate(BUFFERS * bytes, "GB/s") });
  },
};
