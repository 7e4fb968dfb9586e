import { MillraceError } from "@millrace/base";
import type { Advice, DependencyEvent, MemoryEvent, Runtime, TaskEvent, TransferEvent } from "@millrace/runtime";
import { Journal } from "@millrace/runtime/engine";
import { journalled } from "./journalled.js";
import { tracksOf } from "./tracks.js";
import { problemsOf, setbackOf } from "./problems.js";
import { profileOf } from "./profile.js";
import type { Profile } from "./profile-types.js";
import { reportOf } from "./report.js";
import { durationOf, extentOf, type Run, type RunDevice } from "./run.js";
import { taskGraphOf } from "./task-graph.js";
import { traceOf } from "./trace.js";

/** A runtime or a simulation. */
export type RecordSource = Pick<Runtime, "on" | "stats"> & Partial<Pick<Runtime, "devices">>;

export interface RecordOptions {
  /** Labels the trace, the report and the profile as simulated. */
  readonly simulated?: boolean;
}

export interface ReportOptions {
  readonly title?: string;
  /** Says that the run was stopped early, even if no task was cancelled. */
  readonly interrupted?: boolean;
  /** What else went wrong, such as an output that could not be written. A task's own error is still shown once. */
  readonly errors?: readonly { readonly message: string }[];
}

/** The events of a run. Each view shows what has been recorded so far. */
export interface Recording extends Disposable {
  /** Stops listening, and keeps what was recorded. */
  stop(): void;
  /** Chrome trace JSON, for Perfetto. */
  trace(): string;
  /** One self-contained HTML page. */
  report(options?: ReportOptions): string;
  /** The report's figures. */
  profile(): Profile;
  /** What would make the run faster, by replays of it in the simulator. */
  advice(): Advice;
}

/** The simulator's part, which the library joins to this package. */
export type Advisor = (journal: Journal, spanMs: number, isSimulated: boolean) => Advice;

function devicesOf(source: RecordSource): RunDevice[] {
  const workersOf = (id: string): number => source.devices?.find((device) => device.id === id)?.workers ?? 1;
  // A source that a program has made itself may give no kind. Its transfers to and from the host are then a GPU's.
  return source.stats().devices.map(({ id, kind = "gpu", name }) => ({ id, kind, name, workers: workersOf(id) }));
}

function asOneString<T>(what: string, run: Run, make: () => T): T {
  try {
    return make();
  } catch (cause) {
    if (!(cause instanceof RangeError) || !/string length/i.test(cause.message)) throw cause;
    const problem = `the ${what} of ${run.tasks.length} tasks is longer than a string can be; record a part of the run`;
    throw new MillraceError("OUT_OF_MEMORY", problem, { cause });
  }
}

function adviceOn(run: Run, journal: Journal | undefined, advisor: Advisor | undefined): Advice {
  const spanMs = durationOf(extentOf(run));
  const none = { helpful: [], unhelpful: [] };
  if (setbackOf(problemsOf(run, {}), {})) return { ...none, withheld: "it failed, or was interrupted" };
  if (spanMs === 0) return { ...none, withheld: "nothing ran" };
  if (!journal || !advisor) return { ...none, withheld: "only a runtime or a simulation can be replayed" };
  return advisor(journal, spanMs, run.simulated);
}

export function record(source: RecordSource, options: RecordOptions = {}, advisor?: Advisor): Recording {
  if (typeof source?.on !== "function" || typeof source.stats !== "function") {
    throw new MillraceError("INVALID_ARGUMENT", "record takes a runtime or a simulation (was it awaited?)");
  }
  const journal = Journal.of(source);
  const run = {
    simulated: options.simulated ?? false,
    devices: devicesOf(source),
    tasks: [] as TaskEvent[],
    dependencies: [] as DependencyEvent[],
    transfers: [] as TransferEvent[],
    memory: [] as MemoryEvent[],
    warnings: [] as string[],
    submissionOf: () => undefined,
  };
  const removers = [
    source.on("task", (event) => run.tasks.push(event)),
    journal ? () => journal.stop() : source.on("dependency", (event) => run.dependencies.push(event)),
    source.on("transfer", (event) => run.transfers.push(event)),
    source.on("memory", (event) => run.memory.push(event)),
    source.on("warning", ({ message }) => run.warnings.push(message)),
    source.on("deviceJoined", ({ device }) => {
      // An agent that has come back under its old name is listed once.
      if (run.devices.every(({ id }) => id !== device))
        run.devices.push(...devicesOf(source).filter(({ id }) => id === device));
    }),
    source.on("deviceLost", ({ error }) => run.warnings.push(error.message)),
  ];
  const stop = (): void => removers.splice(0).forEach((remove) => remove());
  const view = <T>(what: string, make: (whole: Run) => T): T =>
    asOneString(what, run, () => make({ ...run, ...(journal && journalled(journal)) }));
  // Replays take time, and a page and a summary may both ask for them.
  let known: { readonly events: number; readonly advice: Advice } | undefined;
  const advice = (): Advice => {
    const events = run.tasks.length + run.transfers.length;
    if (known?.events !== events) known = { events, advice: adviceOn(run, journal, advisor) };
    return known.advice;
  };
  return {
    stop,
    advice,
    [Symbol.dispose]: stop,
    trace: () => view("trace", (whole) => traceOf(whole, tracksOf(whole), taskGraphOf(whole))),
    report: ({ title = "Millrace run", ...ending } = {}) =>
      view("report", (whole) => reportOf(whole, title, ending, advice)),
    profile: () => view("profile", (whole) => profileOf(whole, tracksOf(whole), taskGraphOf(whole).criticalPath)),
  };
}
