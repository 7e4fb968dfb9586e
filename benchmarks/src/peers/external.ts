import { fileURLToPath } from "node:url";
import type { Bench, TimeOptions } from "../harness/bench.js";
import { jsonLinesOf, type Program, runProgram } from "../harness/programs.js";

/** One line of a peer's standard output. `ms` are the times of a cold run and its warm runs. */
export type PeerLine =
  | { readonly name: string; readonly ms: readonly number[] }
  | { readonly name: string; readonly ratio: number }
  | { readonly version: string }
  | { readonly absent: string };

interface PeerCommand extends Program {
  readonly peer: string;
}

interface PeerOptions extends TimeOptions {
  /** Whether each run is a process of its own. */
  readonly processEach?: boolean;
  /** For a peer that cannot tell from the targets which of its figures they need. */
  readonly everyFigure?: boolean;
}

/** What the command printed, or undefined if it is not installed. */
export async function runCommand(bench: Bench, command: PeerCommand): Promise<string | undefined> {
  try {
    return await runProgram(bench, command);
  } catch (error) {
    if ((error as { code?: unknown }).code !== "ENOENT") throw error;
    bench.send({ kind: "absent", value: `${command.peer} (there is no ${command.file})` });
    return undefined;
  }
}

/** A peer's last argument is the number of warm runs to make. */
async function runPeer(bench: Bench, command: PeerCommand, options: PeerOptions): Promise<void> {
  const { wanted } = bench.run;
  // A figure that needs a peer has the peer's name in its own.
  if (!bench.settings.peers || wanted?.every((name) => !name.includes(command.peer))) return;
  const repeats = bench.repeats(options.mostRepeats);
  const args = [...command.args, String(options.processEach ? 0 : repeats)];
  const env = { WANTED_FIGURES: JSON.stringify(options.everyFigure ? null : (wanted ?? null)) };
  await bench.part(command.peer, async () => {
    const times = new Map<string, number[]>();
    for (let run = 0; run <= (options.processEach ? repeats : 0); run++) {
      for (const line of jsonLinesOf<PeerLine>((await runCommand(bench, { ...command, args, env })) ?? "")) {
        if ("absent" in line) return bench.send({ kind: "absent", value: `${command.peer} (${line.absent})` });
        if ("version" in line) bench.note(`${command.peer} ${line.version}.`);
        else if ("ratio" in line) bench.report({ name: line.name, unit: "×", samples: [line.ratio], peer: true });
        else times.set(line.name, [...(times.get(line.name) ?? []), ...line.ms]);
      }
    }
    for (const [name, ms] of times) bench.times(name, ms, { ...options, peer: true });
  });
}

function python(bench: Bench, peer: string, script: string, args: readonly string[]): PeerCommand {
  const path = fileURLToPath(new URL(`../../peers/${script}`, import.meta.url));
  return { peer, file: bench.settings.python, args: ["-B", path, ...args] };
}

type PyTorchWork =
  | "product"
  | "resident-product"
  | "shapes"
  | "cholesky"
  | "lu"
  | "upload-and-download"
  | "tiny-tasks"
  | "reductions"
  | "arrays"
  | "transformer"
  | "link";

/** `size` is a number, or a description of the work. */
export function runPyTorch(
  bench: Bench,
  work: PyTorchWork,
  size: number | object,
  options: PeerOptions = {},
): Promise<void> {
  return runPeer(bench, python(bench, "PyTorch", "with_pytorch.py", [work, JSON.stringify(size)]), options);
}

/** Multiplies a.npy and b.npy of this folder. */
export function runPyTorchScript(bench: Bench, folder: string, options: TimeOptions): Promise<void> {
  return runPeer(bench, python(bench, "PyTorch", "pytorch_script.py", [folder]), { ...options, processEach: true });
}

export function runNumPy(bench: Bench, side: number, options: TimeOptions): Promise<void> {
  return runPeer(bench, python(bench, "NumPy", "with_numpy.py", [String(side)]), options);
}

export function runDask(bench: Bench, tasks: number, options: TimeOptions): Promise<void> {
  return runPeer(bench, python(bench, "Dask", "with_dask.py", [String(tasks)]), options);
}

/**
 * Runs the plain WebGPU peer on the first GPU. It gets its own process, because a misuse of Dawn aborts the process.
 */
export async function runPlainWebGpu(
  bench: Bench,
  work: "product" | "transfer" | "tiny-tasks",
  size: number,
  options: TimeOptions,
): Promise<void> {
  const [gpu] = bench.machine.gpus;
  if (gpu === undefined) return bench.send({ kind: "absent", value: "plain WebGPU (there is no GPU)" });
  const args = [fileURLToPath(new URL("./webgpu-main.js", import.meta.url)), gpu.name, work, String(size)];
  return runPeer(bench, { peer: "plain WebGPU", file: process.execPath, args }, options);
}
