import { DataHandle, DEAD } from "@millrace/memory";
import type { Reduction } from "./kernel-plan.js";
import { PendingList } from "./pending-list.js";
import type { TaskState } from "./task-state.js";
import { type Watch, Watches } from "./watches.js";

/** What neighbouring uses must have in common to run in any order: a mode, or one reduction. */
export type GroupKey = number | Reduction;

/** A task, as its operands see it. */
export interface Use {
  readonly index: number;
  readonly state: TaskState;
  overwrites(operand: Operand): boolean;
}

/** A handle, with its pending uses in the task graph. */
export class Operand extends DataHandle {
  declare readonly root: Operand | undefined;
  /** In submission order. */
  readonly uses = new PendingList<Use>();
  /** The last exclusive use, until it retires. Every pending use after it belongs to the open group. */
  writer: Use | undefined = undefined;
  /** What the uses since `writer` have in common. They are the open group, which a use with the same key joins. */
  groupKey: GroupKey | undefined = undefined;
  /** How many pending tasks name it without being in `uses`. */
  unlistedUses = 0;
  /** It is a root that has been cut into tiles, which read its memory without being among its uses. */
  isTiled = false;
  /** No more uses will be submitted. It is freed when the last one retires. */
  disposed = false;
  /** Set on a root only while it has an intact watch, so that other writes pay for nothing but looking here. */
  watches: Watches | undefined = undefined;

  /** Whether no task may write it. That is so for a tile with a halo, and for any view of one. */
  get isReadOnly(): boolean {
    return false;
  }

  /** Starts to watch for tasks that write its elements, through any view. It must not be an alias. */
  watch(): Watch {
    const root = this.root ?? this;
    return (root.watches ??= new Watches(() => (root.watches = undefined))).add(this);
  }

  override get nextUse(): number {
    const use = this.uses.first;
    if (!this.isTiled && (this.poison || use?.overwrites(this))) return DEAD;
    return use?.index ?? Infinity;
  }
}

export function totalBytes(operands: readonly Operand[]): number {
  return operands.reduce((sum, { bytes }) => sum + bytes, 0);
}
