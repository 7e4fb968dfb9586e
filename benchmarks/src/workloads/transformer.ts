import { blockChecks, blockTrial } from "../data/arrays/transformer.js";
import { APIS, COLUMNS, ratioOf, reportRatios, timeOf } from "../harness/against-pytorch.js";
import { withGpuApi } from "../harness/gpu-apis.js";
import { perTask, timeRuns } from "../harness/trial.js";
import { standardKernels, type Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

const BLOCK = "a block";
const EARLY = "a block, while warming up";

export const transformer: Workload = {
  name: "transformer",
  summary: "a transformer block made of the standard kernels, with resident f32 weights, through each GPU API",
  needsGpu: true,
  columns: COLUMNS,
  targets: standardKernels(
    { claim: "time of a transformer block against PyTorch", of: ratioOf("cuda", BLOCK), atMost: 1.5, api: "cuda" },
    { claim: "time of a transformer block through WebGPU against PyTorch", of: ratioOf("webgpu", BLOCK) },
  ),
  async run(bench) {
    const size = { tokens: bench.gpuSize(512, 8), width: bench.gpuSize(768, 24), heads: 12 };
    const calls = bench.gpuSize(100, 2);
    // V8 takes about this many runs to optimise the runtime.
    const warmUps = bench.gpuSize(8, 0);
    const checks = blockChecks(size);
    bench.note(
      `${size.tokens} tokens, width ${size.width}, ${size.heads} heads. A time is that of one block among ${calls} in a row.`,
    );
    await runPyTorch(bench, "transformer", { ...size, calls, name: BLOCK }, { scale: perTask(1), everyFigure: true });
    for (const api of APIS.filter((each) => bench.wants(ratioOf(each, BLOCK)))) {
      await withGpuApi(bench, api, {}, async (runtime) => {
        const trial = blockTrial(runtime, size, checks, calls);
        if (warmUps > 0) bench.times(timeOf(api, EARLY), await timeRuns(trial, warmUps - 1), { scale: perTask(calls) });
        await bench.time(timeOf(api, BLOCK), trial, { scale: perTask(calls) });
      });
      reportRatios(bench, api, [BLOCK]);
    }
  },
};
