import { getOrInsert } from "@millrace/base";
import { READ, type Transfer } from "@millrace/memory";
import {
  BARRIER,
  JOIN,
  jobOf,
  type Operand,
  type Preparation,
  type Prerequisite,
  type ScheduledJob,
  type Task,
  type Tracer,
  UNCONSTRAINED,
  UNLISTED,
  type Work,
} from "@millrace/scheduler";
import type { Context } from "../api/context.js";
import { Submitter } from "../api/submitter.js";
import { BufferLog } from "./buffer-log.js";
import type { BufferEntry, JobEntry, PreparationEntry, TaskEntry, TransferEntry, WorkEntry } from "./entries.js";
import { PrerequisiteLog } from "./prerequisite-log.js";
import { ProgramLog } from "./program-log.js";

const NONE: readonly never[] = [];
const NO_EDGES = { after: NONE, throttledBy: NONE };

/**
 * Logs what events leave out: the graph as it would be if no task had finished before the last was submitted, what the
 * program waited for, and where the time between kernels went. That is enough to play the run again.
 */
export class Journal implements Tracer {
  /** In submission order. */
  readonly tasks: TaskEntry[] = [];
  readonly transfers: TransferEntry[] = [];
  readonly preparations: PreparationEntry[] = [];
  readonly program: ProgramLog;
  readonly #buffers: BufferLog;
  readonly #byIndex = new Map<number, TaskEntry>();
  readonly #works = new WeakMap<Work, WorkEntry>();
  readonly #prerequisites = new PrerequisiteLog(this.#byIndex, (after) => this.#restore(JOIN, NONE, after));
  /** When the jobs and transfers that are in flight were started. */
  readonly #startedAt = new Map<Task | Transfer, number>();
  readonly #now: () => number;
  #isPumping = false;
  #pumpedAt = 0;

  /** Starts a journal of a runtime or a simulation. Anything else has none. */
  static of(source: unknown): Journal | undefined {
    const context = Submitter.contextOf(source);
    return context && new Journal(context);
  }

