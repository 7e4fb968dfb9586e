import type { Prediction } from "@millrace/runtime";
import type { Core, Device } from "@millrace/scheduler";
import { type DeviceModel, devicesOf, type GpuModel } from "./recorded-machine.js";
import type { RecordedRun, Scenario } from "./scenario.js";

/** A change that saves less than this share of the time is not worth making. */
export const LEAST_GAIN = 0.05;

/** A change that has been replayed. */
export type Trial = Omit<Prediction, "predictedMs" | "gain"> & { readonly ms: number };

/** A replay's time, as a prediction of a real run's, and the scheduler that played it. */
export interface Forecast {
  readonly ms: number;
  readonly core: Core;
}

/** The replay in which nothing is changed, and all else that changes are chosen by. */
export interface Baseline extends Forecast {
  readonly run: RecordedRun;
  readonly scenario: Scenario;
  readonly hasTransfers: boolean;
  /** How many workers the program's machine has a core each for. */
  readonly spareCores: number;
  /** If its workers mostly wait, and so need no core each: the least time in which its cores could do their work. */
  readonly leastMsOnCores: number;
  /** How long each worker took to start, if they all started before the run. */
  readonly startUpMsPerWorker: number;
  /** The N of `local:N`. */
  readonly localAgents: number | undefined;
  /** The largest budgets that the program's machine may have room for. */
  readonly mostMemory: { readonly gpuMemory: number; readonly hostMemory: number };
  /** A simulation gets its devices from a description, and not from flags. */
  readonly isSimulated: boolean;
  replayWith(changes: Partial<Scenario>): Forecast;
}

export function countersOf(core: Core, { label }: DeviceModel): Device["counters"] {
  return (core.devices.find(({ id }) => id === label.id) as Device).counters;
}

export function usedDevices({ scenario, core }: Baseline): DeviceModel[] {
  return devicesOf(scenario.hosts).filter((device) => countersOf(core, device).tasks > 0);
}

export function usedGpus(baseline: Baseline): GpuModel[] {
  return usedDevices(baseline).filter((device): device is GpuModel => "memory" in device);
}

export function busiest<T>(items: readonly T[], busyMs: (item: T) => number): T | undefined {
  return items.toSorted((a, b) => busyMs(b) - busyMs(a)).at(0);
}

/** The first step, and each later one that gains enough over the last that was kept. */
export function* worthwhile<T>(steps: readonly T[], attempt: (step: T) => Trial): Generator<Trial> {
  let best: Trial | undefined;
  for (const step of new Set(steps)) {
    const trial = attempt(step);
    if (trial.ms > (1 - LEAST_GAIN) * (best?.ms ?? Infinity) || trial.summary === best?.summary) continue;
    best = trial;
    yield trial;
  }
}
