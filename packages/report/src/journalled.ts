import { accessOf, dependenciesOf, type Journal } from "@millrace/runtime/engine";
import type { Run, Span } from "./run.js";

/** The parts of a run that events do not tell. */
export function journalled(journal: Journal): Pick<Run, "dependencies" | "submissionOf" | "activity"> {
  const { devices } = journal.context.core;
  const pending: Span[] = [];
  const queued: Span[] = [];
  for (const { tasks, releasedAt } of journal.program.bursts) {
    let [settledAt, startedAt] = [releasedAt, releasedAt];
    for (const task of tasks) {
      if (task.index < 0) continue;
      settledAt = Math.max(settledAt, task.settledAt ?? Infinity);
      startedAt = Math.max(startedAt, task.job?.startedAt ?? 0);
    }
    pending.push({ startedAt: releasedAt, endedAt: settledAt });
    queued.push({ startedAt: releasedAt, endedAt: startedAt });
  }
  const preparations = journal.preparations.map((each) => ({ ...each, device: devices[each.device].id }));
  return {
    dependencies: dependenciesOf(journal.tasks),
    activity: { pending, queued, holdUps: journal.program.holdUps, preparations },
    submissionOf({ index }) {
      const task = journal.entryAt(index);
      if (!task) return undefined;
      const buffers = task.buffers.map(({ name, bytes }, slot) => ({ name, access: accessOf(task.work, slot), bytes }));
      return { submittedAt: task.submittedAt, buffers };
    },
  };
}
