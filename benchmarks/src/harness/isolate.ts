import { fork } from "node:child_process";
import { once } from "node:events";
import type { Request } from "./child.js";

const KEPT_OUTPUT = 2000;

/**
 * Serves a request in a child process, so that its memory use, a crash or a hang cannot affect other workloads.
 * Resolves with what went wrong, if anything did.
 */
export async function isolate<Message>(
  request: Request,
  timeLimitSeconds: number,
  onMessage: (message: Message) => void,
): Promise<string | undefined> {
  const child = fork(new URL("./child.js", import.meta.url), { execArgv: ["--expose-gc"], silent: true });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => (output = (output + text).slice(-KEPT_OUTPUT)));
  }
  child.on("message", (message) => onMessage(message as Message));
  // A failed send is ignored: it means that the child has ended, which is reported below.
  child.send(request, () => {});
  const timer = setTimeout(() => child.kill("SIGKILL"), timeLimitSeconds * 1000);
  const [status, signal] = await once(child, "close").finally(() => clearTimeout(timer));
  if (child.killed) return `stopped at the time limit of ${timeLimitSeconds} s`;
  if (status !== 0) return `its process ended with ${signal ?? `status ${status}`}\n${output}`.trim();
  return undefined;
}
