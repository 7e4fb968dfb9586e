import { totalmem } from "node:os";
import { messageOf } from "@millrace/base";
import { usableCores } from "@millrace/devices";
import { LinkGraph } from "@millrace/memory";
import type { Advice, Prediction } from "@millrace/runtime";
import type { Burst, Journal, Settings } from "@millrace/runtime/engine";
import { POLICIES } from "@millrace/scheduler";
import { type Baseline, LEAST_GAIN, type Trial } from "./baseline.js";
import { JobTimes } from "./job-times.js";
import { LinkTimes } from "./link-times.js";
import { anotherAgent, anotherGpu, fasterLinks, fewerWorkers, largerBudget, moreWorkers } from "./machine-changes.js";
import { coalescing, fasterKernel, fasterProgram, fewerWaits, warmStart, widerWindow } from "./program-changes.js";
import { type HostModel, hostsOf } from "./recorded-machine.js";
import { type Outcome, replay } from "./replay.js";
import type { RecordedRun, Scenario } from "./scenario.js";

/** Each replay of this many takes seconds, and there may be a dozen. */
const MOST_TASKS = 250_000;
/** A replay that is further than this factor from the run has missed something, which a change might not touch. */
const MOST_ERROR = 1.5;
/** A change that is available goes before the others if it gains this much. */
const LEAST_PREFERRED_GAIN = 0.1;

/** If the program's thread is busy for this share of a run, the time that is not accounted for is taken to be its too. */
const THREAD_BOUND = 0.7;

