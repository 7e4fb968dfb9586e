import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Bench, TimeOptions } from "../harness/bench.js";

/** One line of a peer's standard output: the times of a cold run and its warm runs, or why it cannot run here. */
export type PeerLine =
  | { readonly name: string; readonly ms: readonly number[] }
  | { readonly version: string }
  | { readonly absent: string };

/** A peer must end before the harness stops the process that waits for it, or it would be left running. */
const DEADLINE_MARGIN_MS = 1000;

interface PeerCommand {
  readonly peer: string;
  readonly file: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}

/** What the command printed, or undefined if it is not installed. */
export async function runCommand(bench: Bench, { peer, file, args, env }: PeerCommand): Promise<string | undefined> {
  const timeout = Math.max(1, bench.run.deadline - Date.now() - DEADLINE_MARGIN_MS);
  try {
    const options = { env: { ...process.env, ...env }, timeout, killSignal: "SIGKILL" } as const;
    const { stdout, stderr } = await promisify(execFile)(file, args, options);
    return `${stdout}\n${stderr}`;
  } catch (cause) {
    const { code, killed } = cause as { code?: unknown; killed?: boolean };
    if (code !== "ENOENT") throw killed ? new Error("stopped at the time limit", { cause }) : cause;
    bench.send({ kind: "absent", value: `${peer} (there is no ${file})` });
    return undefined;
  }
}

async function runPeer(bench: Bench, command: PeerCommand, options: TimeOptions): Promise<void> {
  const { wanted } = bench.run;
  // A figure that needs a peer has the peer's name in its own.
  if (!bench.settings.peers || wanted?.every((name) => !name.includes(command.peer))) return;
  await bench.part(command.peer, async () => {
    const args = [...command.args, String(bench.repeats(options.mostRepeats))];
    const output = (await runCommand(bench, { ...command, args })) ?? "";
    // GPU drivers may print to the same streams, so only the lines that look like JSON are results.
    for (const text of output.split("\n").filter((line) => line.startsWith('{"'))) {
      const line = JSON.parse(text) as PeerLine;
      if ("absent" in line) bench.send({ kind: "absent", value: `${command.peer} (${line.absent})` });
      else if ("version" in line) bench.note(`${command.peer} ${line.version}.`);
      else bench.times(line.name, line.ms, { ...options, peer: true });
    }
  });
}

function python(bench: Bench, peer: string, script: string, args: readonly string[], everyFigure = false): PeerCommand {
  const path = fileURLToPath(new URL(`../../peers/${script}`, import.meta.url));
  const env = { WANTED_FIGURES: JSON.stringify(everyFigure ? null : (bench.run.wanted ?? null)) };
  return { peer, file: bench.settings.python, args: ["-B", path, ...args], env };
}

interface PyTorchOptions extends TimeOptions {
  /** For targets that are worked out from all of the peer's figures, and so name none of them. */
  readonly everyFigure?: boolean;
}

/** `size` is a number, or JSON that describes the work. */
export function runPyTorch(
  bench: Bench,
  work: "product" | "resident-product" | "cholesky" | "upload-and-download" | "tiny-tasks" | "reductions" | "shapes",
  size: number | string,
  options: PyTorchOptions = {},
): Promise<void> {
  return runPeer(
    bench,
    python(bench, "PyTorch", "with_pytorch.py", [work, String(size)], options.everyFigure),
    options,
  );
}

export function runNumPy(bench: Bench, side: number, options: TimeOptions): Promise<void> {
  return runPeer(bench, python(bench, "NumPy", "with_numpy.py", [String(side)]), options);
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
