import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { RuntimeOptions } from "@millrace/library";
import { largeProduct, type Product, tileParams } from "../data/product.js";
import type { Bench } from "../harness/bench.js";
import { runProgram } from "../harness/programs.js";
import { linearAlgebra, type Workload } from "../harness/workload.js";
import { runPyTorchScript } from "../peers/external.js";

const COMMAND = "millrace run, the whole process";
const MOST_REPEATS = 3;

/** Writes a.npy, b.npy and the graph that multiplies them, and gives the graph's path. */
async function writeInputs(bench: Bench, { a, b, side, tile }: Product): Promise<string> {
  const { scratch } = bench.run;
  const shape = [side, side];
  await using runtime = await bench.open({ gpus: "none", workers: 1 });
  for (const [name, data] of Object.entries({ a, b })) {
    await runtime.save(runtime.buffer({ data, shape, borrow: true }), join(scratch, `${name}.npy`));
  }
  const graph = {
    version: 1,
    buffers: { a: { file: "a.npy" }, b: { file: "b.npy" }, c: { shape } },
    tasks: [{ kernel: "linalg.matmul", buffers: { a: "a", b: "b", c: "c" }, params: tileParams(tile) }],
    outputs: ["c"],
  };
  const path = join(scratch, "graph.json");
  await writeFile(path, JSON.stringify(graph));
  return path;
}

/** Reads only the sampled entries. The values of an .npy file are its last bytes. */
function checkOutput(path: string, { c, samples }: Product): void {
  const file = openSync(path, "r");
  const start = fstatSync(file).size - c.byteLength;
  const value = new Float32Array(1);
  try {
    samples.checkEach((index) => {
      readSync(file, value, 0, value.byteLength, start + index * value.byteLength);
      return value[0];
    });
  } finally {
    closeSync(file);
  }
}

function flagsOf(options: RuntimeOptions): string[] {
  return Object.entries(options).map(
    ([name, value]) => `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}=${String(value)}`,
  );
}

export const commandLine: Workload = {
  name: "command-line",
  summary: "millrace run on the large product, from two .npy files to a third",
  targets: linearAlgebra({
    claim: "time of the whole process, against a PyTorch script's after its import",
    of: COMMAND,
    over: "PyTorch, after its import",
    atMost: 0.45,
    api: "cuda",
  }),
  async run(bench) {
    const { scratch } = bench.run;
    const problem = largeProduct(bench);
    const graph = await writeInputs(bench, problem);
    const [out, costs] = [join(scratch, "out"), join(scratch, "costs.json")];
    const args = [bench.settings.millrace, "run", graph, "--out", out, "--costs", costs, ...flagsOf(bench.options)];
    bench.note(`Each run is a process. The files are in ${dirname(scratch)}, which TMPDIR chooses.`);
    const trial = {
      prepare: (): Promise<void> => rm(out, { recursive: true, force: true }),
      run: (): Promise<string> => runProgram(bench, { file: process.execPath, args }),
      check: (): void => checkOutput(join(out, "c.npy"), problem),
    };
    await bench.part(COMMAND, () => bench.time(COMMAND, trial, { mostRepeats: MOST_REPEATS }));
    await trial.prepare();
    await runPyTorchScript(bench, scratch, { mostRepeats: MOST_REPEATS });
  },
};
