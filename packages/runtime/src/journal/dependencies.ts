import { getOrInsert } from "@millrace/base";
import { READ } from "@millrace/memory";
import { ACCUMULATES, COMMUTES, Graph, Operand, Task, UPDATE, Work } from "@millrace/scheduler";
import type { DependencyEvent } from "../types/events.js";
import type { BufferEntry, TaskEntry, WorkEntry } from "./entries.js";

const ignore = (): void => {};

/**
 * All the dependencies among a journal's tasks, whether or not the earlier one had finished. They are inferred by a graph
 * in which nothing ever runs. An index that is no entry's is a barrier of that graph's own.
 */
export function dependenciesOf(entries: readonly TaskEntry[]): DependencyEvent[] {
  const graph = new Graph({ closeReduction: ignore, retiring: ignore, unneeded: ignore, freed: ignore });
  const operands = new Map<BufferEntry, Operand>();
  const works = new Map<WorkEntry, Work>();
  const tasks = new Map<TaskEntry, Task>();
  const edges: [Task, Task][] = [];
  graph.onEdge = (from, to) => edges.push([from, to]);
  const operandOf = (buffer: BufferEntry): Operand =>
    getOrInsert(operands, buffer, ({ name }) => new Operand(name, "u8", [0]));
  for (const entry of entries) {
    if (entry.isSpawned) continue;
    const work = getOrInsert(works, entry.work, ({ name, modes }) => new Work(name, modes, {}));
    const after = entry.after.map((other) => tasks.get(other));
    tasks.set(entry, graph.add(new Task(work, entry.buffers.map(operandOf)), after));
  }
  const indices = Array.from({ length: graph.nextIndex }, (_, index) => -1 - entries.length - index);
  for (const [entry, task] of tasks) indices[task.index] = entry.index;
  return edges.map(([from, to]) => ({ from: indices[from.index], to: indices[to.index] }));
}

/** What a task does with the buffer in this slot, in the words of a kernel's definition. */
export function accessOf(
  { modes }: WorkEntry,
  slot: number,
): "read" | "write" | "readwrite" | "commute" | "accumulate" {
  const mode = modes[slot];
  if (mode & ACCUMULATES) return "accumulate";
  if (mode & COMMUTES) return "commute";
  if ((mode & UPDATE) === UPDATE) return "readwrite";
  return mode & READ ? "read" : "write";
}
