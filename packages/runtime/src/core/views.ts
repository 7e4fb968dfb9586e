import { contains } from "@millrace/base";
import { assignHome, isPending, placeOf, READ, within, WRITE } from "@millrace/memory";
import type { Graph } from "./graph.js";
import { ORDER, overwrites } from "./modes.js";
import type { Operand } from "./operand.js";
import { inScopeOf, NO_PARAMS, NOTHING, type Sponsor, type Step, Task, Work } from "./task.js";
import type { View } from "./tiling.js";

// Tiles are write-back caches over their root. The steps that keep them coherent are decided here, at submission, and
// are ordinary nodes of the graph. At every point of the submission order:
//   - a loaded view overlaps no dirty one, so reading it needs no step;
//   - a dirty view overlaps no loaded one, so writing it needs no step.

function viewWork(name: string, mode: number, step: Step): Work {
  const retired = (task: Task): void => task.data[0].view?.noteRetired(task);
  return Work.ofStep(name, [mode], { ...step, isHousekeeping: true, retired });
}

/** Copies a tile into its root. Tiles that do not overlap are flushed at the same time. */
const FLUSH = viewWork("gather", READ, {
  ignoresPoison: true,
  readsOnHost: true,
  run(task, core) {
    const [tile] = task.data;
    const root = tile.root as Operand;
    if (tile.poison) {
      root.spoil(tile.poison, tile.box);
      assignHome(tile, root);
    }
    if (tile.isInRoot) return "done";
    const block = core.residency.blockToPatch(root, task.index);
    if (isPending(block)) return block;
    const source = core.residency.sourceFor(tile, core.residency.host, task.index);
    if (isPending(source)) return source;
    return core.steps.copy(task, tile, source, within(placeOf(block), tile.box.start), tile.shape, () => {
      if (tile.home) assignHome(tile, root);
      tile.home = root;
      tile.origin = undefined;
      root.heal(tile.box);
    });
  },
  abandon: ({ data: [tile] }, error) => tile.root?.spoil(error, tile.box),
});

const DROP = viewWork("drop", WRITE, {
  instant: true,
  run({ data: [tile] }) {
    assignHome(tile, tile.root);
    return "done";
  },
});

/** A root's value is where its tiles will look for it as soon as it has been written. */
const AWAIT_WRITERS = viewWork("split", READ, NOTHING);
const AWAIT_USES = viewWork("barrier", ORDER, NOTHING);

function clean(graph: Graph, view: View, sponsor: Sponsor): void {
  if (!view.dirty) return;
  const { operand } = view;
  view.noteStep(graph.add(new Task(operand.root ? FLUSH : AWAIT_WRITERS, [operand], NO_PARAMS, inScopeOf(sponsor))));
  view.dirty = false;
}

function unload(graph: Graph, view: View, owner?: Sponsor["owner"]): void {
  if (!view.loaded) return;
  const { operand } = view;
  const step = graph.add(new Task(operand.root ? DROP : AWAIT_USES, [operand], NO_PARAMS, undefined, owner));
  owner?.added(step);
  view.noteStep(step);
  view.loaded = view.dirty = false;
}

/** Adds whatever steps must come before a use of this view. */
export function prepareView(graph: Graph, view: View, mode: number, sponsor: Sponsor): void {
  const writes = (mode & (WRITE | ORDER)) !== 0;
  if (writes ? view.dirty : view.loaded) return;
  const { index, operand } = view;
  const { box, root = operand } = operand;
  for (const { value: other } of (writes ? index.loaded : index.dirty).overlapping(box)) {
    if (other === view) continue;
    const isReplaced = overwrites(mode) && other.operand !== root && contains(box, other.operand.box);
    if (!isReplaced) clean(graph, other, sponsor);
    if (writes) unload(graph, other);
  }
  const steps: Task[] = [];
  for (const { value: other } of index.busy.overlapping(box, view.awaitsStepsBefore)) {
    if (other === view) continue;
    steps.push(other.lastStep as Task);
    // Whatever overlaps the other view later overlaps this one too, and will wait for this write.
    if (writes && contains(box, other.operand.box)) other.hideStep();
  }
  if (steps.length > 0) graph.barrier(operand, steps);
  view.awaitsStepsBefore = graph.nextIndex;
  view.loaded = true;
  view.dirty = writes;
}

/** The dirty tiles of a root, if between them they hold all of it. Dirty tiles never overlap. */
export function dirtyCover({ view, root, box, bytes }: Operand): Operand[] | undefined {
  if (!view || root || view.loaded) return undefined;
  const tiles = view.index.dirty.overlapping(box).map(({ value }) => value.operand);
  return tiles.reduce((covered, tile) => covered + tile.bytes, 0) === bytes ? tiles : undefined;
}

/** Frees a tile's replicas after its last use, and those of its own tiles. Its value stays in its root. */
export function releaseTile(graph: Graph, tile: Operand, sponsor: Sponsor): void {
  const view = tile.view as View;
  const nearby = view.tileCount > 0 ? view.index.loaded.overlapping(tile.box) : [];
  // Gathering into a user's array, or from a user's file, is work that the buffer's scope must be able to wait for.
  const owner = tile.root?.loan && sponsor.owner;
  for (const each of [view, ...nearby.map(({ value }) => value).filter((other) => other.isCutFrom(view))]) {
    clean(graph, each, sponsor);
    unload(graph, each, owner);
  }
  view.forgetIfIdle();
}
