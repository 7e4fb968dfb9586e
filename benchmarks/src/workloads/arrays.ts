import type { GpuApi } from "@millrace/library";
import { checksOf, trialOf } from "../data/arrays/call.js";
import { drawCalls } from "../data/arrays/draw.js";
import { APIS, COLUMNS, ratioOf, reportRatios, timeOf } from "../harness/against-pytorch.js";
import { withGpuApi } from "../harness/gpu-apis.js";
import { perTask } from "../harness/trial.js";
import { standardKernels, type Workload } from "../harness/workload.js";
import { runPyTorch } from "../peers/external.js";

/** The most that each kernel may take, against PyTorch. */
const BOUNDS = {
  "array.map": 1.3,
  "array.reduce": 1.3,
  "array.transpose": 1.3,
  "array.softmax": 1.3,
  "array.layerNorm": 1.3,
  "array.scan": 3,
  "array.sort": 3,
  "array.topk": 3,
  "signal.convolve": 3,
  "signal.fft": 3,
  "sparse.matmul": 3,
};
const KERNELS = Object.keys(BOUNDS);

const worstOf = (api: GpuApi, kernel: string): string => ratioOf(api, `worst of ${kernel}`);

export const arrays: Workload = {
  name: "arrays",
  summary: "the standard kernels on resident f32 data of several shapes, through each GPU API",
  needsGpu: true,
  columns: COLUMNS,
  targets: standardKernels(
    ...Object.entries(BOUNDS).flatMap(([kernel, atMost]) => [
      {
        claim: `time of ${kernel} against PyTorch, worst shape`,
        of: worstOf("cuda", kernel),
        atMost,
        api: "cuda" as const,
      },
      { claim: `time of ${kernel} through WebGPU against PyTorch, worst shape`, of: worstOf("webgpu", kernel) },
    ]),
  ),
  async run(bench) {
    const { seed } = bench.settings;
    const [size, calls] = [bench.gpuSize(2 ** 26, 2 ** 10), bench.gpuSize(20, 1)];
    const isWanted = (api: GpuApi, kernel: string): boolean => bench.wants(worstOf(api, kernel));
    const drawn = drawCalls(seed, size).filter(({ kernel }) => APIS.some((api) => isWanted(api, kernel.name)));
    const chosen = [...new Map(drawn.map((call) => [call.name, { call, checks: checksOf(call) }])).values()];
    bench.note(
      `About ${size} values, in shapes drawn from seed ${seed}. A time is that of one call among ${calls} in a row.`,
    );
    const cases = chosen.map(({ call: { name, kernel, inputs, shape, params, peer } }) => ({
      name,
      kernel: kernel.name,
      inputs,
      shape,
      calls,
      ...params,
      ...peer,
    }));
    await runPyTorch(bench, "arrays", cases, { scale: perTask(1), everyFigure: true });
    for (const api of APIS.filter((each) => KERNELS.some((kernel) => isWanted(each, kernel)))) {
      await withGpuApi(bench, api, {}, async (runtime) => {
        for (const { call, checks } of chosen.filter((each) => isWanted(api, each.call.kernel.name))) {
          const [figure, trial] = [timeOf(api, call.name), trialOf(runtime, call, checks, calls)];
          await bench.part(figure, () => bench.time(figure, trial, { scale: perTask(calls) }));
          trial.dispose();
        }
      });
      for (const kernel of KERNELS.filter((each) => isWanted(api, each))) {
        const ratios = reportRatios(
          bench,
          api,
          chosen.flatMap(({ call }) => (call.kernel.name === kernel ? call.name : [])),
        );
        if (ratios) bench.value(worstOf(api, kernel), "×", Math.max(...ratios));
      }
    }
  },
};
