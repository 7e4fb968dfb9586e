import { type ChildProcess, fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { MillraceError } from "@millrace/base";
import type { AccessOptions } from "../access.js";

/** An agent that has not ended this long after it was told to is frozen. */
const EXIT_MS = 2000;

export interface LocalCluster {
  readonly access: AccessOptions;
  /** Resolves once all its processes have ended. */
  close(): Promise<void>;
}

/**
 * Starts a NATS server and some agents on loopback. `agentEntry` is run for each of `agents`, and is sent it together with
 * the access options. It answers with a `result` or an `error`, and must exit when it is disconnected.
 */
export async function startLocalCluster(agentEntry: URL, agents: readonly object[]): Promise<LocalCluster> {
  const children: { readonly child: ChildProcess; readonly exited: Promise<unknown> }[] = [];

  /** What a child needs is sent to it, because its arguments could be read by every user of the machine. */
  async function start(entry: URL, message: object): Promise<unknown> {
    // Detached, it does not get the terminal's Ctrl-C, after which the driver still waits for running tasks.
    const child = fork(entry, { execArgv: [], detached: true, stdio: ["ignore", "ignore", "inherit", "ipc"] });
    const exited = once(child, "exit");
    children.push({ child, exited });
    child.send(message);
    const [answer] = await Promise.race([
      once(child, "message"),
      exited.then(() => [{ error: "a process has ended" }]),
    ]);
    if (answer.error) throw new MillraceError("CLUSTER_FAILED", `cannot start a local cluster: ${answer.error}`);
    child.unref();
    child.channel?.unref();
    return answer.result;
  }

  async function close(): Promise<void> {
    for (const { child } of children) {
      child.ref();
      if (child.connected) child.disconnect();
    }
    // The first child is the server's keeper, which would leave the server behind if it were killed.
    const timer = setTimeout(() => children.slice(1).forEach(({ child }) => child.kill("SIGKILL")), EXIT_MS);
    await Promise.allSettled(children.map(({ exited }) => exited));
    clearTimeout(timer);
  }

  try {
    // Even on loopback, other users of the machine must not be able to send commands.
    const token = randomBytes(32).toString("hex");
    const servers = (await start(new URL("./server-keeper.js", import.meta.url), { token })) as string;
    const access = { servers, credentials: { token } };
    await Promise.all(agents.map((options) => start(agentEntry, { ...options, ...access })));
    return { access, close };
  } catch (error) {
    await close();
    throw error;
  }
}
