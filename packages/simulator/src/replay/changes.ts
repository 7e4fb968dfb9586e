import { formatBytes } from "@millrace/base";
import { MAX_WINDOW } from "@millrace/devices";
import type { Prediction } from "@millrace/runtime";
import type { Core } from "@millrace/scheduler";
import { UNLIMITED } from "../virtual-machine.js";
import { type DeviceModel, devicesOf, type GpuModel, type HostModel, type SpaceModel } from "./recorded-machine.js";
import type { Outcome } from "./replay.js";
import type { RecordedRun, Scenario } from "./scenario.js";

/** A change that has been replayed. */
export type Trial = Omit<Prediction, "predictedMs" | "gain"> & { readonly ms: number };

/** What changes are thought up from. */
export interface Baseline extends Outcome {
  readonly run: RecordedRun;
  readonly scenario: Scenario;
  readonly hasTransfers: boolean;
  /** How many workers the program's machine has cores for. There is no limit to workers that mostly wait. */
  readonly mostWorkers: number;
  /** The budgets that the program has set itself, below what the machine has. */
  readonly ownBudgets: { readonly gpuMemory: boolean; readonly hostMemory: boolean };
  replayWith(changes: Partial<Scenario>): Outcome;
}

const MAX_WORKERS = 1024;
/** A larger step of one change is worth listing only if it takes at most this share of the smaller step's time. */
const WORTH_MORE = 0.95;
const MIB = 2 ** 20;

/** The trials of each kind of change that could apply to the run. */
export const CHANGES: readonly ((baseline: Baseline) => Iterable<Trial>)[] = [
  moreWorkers,
  anotherGpu,
  anotherAgent,
  widerWindow,
  coalescing,
  (baseline) => largerBudget(baseline, "gpuMemory"),
  (baseline) => largerBudget(baseline, "hostMemory"),
  fasterLinks,
  fasterKernel,
  warmStart,
  fewerWaits,
  fasterProgram,
];

function countersOf(core: Core, { label }: DeviceModel): { busyMs: number; maxInFlight: number } {
  return (core.devices.find(({ id }) => id === label.id) as Core["devices"][number]).counters;
}

function usedDevices({ scenario, core }: Baseline): DeviceModel[] {
  return devicesOf(scenario.hosts).filter((device) => countersOf(core, device).maxInFlight > 0);
}

function usedGpus(baseline: Baseline): GpuModel[] {
  return usedDevices(baseline).filter((device): device is GpuModel => "memory" in device);
}

function busiest<T>(items: readonly T[], busyMs: (item: T) => number): T | undefined {
  return items.toSorted((a, b) => busyMs(b) - busyMs(a)).at(0);
}

/** The first step, and each later one that gains enough over the last that was kept. */
function* worthwhile<T>(steps: readonly T[], attempt: (step: T) => Trial): Generator<Trial> {
  let bestMs = Infinity;
  for (const step of new Set(steps)) {
    const trial = attempt(step);
    if (trial.ms > WORTH_MORE * bestMs) continue;
    bestMs = trial.ms;
    yield trial;
  }
}

function* moreWorkers(baseline: Baseline): Generator<Trial> {
  const { scenario, core, mostWorkers } = baseline;
  const used = usedDevices(baseline).filter(({ label }) => label.kind === "cpu");
  const cpu = busiest(used, (device) => countersOf(core, device).busyMs);
  if (!cpu) return;
  const { lanes } = cpu.traits;
  const isRemote = cpu.label.agent !== undefined;
  const widened = isRemote ? used.filter(({ label }) => label.agent !== undefined) : [cpu];
  const counts = [2 * lanes, 10 * lanes, ...(!isRemote && mostWorkers < 10 * lanes ? [mostWorkers] : [])];
  const steps = counts.map((count) => Math.min(count, MAX_WORKERS)).filter((count) => count > lanes);
  yield* worthwhile(
    steps.toSorted((a, b) => a - b),
    (count) => {
      const hosts = scenario.hosts.map((host) =>
        widened.includes(host.cpu)
          ? { ...host, cpu: { ...host.cpu, traits: { ...host.cpu.traits, lanes: count } } }
          : host,
      );
      const outcome = baseline.replayWith({ hosts });
      // Workers that would never be busy are not asked for.
      const workers = Math.max(lanes + 1, ...widened.map((device) => countersOf(outcome.core, device).maxInFlight));
      const asked = outcome.ms < WORTH_MORE * baseline.ms ? workers : count;
      const isAvailable = !isRemote && asked <= mostWorkers;
      const cores = isRemote
        ? "for `millrace agent`, on machines with that many cores"
        : "on a machine with that many cores";
      return {
        change: "workers",
        summary: `${asked} CPU workers${isRemote ? " on each agent" : ""}`,
        flag: `--workers ${asked}`,
        ...(!isRemote && { options: { workers: asked } }),
        ...(!isAvailable && { how: cores }),
        isAvailable,
        ms: outcome.ms,
      };
    },
  );
}

