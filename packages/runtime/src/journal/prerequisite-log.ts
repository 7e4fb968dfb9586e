import { getOrInsert } from "@millrace/base";
import type { Prerequisite, Task } from "@millrace/scheduler";
import type { TaskEntry } from "./entries.js";

/** Tasks that come `after` the same list of more than this many wait for one step in its place, which saves n × m edges. */
const MOST_AWAITED_DIRECTLY = 32;

/** Finds the entries of what `after` names, whether or not that has finished. */
export class PrerequisiteLog {
  /** For each recursive task that another comes `after`: a step that waits for all its children. */
  readonly #joins = new WeakMap<Prerequisite, TaskEntry>();
  #latestList: { readonly prerequisites: readonly Prerequisite[]; readonly join: TaskEntry } | undefined;

  constructor(
    private readonly byIndex: ReadonlyMap<number, TaskEntry>,
    /** Adds a step that only waits for these. */
    private readonly join: (after: readonly TaskEntry[]) => TaskEntry,
  ) {}

  /** The task's own entry, or those of a recursive task's children. A task from before the journal may have none. */
  readonly entriesOf = (prerequisite: Prerequisite | undefined): TaskEntry[] => {
    if (!prerequisite) return [];
    const { index } = prerequisite as Task;
    const [first, end] = prerequisite.children ?? [index, index + 1];
    const entries = Array.from({ length: end - first }, (_, offset) => this.byIndex.get(first + offset));
    return entries.filter((entry) => entry !== undefined).filter(({ isSpawned }) => !isSpawned);
  };

  /** What a task waits for if the program gave it this `after`. */
  awaitedFor(prerequisites: readonly Prerequisite[]): TaskEntry[] {
    const latest = this.#latestList;
    const isAsLong = latest?.prerequisites.length === prerequisites.length;
    if (isAsLong && prerequisites.every((each, at) => each === latest.prerequisites[at])) return [latest.join];
    const entries = prerequisites.flatMap((each) =>
      each.children ? getOrInsert(this.#joins, each, () => this.join(this.entriesOf(each))) : this.entriesOf(each),
    );
    if (entries.length <= MOST_AWAITED_DIRECTLY) return entries;
    this.#latestList = { prerequisites, join: this.join(entries) };
    return [this.#latestList.join];
  }

  /** Lets go of the run's own tasks. */
  stop(): void {
    this.#latestList = undefined;
  }
}
