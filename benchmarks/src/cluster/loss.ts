import { defineKernel } from "@millrace/library";
import { expectEqual } from "../harness/trial.js";
import { cluster, type Workload } from "../harness/workload.js";
import { driverOf, ONE_WORKER, startCluster, withProcesses } from "./agents.js";

const [KILLED, FROZEN] = ["a killed agent, longest", "a frozen agent, longest"];

const tellProcessId = defineKernel({
  name: "tellProcessId",
  buffers: { id: { access: "write", type: "u32" } },
  cpu: ({ id }) => void id.fill(process.pid),
});

export const clusterLoss: Workload = {
  name: "cluster-loss",
  summary: "how soon a driver notices that an agent has been killed or frozen",
  targets: cluster(
    { claim: "time to notice a killed agent", of: KILLED, below: 1000 },
    { claim: "time to notice a frozen agent", of: FROZEN, below: 10_000 },
  ),
  async run(bench) {
    const agents = Array.from({ length: bench.repeats(3) }, (_, at) => ({ name: `a${at}`, flags: ONE_WORKER }));
    bench.note(`From the signal to the deviceLost event, for ${agents.length} idle agents on loopback, one at a time.`);
    for (const [name, signal] of [
      [KILLED, "SIGKILL"],
      [FROZEN, "SIGSTOP"],
    ] as const) {
      await withProcesses(bench, name, async (processes) => {
        const runtime = await bench.open(driverOf(await startCluster(bench, processes, agents), agents.length));
        const times: number[] = [];
        for (const { name: on } of agents) {
          const id = runtime.buffer({ type: "u32", shape: [1] });
          runtime.submit(tellProcessId, { id }, {}, { on });
          const [processId] = await runtime.read(id);
          const lost = new Promise((resolve) => runtime.on("deviceLost", resolve));
          const signalledAt = performance.now();
          process.kill(processId, signal);
          await lost;
          times.push(performance.now() - signalledAt);
          const { devices } = runtime.stats();
          expectEqual(devices.filter((device) => device.lost).length, times.length, "the count of lost devices");
        }
        bench.value(name, "ms", Math.max(...times));
        await runtime.close();
      });
    }
  },
};
