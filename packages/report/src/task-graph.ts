import type { TaskEvent } from "@millrace/runtime";
import { durationOf, type Run, tasksThatRan } from "./run.js";

/** A step that joins N tasks to M others would make N × M edges, so it passes on only those that ended last. */
const MOST_THROUGH_A_STEP = 32;

/** The dependencies between the tasks that ran. */
export interface TaskGraph {
  /** For each task that has any, the one that ended last comes first. */
  readonly predecessors: ReadonlyMap<TaskEvent, readonly TaskEvent[]>;
  /** The chain of dependent tasks with the most kernel time, in order. */
  readonly criticalPath: readonly TaskEvent[];
}

interface Chain {
  readonly ms: number;
  readonly last: TaskEvent;
  readonly before?: Chain;
}

interface Step {
  readonly task?: TaskEvent;
  readonly successors: Step[];
  unvisitedPredecessors: number;
  /** The nearest tasks upstream. */
  upstream: TaskEvent[];
  longest?: Chain;
}

function stepsOf(run: Run): Step[] {
  const steps = new Map<number, Step>();
  const stepAt = (index: number, task?: TaskEvent): Step => {
    const step = steps.get(index) ?? { task, successors: [], unvisitedPredecessors: 0, upstream: [] };
    steps.set(index, step);
    return step;
  };
  for (const task of tasksThatRan(run)) stepAt(task.index, task);
  for (const { from, to } of run.dependencies) {
    const successor = stepAt(to);
    successor.unvisitedPredecessors++;
    stepAt(from).successors.push(successor);
  }
  return [...steps.values()];
}

function lastEndedFirst(tasks: TaskEvent[]): TaskEvent[] {
  return tasks.length < 2 ? tasks : [...new Set(tasks)].toSorted((a, b) => b.endedAt - a.endedAt);
}

function longer(a: Chain | undefined, b: Chain | undefined): Chain | undefined {
  return a === undefined || (b !== undefined && b.ms > a.ms) ? b : a;
}

/** Contracts the runtime's own steps, such as copies and the gathering of tiles, out of the recorded dependencies. */
export function taskGraphOf(run: Run): TaskGraph {
  const predecessors = new Map<TaskEvent, TaskEvent[]>();
  let critical: Chain | undefined;
  const order = stepsOf(run).filter((step) => step.unvisitedPredecessors === 0);
  for (const step of order) {
    const { task } = step;
    const upstream = lastEndedFirst(step.upstream);
    if (task !== undefined) {
      if (upstream.length > 0) predecessors.set(task, upstream);
      step.longest = { ms: (step.longest?.ms ?? 0) + durationOf(task), last: task, before: step.longest };
      critical = longer(critical, step.longest);
    }
    const passedOn = task === undefined ? upstream.slice(0, MOST_THROUGH_A_STEP) : [task];
    for (const successor of step.successors) {
      successor.upstream.push(...passedOn);
      successor.longest = longer(successor.longest, step.longest);
      if (--successor.unvisitedPredecessors === 0) order.push(successor);
    }
  }
  const backwards: TaskEvent[] = [];
  for (let chain = critical; chain !== undefined; chain = chain.before) backwards.push(chain.last);
  return { predecessors, criticalPath: backwards.toReversed() };
}
