import { type Advice, type Prediction, record, type Runtime, type RuntimeOptions } from "@millrace/library";
import type { Bench } from "../harness/bench.js";
import type { Trial } from "../harness/trial.js";
import type { Target } from "../harness/workload.js";

/** A kind of graph, and the change to it whose prediction is held against a real rerun. */
export interface Case {
  readonly name: string;
  readonly change: Prediction["change"];
  /** `isChanged` is for the changes that no option makes. */
  prepare(bench: Bench): { readonly options: RuntimeOptions; trialOn(runtime: Runtime, isChanged: boolean): Trial };
}

export const COLUMNS = ["recorded", "replayed", "predicted", "rerun"];

const MOST_REPEATS = 5;

export function targetOf({ name }: Pick<Case, "name">): Target {
  const [of, over] = [`predicted, ${name}`, `rerun, ${name}`];
  return { claim: `predicted time against the rerun's: ${name}`, of, over, within: 0.2, set: "advice" };
}

interface Recorded {
  readonly spanMs: number;
  advice(): Advice;
}

async function recordOnce(runtime: Runtime, trial: Trial): Promise<Recorded> {
  await trial.prepare?.();
  await runtime.wait();
  const recording = record(runtime);
  await trial.run();
  recording.stop();
  await trial.check();
  return { spanMs: recording.profile().spanMs, advice: recording.advice };
}

/** Recordings of several runs. Warm ones share a runtime and follow a run that is not counted; cold ones each open one. */
async function recordRuns(
  bench: Bench,
  options: RuntimeOptions,
  trialOn: (runtime: Runtime) => Trial,
  isCold: boolean,
): Promise<Recorded[]> {
  const repeats = bench.repeats(MOST_REPEATS);
  const runs: Recorded[] = [];
  while (runs.length < repeats) {
    const runtime = await bench.open(options);
    try {
      const trial = trialOn(runtime);
      if (!isCold) await recordOnce(runtime, trial);
      do runs.push(await recordOnce(runtime, trial));
      while (!isCold && runs.length < repeats);
    } finally {
      await runtime.close();
    }
  }
  return runs;
}

/** Records the case, takes each recording's best prediction for its change, and makes that change for real. */
export async function holdAgainstRerun(
  bench: Bench,
  { name, change }: Pick<Case, "name" | "change">,
  { options, trialOn }: ReturnType<Case["prepare"]>,
  changedOptions?: RuntimeOptions,
): Promise<void> {
  const report = (column: string, times: number[]): void => bench.value(`${column}, ${name}`, "ms", ...times);
  const spansOf = (runs: Recorded[]): number[] => runs.map(({ spanMs }) => spanMs);
  const recorded = await recordRuns(bench, options, (runtime) => trialOn(runtime, false), change === "warm");
  const advice = recorded.map((run) => run.advice());
  report("recorded", spansOf(recorded));
  const replays = advice.flatMap(({ replayedMs }) => replayedMs ?? []);
  if (replays.length > 0) report("replayed", replays);
  const predictions = advice.flatMap(
    ({ helpful, unhelpful }) => [...helpful, ...unhelpful].find((each) => each.change === change) ?? [],
  );
  if (predictions.length === 0)
    return bench.note(`${name}: no prediction, since ${advice[0].withheld ?? "none applied"}.`);
  const [{ summary, options: advised }] = predictions;
  bench.note(`${name}: ${summary}.`);
  report(
    "predicted",
    predictions.flatMap((each) => (each.summary === summary ? each.predictedMs : [])),
  );
  const changed = { ...options, ...(changedOptions ?? advised) };
  report("rerun", spansOf(await recordRuns(bench, changed, (runtime) => trialOn(runtime, true), false)));
}
