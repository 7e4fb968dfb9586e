import { MAX_WINDOW } from "@millrace/devices";
import { type Baseline, busiest, LEAST_GAIN, type Trial, usedDevices, usedGpus, worthwhile } from "./baseline.js";

// Changes to how tasks are launched, and to the program itself. Each yields nothing where it cannot apply.

export function* widerWindow(baseline: Baseline): Generator<Trial> {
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

export function* coalescing(baseline: Baseline): Generator<Trial> {
  const { settings } = baseline.scenario;
  if (settings.coalesce || settings.check || usedGpus(baseline).length === 0) return;
  const { ms } = baseline.replayWith({ settings: { ...settings, coalesce: true } });
  const options = { coalesce: true };
  yield { change: "coalesce", summary: "coalescing small tasks", flag: "--coalesce", options, isAvailable: true, ms };
}

export function* fasterKernel(baseline: Baseline): Generator<Trial> {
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

export function* warmStart(baseline: Baseline): Generator<Trial> {
  if (usedDevices(baseline).every((device) => baseline.run.jobTimes.on(device).warmUpMs.isEmpty)) return;
  const how = "that is paid once for each runtime, so give a run more work, or keep one runtime for many runs";
  const { ms } = baseline.replayWith({ isWarm: true });
  yield { change: "warm", summary: "kernels compiled and workers started beforehand", how, isAvailable: true, ms };
}

export function* fewerWaits(baseline: Baseline): Generator<Trial> {
  if (!baseline.run.bursts.some(({ awaited, awaitedCount }) => awaited.length + awaitedCount > 0)) return;
  const how = "by submitting later tasks before awaiting earlier ones, where the program does not need their results";
  const { ms } = baseline.replayWith({ awaits: false });
  yield { change: "submitAhead", summary: "submitting ahead", how, isAvailable: true, ms };
}

export function* fasterProgram(baseline: Baseline): Generator<Trial> {
  const programMs = baseline.run.bursts.reduce((ms, burst) => ms + burst.programMs, 0);
  if (programMs < LEAST_GAIN * baseline.ms) return;
  const how = "with fewer and larger tasks, or with less work between two submissions";
  const { ms } = baseline.replayWith({ programTime: 0.5 });
  yield { change: "program", summary: "submitting twice as fast", how, isAvailable: false, ms };
}
