import { formatBytes } from "@millrace/base";
import type { Space } from "@millrace/memory";
import type { Core } from "@millrace/scheduler";
import { UNLIMITED } from "../virtual-machine.js";
import {
  type Baseline,
  busiest,
  countersOf,
  LEAST_GAIN,
  type Forecast,
  type Trial,
  usedDevices,
  usedGpus,
  worthwhile,
} from "./baseline.js";
import { type DeviceModel, devicesOf, type HostModel, type SpaceModel } from "./recorded-machine.js";
import type { Scenario } from "./scenario.js";

// Changes to the devices, the memories and the links. Each yields nothing where it cannot apply.

const MAX_WORKERS = 1024;
const MIB = 2 ** 20;

function withWorkers({ scenario }: Baseline, cpus: readonly DeviceModel[], lanes: number): Pick<Scenario, "hosts"> {
  const resized = (cpu: DeviceModel): DeviceModel => ({
    ...cpu,
    traits: { ...cpu.traits, lanes },
    addedWorkers: lanes - cpu.traits.lanes,
  });
  return {
    hosts: scenario.hosts.map((host) => (cpus.includes(host.cpu) ? { ...host, cpu: resized(host.cpu) } : host)),
  };
}

/** Tries twice and ten times as many workers, and as many as there are cores for. */
export function* moreWorkers(baseline: Baseline): Generator<Trial> {
  const { core, spareCores, leastMsOnCores, startUpMsPerWorker } = baseline;
  const used = usedDevices(baseline).filter(({ label }) => label.kind === "cpu");
  const cpu = busiest(used, (device) => countersOf(core, device).busyMs);
  if (!cpu) return;
  const { lanes } = cpu.traits;
  const isRemote = cpu.label.agent !== undefined;
  const cpus = isRemote ? used.filter(({ label }) => label.agent !== undefined) : [cpu];
  const steps = [2 * lanes, Math.min(isRemote ? Infinity : spareCores, 10 * lanes), 10 * lanes]
    .map((count) => Math.min(count, MAX_WORKERS))
    .filter((count) => count > lanes)
    .toSorted((a, b) => a - b);
  yield* worthwhile(steps, (count) => {
    const { ms, core: widened } = baseline.replayWith(withWorkers(baseline, cpus, count));
    // Workers that would never be busy are not asked for.
    const busy = Math.max(...cpus.map((device) => countersOf(widened, device).maxInFlight));
    const workers = busy > lanes ? busy : count;
    const trial = { change: "workers", flag: `--workers ${workers}`, ms } as const;
    if (isRemote) {
      const how = "for millrace agent, on machines with that many cores";
      return { ...trial, summary: `${workers} CPU workers on each agent`, how, isAvailable: false };
    }
    const isAvailable = workers <= spareCores || ms >= leastMsOnCores;
    const startUpMs = Math.round((workers - lanes) * startUpMsPerWorker);
    const caveats = [
      ...(startUpMs > LEAST_GAIN * baseline.ms
        ? [`which take about ${startUpMs} ms longer to start before the run`]
        : []),
      ...(isAvailable ? [] : ["on a machine with that many cores to spare"]),
    ];
    const how = caveats.join(", ") || undefined;
    return { ...trial, summary: `${workers} CPU workers`, options: { workers }, how, isAvailable };
  });
}

/** Workers that start during the run all start together, so the first is ready sooner if there are fewer. */
export function* fewerWorkers(baseline: Baseline): Generator<Trial> {
  const [{ cpu }] = baseline.scenario.hosts;
  if (baseline.run.jobTimes.on(cpu).workerStartMs === undefined) return;
  const { maxInFlight } = countersOf(baseline.core, cpu);
  const steps = [maxInFlight, Math.ceil(maxInFlight / 4), 1].filter((count) => count > 0 && count < cpu.traits.lanes);
  yield* worthwhile(steps, (workers) => ({
    change: "workers",
    summary: `only ${workers} CPU ${workers === 1 ? "worker" : "workers"} to start`,
    flag: `--workers ${workers}`,
    options: { workers },
    isAvailable: true,
    ms: baseline.replayWith(withWorkers(baseline, [cpu], workers)).ms,
  }));
}

