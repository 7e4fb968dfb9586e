import { fileURLToPath } from "node:url";
import { messageOf } from "@millrace/base";
import { quantile } from "d3-array";
import { emptyTasks, OUTPUTS } from "../data/empty-tasks.js";
import { largeProduct, Product } from "../data/product.js";
import { jsonLinesOf, runProgram } from "../harness/programs.js";
import { expectEqual, perTask, rate, timeOnce } from "../harness/trial.js";
import { cluster, type Workload } from "../harness/workload.js";
import { runDask } from "../peers/external.js";
import { driverOf, ONE_WORKER, startCluster, withProcesses } from "./agents.js";
import type { LinkPlan, LinkTimes } from "./link-main.js";
import { type Namespace, Network } from "./namespaces.js";

const TWO_AGENTS = ["a", "b"].map((name) => ({ name, flags: ONE_WORKER }));
const PATTERNS = ["independent", "chained"] as const;

export const clusterTasks: Workload = {
  name: "cluster-tasks",
  summary: "the time for each empty task on two agents",
  targets: cluster(
    ...PATTERNS.map((pattern) => ({
      claim: `time, ${pattern}, against Dask distributed`,
      of: pattern,
      over: `Dask, ${pattern}`,
      atMost: 0.05,
    })),
  ),
  async run(bench) {
    const [tasks, daskTasks] = [bench.size(50_000, 1000), bench.size(2000, 50)];
    bench.note(
      `${tasks} tasks with three buffers each, on two agents of one worker on loopback, behind a driver with no device. ` +
        `Independent ones update one of ${OUTPUTS} buffers. Dask gets ${daskTasks} tasks as one graph, on two workers of one thread.`,
    );
    await withProcesses(bench, "two agents", async (processes) => {
      const driver = driverOf(await startCluster(bench, processes, TWO_AGENTS), 2);
      for (const pattern of PATTERNS) {
        await bench.withRuntime(pattern, driver, async (runtime) => {
          await bench.time(pattern, emptyTasks(runtime, pattern, tasks), { scale: perTask(tasks) });
          const { devices, tasks: counts } = runtime.stats();
          const busiest = Math.max(...devices.map((device) => device.tasks));
          bench.value(`${pattern}, the busier agent's share`, "%", (100 * busiest) / counts.done);
        });
      }
    });
    await runDask(bench, daskTasks, { scale: perTask(daskTasks), mostRepeats: 3 });
  },
};

const [TILES, RAW, ROUND_TRIP] = ["tiles", "a raw socket", "an empty task's round trip meanwhile, 99th percentile"];

export const clusterLink: Workload = {
  name: "cluster-link",
  summary: "tiles between two agents, on a link that is limited to 1 Gbit/s",
  targets: cluster(
    { claim: "speed, against a raw socket", of: TILES, over: RAW, atLeast: 0.9 },
    { claim: "99% of control round trips meanwhile", of: ROUND_TRIP, below: 20 },
  ),
  run: (bench) =>
    withProcesses(bench, "a limited link", async (processes) => {
      const network = await Network.open(processes).catch(messageOf);
      if (typeof network === "string") return bench.send({ kind: "absent", value: `network namespaces (${network})` });
      const [a, b] = [await network.addMachine("1gbit"), await network.addMachine("1gbit")];
      const sizes = { tiles: bench.size(32, 4), tileBytes: bench.size(2 ** 23, 2 ** 20), repeats: bench.repeats(3) };
      bench.note(
        `${sizes.tiles} tiles of ${sizes.tileBytes / 2 ** 20} MiB. The agents and the driver are in three network namespaces. ` +
          "tc's tbf limits each agent's cable, which carries its commands too.",
      );
      const script = fileURLToPath(new URL("./link-main.js", import.meta.url));
      const commandOf = ({ prefix }: Namespace, role: string, address: string): string[] =>
        prefix.concat(process.execPath, script, role, JSON.stringify({ ...sizes, address } satisfies LinkPlan));
      const measure = async ([file, ...args]: string[]): Promise<LinkTimes> =>
        jsonLinesOf<LinkTimes>(await runProgram(bench, { file, args }))[0];
      const scale = rate(sizes.tiles * sizes.tileBytes, "GB/s");

      const [, raw] = await processes.start(commandOf(a, "serveRaw", a.address), /listening on (\S+)\n/);
      bench.times(RAW, (await measure(commandOf(b, "fetchRaw", raw))).ms, { scale, peer: true });
      const agents = [a, b].map((on, at) => ({ ...TWO_AGENTS[at], on }));
      const server = await startCluster(bench, processes, agents, network.hub);
      const { ms, roundTripsMs = [] } = await measure(commandOf(network.hub, "drive", server));
      bench.times(TILES, ms, { scale });
      for (const [name, share] of [
        [ROUND_TRIP, 0.99],
        ["the same, median", 0.5],
        ["the same, longest", 1],
      ] as const)
        bench.value(name, "ms", quantile(roundTripsMs, share) ?? NaN);
    }),
};

