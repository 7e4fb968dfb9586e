import { type Host, hostOf, type Link, LinkGraph, type Space, type SpaceSpec, type Transfer } from "@millrace/memory";
import { type Device, type Job, routeMs, type ScheduledJob, type Task } from "@millrace/scheduler";
import { KnownCosts } from "../known-costs.js";
import { Resource, Timeline } from "../timeline.js";
import { VirtualExecutor, type VirtualSpec } from "../virtual-executor.js";
import { virtualDisk, virtualSpace } from "../virtual-machine.js";
import { channelOf, type Ends } from "./link-times.js";
import { type DeviceModel, type HostModel, makeOf, type SpaceModel } from "./recorded-machine.js";
import type { RecordedRun, Scenario } from "./scenario.js";

interface Gpu {
  readonly executor: VirtualExecutor;
  /** See `DeviceTimes`. */
  readonly msPerByte: number;
}

/** Virtual devices and links that take the times which a recording measured. */
export class ReplayMachine extends KnownCosts {
  readonly timeline = new Timeline();
  readonly topology: LinkGraph;
  readonly executors: VirtualExecutor[] = [];
  /** From the first kernel or transfer to the end of the last. */
  readonly extent = { startedAt: Infinity, endedAt: 0 };
  readonly #spaces = new Map<Space, SpaceModel>();
  /** By device index. */
  readonly #devices: { readonly model: DeviceModel; readonly make: string }[] = [];
  readonly #gpus = new Map<Space, Gpu>();
  /** By ends and size. */
  readonly #transferCounts = new Map<string, number>();
  readonly #channels = new Map<string, Resource>();

  constructor(
    private readonly run: RecordedRun,
    private readonly scenario: Scenario,
  ) {
    super();
    const { hosts } = scenario;
    const specs = hosts.map(({ memory, disk }) => ({
      memory: specOf(memory),
      disk: { ...virtualDisk(disk.id), budget: disk.budget },
      copy: this.#start,
    }));
    const topology = (this.topology = new LinkGraph(specs[0]));
    const built = specs.map((spec, at) => (at === 0 ? topology.programHost : topology.addHost(spec)));
    for (const [at, host] of hosts.entries()) this.#addDevices(host, built[at]);
    for (const [sender, { memory: from }] of built.entries()) {
      for (const [receiver, { memory: to }] of built.entries()) {
        const { nominal } = hosts[receiver || sender].memory;
        if (from !== to) topology.connect({ from, to, nominal, start: this.#start });
      }
    }
  }

  /** The space that stands for a recorded one. What had spilled before the recording would not have from a larger memory. */
  spaceLike(index: number): Space {
    const { topology } = this;
    const space = topology.spaces.find((each) => this.#spaces.get(each)?.like === index) as Space;
    const memory = hostOf(space, topology);
    return space.traits.isFiles && this.#spaces.get(memory)?.isEnlarged ? memory : space;
  }

  runMs({ work, params: [position] }: Task, { index }: Device): number {
    const size = this.run.tasks[position as number]?.job?.size;
    return this.#speedUp(work.name, this.run.jobTimes.usualMs(work.name, size, this.#devices[index].make));
  }

  override launchMs({ index }: Device): number {
    return this.#devices[index].model.traits.launchMs;
  }

  transferMs(bytes: number, from: Space, to: Space): number {
    return from === to ? 0 : routeMs(this.topology.route(from, to), bytes, this);
  }

  linkMs({ from, to }: Link, bytes: number): number {
    return this.#copyMs(from, to, false, bytes);
  }

  #addDevices({ memory, disk, cpu, gpus }: HostModel, host: Host): void {
    const { topology } = this;
    this.#spaces.set(host.memory, memory).set(host.disk, disk);
    const spaces = gpus.map((gpu) => {
      const space = topology.addDeviceMemory(specOf(gpu.memory), host, {
        nominal: gpu.memory.nominal,
        start: this.#start,
      });
      this.#spaces.set(space, gpu.memory);
      this.#addDevice(gpu, space);
      return space;
    });
    for (const [receiver, { peers, memory: own }] of gpus.entries()) {
      for (const [sender, other] of gpus.entries()) {
        if (!peers.includes(other.memory.like)) continue;
        topology.connect({ from: spaces[sender], to: spaces[receiver], nominal: own.nominal, start: this.#start });
      }
    }
    this.#addDevice(cpu, host.memory);
  }

  #addDevice(model: DeviceModel, space: Space): void {
    const { jobTimes, tasks } = this.run;
    const { label, traits, addedWorkers = 0 } = model;
    const [make, times] = [makeOf(label), jobTimes.on(model)];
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
      const own = jobTimes.timeOf(tasks[task.params[0] as number], make);
      const ownMs = own ? own.stallMs + this.#speedUp(name, own.kernelMs) : this.runMs(task, device);
      return warmUpMs(name, lane?.index ?? 0) + (options.joins ? 0 : times.launchMs) + ownMs;
    };
    const spec: VirtualSpec = {
      label,
      space,
      traits: { ...traits, launchMs: times.roundTripMs },
      refusal: ({ name }) => (jobTimes.mayRunOn(name, make) ? undefined : `${label.id} never ran it`),
      runMs,
      hasSeats: true,
      reportsLaunches: true,
      onScheduled: (_job, endsAt) => this.#noteBusyUntil(endsAt),
    };
    const executor = new VirtualExecutor(spec, this.timeline);
    this.executors.push(executor);
    this.#devices.push({ model, make });
    if (traits.awaitsInputs) this.#gpus.set(space, { executor, msPerByte: times.msPerByte });
  }

  #speedUp(kernel: string, ms: number): number {
    return kernel === this.scenario.fasterKernel ? ms / 2 : ms;
  }

  #noteBusyUntil(time: number): void {
    const { extent, timeline } = this;
    extent.startedAt = Math.min(extent.startedAt, timeline.now);
    extent.endedAt = Math.max(extent.endedAt, time);
  }