const CHANGES: readonly ((baseline: Baseline) => Iterable<Trial>)[] = [
  moreWorkers,
  fewerWorkers,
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

function withheld(reason: string, replayedMs?: number): Advice {
  return { helpful: [], unhelpful: [], replayedMs, withheld: reason };
}

/** Leaves out the program's time before the first kernel or transfer and after the last, as the run's span does. */
function burstsWithinSpan(bursts: readonly Burst[]): Burst[] {
  const isActive = ({ tasks }: Burst): boolean =>
    tasks.some(({ job, copy, work }) => job ?? copy ?? work.step?.stagesTo);
  const first = bursts.findIndex(isActive);
  return bursts
    .slice(0, bursts.findLastIndex(isActive) + 1)
    .map((burst, at) => (at > first ? burst : { ...burst, programMs: 0, schedulerMs: 0 }));
}

/** What the program's machine has for more workers. A simulated one has whatever it is told to. */
function coresOf(
  { tasks, program }: Journal,
  [{ cpu, gpus }]: readonly HostModel[],
  spanMs: number,
): Pick<Baseline, "spareCores" | "leastMsOnCores"> {
  const cores = usableCores();
  const kernelMs = tasks.reduce(
    (ms, { job }) => ms + (job?.device === cpu.original ? job.endedAt - job.startedAt : 0),
    0,
  );
  // Workers that compute on too few cores also use less processor time than their tasks take, but they use all there is.
  const mostlyWait = program.busyCores < Math.min(kernelMs / spanMs / 2, 0.6 * cores);
  const hardwareGpus = gpus.filter(({ label }) => !label.software).length;
  return {
    spareCores: cores - (hardwareGpus > 0 ? hardwareGpus + 1 : 0),
    leastMsOnCores: mostlyWait ? (program.busyCores * spanMs) / cores : Infinity,
  };
}

/** A prediction is the real time in the ratio of two replays, so that what both leave out matters less. */
function predictionOf({ ms, threadMs }: Outcome, unchanged: Outcome, spanMs: number): number {
  const threadScale = unchanged.threadMs > THREAD_BOUND * spanMs ? spanMs / unchanged.threadMs : 1;
  return Math.max((spanMs * ms) / unchanged.ms, threadScale * threadMs);
}

/** The best first. A warm runtime helps only a later run, so it never goes before a change that is available for this one. */
function ranked(helpful: readonly Prediction[]): Prediction[] {
  const byGain = helpful.toSorted((a, b) => b.gain - a.gain);
  const leastGain = byGain.at(0)?.change === "warm" ? 0 : LEAST_PREFERRED_GAIN;
  const preferred = byGain.filter(
    ({ change, isAvailable, gain }) => isAvailable && change !== "warm" && gain >= leastGain,
  );
  return [...new Set([...preferred, ...byGain])];
}

function predict(journal: Journal, spanMs: number, isSimulated: boolean): Advice {
  const { tasks, transfers, program, context } = journal;
  const { devices, residency } = context.core;
  if (!(residency.topology instanceof LinkGraph)) return withheld("a workflow is not replayed");
  if (devices.some(({ lost }) => lost)) return withheld("a device was lost, or left");
  if (tasks.length > MOST_TASKS)
    return withheld(`it has more than ${MOST_TASKS.toLocaleString("en")} tasks and steps; record a part of it`);

  const hosts = hostsOf(devices, residency.topology);
  const given = context.options as Settings;
  // A program's own policy may keep state that it shares with the real runtime, so it must not see a replay's tasks.
  const settings = Object.values(POLICIES).includes(given.policy) ? given : { ...given, policy: POLICIES.auto };
  const run: RecordedRun = {
    tasks,
    bursts: burstsWithinSpan(program.bursts),
    jobTimes: new JobTimes(journal, hosts),
    linkTimes: new LinkTimes(transfers, hosts),
    schedulerMs: program.schedulerMs,
  };
  const scenario: Scenario = { hosts, settings, linkTime: 1, programTime: 1, isWarm: false, awaits: true };
  const unchanged = replay(run, scenario);
  const replayedMs = Math.max(unchanged.ms, unchanged.threadMs);
  if (Number.isNaN(replayedMs)) return withheld("the simulator could not play it");
  if (!(Math.max(replayedMs / spanMs, spanMs / replayedMs) <= MOST_ERROR))
    return withheld("its replay is too far from the real time to be trusted", replayedMs);

  const [{ cpu }] = hosts;
  const baseline: Baseline = {
    ms: spanMs,
    core: unchanged.core,
    run,
    scenario,
    hasTransfers: transfers.some(({ from, to, isFill }) => from !== to && !isFill),
    ...(isSimulated ? { spareCores: Infinity, leastMsOnCores: 0 } : coresOf(journal, hosts, spanMs)),
    startUpMsPerWorker:
      run.jobTimes.on(cpu).workerStartMs === undefined ? (devices[cpu.original].executor.startMsPerLane ?? 0) : 0,
    localAgents: settings.cluster?.localAgents,
    // A GPU's default budget is nearly all that it has.
    mostMemory: { gpuMemory: settings.gpuMemory === undefined ? 0 : Infinity, hostMemory: 0.75 * totalmem() },
    isSimulated,
    replayWith(changes) {
      const outcome = replay(run, { ...scenario, ...changes });
      return { ms: predictionOf(outcome, unchanged, spanMs), core: outcome.core };
    },
  };
  const predictions = CHANGES.flatMap((change) => [...change(baseline)])
    .filter(({ ms }) => !Number.isNaN(ms))
    .map(({ ms, ...trial }) => ({ ...trial, predictedMs: ms, gain: 1 - ms / spanMs }));
  return {
    helpful: ranked(predictions.filter(({ gain }) => gain >= LEAST_GAIN)),
    unhelpful: predictions.filter(({ gain }) => gain < LEAST_GAIN),
    replayedMs,
  };
}

/** Replays a journal as it was, and then under each change. `spanMs` is what the run really took. */
export function advise(journal: Journal, spanMs: number, isSimulated: boolean): Advice {
  try {
    return predict(journal, spanMs, isSimulated);
  } catch (error) {
    // The rest of a report is worth having, and its run may have taken hours.
    return withheld(`its replay failed: ${messageOf(error)}`);
  }
}
