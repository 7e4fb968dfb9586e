import type { TaskEvent } from "@millrace/runtime";
import { durationOf, type Run, tasksThatRan } from "./run.js";

/**
 * Removing a step that joins N tasks to M others would make N × M edges. So a step passes on only this many of its
 * predecessors, those that ended last.
 */
export const MOST_THROUGH_A_STEP = 32;

/** The dependencies between the tasks that ran. */
export interface TaskGraph {
  /** The predecessors of each task that has any, starting with the one that ended last. */
  readonly predecessors: ReadonlyMap<TaskEvent, readonly TaskEvent[]>;
  /** The chain of dependent tasks with the most kernel time, in order. */
  readonly criticalPath: readonly TaskEvent[];
}

interface Chain {
  readonly ms: number;
  readonly last: TaskEvent;
  readonly before?: Chain;
}

/** A task that ran, or else a node to contract away: one of the runtime's steps, or a task that never ran. */
interface GraphNode {
  readonly task?: TaskEvent;
  readonly successors: GraphNode[];
  unvisitedPredecessors: number;
  /** The tasks that this node waits for, directly or through steps. */
  upstream: TaskEvent[];
  longest?: Chain;
}

function nodesOf(run: Run, tasks: readonly TaskEvent[]): GraphNode[] {
  const nodes = new Map<number, GraphNode>();
  const nodeAt = (index: number, task?: TaskEvent): GraphNode => {
    const node = nodes.get(index) ?? { task, successors: [], unvisitedPredecessors: 0, upstream: [] };
    nodes.set(index, node);
    return node;
  };
  for (const task of tasks) nodeAt(task.index, task);
  for (const { from, to } of run.dependencies) {
    const successor = nodeAt(to);
    successor.unvisitedPredecessors++;
    nodeAt(from).successors.push(successor);
  }
  return [...nodes.values()];
}

function lastEndedFirst(tasks: TaskEvent[]): TaskEvent[] {
  return tasks.length < 2 ? tasks : [...new Set(tasks)].toSorted((a, b) => b.endedAt - a.endedAt);
}

function longer(a: Chain | undefined, b: Chain | undefined): Chain | undefined {
  return a === undefined || (b !== undefined && b.ms > a.ms) ? b : a;
}

/**
 * Builds the graph of these tasks alone. The runtime's own steps, such as copies and the gathering of tiles, are removed, and
 * their predecessors are joined to their successors.
 */
export function taskGraphOf(run: Run, tasks: readonly TaskEvent[] = tasksThatRan(run)): TaskGraph {
  const predecessors = new Map<TaskEvent, TaskEvent[]>();
  let critical: Chain | undefined;
  const order = nodesOf(run, tasks).filter((node) => node.unvisitedPredecessors === 0);
  for (const node of order) {
    const { task } = node;
    const upstream = lastEndedFirst(node.upstream);
    if (task !== undefined) {
      if (upstream.length > 0) predecessors.set(task, upstream);
      node.longest = { ms: (node.longest?.ms ?? 0) + durationOf(task), last: task, before: node.longest };
      critical = longer(critical, node.longest);
    }
    const passedOn = task === undefined ? upstream.slice(0, MOST_THROUGH_A_STEP) : [task];
    for (const successor of node.successors) {
      successor.upstream.push(...passedOn);
      successor.longest = longer(successor.longest, node.longest);
      if (--successor.unvisitedPredecessors === 0) order.push(successor);
    }
  }
  const backwards: TaskEvent[] = [];
  for (let chain = critical; chain !== undefined; chain = chain.before) backwards.push(chain.last);
  return { predecessors, criticalPath: backwards.toReversed() };
}
