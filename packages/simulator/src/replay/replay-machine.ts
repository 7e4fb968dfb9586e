import { type Host, hostOf, type Link, LinkGraph, type Space, type SpaceSpec } from "@millrace/memory";
import { type Device, type Job, routeMs, type ScheduledJob, type Task } from "@millrace/scheduler";
import { KnownCosts } from "../known-costs.js";
import { Timeline } from "../timeline.js";
import { VirtualExecutor, type VirtualSpec } from "../virtual-executor.js";
import { virtualDisk, virtualSpace } from "../virtual-machine.js";
import { type DeviceModel, type HostModel, hardwareOf, type SpaceModel } from "./recorded-machine.js";
import { type LinkedMachine, ReplayLinks, type StagingGpu } from "./replay-links.js";
import type { RecordedRun, Scenario } from "./scenario.js";

/** The virtual machine of one replay, and the cost model that its policy is given. */
export class ReplayMachine extends KnownCosts implements LinkedMachine {
  readonly timeline = new Timeline();
  readonly topology: LinkGraph;
  readonly executors: VirtualExecutor[] = [];
  /** From the first kernel or transfer to the end of the last. */
  readonly extent = { startedAt: Infinity, endedAt: 0 };
  readonly models = new Map<Space, SpaceModel>();
  readonly gpus = new Map<Space, StagingGpu>();
  readonly #links: ReplayLinks;
  /** By device index. */
  readonly #devices: { readonly model: DeviceModel; readonly hardware: string }[] = [];

  constructor(
    private readonly run: RecordedRun,
    private readonly scenario: Scenario,
  ) {
    super();
    const { hosts } = scenario;
    this.#links = new ReplayLinks(this, run.linkTimes, scenario);
    const specs = hosts.map(({ memory, disk }) => ({
      memory: specOf(memory),
      disk: { ...virtualDisk(disk.id), budget: disk.budget },
      copy: this.#links.start,
    }));
    const topology = (this.topology = new LinkGraph(specs[0]));
    const built = specs.map((spec, at) => (at === 0 ? topology.programHost : topology.addHost(spec)));
    for (const [at, host] of hosts.entries()) this.#addDevices(host, built[at]);
    for (const [sender, { memory: from }] of built.entries()) {
      for (const [receiver, { memory: to }] of built.entries()) {
        // Each agent's memory has the speed of the network to it, and the program's host has none.
        const { nominal } = hosts[receiver === 0 ? sender : receiver].memory;
        if (from !== to) topology.connect({ from, to, nominal, start: this.#links.start });
      }
    }
  }

  /**
   * The space that stands for a recorded one. A memory that a change has enlarged stands for its disk too, since nothing
   * would have spilled before the recording.
   */
  spaceFor(index: number): Space {
    const { topology } = this;
    const space = topology.spaces.find((each) => this.models.get(each)?.original === index) as Space;
    const memory = hostOf(space, topology);
    return space.traits.isFiles && this.models.get(memory)?.isEnlarged ? memory : space;
  }

  runMs({ work, params: [position] }: Task, { index }: Device): number {
    const size = this.run.tasks[position as number]?.job?.size;
    return this.#speedUp(work.name, this.run.jobTimes.usualMs(work.name, size, this.#devices[index].hardware));
  }

  override launchMs({ index }: Device): number {
    return this.#devices[index].model.traits.launchMs;
  }

  transferMs(bytes: number, from: Space, to: Space): number {
    return from === to ? 0 : routeMs(this.topology.route(from, to), bytes, this);
  }

  linkMs({ from, to }: Link, bytes: number): number {
    return this.#links.ms(from, to, false, bytes);
  }

  #addDevices({ memory, disk, cpu, gpus }: HostModel, host: Host): void {
    const { topology } = this;
    this.models.set(host.memory, memory).set(host.disk, disk);
    const spaces = gpus.map((gpu) => {
      const space = topology.addDeviceMemory(specOf(gpu.memory), host, {
        nominal: gpu.memory.nominal,
        start: this.#links.start,
      });
      this.models.set(space, gpu.memory);
      this.#addDevice(gpu, space);
      return space;
    });
    for (const [receiver, { peers, memory: own }] of gpus.entries()) {
      for (const [sender, other] of gpus.entries()) {
        if (!peers.includes(other.memory.original)) continue;
        topology.connect({
          from: spaces[sender],
          to: spaces[receiver],
          nominal: own.nominal,
          start: this.#links.start,
        });
      }
    }
    this.#addDevice(cpu, host.memory);
  }

  #addDevice(model: DeviceModel, space: Space): void {
    const { jobTimes, tasks } = this.run;
    const { label, traits, addedWorkers = 0 } = model;
    const [hardware, times] = [hardwareOf(label), jobTimes.on(model)];
    const warmKernels = Array.from({ length: traits.lanes }, () => new Set<string>());
    const warmUpMs = (kernel: string, lane: number): number => {
      const warm = warmKernels[lane];
      if (this.scenario.isWarm || warm.has(kernel)) return 0;
      const startMs = warm.size === 0 ? addedWorkers * (times.workerStartMs ?? 0) : 0;
      warm.add(kernel);
      return Math.max(0, (times.warmUpMs.get(kernel) ?? 0) + startMs);
    };
    const runMs = (job: Job): number => {
      const { task, device, lane, options } = job as ScheduledJob;
      const { name } = task.work;
      const own = jobTimes.timeOf(tasks[task.params[0] as number], hardware);
      const ownMs = own ? own.stallMs + this.#speedUp(name, own.kernelMs) : this.runMs(task, device);
      return warmUpMs(name, lane?.index ?? 0) + (options.joins ? 0 : times.launchMs) + ownMs;
    };
    const spec: VirtualSpec = {
      label,
      space,
      traits: { ...traits, launchMs: times.roundTripMs },
      refusal: ({ name }) => (jobTimes.mayRunOn(name, hardware) ? undefined : `${label.id} never ran it`),
      runMs,
      hasSeats: true,
      reportsLaunches: true,
      onScheduled: (_job, endsAt) => this.noteBusyUntil(endsAt),
    };
    const executor = new VirtualExecutor(spec, this.timeline);
    this.executors.push(executor);
    this.#devices.push({ model, hardware });
    if (traits.awaitsInputs) this.gpus.set(space, { executor, msPerByte: times.msPerByte });
  }

  #speedUp(kernel: string, ms: number): number {
    return kernel === this.scenario.fasterKernel ? ms / 2 : ms;
  }

  noteBusyUntil(time: number): void {
    const { extent, timeline } = this;
    extent.startedAt = Math.min(extent.startedAt, timeline.now);
    extent.endedAt = Math.max(extent.endedAt, time);
  }
}

function specOf({ id, budget, sizeFor }: SpaceModel): SpaceSpec {
  const spec = virtualSpace(id, budget);
  return { ...spec, pool: { ...spec.pool, sizeFor } };
}
