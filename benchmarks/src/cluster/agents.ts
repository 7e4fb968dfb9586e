import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { RuntimeOptions } from "@millrace/library";
import type { Bench } from "../harness/bench.js";
import type { Namespace } from "./namespaces.js";
import { Processes } from "./processes.js";

const LOOPBACK: Namespace = { address: "127.0.0.1", prefix: [] };

export const ONE_WORKER = ["--gpus", "none", "--workers", "1"];

export interface AgentPlan {
  readonly name: string;
  readonly flags: readonly string[];
  readonly on?: Namespace;
}

export function driverOf(servers: string, agents: number): RuntimeOptions {
  return { gpus: "none", workers: 0, cluster: { servers, agents } };
}

/** Runs a part of a workload that starts programs, and ends them afterwards. Without a NATS server it is passed over. */
export async function withProcesses(
  bench: Bench,
  name: string,
  body: (processes: Processes) => Promise<void>,
): Promise<void> {
  const processes = new Processes();
  const hasServer = await processes.start(["nats-server", "--version"], /\d+\.\d+\S*/).catch(() => undefined);
  if (!hasServer) return bench.send({ kind: "absent", value: "a cluster (there is no nats-server)" });
  bench.note(`nats-server ${hasServer[0]}, without TLS.`);
  await bench.part(name, () => body(processes)).finally(() => processes.stop());
}

/** Starts a server and agents, as a user would. Resolves with the server's address. */
export async function startCluster(
  bench: Bench,
  processes: Processes,
  agents: readonly AgentPlan[],
  hub = LOOPBACK,
): Promise<string> {
  const store = mkdtempSync(join(bench.run.scratch, "nats-"));
  const command = [...hub.prefix, "nats-server", "-js", "-sd", store, "-a", hub.address, "-p", "-1"];
  const [, server] = await processes.start(command, /client connections on (\S+)[^]*Server is ready/);
  const start = ({ name, flags, on = LOOPBACK }: AgentPlan): Promise<unknown> => {
    const place = ["--server", server, "--name", name, "--listen", on.address, "--insecure"];
    return processes.start(
      [...on.prefix, process.execPath, bench.settings.millrace, "agent", ...place, ...flags],
      /is ready/,
    );
  };
  await Promise.all(agents.map(start));
  return server;
}
