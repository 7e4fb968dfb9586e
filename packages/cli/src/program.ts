import { createRequire } from "node:module";
import { gpuApiOf, startCudaEarly } from "@millrace/devices/early";
import { Command, type Option } from "commander";
import { agentFlags, type ClusterFlags, clusterFlags, listingFlags, withCluster } from "./cluster-flags.js";
import type { RunFlags } from "./commands/run.js";
import { gpuApiFlag, graphFlags, jsonFlag, overrideFlags, runFlags, simulateFlags } from "./flags.js";
import { reserveStdout } from "./terminal/stdout.js";
import { plain } from "./terminal/text.js";

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };

function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  millrace ${line}`).join("\n")}`;
}

/**
 * The command's syntax and help. `finish` gets the exit status of the subcommand that ran. Each subcommand is loaded only
 * when it is chosen, so that a GPU can be opening meanwhile.
 */
export function createProgram(finish: (status: number) => void): Command {
  const program = new Command("millrace")
    .description("Runs task graphs on every GPU and CPU core of one machine or several.")
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(plain).join("\n")) })
    .showHelpAfterError("Add --help for the usage.")
    .addHelpText("after", examples("devices", "validate graph.json", "run graph.json --out results", "help run"))
    .addHelpText("after", "\nExit status: 0 success, 1 a task failed, 2 bad input or usage, 130 interrupted.");

  function add(syntax: string, summary: string, details: string, options: Option[], ...uses: string[]): Command {
    const command = program
      .command(syntax)
      .summary(summary)
      .description(`${summary[0].toUpperCase()}${summary.slice(1)}. ${details}`)
      .addHelpText("after", examples(...uses));
    for (const option of options) command.addOption(option);
    return command;
  }

  add(
    "run <graph>",
    "run a graph file",
    "This runs the code that the file names. Ctrl-C waits for running tasks; a second one exits at once.",
    [...runFlags(), ...clusterFlags()],
    "run graph.json",
    "run graph.json --input points=measured.npy --set k=8",
    "run graph.json --out results --report run.html",
    "run graph.json --gpus 0,1 --workers 0 --gpu-memory 4GiB --json",
    "run graph.json --cluster nats://127.0.0.1:4222 --agents 2",
  ).action(async (file, flags: Omit<RunFlags, "cluster"> & ClusterFlags) => {
    reserveStdout();
    // The driver's default is eight queues to each card, and it takes time to make and to destroy each. Millrace uses three.
    process.env.CUDA_DEVICE_MAX_CONNECTIONS ??= "4";
    if (flags.cluster === undefined) startCudaEarly(flags.gpus ?? "auto", gpuApiOf(flags.gpuApi));
    const { run } = await import("./commands/run.js");
    finish(await run(file, withCluster(flags)));
  });

  add(
    "validate <graph>",
    "report every mistake in a graph file",
    "It reads the array files to the end, and loads none of the graph's code.",
    [jsonFlag(), ...overrideFlags()],
    "validate graph.json",
    "validate graph.json --input points=measured.npy --set k=8",
  ).action(async (file, flags) => {
    const { validate } = await import("./commands/validate.js");
    finish(await validate(file, flags));
  });

  add(
    "graph <graph>",
    "print the inferred dependencies as DOT or Mermaid",
    "It loads none of the graph's code.",
    graphFlags(),
    "graph graph.json | dot -Tsvg > graph.svg",
    "graph graph.json --format mermaid",
  ).action(async (file, flags) => {
    const { graph } = await import("./commands/graph.js");
    finish(await graph(file, flags));
  });

  add(
    "simulate <file>",
    "predict a run on a described machine",
    "The file is a graph, or a WfFormat or DAGBench workflow. No code is loaded, and every figure is simulated.",
    simulateFlags(),
    "simulate graph.json --machine four-gpus.json --report simulated.html",
    "simulate workflow.json --policy heft --json",
  ).action(async (file, flags) => {
    const { simulate } = await import("./commands/simulate.js");
    finish(await simulate(file, flags));
  });

  add(
    "devices",
    "list the GPU adapters and the CPU",
    "The numbers are the indices that --gpus takes.",
    [gpuApiFlag(), jsonFlag(), ...listingFlags()],
    "devices",
    "devices --json",
    "devices --cluster nats://127.0.0.1:4222",
  ).action(async (flags) => {
    const { cluster } = withCluster(flags);
    if (cluster)
      return finish(await (await import("./commands/cluster-devices.js")).clusterDevices(cluster, flags.json));
    const { devices } = await import("./commands/devices.js");
    finish(await devices(flags));
  });

  add(
    "agent",
    "offer this machine's devices to runs on other machines",
    "Whoever can send commands to its NATS server runs code here, as this user. Credentials come from NATS_USER and" +
      " NATS_PASSWORD, NATS_TOKEN, or NATS_CREDS. SIGTERM or Ctrl-C makes it hand its work over and exit.",
    agentFlags(),
    "agent --name a",
    "agent --server tls://head:4222 --listen 0.0.0.0 --tls-ca ca.pem --tls-cert node.pem --tls-key node.key",
  ).action(async (flags) => {
    const { agent } = await import("./commands/agent.js");
    finish(await agent(flags));
  });

  // Listed for the help only: `main` hands its arguments over untouched.
  program.command("bench").summary("measure this machine");
  return program;
}