const [SPREAD, TOGETHER] = ["two agents of one worker", "one runtime with two workers"];
const SMALLER = ", at half the side";

export const clusterProduct: Workload = {
  name: "cluster-product",
  summary: "a product on the CPUs of two agents, from the driver's arrays back to one",
  targets: cluster(
    { claim: "speed, against one runtime with two workers", of: SPREAD, over: TOGETHER, atLeast: 0.8 },
    { claim: `the same${SMALLER}`, of: SPREAD + SMALLER, over: TOGETHER + SMALLER },
  ),
  run: (bench) =>
    withProcesses(bench, SPREAD, async (processes) => {
      const side = bench.side(bench.size(6144, 256));
      bench.note(
        `${side}² f32. The agents are on loopback, behind a driver with no device. The two kinds of run take turns.`,
      );
      const server = await startCluster(bench, processes, TWO_AGENTS);
      const runtimes = [await bench.open(driverOf(server, 2)), await bench.open({ gpus: "none", workers: 2 })];
      for (const [ending, share] of [
        ["", 1],
        [SMALLER, 0.5],
      ] as const) {
        const problem = new Product(Math.ceil(side * share), bench.settings.tile);
        const times: number[][] = [[], []];
        for (let run = 0; run <= bench.repeats(3); run++)
          for (const [at, runtime] of runtimes.entries()) times[at].push(await timeOnce(problem.on(runtime)));
        const scale = rate(problem.operations, "GFLOP/s");
        for (const [at, name] of [SPREAD, TOGETHER].entries()) bench.times(name + ending, times[at], { scale });
      }
      await Promise.all(runtimes.map((runtime) => runtime.close()));
    }),
};

const [REMOTE, LOCAL] = ["on an agent's GPU", "on the runtime's own GPU"];

export const clusterGpu: Workload = {
  name: "cluster-gpu",
  summary: "the large product on an agent's GPU, behind a driver with no device",
  needsGpu: true,
  targets: cluster(
    { claim: "time, with a checked result", of: REMOTE },
    { claim: "time, against the same GPU without an agent", of: REMOTE, over: LOCAL },
  ),
  run: (bench) =>
    withProcesses(bench, REMOTE, async (processes) => {
      const problem = largeProduct(bench);
      const { gpus = "auto", gpuApi = "auto" } = bench.options;
      const flags = ["--gpus", String(gpus), "--gpu-api", gpuApi, "--workers", "0"];
      const server = await startCluster(bench, processes, [{ name: "a", flags }]);
      await bench.withRuntime(REMOTE, driverOf(server, 1), async (runtime) => {
        await bench.time(REMOTE, problem.on(runtime), { mostRepeats: 3 });
        await bench.profile(REMOTE, runtime, problem.on(runtime));
        const { tasks, devices } = runtime.stats();
        const onGpus = devices.filter(({ kind }) => kind === "gpu").reduce((sum, device) => sum + device.tasks, 0);
        expectEqual(onGpus, tasks.done, "the count of tasks on the agent's GPUs");
      });
      await bench.timeOn(LOCAL, { workers: 0 }, (runtime) => problem.on(runtime), { mostRepeats: 3 });
    }),
};
