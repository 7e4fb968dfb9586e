import { messageOf } from "@millrace/base";
import { MillraceError, type Runtime, type TaskBuffer } from "@millrace/library";
import { memberFinder } from "../../graph/buffer-declaration.js";
import { GraphFeeder } from "../../graph/feeder.js";
import type { Graph } from "../../graph/load-graph.js";
import { formatCount } from "../../graph/wording.js";
import { InputError } from "../../input-error.js";
import { warn } from "../../terminal/messages.js";
import { openDraftFolder } from "../drafts.js";
import type { OutputCollector } from "../outputs.js";
import { type Fingerprint, fingerprintOf } from "./fingerprint.js";
import { Pacer } from "./pacer.js";
import { cutAgain, restoreRun, stateOf } from "./saved-run.js";

const DEFAULT_EVERY_MS = 60_000;
const DEFAULT_WINDOW = 2;

export interface CheckpointFlags {
  readonly checkpoint?: string;
  readonly checkpointEvery?: number;
}

export interface CheckpointPlan {
  readonly dir: string;
  readonly everyMs: number;
  readonly fingerprint: Fingerprint;
}

/** Undefined without `--checkpoint`. A folder that cannot be written is found now, before the run. */
export async function planCheckpoints(graph: Graph, flags: CheckpointFlags): Promise<CheckpointPlan | undefined> {
  const { checkpoint: dir, checkpointEvery: everyMs } = flags;
  if (dir === undefined && everyMs !== undefined) throw new InputError("--checkpoint-every needs --checkpoint DIR");
  if (dir === undefined) return undefined;
  openDraftFolder(dir).remove();
  return { dir, everyMs: everyMs ?? DEFAULT_EVERY_MS, fingerprint: await fingerprintOf(graph) };
}

/** Feeds a graph from where its last checkpoint left off, and places new checkpoints among its tasks. */
export class CheckpointedRun {
  readonly feeder: GraphFeeder;
  /** What `--json` says of checkpoints. `resumedAt` and `tasks` count the graph's tasks. */
  readonly report: { readonly dir: string; resumedAt: number | null; tasks: number; written: number; failed: number };
  readonly #pacer: Pacer;
  /** The outputs that have been handed to the collector, in that order. Every later checkpoint needs them. */
  readonly #finished = new Map<string, TaskBuffer>();
  #underWay: Promise<void> | undefined;
  #lastWarning: string | undefined;

