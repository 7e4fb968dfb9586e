import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@millrace/base";
import { createRuntime, record, type Runtime, type RuntimeOptions } from "@millrace/library";
import { type Finding, type Measurement, medianOf, type Unit } from "./findings.js";
import { configurationsOf, type SystemInfo, type Settings } from "./settings.js";
import { MILLISECONDS, type Scale, timeOnce, timeRuns, type Trial } from "./trial.js";

const SETTLE_MS = 10;

export interface WorkloadRun {
  readonly workload: string;
  readonly settings: Settings;
  readonly machine: SystemInfo;
  /** A folder that is removed afterwards. */
  readonly scratch: string;
  /** When the process will be stopped, as `Date.now()`. */
  readonly deadline: number;
  /** The measurements that the chosen targets need, if some were chosen. */
  readonly wanted?: readonly string[];
}

export interface TimeOptions {
  readonly scale?: Scale;
  /** For slow trials: fewer warm runs than the settings ask for. */
  readonly mostRepeats?: number;
  readonly peer?: boolean;
}

/** The tools that a workload uses to open runtimes, time trials and report its figures. */
export class Bench {
  readonly settings: Settings;
  readonly machine: SystemInfo;
  readonly hasHardwareGpu: boolean;
  /** The runtime options of the first configuration, with which targets are measured. */
  readonly options: RuntimeOptions;
  readonly #medians = new Map<string, number>();

  constructor(
    readonly run: WorkloadRun,
    readonly send: (finding: Finding) => void,
  ) {
    this.settings = run.settings;
    this.machine = run.machine;
    this.options = configurationsOf(run.settings.sweeps)[0].options;
    this.hasHardwareGpu = run.machine.gpus.some((gpu) => !gpu.software);
    if (run.settings.quick) this.offTarget("quick sizes");
  }

  /** The size for work on the CPU. */
  size(full: number, quick: number): number {
    return this.settings.quick ? quick : full;
  }

  /** The size for work that only a hardware GPU gets through in good time. */
  gpuSize(full: number, quick: number): number {
    if (!this.hasHardwareGpu && !this.settings.quick) this.offTarget("small sizes, for lack of a hardware GPU");
    return this.hasHardwareGpu ? this.size(full, quick) : quick;
  }

  /** The side of a matrix: the one that was asked for, or else `usual`. */
  side(usual: number): number {
    const side = this.settings.size ?? usual;
    if (side !== usual) this.offTarget("another size than the targets'");
    return side;
  }

  /** Whether any of these measurements is worth its time. Without `--targets`, all are. */
  wants(...names: string[]): boolean {
    return names.some((name) => this.run.wanted?.includes(name) ?? true);
  }

  repeats(most = Infinity): number {
    return Math.min(most, this.settings.repeats);
  }

  note(text: string): void {
    this.send({ kind: "notes", value: text });
  }

  offTarget(reason: string): void {
    this.send({ kind: "offTarget", value: reason });
  }

  /** Reports a figure that is not the time of a trial. */
  value(name: string, unit: Unit, ...samples: number[]): void {
    this.report({ name, unit, samples });
  }

  /** Reports the times of a cold run and the warm runs after it. */
  times(name: string, times: readonly number[], { scale = MILLISECONDS, peer }: TimeOptions = {}): void {
    const [cold, ...samples] = times.map(scale.fromMs);
    this.report({ name, unit: scale.unit, cold, samples, peer });
  }

  /** The median of a figure that has been reported, or else NaN. */
  median(name: string): number {
    return this.#medians.get(name) ?? Number.NaN;
  }

  report(measurement: Measurement): void {
    this.#medians.set(measurement.name, medianOf(measurement));
    this.send({ kind: "measurements", value: measurement });
  }

  async time(name: string, trial: Trial, options: TimeOptions = {}): Promise<void> {
    this.times(name, await timeRuns(trial, this.repeats(options.mostRepeats)), options);
  }

  /** Runs the trial once more under a recording, reports where the time went, and writes the report page. */
  async profile(name: string, runtime: Runtime, trial: Trial): Promise<void> {
    await trial.prepare?.();
    // Wait until the last run's disposed buffers have been freed, so that the recording does not include them.
    await sleep(SETTLE_MS);
    const recording = record(runtime);
    const wallMs = await timeOnce({ run: trial.run, check: () => recording.stop() });
    await trial.check();
    this.send({ kind: "recorded", value: { name, wallMs, profile: recording.profile() } });
    if (this.settings.out === undefined) return;
    await writeFile(join(this.settings.out, `${this.run.workload}.html`), recording.report({ title: name }));
  }

  /** Runs one part of a workload. Its failure is reported, and the other parts go on. */
  async part(name: string, body: () => Promise<unknown>): Promise<void> {
    try {
      await body();
    } catch (error) {
      this.send({ kind: "failures", value: `${name}: ${messageOf(error)}` });
    }
  }

  /** A runtime with the first configuration and these changes. It neither reads nor writes the user's stored costs. */
  open(changes: RuntimeOptions): Promise<Runtime> {
    return createRuntime({ costs: false, ...this.options, ...changes });
  }

  /** Runs one part of a workload on a new runtime, and closes that afterwards. */
  withRuntime(name: string, changes: RuntimeOptions, body: (runtime: Runtime) => Promise<unknown>): Promise<void> {
    return this.part(name, async () => {
      const runtime = await this.open(changes);
      try {
        await body(runtime);
      } finally {
        await runtime.close();
      }
    });
  }

  /** Times a trial on a fresh runtime. */
  timeOn(
    name: string,
    changes: RuntimeOptions,
    trialOn: (runtime: Runtime) => Trial,
    options?: TimeOptions,
  ): Promise<void> {
    return this.withRuntime(name, changes, (runtime) => this.time(name, trialOn(runtime), options));
  }

  /** Times a trial under every configuration but the first. */
  async sweep(name: string, trialOn: (runtime: Runtime) => Trial, changes: RuntimeOptions = {}): Promise<void> {
    for (const { options, differences } of configurationsOf(this.settings.sweeps).slice(1)) {
      await this.timeOn([name, ...differences].join(", "), { ...options, ...changes }, trialOn);
    }
  }
}
