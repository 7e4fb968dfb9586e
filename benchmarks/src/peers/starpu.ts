import { delimiter, dirname, resolve } from "node:path";
import type { Bench } from "../harness/bench.js";
import { perTask } from "../harness/trial.js";
import { runCommand } from "./external.js";

export const STARPU = "StarPU, chained";

const DEBIAN_PROGRAM = `/usr/lib/${process.arch === "arm64" ? "aarch64" : "x86_64"}-linux-gnu/starpu/examples/tasks_overhead`;

/** StarPU's own benchmark on one worker: empty tasks that each read and write the same three buffers. */
export async function runStarPu(bench: Bench, tasks: number): Promise<void> {
  const file = resolve(bench.settings.starpu ?? DEBIAN_PROGRAM);
  const env = {
    LD_LIBRARY_PATH: [dirname(file), process.env.LD_LIBRARY_PATH].filter(Boolean).join(delimiter),
    STARPU_HOME: bench.run.scratch,
    STARPU_NCPU: "1",
    STARPU_NCUDA: "0",
    STARPU_NOPENCL: "0",
  };
  const times: number[] = [];
  for (let run = 0; run <= bench.repeats(); run++) {
    const output = await runCommand(bench, { peer: "StarPU", file, args: ["-i", String(tasks), "-b", "3"], env });
    if (output === undefined) return;
    const seconds = /^Total: ([\d.]+) secs/m.exec(output)?.[1];
    if (seconds === undefined) throw new Error(`${file} printed no total time: ${output.trim()}`);
    times.push(Number(seconds) * 1000);
  }
  bench.times(STARPU, times, { scale: perTask(tasks), peer: true });
}