  private constructor(readonly context: Context) {
    const { graph, residency } = context.core;
    this.#now = context.engine.now;
    this.program = new ProgramLog(this.#now);
    this.#buffers = new BufferLog(residency.programHost.memory);
    this.#adopt(graph.tasks.toArray().filter(({ outcome }) => outcome === undefined));
    graph.tracers = [...(graph.tracers ?? []), this];
  }

  stop(): void {
    const { graph } = this.context.core;
    const others = graph.tracers?.filter((tracer) => tracer !== this);
    graph.tracers = others?.length ? others : undefined;
    this.#prerequisites.stop();
    this.#startedAt.clear();
  }

  entryAt(index: number): TaskEntry | undefined {
    return this.#byIndex.get(index);
  }

  added(task: Task, after: readonly (Task | undefined)[] | undefined): void {
    const { index, operands, work, constraints } = task;
    const isSpawned = this.#isPumping;
    // The only other housekeeping returns a loan, which refers to the program's own array or file.
    const isTileStep = work.step?.isHousekeeping && work.step.isPortable;
    if (!isSpawned && !isTileStep) this.#restoreBarriers(task);
    const buffers = operands.map(this.#buffers.entryOf);
    const entry = this.#append(index, work, buffers, this.#edgesOf(task, after), constraints);
    this.#byIndex.set(index, entry);
    if (isSpawned) return;
    if (isTileStep) this.#buffers.noteTileStep(operands[0], entry);
    for (let slot = 0; slot < operands.length; slot++) if (operands[slot].disposed) buffers[slot].disposedAfter = entry;
  }

  disposed(operand: Operand): void {
    const buffer = this.#buffers.find(operand);
    if (buffer) buffer.disposedAfter = this.tasks.findLast(({ isSpawned }) => !isSpawned);
  }

  launched(task: Task): void {
    this.#startedAt.set(task, this.#pumpedAt);
  }

  settled(task: Task): void {
    const launchedAt = this.#takeStart(task);
    const entry = this.#byIndex.get(task.index);
    if (!entry) return;
    entry.settledAt = this.#now();
    const job = jobOf(task);
    if (job && !Number.isNaN(job.startedAt))
      entry.job = jobEntryOf(
        job,
        entry,
        launchedAt ?? job.startedAt,
        this.program.noteReported(job.endedAt, entry.settledAt),
      );
    this.program.noteSettled(entry, entry.settledAt);
  }

  requested(transfer: Transfer): void {
    this.#startedAt.set(transfer, this.#isPumping ? this.#pumpedAt : this.#now());
  }

  transferred(transfer: Transfer, startedAt: number, endedAt: number): void {
    const { handle, source, target, shape, bytes, task } = transfer;
    this.transfers.push({
      from: source.space.index,
      to: target.space.index,
      isFill: source.region.store.kind === "fill",
      bytes,
      requestedAt: this.#takeStart(transfer) ?? startedAt,
      startedAt,
      endedAt,
      reportedAt: this.program.noteReported(endedAt, this.#now()),
    });
    const buffer = this.#buffers.find(handle as Operand);
    if (buffer) buffer.arrivedAt = endedAt;
    const entry = task === undefined ? undefined : this.#byIndex.get(task);
    if (entry?.work.step) entry.copy = { shape, into: target.region.store.kind };
  }

  prepared(device: number, preparation: Preparation, startedAt: number, endedAt: number): void {
    this.preparations.push({ device, preparation, startedAt, endedAt });
  }

  pumpStarted(): void {
    this.#isPumping = true;
    this.program.notePumpStarted((this.#pumpedAt = this.#now()));
  }

  pumpEnded(): void {
    this.#isPumping = false;
    this.program.notePumpEnded();
  }

  waiting(awaited: Prerequisite | undefined, isCallback: boolean): () => void {
    const { program } = this;
    const { entriesOf } = this.#prerequisites;
    if (awaited && isCallback) return () => program.noteCalledBack(entriesOf(awaited));
    program.noteWaiting();
    return () => program.noteResumed(awaited && entriesOf(awaited));
  }

  /** Logs the tasks that were submitted before the journal began. */
  #adopt(pending: readonly Task[]): void {
    const predecessors = new Map<Task, Task[]>(pending.map((task) => [task, []]));
    for (const task of pending) for (const successor of task.successors) predecessors.get(successor)?.push(task);
    for (const task of pending) this.added(task, task.work.kernel ? undefined : predecessors.get(task));
  }

  /** Adds the barriers that the task would have come behind, had the steps on overlapping tiles not finished. */
  #restoreBarriers({ operands, work }: Task): void {
    for (let slot = 0; slot < operands.length; slot++) {
      const steps = work.modes[slot] & UNLISTED ? NONE : this.#buffers.finishedStepsBefore(operands[slot]);
      if (steps.length > 0) this.#restore(BARRIER, [this.#buffers.entryOf(operands[slot])], steps);
    }
  }

  #restore(work: Work, buffers: readonly BufferEntry[], after: readonly TaskEntry[]): TaskEntry {
    return this.#append(-1 - this.tasks.length, work, buffers, { after, throttledBy: NONE }, UNCONSTRAINED);
  }

  #append(
    index: number,
    work: Work,
    buffers: readonly BufferEntry[],
    { after, throttledBy }: Pick<TaskEntry, "after" | "throttledBy">,
    given: TaskEntry["constraints"] & { readonly after?: unknown },
  ): TaskEntry {
    const entry = {
      index,
      work: getOrInsert(this.#works, work, workEntryOf),
      buffers,
      after,
      throttledBy,
      // Prerequisites would keep the run's own tasks alive.
      constraints: given.after ? { ...given, after: undefined } : given,
      isSpawned: this.#isPumping,
      submittedAt: this.#now(),
      settledAt: undefined,
      job: undefined,
      copy: undefined,
    };
    this.tasks.push(entry);
    if (!entry.isSpawned) this.program.noteSubmitted(entry);
    return entry;
  }

  /**
   * The graph is given edges for three reasons: the program's `after`; a barrier's or a join's, which are all that those
   * steps are for; and to hold the copies into a halo tile back until there is room. The last are no dependencies.
   */
  #edgesOf(
    { work, constraints }: Task,
    given: readonly (Task | undefined)[] = NONE,
  ): Pick<TaskEntry, "after" | "throttledBy"> {
    const prerequisites = this.#prerequisites;
    if (constraints.after) return { after: prerequisites.awaitedFor(constraints.after), throttledBy: NONE };
    if (given.length === 0) return NO_EDGES;
    if (work === BARRIER || work === JOIN) return { after: given.flatMap(prerequisites.entriesOf), throttledBy: NONE };
    const unsettled = given.filter((task) => task?.outcome === undefined);
    return { after: NONE, throttledBy: unsettled.flatMap(prerequisites.entriesOf) };
  }

  #takeStart(started: Task | Transfer): number | undefined {
    const at = this.#startedAt.get(started);
    this.#startedAt.delete(started);
    return at;
  }
}

function workEntryOf(work: Work): WorkEntry {
  const { name, modes, kernel, step } = work;
  return {
    name,
    modes,
    kernel: kernel && {
      program: kernel.program,
      concurrency: kernel.concurrency,
      combines: kernel.reductions.map((reduction) => reduction?.combine.name),
    },
    step: step && { readsBack: step.readsBack, stagesTo: step.stagesTo },
    portable: step?.isPortable ? work : undefined,
  };
}

function jobEntryOf(job: ScheduledJob, { buffers, work }: TaskEntry, launchedAt: number, reportedAt: number): JobEntry {
  const { startedAt, endedAt } = job;
  let inputsAt = 0;
  for (let slot = 0; slot < buffers.length; slot++) {
    const { arrivedAt } = buffers[slot];
    if (work.modes[slot] & READ && arrivedAt < endedAt) inputsAt = Math.max(inputsAt, arrivedAt);
  }
  return {
    device: job.device.index,
    lane: job.lane?.index ?? 0,
    size: job.kernel.size(job),
    expectedMs: job.options.timed ? NaN : job.predictedMs,
    joins: job.options.joins,
    launchedAt,
    inputsAt,
    startedAt,
    endedAt,
    reportedAt,
  };
}