  constructor(
    private readonly plan: CheckpointPlan,
    private readonly graph: Graph,
    private readonly runtime: Runtime,
    private readonly collector: OutputCollector,
    window = DEFAULT_WINDOW,
  ) {
    this.feeder = new GraphFeeder(graph, runtime, (buffer) => this.#keep(buffer), { leavesOutputs: true });
    this.report = { dir: plan.dir, resumedAt: null, tasks: 0, written: 0, failed: 0 };
    const lanes = (): number =>
      runtime.devices.reduce((sum, { kind, workers }) => sum + (kind === "gpu" ? window : workers), 0) || 1;
    this.#pacer = new Pacer(plan.everyMs / 2, lanes);
  }

  /** Takes over the folder's checkpoint, if it has one. Throws if that is damaged, or from a different run. */
  async resume(): Promise<void> {
    const { plan, graph, runtime, feeder, report } = this;
    const saved = await restoreRun(runtime, plan.dir, graph, plan.fingerprint);
    if (!saved) return;
    report.resumedAt = report.tasks = feeder.submitted = saved.tasks;
    const find = memberFinder(graph.buffers);
    for (const [name, buffer] of Object.entries(saved.buffers)) {
      const { declaration, member } = find(name);
      if (declaration.lastUse[member] > saved.tasks) feeder.adopt(declaration, member, buffer);
      else {
        this.#finished.set(name, buffer);
        void this.collector.take(buffer);
      }
    }
    for (const [name, tileShape] of saved.tileShapes) {
      const { declaration, member } = find(name);
      cutAgain(runtime, feeder.bufferOf(declaration, member), tileShape);
    }
  }

  /** Says where the run goes on from, if it has resumed. */
  get greeting(): string | undefined {
    const { dir, resumedAt } = this.report;
    if (resumedAt === null) return undefined;
    return `Resuming from the checkpoint in ${dir}: ${formatCount(resumedAt)} of ${formatCount(this.graph.taskCount)} tasks are done.`;
  }

  async feed(interrupt: AbortSignal): Promise<void> {
    const { plan, runtime, feeder } = this;
    const pacer = this.#pacer;
    // A checkpoint counts about half an interval after it is placed.
    let dueAt = performance.now() + plan.everyMs / 2;
    for (const template of feeder.remaining()) {
      const next = { template, target: feeder.targetOf(template) };
      for (let delay; !interrupt.aborted && !pacer.hasFailure && (delay = pacer.delayFor(next));) await delay;
      if (interrupt.aborted) return;
      if (!this.#underWay && performance.now() >= dueAt && this.#place()) dueAt = performance.now() + plan.everyMs;
      pacer.noteSubmitted(next, feeder.submit(template));
      await runtime.ready();
    }
    await this.#underWay;
    if (interrupt.aborted) return;
    this.#place();
    for (const outputs = feeder.releaseUnused(); !interrupt.aborted && !outputs.next().done;) await runtime.ready();
  }

  /** Resolves when `report` is final. */
  async whenOver(): Promise<void> {
    await this.#underWay;
  }

  /** Starts a checkpoint after the tasks submitted so far, unless it would be of no use. */
  #place(): boolean {
    const { plan, runtime, feeder, report } = this;
    const tasks = feeder.submitted;
    if (tasks === report.tasks || this.#pacer.hasFailure) return false;
    const live = [...feeder.liveBuffers()];
    // A buffer that no task has written can be made again from the graph.
    const written = live.filter(({ isWritten }) => isWritten).map(({ buffer }) => [buffer.name, buffer] as const);
    const tileShapes = live.flatMap(({ buffer: { name, tileShape } }) =>
      tileShape ? [[name, tileShape] as const] : [],
    );
    // A task may fail without poisoning any buffer that is stored, and must then be run again too.
    const succeeded = this.#pacer.allSucceed();
    const commitAfter = succeeded.then((isSo) => {
      if (!isSo) throw new MillraceError("SKIPPED", "a task before the checkpoint did not succeed");
    });
    const buffers = Object.fromEntries([...this.#finished, ...written]);
    const state = stateOf({ fingerprint: plan.fingerprint, tasks, tileShapes });
    this.#underWay = runtime
      .checkpoint(plan.dir, { buffers, state, commitAfter })
      .then(
        () => void Object.assign(report, { tasks, written: report.written + 1 }),
        async (error: unknown) => void ((await succeeded) && this.#noteFailed(error)),
      )
      .finally(() => (this.#underWay = undefined));
    return true;
  }

  /** The run goes on, since its results do not depend on checkpoints, and the next one may succeed. */
  #noteFailed(error: unknown): void {
    if (error instanceof MillraceError && error.code === "CANCELLED") return;
    this.report.failed++;
    const warning = `a checkpoint failed, and the run goes on without it: ${messageOf(error)}`;
    if (warning !== this.#lastWarning) warn(warning);
    this.#lastWarning = warning;
  }

  /** Once an output is in a file, that stands in for it, so that a long run does not hold them all in memory. */
  #keep(buffer: TaskBuffer): void {
    const { name } = buffer;
    this.#finished.set(name, buffer);
    this.collector
      .take(buffer)
      .then((file) => {
        if (file === undefined) return;
        this.#finished.set(name, this.runtime.buffer({ file, name }));
        buffer.dispose();
      })
      // If the file cannot be opened, the buffer itself still serves.
      .catch(() => {});
  }
}
