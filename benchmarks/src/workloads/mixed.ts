import { defineKernel, type Runtime } from "@millrace/library";
import { samplePlaces } from "../data/random.js";
import { expectEqual, type Trial } from "../harness/trial.js";
import type { Workload } from "../harness/workload.js";

const BOTH = "GPU and CPU";
const GPU = "GPU alone";
const CPU = "CPU alone";

/** Puts every element through `rounds` steps of xorshift, each of which needs the one before. */
function scramble({ values }: { values: Uint32Array }, { seed, rounds }: { seed: number; rounds: number }): void {
  for (let i = 0; i < values.length; i++) {
    let bits = seed + i;
    for (let round = 0; round < rounds; round++) {
      bits ^= bits << 13;
      bits ^= bits >>> 17;
      bits ^= bits << 5;
    }
    values[i] = bits;
  }
}

const [serial, wide] = ["serial", "wide"].map((name) =>
  defineKernel({
    name,
    buffers: { values: { access: "write", type: "u32" } },
    params: { seed: "u32", rounds: "u32" },
    cpu: scramble,
    gpu: {
      each: "values",
      wgsl: `
        var bits = params.seed + i;
        for (var round = 0u; round < params.rounds; round++) {
          bits ^= bits << 13u;
          bits ^= bits >> 17u;
          bits ^= bits << 5u;
        }
        values[i] = bits;`,
    },
  }),
);

interface TaskSpec {
  readonly kernel: typeof serial;
  readonly length: number;
  readonly params: { readonly seed: number; readonly rounds: number };
}

function expectedEntries({ length, params }: TaskSpec): [index: number, value: number][] {
  return [...new Set(samplePlaces(length, 4))].map((index) => {
    const values = new Uint32Array(1);
    scramble({ values }, { ...params, seed: params.seed + index });
    return [index, values[0]];
  });
}

function trialOf(runtime: Runtime, specs: readonly TaskSpec[], expected: readonly [number, number][][]): Trial {
  let results: Uint32Array[] = [];
  const runTask = ({ kernel, length, params }: TaskSpec): Promise<Uint32Array> => {
    const values = runtime.buffer({ type: "u32", shape: [length] });
    runtime.submit(kernel, { values }, params);
    return runtime.read(values).finally(() => values.dispose());
  };
  return {
    run: async () => (results = await Promise.all(specs.map(runTask))),
    check: () => {
      for (const [task, entries] of expected.entries()) {
        for (const [index, value] of entries)
          expectEqual(results[task][index], value, `task ${task}'s values[${index}]`);
      }
    },
  };
}

export const mixed: Workload = {
  name: "mixed",
  summary: "a graph of serial and wide tasks, each of which can run anywhere",
  needsGpu: true,
  targets: [
    { claim: "time, against the GPU alone", of: BOTH, over: GPU, below: 1 },
    { claim: "time, against the CPU alone", of: BOTH, over: CPU, below: 1 },
  ],
  async run(bench) {
    const pairs = bench.gpuSize(48, 8);
    const [serialRounds, wideLength, wideRounds] = [bench.gpuSize(500_000, 20_000), bench.gpuSize(65_536, 1024), 512];
    const specs = Array.from({ length: pairs }, (_, pair): TaskSpec[] => [
      { kernel: serial, length: 1, params: { seed: pair + 1, rounds: serialRounds } },
      { kernel: wide, length: wideLength, params: { seed: pair * wideLength + 1, rounds: wideRounds } },
    ]).flat();
    const expected = specs.map(expectedEntries);
    bench.note(
      `${pairs} tasks of ${serialRounds} dependent steps on one element, between ${pairs} tasks of ${wideRounds} ` +
        `steps on each of ${wideLength}. Nothing tells the scheduler which is which.`,
    );
    const trialOn = (runtime: Runtime): Trial => trialOf(runtime, specs, expected);
    await bench.timeOn(BOTH, {}, trialOn);
    await bench.timeOn(GPU, { workers: 0 }, trialOn, { mostRepeats: 3 });
    await bench.timeOn(CPU, { gpus: "none" }, trialOn, { mostRepeats: 3 });
  },
};
