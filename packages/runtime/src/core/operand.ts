import type { Queue } from "@millrace/base";
import { Datum, DEAD } from "@millrace/memory";
import type { Lane } from "./device.js";
import type { Loan } from "./loans.js";
import { overwrites } from "./modes.js";
import { PendingList } from "./pending-list.js";
import type { Recipe } from "./recompute.js";
import type { Reduction } from "./reductions.js";
import type { Task } from "./task.js";
import type { View } from "./tiling.js";

/** What neighbouring uses must have in common to run in any order: a mode, or one reduction. */
export type GroupKey = number | Reduction;

/** A datum, with what the scheduler knows of its uses. */
export class Operand extends Datum {
  declare readonly root: Operand | undefined;

  // The submission order.

  readonly uses = new PendingList();
  /** The last exclusive use, until it retires. Every pending use after it belongs to the open group. */
  writer: Task | undefined = undefined;
  groupKey: GroupKey | undefined = undefined;
  /** Set for tiles, and for anything that has been cut into tiles. */
  view: View | undefined = undefined;
  /** Pending tasks that name it without being in `uses`. */
  unlistedUses = 0;
  /** No more uses will be submitted. It is freed when the last one retires. */
  disposed = false;
  /** For a root that lives in a user's array or file. */
  loan: Loan | undefined = undefined;

  // Execution.

  /** The member of a commute group that is in flight, and those that found it so. */
  lockHolder: Task | undefined = undefined;
  parked: Queue<Task> | undefined = undefined;
  /** Where each lane combines the running accumulate group. The first lane uses the operand itself. */
  partials: Map<Lane, Operand> | undefined = undefined;
  /** For a partial, the task that gives it its identity, until that has retired. */
  initialiser: Task | undefined = undefined;
  recipe: Recipe | undefined = undefined;
  /** The task that will bring back a value that was dropped. */
  recomputer: Task | undefined = undefined;

  override get nextUse(): number {
    const task = this.uses.first;
    // Tiles read their root's memory without being among its uses.
    const mayBeDead = this.view === undefined || this.root !== undefined;
    if (mayBeDead && this.poison) return DEAD;
    if (!task) return Infinity;
    return mayBeDead && overwrites(task.work.modes[task.data.indexOf(this)]) ? DEAD : task.index;
  }
}

export function bytesOf(operands: readonly Operand[]): number {
  return operands.reduce((sum, { bytes }) => sum + bytes, 0);
}
