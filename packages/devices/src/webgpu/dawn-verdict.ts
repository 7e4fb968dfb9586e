import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Failure, Program } from "@millrace/scheduler";

export type Verdict = Failure | "accepted";

const TIME_LIMIT_MS = 20_000;

/**
 * What WebGPU says of a program's shader, or undefined if Dawn does not load or does not answer. It needs no GPU. Dawn
 * is asked in a process of its own, because it aborts the process in which a thread that uses it is terminated.
 */
export function dawnVerdict(program: Program): Verdict | undefined {
  // A debugger's flags would make the process wait for a client.
  const NODE_OPTIONS = process.env.NODE_OPTIONS?.replaceAll(/--inspect\S*/g, "");
  try {
    const { stdout } = spawnSync(process.execPath, [fileURLToPath(new URL("./dawn-judge.js", import.meta.url))], {
      input: JSON.stringify({ ...program, cpu: undefined, cuda: undefined }),
      env: { ...process.env, NODE_OPTIONS, ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["pipe", "pipe", "ignore"],
      encoding: "utf8",
      timeout: TIME_LIMIT_MS,
      killSignal: "SIGKILL",
      windowsHide: true,
    });
    // Preloaded modules and Dawn itself may print other lines.
    const [, answer] = /^verdict (.*)$/m.exec(stdout) ?? [];
    return JSON.parse(answer) as Verdict;
  } catch {
    return undefined;
  }
}
