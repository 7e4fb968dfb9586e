// The entry of a process that does one job for the harness and ends.
import { once } from "node:events";
import { WORKLOADS } from "../workloads/index.js";
import { Bench, type Job } from "./bench.js";
import { describeMachine } from "./machine.js";
import type { Sweeps } from "./settings.js";

export type Request = { readonly job: Job } | { readonly describe: Sweeps };

function send(message: object): void {
  process.send?.(message);
}

process.on("disconnect", () => process.exit(1));
const [request] = (await once(process, "message")) as [Request];
if ("describe" in request) {
  send(await describeMachine(request.describe));
} else {
  const bench = new Bench(request.job, send);
  const workload = WORKLOADS.find(({ name }) => name === request.job.workload);
  await bench.part(request.job.workload, async () => workload?.run(bench));
}
process.channel?.unref();
