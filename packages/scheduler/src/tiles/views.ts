import { assignBacking, endpointOf, hostOf, isPending, READ, tileIn, WAIT, WRITE } from "@millrace/memory";
import type { Graph } from "../graph/graph.js";
import { loanOf } from "../graph/loan.js";
import { ORDER, overwrites, UNLISTED } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import { inScopeOf, NO_PARAMS, type Requester, Task, type TaskCounter } from "../graph/task.js";
import { NO_OP, type Work } from "../graph/work.js";
import { type Step, stepWork } from "../steps/step.js";
import { Alias, resolveAliases } from "./alias.js";
import { type View, viewOf } from "./tiling.js";

// Tiles are write-back caches over their root. The steps that keep them coherent are decided here, at submission, and
// are ordinary nodes of the graph. At every point of the submission order:
//   - a loaded view overlaps no dirty one, so reading it needs no step;
//   - a dirty view overlaps no loaded one, so writing it needs no step.

function viewWork(name: string, mode: number, step: Step): Work {
  return stepWork(name, [mode], { ...step, isHousekeeping: true, isPortable: true });
}

/** Copies a tile into its root. Tiles that do not overlap are gathered at the same time. */
const GATHER = viewWork("gather", READ, {
  ignoresPoison: true,
  readsBack: true,
  run(task, context) {
    const { residency } = context;
    const [tile] = task.operands;
    const root = tile.root as Operand;
    if (tile.poison) {
      root.poisonPart(tile.poison, tile);
      assignBacking(tile, root);
    }
    if (tile.isInRoot) return "done";
    const block = residency.blockToPatch(root, task.index);
    if (isPending(block)) return block;
    const { memory } = residency.programHost;
    const source = tile.footprint.outer
      ? residency.stridedSourceFor(tile, memory, task.index)
      : residency.sourceFor(tile, memory, task.index);
    if (isPending(source)) return source;
    // A scattered tile is laid down run by run, so it crosses a network first, in one piece.
    if (tile.footprint.outer && hostOf(source.space, residency.topology) !== memory) {
      const moved = residency.detach(tile, task.index);
      return isPending(moved) ? moved : WAIT;
    }
    return context.copy(task, tile, source, tileIn(endpointOf(block), tile), tile.shape, () => {
      if (tile.backing) assignBacking(tile, root);
      tile.backing = root;
      tile.origin = undefined;
      root.heal(tile);
    });
  },
  abandon: ({ operands: [tile] }, error) => tile.root?.poisonPart(error, tile),
});

/** Frees a tile's replicas. Its value is in its root. */
const DROP = viewWork("drop", WRITE, {
  isInstant: true,
  run({ operands: [tile] }) {
    assignBacking(tile, tile.root);
    return "done";
  },
});

/** Tiles read their root's value directly, so the steps that clean and unload a root copy nothing, and only wait. */
const AWAIT_WRITERS = viewWork("split", READ, NO_OP);
const AWAIT_USES = viewWork("barrier", ORDER, NO_OP);

function clean(graph: Graph, view: View, requester: Requester): void {
  if (!view.dirty) return;
  const { operand } = view;
  view.noteStep(graph.add(new Task(operand.root ? GATHER : AWAIT_WRITERS, [operand], NO_PARAMS, inScopeOf(requester))));
  view.dirty = false;
}

function unload(graph: Graph, view: View, counter?: TaskCounter): void {
  if (!view.loaded) return;
  const { operand } = view;
  const step = graph.add(new Task(operand.root ? DROP : AWAIT_USES, [operand], NO_PARAMS, undefined, counter));
  counter?.added(step);
  view.noteStep(step);
  view.loaded = view.dirty = false;
}

/**
 * Replaces the task's aliases, and adds the steps that reconcile its tiles with their roots. They go before the task in
 * the graph.
 */
export function prepareViews(graph: Graph, task: Task): void {
  // An alias's steps may unload other views, so they all come before any of the task's own views is prepared.
  if (hasAlias(task)) resolveAliases(graph, task);
  const { operands, work } = task;
  for (let slot = 0; slot < operands.length; slot++) {
    const view = viewOf(operands[slot]);
    if (view !== undefined && !(work.modes[slot] & UNLISTED)) prepareView(graph, view, work.modes[slot], task);
  }
}

function hasAlias({ operands }: Task): boolean {
  for (let slot = 0; slot < operands.length; slot++) {
    if (operands[slot].root !== undefined && operands[slot] instanceof Alias) return true;
  }
  return false;
}

/** To be called as any step retires. */
export function noteStepRetired(step: Task): void {
  if (step.work.step?.isHousekeeping) viewOf(step.operands[0])?.noteRetired(step);
}

/** Adds whatever steps must come before a use of this view. */
export function prepareView(graph: Graph, view: View, mode: number, requester: Requester): void {
  const writes = (mode & (WRITE | ORDER)) !== 0;
  if (writes ? view.dirty : view.loaded) return;
  const { index, operand } = view;
  const { box, root = operand } = operand;
  for (const { value: other } of (writes ? index.loaded : index.dirty).overlapping(box)) {
    if (other === view || !operand.meets(other.operand)) continue;
    const isReplaced = overwrites(mode) && other.operand !== root && operand.covers(other.operand);
    if (!isReplaced) clean(graph, other, requester);
    if (writes) unload(graph, other);
  }
  const steps: Task[] = [];
  for (const { value: other } of index.busy.overlapping(box, view.awaitsStepsBefore)) {
    if (other === view || !operand.meets(other.operand)) continue;
    steps.push(other.lastStep as Task);
    // Whatever overlaps the other view later overlaps this one too, and will wait for this write.
    if (writes && operand.covers(other.operand)) other.hideStep();
  }
  if (steps.length > 0) graph.barrier(operand, steps);
  view.awaitsStepsBefore = graph.nextIndex;
  view.loaded = true;
  view.dirty = writes;
}

/** The dirty tiles of a root, if they are boxes that between them hold all of it. Dirty tiles never overlap. */
export function dirtyCover(whole: Operand): Operand[] | undefined {
  const { root, box, bytes } = whole;
  const view = viewOf(whole);
  if (!view || root || view.loaded) return undefined;
  const tiles = view.index.dirty.overlapping(box).map(({ value }) => value.operand);
  if (!tiles.every(({ isBox }) => isBox)) return undefined;
  return tiles.reduce((covered, tile) => covered + tile.bytes, 0) === bytes ? tiles : undefined;
}

/** Frees a tile's replicas after its last use, and those of its own tiles. Its value stays in its root. */
export function releaseTile(graph: Graph, tile: Operand, requester: Requester): void {
  const view = viewOf(tile) as View;
  const nearby = view.tileCount > 0 ? view.index.loaded.overlapping(tile.box) : [];
  // Gathering into a user's array, or from a user's file, is work that the buffer's scope must be able to wait for.
  const counter = loanOf(tile) && requester.counter;
  for (const each of [view, ...nearby.map(({ value }) => value).filter((other) => other.isCutFrom(view))]) {
    clean(graph, each, requester);
    unload(graph, each, counter);
  }
  view.forgetIfIdle();
}