export function* anotherGpu(baseline: Baseline): Generator<Trial> {
  const gpu = busiest(usedGpus(baseline), (device) => countersOf(baseline.core, device).busyMs);
  if (!gpu || gpu.label.software) return;
  const id = `${gpu.label.id} again`;
  const twin = { ...gpu, label: { ...gpu.label, id }, memory: { ...gpu.memory, id } };
  const hosts = baseline.scenario.hosts.map((host) =>
    host.gpus.includes(gpu) ? { ...host, gpus: [...host.gpus, twin] } : host,
  );
  const how = `with one more ${gpu.label.name} in ${gpu.label.agent ?? "the machine"}`;
  const { ms } = baseline.replayWith({ hosts });
  const flags = !baseline.isSimulated && ({ flag: "--gpus auto", options: { gpus: "auto" } } as const);
  yield { change: "gpu", summary: "another GPU", ...flags, how, isAvailable: false, ms };
}

export function* anotherAgent(baseline: Baseline): Generator<Trial> {
  const { hosts } = baseline.scenario;
  const busyMs = (host: HostModel): number =>
    devicesOf([host]).reduce((ms, device) => ms + countersOf(baseline.core, device).busyMs, 0);
  const model = busiest(hosts.slice(1), busyMs);
  if (!model) return;
  const agent = `${model.cpu.label.agent} again`;
  const renamed = (id: string): string => agent + id.slice(id.indexOf("/"));
  const spaceOf = (space: SpaceModel): SpaceModel => ({ ...space, id: renamed(space.id) });
  const deviceOf = <D extends DeviceModel>(device: D): D => ({
    ...device,
    label: { ...device.label, id: renamed(device.label.id), agent },
  });
  const twin = {
    memory: spaceOf(model.memory),
    disk: spaceOf(model.disk),
    cpu: deviceOf(model.cpu),
    gpus: model.gpus.map((gpu) => ({ ...deviceOf(gpu), memory: spaceOf(gpu.memory) })),
  };
  const how = `with one more machine like ${model.cpu.label.agent}`;
  const { ms } = baseline.replayWith({ hosts: [...hosts, twin] });
  const { isSimulated, localAgents } = baseline;
  const flag = isSimulated
    ? undefined
    : localAgents
      ? `--cluster local:${localAgents + 1}`
      : `--agents ${hosts.length}`;
  yield { change: "agent", summary: "another agent", flag, how, isAvailable: false, ms };
}

/** Tries twice the budget, and room for everything, in the spaces that had to evict. */
export function* largerBudget(baseline: Baseline, option: "gpuMemory" | "hostMemory"): Generator<Trial> {
  const { hosts } = baseline.scenario;
  const statsIn = (core: Core, { id }: SpaceModel): Space["counters"] =>
    (core.residency.topology.spaces.find((space) => space.id === id) as Space).counters;
  const isGpu = option === "gpuMemory";
  const spaces = hosts.flatMap((host) => (isGpu ? host.gpus.map(({ memory }) => memory) : host.memory));
  const full = spaces.filter((space) => {
    const { evictions, spilled } = statsIn(baseline.core, space);
    return evictions + spilled > 0;
  });
  if (full.length === 0) return;
  const replayWithin = (budget: number): Forecast => {
    const resized = (space: SpaceModel): SpaceModel =>
      full.includes(space) ? { ...space, budget, isEnlarged: true } : space;
    const resizedHost = (host: HostModel): HostModel => ({
      ...host,
      memory: resized(host.memory),
      gpus: host.gpus.map((gpu) => ({ ...gpu, memory: resized(gpu.memory) })),
    });
    return baseline.replayWith({ hosts: hosts.map(resizedHost) });
  };
  const { core } = replayWithin(UNLIMITED);
  const ample = Math.max(...full.map((space) => statsIn(core, space).peak));
  const twice = 2 * Math.max(...full.map(({ budget }) => budget));
  const isRemote = full.every(({ id }) => id.includes("/"));
  const steps = [Math.min(twice, ample), ample].map((bytes) => Math.ceil(bytes / MIB));
  yield* worthwhile(steps, (mebibytes) => ({
    change: option,
    summary: `a budget of ${formatBytes(mebibytes * MIB)} on ${isGpu ? "each GPU" : isRemote ? "each agent" : "the host"}`,
    flag: `--${isGpu ? "gpu" : "host"}-memory ${mebibytes}MiB`,
    ...(!isRemote && { options: { [option]: mebibytes * MIB } }),
    how: `${isRemote ? "for millrace agent, " : ""}if there is that much memory`,
    isAvailable: !isRemote && mebibytes * MIB <= baseline.mostMemory[option],
    ms: replayWithin(mebibytes * MIB).ms,
  }));
}

export function* fasterLinks(baseline: Baseline): Generator<Trial> {
  if (!baseline.hasTransfers) return;
  const how = "with a faster bus, network or disk";
  const { ms } = baseline.replayWith({ linkTime: 0.5 });
  yield { change: "links", summary: "links twice as fast", how, isAvailable: false, ms };
}
