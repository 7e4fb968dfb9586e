import { isPending, READ, type Store, supersede, WAIT, WRITE } from "@millrace/memory";
import type { Graph } from "../graph/graph.js";
import { type Loan, loanOf } from "../graph/loan.js";
import { UNLISTED } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import { inScopeOf, NO_PARAMS, type Requester, Task } from "../graph/task.js";
import { viewOf } from "../tiles/tiling.js";
import { prepareView, prepareViews } from "../tiles/views.js";
import { stepWork } from "./step.js";

const RETURN_LOAN = stepWork("release", [WRITE], {
  isInstant: true,
  isHousekeeping: true,
  run({ operands: [root] }, { residency }) {
    const { file, onReturned } = loanOf(root) as Loan;
    // Dropping the value stops new transfers. Write-backs and `stage` transfers that are under way belong to no task,
    // so the graph has not waited for them, and this step must.
    supersede(root);
    const replica = root.replicas[residency.programHost.memory.index];
    if (file ? residency.transfers.isReading(file) : replica?.pins) return WAIT;
    onReturned();
    return "done";
  },
});

/** Frees a root, with all its tiles, after their last use. */
export function releaseRoot(graph: Graph, root: Operand, requester: Requester): void {
  const view = viewOf(root);
  if (loanOf(root)) {
    const task = new Task(RETURN_LOAN, [root], NO_PARAMS, inScopeOf(requester), requester.counter);
    prepareViews(graph, task);
    graph.add(task);
    requester.counter?.added(task);
  } else if (view) prepareView(graph, view, WRITE, requester);
  graph.dispose(root);
}

/**
 * Copies a live buffer's value out of its file, so that the file can be replaced. The value does not change, so this
 * step is outside the submission order and waits for none of the buffer's tasks. If it fails, the buffer is as it was.
 */
export const DETACH = stepWork("detach", [READ | UNLISTED], {
  ignoresPoison: true,
  run({ operands: [root], index }, { residency }) {
    const file = loanOf(root)?.file as Store;
    const detached = root.origin === file ? residency.detach(root, index) : "done";
    if (isPending(detached)) return detached;
    return residency.transfers.isReading(file) ? WAIT : "done";
  },
});
