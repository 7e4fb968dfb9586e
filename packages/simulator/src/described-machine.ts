import { cpuRefusal, cpuTraits } from "@millrace/devices";
import { type Host, LinkGraph } from "@millrace/memory";
import type { Executor, Job, ScheduledJob } from "@millrace/scheduler";
import { describedCard } from "./described-card.js";
import { DescribedCosts, type DescribedParts } from "./described-costs.js";
import { DescribedGpu } from "./described-gpu.js";
import { DescribedHost } from "./described-host.js";
import { DescribedNetwork } from "./described-network.js";
import { computersOf, type FullMachine, gpusOf, networkOf } from "./machine-description.js";
import { Timeline } from "./timeline.js";
import { VirtualExecutor, type VirtualSpec } from "./virtual-executor.js";
import { virtualLabel, type VirtualMachine } from "./virtual-machine.js";

/** The machine of a description: the program's host and any agents, each with its GPUs and its CPU workers. */
export class DescribedMachine implements VirtualMachine {
  readonly timeline = new Timeline();
  readonly topology: LinkGraph;
  readonly executors: Executor[] = [];
  readonly trueCosts: DescribedCosts;
  readonly #hosts: readonly DescribedHost[];
  readonly #network: DescribedNetwork;

  constructor(description: FullMachine) {
    const { timeline } = this;
    const network = networkOf(description);
    const hosts = (this.#hosts = computersOf(description).map(
      (computer) => new DescribedHost(computer, computer.agent === undefined ? 0 : network.latencyMs, timeline),
    ));
    const topology = (this.topology = new LinkGraph(hosts[0]));
    const parts: DescribedParts = { processors: [], gpuBySpace: new Map(), hostBySpace: new Map(), network };
    const memories = hosts.map((host, at) => {
      const spaces = at === 0 ? topology.programHost : topology.addHost(host);
      this.#addDevices(host, spaces, parts);
      return spaces.memory;
    });
    this.#network = new DescribedNetwork(network, timeline);
    for (const [sender, from] of memories.entries()) {
      for (const [receiver, to] of memories.entries())
        if (from !== to) topology.connect({ from, to, ...this.#network.link(hosts[sender], hosts[receiver]) });
    }
    this.trueCosts = new DescribedCosts(parts, topology);
  }

  get bytesMoved(): number {
    return this.#hosts.reduce((sum, { bytesMoved }) => sum + bytesMoved, this.#network.bytesMoved);
  }

  get networkBytes(): number | undefined {
    return this.#hosts.length > 1 ? this.#network.bytesMoved : undefined;
  }

  #addDevices(host: DescribedHost, spaces: Host, { processors, gpuBySpace, hostBySpace }: DescribedParts): void {
    const { timeline, topology, executors } = this;
    const { computer, roundTripMs } = host;
    const runMs = (job: Job): number => this.trueCosts.runMs((job as ScheduledJob).task, (job as ScheduledJob).device);
    hostBySpace.set(spaces.memory, host).set(spaces.disk, host);
    for (const [index, gpu] of gpusOf(computer).entries()) {
      const parts = [`gpu${index}`, gpu, { topology, host, spaces, timeline }, runMs] as const;
      const executor = gpu.api === "cuda" ? describedCard(...parts) : new DescribedGpu(...parts).executor;
      executors.push(executor);
      processors.push(gpu);
      gpuBySpace.set(executor.space, gpu);
      hostBySpace.set(executor.space, host);
    }
    const label = { ...virtualLabel("cpu", "cpu", computer.cpu.name), ...host.identify("cpu") };
    const traits = cpuTraits(computer.cpu.workers);
    const cpu: VirtualSpec = {
      label,
      space: spaces.memory,
      traits: { ...traits, launchMs: traits.launchMs + roundTripMs },
      refusal: (program, operands) => cpuRefusal(label, program, operands),
      runMs,
    };
    executors.push(new VirtualExecutor(cpu, timeline));
    processors.push(computer.cpu);
  }
}
