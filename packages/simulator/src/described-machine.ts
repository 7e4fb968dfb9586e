import { cpuRefusal, cpuTraits } from "@millrace/devices";
import { LinkGraph, type Space } from "@millrace/memory";
import type { Executor, Job, ScheduledJob } from "@millrace/scheduler";
import { describedCard } from "./described-card.js";
import { DescribedCosts } from "./described-costs.js";
import { DescribedGpu } from "./described-gpu.js";
import { DescribedHost } from "./described-host.js";
import { type FullGpu, type FullMachine, gpusOf } from "./machine-description.js";
import { Timeline } from "./timeline.js";
import { VirtualExecutor, type VirtualSpec } from "./virtual-executor.js";
import { virtualLabel, type VirtualMachine } from "./virtual-machine.js";

/** The machine of a description: one host, its GPUs and its CPU workers. */
export class DescribedMachine implements VirtualMachine {
  readonly timeline = new Timeline();
  readonly topology: LinkGraph;
  readonly executors: Executor[] = [];
  readonly trueCosts: DescribedCosts;
  readonly #host: DescribedHost;

  constructor(description: FullMachine) {
    const { timeline, executors } = this;
    const host = (this.#host = new DescribedHost(description.host, timeline));
    const topology = (this.topology = new LinkGraph(host));
    const runMs = (job: Job): number => this.trueCosts.runMs((job as ScheduledJob).task, (job as ScheduledJob).device);
    const gpuBySpace = new Map<Space, FullGpu>();
    for (const gpu of gpusOf(description)) {
      const parts = [`gpu${executors.length}`, gpu, { topology, host, timeline }, runMs] as const;
      const executor = gpu.api === "cuda" ? describedCard(...parts) : new DescribedGpu(...parts).executor;
      executors.push(executor);
      gpuBySpace.set(executor.space, gpu);
    }
    const label = virtualLabel("cpu", "cpu", description.cpu.name);
    const cpu: VirtualSpec = {
      label,
      space: topology.programHost.memory,
      traits: cpuTraits(description.cpu.workers),
      refusal: (program, operands) => cpuRefusal(label, program, operands),
      runMs,
    };
    executors.push(new VirtualExecutor(cpu, timeline));
    this.trueCosts = new DescribedCosts(description, topology, gpuBySpace);
  }

  get bytesMoved(): number {
    return this.#host.bytesMoved;
  }
}
