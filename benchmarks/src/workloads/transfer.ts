import { formatBytes } from "@millrace/base";
import { defineKernel, type Runtime, type TaskBuffer } from "@millrace/library";
import { sum } from "d3-array";
import { randomFloats, sharedFloats } from "../data/random.js";
import { Samples } from "../data/samples.js";
import type { Bench } from "../harness/bench.js";
import { expectEqual, rate } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";
import { runPlainWebGpu, runPyTorch } from "../peers/external.js";
import { PLAIN_WEBGPU } from "../peers/webgpu-names.js";

const BUFFERS = 8;

const negate = defineKernel({
  name: "negate",
  buffers: { x: { access: "read", type: "f32" }, y: { access: "write", type: "f32" } },
  gpu: { each: "y", wgsl: "y[i] = -x[i];" },
});

async function timeBothWays(bench: Bench, runtime: Runtime, length: number): Promise<void> {
  const sources = Array.from({ length: BUFFERS }, (_, seed) => randomFloats(length, seed));
  const targets = sources.map(() => sharedFloats(length).fill(Number.NaN));
  const samples = sources.map((source) => new Samples("y", { length, count: 64 }, (index) => -source[index], 0));
  const bytes = sum(sources, (source) => source.byteLength);
  const downloaded = (): number =>
    sum(runtime.stats().devices, (device) => (device.kind === "gpu" ? device.bytesOut : 0));
  let results: TaskBuffer<"f32">[] = [];
  let downloadedBefore = 0;

  const invalidate = (): void => samples.forEach((expected, place) => expected.invalidate(targets[place]));
  const upload = async (): Promise<void> => {
    results = targets.map((data) => runtime.buffer({ data, borrow: true }));
    for (const [place, data] of sources.entries()) {
      const x = runtime.buffer({ data, borrow: true });
      runtime.submit(negate, { x, y: results[place] }, {}, { on: "gpu0" });
      x.dispose();
    }
    await runtime.wait();
  };
  const download = async (): Promise<unknown> => {
    downloadedBefore = downloaded();
    return Promise.all(results.map((y, place) => runtime.read(y, { into: targets[place] })));
  };
  const check = (): void => {
    samples.forEach((expected, place) => expected.check(targets[place]));
    expectEqual(downloaded() - downloadedBefore, bytes, "the count of bytes moved while the download was timed");
    for (const y of results) y.dispose();
  };

  const scale = rate(bytes, "GB/s");
  await bench.time("upload", { prepare: invalidate, run: upload, check: () => download().then(check) }, { scale });
  await bench.time("download", { prepare: () => upload().then(invalidate), run: download, check }, { scale });
}

export const transfer: Workload = {
  name: "transfer",
  summary: "large buffers to a GPU and back",
  needsGpu: true,
  targets: [
    { claim: "upload", of: "upload", atLeast: 18 },
    { claim: "download", of: "download", atLeast: 18 },
    { claim: "upload speed, against plain WebGPU", of: "upload", over: PLAIN_WEBGPU.upload },
    { claim: "download speed, against plain WebGPU", of: "download", over: PLAIN_WEBGPU.download },
  ],
  async run(bench) {
    const bytes = bench.gpuSize(128 * 2 ** 20, 2 ** 20);
    bench.note(
      `${BUFFERS} borrowed arrays of ${formatBytes(bytes)}; the peers move one. ` +
        "The upload's time includes a kernel that reads every element.",
    );
    await bench.withRuntime("Millrace", { workers: 0 }, (runtime) => timeBothWays(bench, runtime, bytes / 4));
    await runPlainWebGpu(bench, "transfer", bytes, { scale: rate(bytes, "GB/s"), mostRepeats: 3 });
    await runPyTorch(bench, "upload-and-download", bytes, { scale: rate(bytes, "GB/s") });
  },
};
