import { hostOf, type LinkSpeed, type Pool, type Space, type Topology } from "@millrace/memory";
import type { Device, DeviceLabel, Traits } from "@millrace/scheduler";

// The machine of a recorded run, as plain data that a change can be applied to. A part's `original` is the index of the
// recorded space or device whose measured times it has: its own, unless a change has added it.

export interface SpaceModel {
  readonly id: string;
  readonly original: number;
  readonly budget: number;
  /** Set if a change has raised the budget. */
  readonly isEnlarged?: boolean;
  readonly sizeFor: Pool["sizeFor"];
  /** Of the link that leads to it: from its host, or for an agent's memory from the program's. */
  readonly nominal: LinkSpeed;
}

export interface DeviceModel {
  readonly original: number;
  readonly label: DeviceLabel;
  readonly traits: Traits;
  /** How many more workers it has than the recorded one. It may be negative. */
  readonly addedWorkers?: number;
}

export interface GpuModel extends DeviceModel {
  readonly memory: SpaceModel;
  /** The recorded spaces from which it has a direct link. */
  readonly peers: readonly number[];
}

export interface HostModel {
  readonly memory: SpaceModel;
  readonly disk: SpaceModel;
  readonly cpu: DeviceModel;
  readonly gpus: readonly GpuModel[];
}

/** The program's host comes first. */
export function hostsOf(devices: readonly Device[], topology: Topology): HostModel[] {
  const spaceModel = (space: Space, from: Space): SpaceModel => ({
    id: space.id,
    original: space.index,
    budget: space.budget,
    sizeFor: (bytes, isExact) => space.pool.sizeFor(bytes, isExact),
    nominal: topology.route(from, space)[0].nominal,
  });
  const gpus = devices.filter(({ space }) => !space.traits.isAddressable);
  const cpus = devices.filter(({ space }) => space.traits.isAddressable);
  return cpus.map((cpu) => ({
    memory: spaceModel(cpu.space, topology.programHost.memory),
    disk: spaceModel(topology.spillTargets(cpu.space)[0], cpu.space),
    cpu: deviceModel(cpu),
    gpus: gpus
      .filter(({ space }) => hostOf(space, topology) === cpu.space)
      .map((gpu) => ({
        ...deviceModel(gpu),
        memory: spaceModel(gpu.space, cpu.space),
        peers: gpus.flatMap(({ space }) =>
          space !== gpu.space && topology.route(space, gpu.space).length === 1 ? space.index : [],
        ),
      })),
  }));
}

function deviceModel({ index, label, traits }: Device): DeviceModel {
  return { original: index, label, traits };
}

export function devicesOf(hosts: readonly HostModel[]): DeviceModel[] {
  return hosts.flatMap(({ gpus, cpu }) => [...gpus, cpu]);
}

export function spacesOf({ memory, disk, gpus }: HostModel): SpaceModel[] {
  return [memory, disk, ...gpus.map((gpu) => gpu.memory)];
}

/** Devices of the same hardware take the same time over a task. */
export function hardwareOf({ kind, name, api }: DeviceLabel): string {
  return `${kind} ${api} ${name}`;
}
