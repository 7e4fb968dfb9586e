import type { Task } from "@millrace/library";
import { isWritten, type TaskTemplate } from "../../graph/plan.js";

// A checkpoint is placed after the last submitted task, and counts only once all tasks before it are done. So it keeps
// up with the run only if the feeder stays close: about as many tasks ahead as will finish within the horizon.

/** How many stages of a pipeline may each have enough tasks for every lane, however slow they are. */
const STAGES = 4;

/** Counts some tasks, and predicts how many such will end within the horizon. */
class Flow {
  pending = 0;
  /** The tasks that have ended, each counting less with age. */
  #ended = 0;
  #endedAt: number;

  constructor(
    private readonly horizonMs: number,
    private readonly startedAt: number,
  ) {
    this.#endedAt = startedAt;
  }

  noteEnded(now: number): void {
    this.pending--;
    this.#ended = this.#decayed(now) + 1;
    this.#endedAt = now;
  }

  /** A flow that is younger than the horizon is taken to go on as it has begun. */
  expected(now: number): number {
    return this.#ended && this.#decayed(now) / -Math.expm1((this.startedAt - now) / this.horizonMs);
  }

  #decayed(now: number): number {
    return this.#ended * Math.exp((this.#endedAt - now) / this.horizonMs);
  }
}

/** Tasks that are taken to be about equally slow. */
class Kind extends Flow {
  /** What its latest task writes. Tasks in a row that write the same are a chain, which keeps only one lane busy. */
  target: string | undefined;
  chain = { pending: 0 };
  /** How many of its chains have pending tasks. */
  chains = 0;
  /** How many chains all kinds had begun when its latest task was submitted. */
  chainsBegunThen = 0;
}

/** A task that is about to be submitted. */
export interface NextTask {
  readonly template: TaskTemplate;
  /** The same for two repetitions exactly if they write the same buffers or tiles. */
  readonly target: string | undefined;
}

/** Holds the feeder back so that checkpoints follow the progress of execution, and follows how its tasks end. */
export class Pacer {
  readonly #kinds = new Map<object, Kind>();
  #all: Flow | undefined;
  #chainsBegun = 0;
  #pendingBuiltIns = 0;
  /** The pending tasks whose kind was not known to be quick. How fast others end says nothing of them. */
  #pendingUnknown = 0;
  #submitted = 0;
  /** The number of the first task that has not succeeded. */
  #firstUnsuccessful = Infinity;
  #onEnded: (() => void) | undefined;
  #awaited: { readonly before: number; left: number; readonly resolve: () => void } | undefined;

  /** `lanes` gives how many tasks the devices can have in flight. */
  constructor(
    private readonly horizonMs: number,
    private readonly lanes: () => number,
    private readonly clock = (): number => performance.now(),
  ) {}

  get hasFailure(): boolean {
    return this.#firstUnsuccessful < Infinity;
  }

  /** If the task is too far ahead, a promise that resolves when it is worth asking again. */
  delayFor({ template, target }: NextTask): Promise<void> | undefined {
    const [kind, all, now] = [this.#kindOf(template), this.#all as Flow, this.clock()];
    // A built-in that is slow is also large, and keeps every lane busy by itself.
    const areAllBuiltIn = isBuiltIn(template) && this.#pendingBuiltIns === all.pending;
    const lanes = areAllBuiltIn ? 1 : this.lanes() * (template.kernel.concurrency ?? 1);
    const isChained = target !== undefined && target === kind.target && kind.chainsBegunThen === this.#chainsBegun;
    // Idle lanes can get work only from later chains, which the feeder must be allowed to reach.
    const stretch = isChained && mayMoveOn(template) ? Math.max(1, lanes / Math.max(1, kind.chains)) : 1;
    const fewest = STAGES * (lanes - 1) + 2;
    const expected = kind.expected(now);
    const isWithinReach =
      kind.pending < Math.max(isChained ? 1 : lanes + 1, Math.floor(stretch * expected)) &&
      all.pending < Math.max(fewest, Math.floor(stretch * all.expected(now))) &&
      (expected >= 1 || this.#pendingUnknown < fewest);
    return isWithinReach ? undefined : new Promise((resolve) => (this.#onEnded = resolve));
  }

  noteSubmitted({ template, target }: NextTask, task: Pick<Task, "done">): void {
    const [kind, all, number] = [this.#kindOf(template), this.#all as Flow, this.#submitted++];
    if (target === undefined || target !== kind.target) {
      kind.target = target;
      kind.chain = { pending: 0 };
      this.#chainsBegun++;
    }
    const { chain } = kind;
    if (chain.pending++ === 0) kind.chains++;
    kind.chainsBegunThen = this.#chainsBegun;
    kind.pending++;
    all.pending++;
    const [builtIn, unknown] = [Number(isBuiltIn(template)), Number(kind.expected(this.clock()) < 1)];
    this.#pendingBuiltIns += builtIn;
    this.#pendingUnknown += unknown;
    const ended = (): void => {
      const now = this.clock();
      if (--chain.pending === 0) kind.chains--;
      this.#pendingBuiltIns -= builtIn;
      this.#pendingUnknown -= unknown;
      kind.noteEnded(now);
      all.noteEnded(now);
      const awaited = this.#awaited;
      if (awaited && number < awaited.before && --awaited.left === 0) awaited.resolve();
      this.#onEnded?.();
      this.#onEnded = undefined;
    };
    task.done.then(ended, () => {
      this.#firstUnsuccessful = Math.min(this.#firstUnsuccessful, number);
      ended();
    });
  }

  /** Whether all the tasks submitted so far succeed, once they have ended. Only one call may be waiting. */
  async allSucceed(): Promise<boolean> {
    const [before, left] = [this.#submitted, this.#all?.pending];
    if (left) await new Promise<void>((resolve) => (this.#awaited = { before, left, resolve }));
    return this.#firstUnsuccessful >= before;
  }

  /** Each task of a loop is a kind. The others are never repeated, so they go by their kernel. */
  #kindOf(template: TaskTemplate): Kind {
    const key = template.variables.length > 0 ? template : template.kernel;
    let kind = this.#kinds.get(key);
    if (!kind) this.#kinds.set(key, (kind = new Kind(this.horizonMs, this.clock())));
    this.#all ??= new Flow(this.horizonMs, this.clock());
    return kind;
  }
}

function isBuiltIn({ kernel }: TaskTemplate): boolean {
  return kernel.isBuiltIn ?? kernel.call !== undefined;
}

/** Whether a later task of this one's kind may write something else. */
function mayMoveOn({ variables, bufferArguments }: TaskTemplate): boolean {
  return variables.length === 0 || bufferArguments.some((each) => isWritten(each) && (each.member ?? each.tile));
}