function* anotherGpu(baseline: Baseline): Generator<Trial> {
  const gpu = busiest(usedGpus(baseline), (device) => countersOf(baseline.core, device).busyMs);
  if (!gpu || gpu.label.software) return;
  const id = `${gpu.label.id} again`;
  const twin = { ...gpu, label: { ...gpu.label, id }, memory: { ...gpu.memory, id } };
  const hosts = baseline.scenario.hosts.map((host) =>
    host.gpus.includes(gpu) ? { ...host, gpus: [...host.gpus, twin] } : host,
  );
  const how = `with one more ${gpu.label.name} in ${gpu.label.agent ?? "the machine"}`;
  const { ms } = baseline.replayWith({ hosts });
  yield {
    change: "gpu",
    summary: "another GPU",
    flag: "--gpus auto",
    options: { gpus: "auto" },
    how,
    isAvailable: false,
    ms,
  };
}

function* anotherAgent(baseline: Baseline): Generator<Trial> {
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
  yield { change: "agent", summary: "another agent", flag: `--agents ${hosts.length}`, how, isAvailable: false, ms };
}

function* widerWindow(baseline: Baseline): Generator<Trial> {
  const { settings } = baseline.scenario;
  if (usedGpus(baseline).length === 0) return;
  const steps = [2 * settings.window, 4 * settings.window].filter((window) => window <= MAX_WINDOW);
  yield* worthwhile(steps, (window) => ({
    change: "window",
    summary: `a window of ${window}`,
    flag: `--window ${window}`,
    options: { window },
    isAvailable: true,
    ms: baseline.replayWith({ settings: { ...settings, window } }).ms,
  }));
}

function* coalescing(baseline: Baseline): Generator<Trial> {
  const { settings } = baseline.scenario;
  if (settings.coalesce || settings.check || usedGpus(baseline).length === 0) return;
  const { ms } = baseline.replayWith({ settings: { ...settings, coalesce: true } });
  const options = { coalesce: true };
  yield { change: "coalesce", summary: "coalescing small tasks", flag: "--coalesce", options, isAvailable: true, ms };
}

/** Tries twice the budget, and room for everything, in the spaces that had to evict. */
function* largerBudget(baseline: Baseline, option: "gpuMemory" | "hostMemory"): Generator<Trial> {
  const { hosts } = baseline.scenario;
  const statsIn = (core: Core, { id }: SpaceModel): { evictions: number; peak: number } =>
    (core.residency.topology.spaces.find((space) => space.id === id) as Core["devices"][number]["space"]).counters;
  const isGpu = option === "gpuMemory";
  const spaces = hosts.flatMap((host) => (isGpu ? host.gpus.map(({ memory }) => memory) : host.memory));
  const full = spaces.filter((space) => statsIn(baseline.core, space).evictions > 0);
  if (full.length === 0) return;
  const replayWithin = (budget: number): Outcome => {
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
    how: `${isRemote ? "for `millrace agent`, " : ""}if there is that much memory`,
    isAvailable: !isRemote && baseline.ownBudgets[option],
    ms: replayWithin(mebibytes * MIB).ms,
  }));
}

function* fasterLinks(baseline: Baseline): Generator<Trial> {
  if (!baseline.hasTransfers) return;
  const how = "with a faster bus, network or disk, or with half as many bytes";
  const { ms } = baseline.replayWith({ linkTime: 0.5 });
  yield { change: "links", summary: "links twice as fast", how, isAvailable: false, ms };
}

function* fasterKernel(baseline: Baseline): Generator<Trial> {
  const totals = new Map<string, number>();
  for (const { work, job, isSpawned } of baseline.run.tasks) {
    if (job && work.kernel && !isSpawned)
      totals.set(work.name, (totals.get(work.name) ?? 0) + job.endedAt - job.startedAt);
  }
  const [kernel] = busiest([...totals], ([, ms]) => ms) ?? [];
  if (kernel === undefined) return;
  const { ms } = baseline.replayWith({ fasterKernel: kernel });
  yield { change: "kernel", summary: `${kernel} twice as fast`, how: "with faster code", isAvailable: false, ms };
}

function* warmStart(baseline: Baseline): Generator<Trial> {
  if (!baseline.run.jobTimes.hasWarmUp) return;
  const how = "by using one runtime for many runs, since it compiles each kernel and starts each worker only once";
  const { ms } = baseline.replayWith({ warmUpTime: 0 });
  yield { change: "warm", summary: "a warm runtime", how, isAvailable: true, ms };
}

function* fewerWaits(baseline: Baseline): Generator<Trial> {
  if (!baseline.run.bursts.some(({ awaited, awaitedCount }) => awaited.length + awaitedCount > 0)) return;
  const how = "by submitting later tasks before awaiting earlier ones, where the program does not need their results";
  const { ms } = baseline.replayWith({ awaits: false });
  yield { change: "submitAhead", summary: "submitting ahead", how, isAvailable: true, ms };
}

function* fasterProgram(baseline: Baseline): Generator<Trial> {
  const programMs = baseline.run.bursts.reduce((ms, burst) => ms + burst.programMs, 0);
  if (programMs < (1 - WORTH_MORE) * baseline.ms) return;
  const how = "with fewer and larger tasks, or with less work between two submissions";
  const { ms } = baseline.replayWith({ programTime: 0.5 });
  yield { change: "program", summary: "submitting twice as fast", how, isAvailable: false, ms };
}
