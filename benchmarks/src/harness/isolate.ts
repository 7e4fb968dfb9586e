import { fork } from "node:child_process";
import { once } from "node:events";
import type { Request } from "./child.js";

const KEPT_OUTPUT = 2000;

/**
 * Does a job in a process of its own, so that its memory, a crash or a hang touches no other. Resolves with what
 * went wrong, if anything did.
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
  // A child that is gone before it has the request is reported by how it ended.
  child.send(request, () => {});
  const timer = setTimeout(() => child.kill("SIGKILL"), timeLimitSeconds * 1000);
  const [status, signal] = await once(child, "close").finally(() => clearTimeout(timer));
  if (child.killed) return `stopped at the time limit of ${timeLimitSeconds} s`;
  if (status !== 0) return `its process ended with ${signal ?? `status ${status}`}\n${output}`.trim();
  return undefined;
}
