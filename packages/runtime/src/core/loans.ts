import { isPending, READ, type Store, supersede, WAIT, WRITE } from "@millrace/memory";
import type { Graph } from "./graph.js";
import { UNLISTED } from "./modes.js";
import type { Operand } from "./operand.js";
import { inScopeOf, NO_PARAMS, type Sponsor, Task, Work } from "./task.js";
import { prepareView } from "./views.js";

/**
 * A user's array or file that a buffer lives in. The runtime may touch it from the buffer's creation until the loan is
 * returned, by a step that disposing the buffer submits. That step belongs to the buffer's scope, and waits for all
 * that could still touch it: tasks, gathers, transfers, and recomputations, which it wakes.
 */
export interface Loan {
  /** Other buffers may borrow the same array. */
  readonly array?: ArrayBufferView;
  /** The buffer's first origin. */
  readonly file?: Store;
  /** It must not call back into the core. */
  onReturned(): void;
}

const RETURN_LOAN = Work.ofStep("release", [WRITE], {
  instant: true,
  isHousekeeping: true,
  run({ data: [root] }, { residency }) {
    const { file, onReturned } = root.loan as Loan;
    // Without a value it attracts no more transfers, but write-backs and hints that are under way belong to no task.
    supersede(root);
    const replica = root.replicas[residency.host.index];
    if (file ? residency.transfers.isReading(file) : replica?.pins) return WAIT;
    onReturned();
    return "done";
  },
});

/** Frees a root, with all its tiles, after their last use. */
export function releaseRoot(graph: Graph, root: Operand, sponsor: Sponsor): void {
  if (root.loan) {
    const task = new Task(RETURN_LOAN, [root], NO_PARAMS, inScopeOf(sponsor), sponsor.owner);
    graph.submit(task);
    sponsor.owner?.added(task);
  } else if (root.view) prepareView(graph, root.view, WRITE, sponsor);
  graph.dispose(root);
}

/**
 * Ends a live buffer's need of its file. The value does not change, so this takes no place in the submission order and
 * waits for none of the buffer's tasks. If it fails, the buffer is as it was.
 */
export const DETACH = Work.ofStep("detach", [READ | UNLISTED], {
  ignoresPoison: true,
  run({ data: [root], index }, { residency }) {
    const file = root.loan?.file as Store;
    const detached = root.origin === file ? residency.detach(root, index) : "done";
    if (isPending(detached)) return detached;
    return residency.transfers.isReading(file) ? WAIT : "done";
  },
});
