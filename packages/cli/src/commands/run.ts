import { createRuntime, record, type Runtime, type RuntimeOptions } from "@millrace/library";
import { EXIT } from "../exit-status.js";
import { JsonDocument } from "../graph/json-document.js";
import { loadGraph } from "../graph/load-graph.js";
import type { Overrides } from "../graph/overrides.js";
import { GraphFeeder } from "../graph/feeder.js";
import { CheckpointedRun, type CheckpointFlags, planCheckpoints } from "../run/checkpoints/checkpointed-run.js";
import { inputTest } from "../run/checkpoints/fingerprint.js";
import { Failures } from "../run/failures.js";
import { watchInterrupts } from "../run/interrupt.js";
import { formatOutputs, type Output, OutputCollector } from "../run/outputs.js";
import { openDraftFolder } from "../run/drafts.js";
import { prepareViews, type ViewFlags } from "../run/views.js";
import { note, warn } from "../terminal/messages.js";
import { showProgress } from "../terminal/progress.js";
import { print, printJson } from "../terminal/stdout.js";
import { formatAdvice, formatSummary } from "../terminal/summary.js";

export interface RunFlags extends Omit<RuntimeOptions, "spill" | "lazyWorkers">, ViewFlags, CheckpointFlags, Overrides {
  readonly spill: boolean;
  readonly spillDir?: string;
  readonly spillLimit?: number;
  readonly out?: string;
  readonly json?: boolean;
  readonly quiet?: boolean;
}

export async function run(file: string, flags: RunFlags): Promise<number> {
  const { checkpoint, checkpointEvery, ...otherFlags } = flags;
  const { spill, spillDir, spillLimit, out, trace, report, json, quiet, set, input, key, ...options } = otherFlags;
  const graph = await loadGraph(new JsonDocument(file), { set, input, key });
  const plan = await planCheckpoints(graph, { checkpoint, checkpointEvery });
  const drafts = out === undefined ? undefined : openDraftFolder(out);
  const views = prepareViews(file, { trace, report });
  const interrupt = watchInterrupts();

  // The wait for agents can be long, and no task runs yet that an interrupt should wait for.
  const giveUp = (): never => process.exit(EXIT.interrupted);
  if (options.cluster) interrupt.addEventListener("abort", giveUp);
  const runtime = await createRuntime({
    ...options,
    lazyWorkers: true,
    spill: spill && { dir: spillDir, limit: spillLimit },
  });
  interrupt.removeEventListener("abort", giveUp);
  const startUpMs = runtime.stats().wallMs;
  relayWarnings(runtime);
  const recording = views && record(runtime);
  const failures = new Failures();
  if (json) await failures.watchSkips(runtime);
  const collector = new OutputCollector(runtime, drafts, (error) => failures.add(error));
  const checkpointed = plan && new CheckpointedRun(plan, graph, runtime, collector, options.window);
  const feeder = checkpointed?.feeder ?? new GraphFeeder(graph, runtime, (buffer) => void collector.take(buffer));
  feeder.keepsFinished = recording !== undefined;
  await checkpointed?.resume().catch(async (error: unknown) => {
    await runtime.close();
    throw error;
  });
  if (checkpointed?.greeting && !quiet) note(checkpointed.greeting);
  const stopProgress = quiet ? undefined : await showProgress(runtime, () => graph.taskCount - feeder.submitted);
  const cancel = (): void => runtime.cancel();
  interrupt.addEventListener("abort", cancel);

  await (checkpointed?.feed(interrupt) ?? feed(runtime, feeder, interrupt)).catch((error: unknown) => {
    failures.add(error);
    cancel();
  });
  await runtime.wait().catch((error: unknown) => failures.add(error));
  await collector.whenFetched();
  await checkpointed?.whenOver();
  stopProgress?.();
  interrupt.removeEventListener("abort", cancel);
  const stats = runtime.stats();
  // Replacing a large file takes about as long as closing a GPU, so the two overlap. Failures are shown meanwhile,
  // because closing can wait a long time for a kernel that timed out inside a system call.
  const closing = runtime.close().catch((error: unknown) => failures.add(error));
  // An unfinished run must leave its inputs alone, or its checkpoint would be refused.
  const isUnfinished = interrupt.aborted || failures.exitStatus !== EXIT.ok;
  await collector.publish(plan && isUnfinished ? inputTest(graph) : undefined);
  failures.show();
  await closing;
  if (recording) {
    // The report comes last, so that it can tell of every other failure.
    await views.writeTrace(recording).catch((error: unknown) => failures.add(error));
    const outcome = { interrupted: interrupt.aborted, errors: failures.toJSON() };
    await views.writeReport(recording, outcome).catch((error: unknown) => failures.add(error));
  }

  failures.show();
  const { outputs } = collector;
  const status = interrupt.aborted ? "interrupted" : failures.exitStatus === EXIT.ok ? stats.status : "failed";
  const advice = status === "ok" && (json || !quiet) ? recording?.advice() : undefined;
  if (json) {
    printJson({
      ...stats,
      status,
      startUpMs,
      outputs: outputs.map(spellNonFinite),
      errors: failures,
      skipped: failures.skipped,
      checkpoint: checkpointed?.report,
      advice,
    });
  } else {
    const summary = quiet ? [] : formatSummary(status, stats, runtime.devices, startUpMs);
    const lines = [...formatOutputs(outputs), ...summary, ...(advice ? [formatAdvice(advice)] : [])];
    if (lines.length > 0) print(lines.join("\n"));
  }
  return interrupt.aborted ? EXIT.interrupted : failures.exitStatus;
}

function relayWarnings(runtime: Runtime): void {
  for (const message of runtime.warnings) warn(message);
  runtime.on("warning", ({ message }) => warn(message));
  runtime.on("deviceLost", ({ error }) => warn(error.message));
}

async function feed(runtime: Runtime, feeder: GraphFeeder, interrupt: AbortSignal): Promise<void> {
  const tasks = feeder.submitEach();
  while (!interrupt.aborted && !tasks.next().done) await runtime.ready();
}

/** Writes NaN and the infinities as strings, because JSON would turn them into null. */
function spellNonFinite(output: Output): unknown {
  return { ...output, values: output.values?.map((value) => (Number.isFinite(value) ? value : String(value))) };
}