  #endsOf(from: Space, to: Space, isFill: boolean): Ends {
    const [source, target] = [from, to].map((space) => (this.#spaces.get(space) as SpaceModel).like);
    return { from: source, to: target, isFill };
  }

  #copyMs(from: Space, to: Space, isFill: boolean, bytes: number, earlier?: number): number {
    const { topology } = this;
    const isNetwork = hostOf(from, topology) !== hostOf(to, topology);
    const [{ nominal }] = topology.route(from, to);
    const { isWarm } = this.scenario;
    // A fill of a GPU's memory is slow only while that is first allocated.
    if (isWarm && isFill && this.#gpus.has(to)) return 0;
    const ms = this.run.linkTimes.ms(
      this.#endsOf(from, to, isFill),
      bytes,
      nominal,
      isNetwork,
      isWarm ? undefined : earlier,
    );
    return from === to || isFill ? ms : this.scenario.linkTime * ms;
  }

  #channelFor(from: Space, to: Space): Resource {
    const hostId = (space: Space): string => hostOf(space, this.topology).id;
    const name = channelOf(from, to, hostId, ({ id }) => id);
    return this.#channels.get(name) ?? (this.#channels.set(name, new Resource()).get(name) as Resource);
  }

  readonly #start = (transfer: Transfer): void => {
    const { timeline } = this;
    const { source, target, bytes } = transfer;
    const [from, to, isFill] = [source.space, target.space, source.region.store.kind === "fill"];
    const kind = `${from.index} ${to.index} ${isFill} ${bytes}`;
    const earlier = this.#transferCounts.get(kind) ?? 0;
    this.#transferCounts.set(kind, earlier + 1);
    const { beforeMs, afterMs } = this.run.linkTimes.latencyOf(this.#endsOf(from, to, isFill));
    const startedAt = timeline.now;
    const endsAt = this.#channelFor(from, to).use(startedAt + beforeMs, this.#copyMs(from, to, isFill, bytes, earlier));
    this.#noteBusyUntil(isFill ? 0 : endsAt);
    const [sender, receiver] = [from, to].map((space) => this.#gpus.get(space));
    const stage = ({ executor, msPerByte }: Gpu): number =>
      executor.lanes[0].queue.use(timeline.now, isFill ? 0 : this.scenario.linkTime * msPerByte * bytes);
    if (sender) stage(sender);
    // A GPU starts a kernel behind its upload without asking the core, so the report of an upload delays nothing.
    timeline.at(receiver ? endsAt : endsAt + afterMs, () => {
      transfer.finish(undefined, startedAt, endsAt);
      if (receiver) stage(receiver);
      receiver?.executor.noteArrival();
    });
  };
}

function specOf({ id, budget, sizeFor }: SpaceModel): SpaceSpec {
  const spec = virtualSpace(id, budget);
  return { ...spec, pool: { ...spec.pool, sizeFor } };
}
