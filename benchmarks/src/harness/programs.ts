import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Bench } from "./bench.js";

/** A program must end before the harness stops the process that waits for it, or it would be left running. */
const DEADLINE_MARGIN_MS = 1000;

export interface Program {
  readonly file: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}

/** What the program printed. Rejects if it fails, or outlasts the workload's time limit. */
export async function runProgram(bench: Bench, { file, args, env }: Program): Promise<string> {
  const timeout = Math.max(1, bench.run.deadline - Date.now() - DEADLINE_MARGIN_MS);
  try {
    const options = { env: { ...process.env, ...env }, timeout, killSignal: "SIGKILL" } as const;
    const { stdout, stderr } = await promisify(execFile)(file, args, options);
    return `${stdout}\n${stderr}`;
  } catch (cause) {
    throw (cause as { killed?: boolean }).killed ? new Error("stopped at the time limit", { cause }) : cause;
  }
}

/** GPU drivers may print to the same streams, so only the lines that look like JSON are results. */
export function jsonLinesOf<Line>(output: string): Line[] {
  return output.split("\n").flatMap((line) => (line.startsWith('{"') ? [JSON.parse(line) as Line] : []));
}
