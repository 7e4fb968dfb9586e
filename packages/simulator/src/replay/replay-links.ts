import { getOrInsert } from "@millrace/base";
import { hostOf, type Space, type Topology, type Transfer } from "@millrace/memory";
import { Resource, type Timeline } from "../timeline.js";
import type { VirtualExecutor } from "../virtual-executor.js";
import { channelOf, type Ends, type LinkTimes } from "./link-times.js";
import type { SpaceModel } from "./recorded-machine.js";
import type { Scenario } from "./scenario.js";

/** A GPU, and for how long each byte that it sends or receives holds up its kernels. */
export interface StagingGpu {
  readonly executor: VirtualExecutor;
  readonly msPerByte: number;
}

/** What the links use of a replay's machine. The maps are by space. */
export interface LinkedMachine {
  readonly timeline: Timeline;
  readonly topology: Topology;
  readonly models: ReadonlyMap<Space, SpaceModel>;
  readonly gpus: ReadonlyMap<Space, StagingGpu>;
  noteBusyUntil(time: number): void;
}

/** All the links of a replay's machine, which take the times that a recording measured. */
export class ReplayLinks {
  readonly #channels = new Map<string, Resource>();
  /** By ends and size. */
  readonly #transferCounts = new Map<string, number>();

  constructor(
    private readonly machine: LinkedMachine,
    private readonly times: LinkTimes,
    private readonly scenario: Pick<Scenario, "linkTime" | "isWarm">,
  ) {}

  /** For how long a transfer holds its channel. For `earlier`, see `LinkTimes.ms`. */
  ms(from: Space, to: Space, isFill: boolean, bytes: number, earlier?: number): number {
    const { topology, gpus } = this.machine;
    const { isWarm, linkTime } = this.scenario;
    // A fill of a GPU's memory is slow only while that is first allocated.
    if (isWarm && isFill && gpus.has(to)) return 0;
    const isNetwork = hostOf(from, topology) !== hostOf(to, topology);
    const [{ nominal }] = topology.route(from, to);
    const ms = this.times.ms(this.#endsOf(from, to, isFill), bytes, nominal, isNetwork, isWarm ? undefined : earlier);
    return from === to || isFill ? ms : linkTime * ms;
  }

  readonly start = (transfer: Transfer): void => {
    const { machine } = this;
    const { timeline } = machine;
    const { source, target, bytes } = transfer;
    const [from, to, isFill] = [source.space, target.space, source.region.store.kind === "fill"];
    const kind = `${from.index} ${to.index} ${isFill} ${bytes}`;
    const earlier = this.#transferCounts.get(kind) ?? 0;
    this.#transferCounts.set(kind, earlier + 1);
    const { beforeMs, afterMs } = this.times.latencyOf(this.#endsOf(from, to, isFill));
    const startedAt = timeline.now;
    const endsAt = this.#channelFor(from, to).use(startedAt + beforeMs, this.ms(from, to, isFill, bytes, earlier));
    // A run's span may begin with a fill, as part of a task's fetch, but never ends with one.
    machine.noteBusyUntil(isFill ? 0 : endsAt);
    const [sender, receiver] = [from, to].map((space) => machine.gpus.get(space));
    const stage = ({ executor, msPerByte }: StagingGpu): number =>
      executor.lanes[0].queue.use(timeline.now, isFill ? 0 : this.scenario.linkTime * msPerByte * bytes);
    if (sender) stage(sender);
    // A GPU starts a kernel behind its upload without asking the core, so the report of an upload delays nothing.
    timeline.at(receiver ? endsAt : endsAt + afterMs, () => {
      transfer.finish(undefined, startedAt, endsAt);
      if (receiver) stage(receiver);
      receiver?.executor.noteArrival();
    });
  };

  #endsOf(from: Space, to: Space, isFill: boolean): Ends {
    const [source, target] = [from, to].map((space) => (this.machine.models.get(space) as SpaceModel).original);
    return { from: source, to: target, isFill };
  }

  #channelFor(from: Space, to: Space): Resource {
    const hostId = (space: Space): string => hostOf(space, this.machine.topology).id;
    const name = channelOf(from, to, hostId, ({ id }) => id);
    return getOrInsert(this.#channels, name, () => new Resource());
  }
}
