// The entry point of a child process that runs one workload, or describes the system, and ends.
import { once } from "node:events";
import { WORKLOADS } from "../workloads/index.js";
import { Bench, type WorkloadRun } from "./bench.js";
import { describeSystem } from "./system-info.js";
import type { Sweeps } from "./settings.js";

export type Request = { readonly run: WorkloadRun } | { readonly describe: Sweeps };

function send(message: object): void {
  process.send?.(message);
}

process.on("disconnect", () => process.exit(1));
const [request] = (await once(process, "message")) as [Request];
if ("describe" in request) {
  send(await describeSystem(request.describe));
} else {
  const bench = new Bench(request.run, send);
  const workload = WORKLOADS.find(({ name }) => name === request.run.workload);
  await bench.part(request.run.workload, async () => workload?.run(bench));
}
process.channel?.unref();
