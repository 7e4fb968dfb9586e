import { assignHome, type Box, contains, isPending, overlaps, placeOf, type Shape, within } from "@millrace/memory";
import type { Graph } from "./graph.js";
import { ORDER, overwrites, READ, WRITE } from "./modes.js";
import { Operand } from "./operand.js";
import { NOTHING, RETIRED, type Step, Task, Work } from "./task.js";

// Tiles are write-back caches over their root. The steps that keep them coherent are decided here, at submission, and
// are ordinary nodes of the graph. At every point of the submission order:
//   - a loaded view overlaps no dirty one, so reading it needs no step;
//   - a dirty view overlaps no loaded one, so writing it needs no step.

export class View {
  /** It may have replicas or pending uses. */
  loaded: boolean;
  /** It may have been written since its root last had its value. */
  dirty: boolean;
  /** Overlapping views must wait for this before they touch the root's memory. */
  lastStep: Task | undefined = undefined;
  /** By tile shape. */
  readonly tilings = new Map<string, Tiling>();

  constructor(readonly operand: Operand) {
    this.loaded = this.dirty = operand.root === undefined;
  }
}

/** One way of cutting an operand. Tiles are made when first asked for. */
export class Tiling {
  readonly grid: Shape;
  readonly #tiles = new Map<number, Operand>();

  static of(parent: Operand, shape: Shape): Tiling {
    const { tilings } = (parent.view ??= new View(parent));
    const key = shape.join();
    if (!tilings.has(key)) tilings.set(key, new Tiling(parent, shape));
    return tilings.get(key) as Tiling;
  }

  private constructor(
    private readonly parent: Operand,
    readonly shape: Shape,
  ) {
    this.grid = Object.freeze(parent.shape.map((extent, axis) => Math.ceil(extent / shape[axis])));
  }

  get loadedBytes(): number {
    let bytes = 0;
    for (const tile of this.#tiles.values()) if (tile.view?.loaded) bytes += tile.bytes;
    return bytes;
  }

  at(index: readonly number[]): Operand {
    const { parent, grid } = this;
    if (grid.every((count) => count === 1)) return parent;
    const key = index.reduce((flat, position, axis) => flat * grid[axis] + position, 0);
    let tile = this.#tiles.get(key);
    if (!tile) {
      const offset = index.map((position, axis) => position * this.shape[axis]);
      const shape = offset.map((start, axis) => Math.min(this.shape[axis], parent.shape[axis] - start));
      const start = offset.map((skipped, axis) => parent.box.start[axis] + skipped);
      tile = new Operand(`${parent.name}[${index.join(",")}]`, parent.type, shape, parent.root ?? parent, start);
      tile.view = new View(tile);
      this.#tiles.set(key, tile);
    }
    return tile;
  }

  /** The existing tiles that overlap a box of the root. */
  overlapping(box: Box): Iterable<Operand> {
    const { parent, shape, grid } = this;
    if (contains(box, parent.box)) return this.#tiles.values();
    let keys = [0];
    for (let axis = 0; axis < grid.length; axis++) {
      const start = box.start[axis] - parent.box.start[axis];
      const first = Math.max(0, Math.floor(start / shape[axis]));
      const count = Math.min(grid[axis], Math.ceil((start + box.shape[axis]) / shape[axis])) - first;
      if (keys.length * count > this.#tiles.size)
        return [...this.#tiles.values()].filter((tile) => overlaps(tile.box, box));
      keys = keys.flatMap((key) => Array.from({ length: count }, (_, step) => key * grid[axis] + first + step));
    }
    return keys.flatMap((key) => this.#tiles.get(key) ?? []);
  }
}

/** The tiling whose loaded tiles hold the most of an operand. */
export function fullestTiling({ view }: Operand): Tiling | undefined {
  let fullest: Tiling | undefined;
  let most = 0;
  for (const tiling of view?.tilings.values() ?? []) {
    const bytes = tiling.loadedBytes;
    if (bytes > most) [fullest, most] = [tiling, bytes];
  }
  return fullest;
}

/** Copies a tile into its root. Tiles that do not overlap are flushed at the same time. */
const flush: Step = {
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
};

const FLUSH = Work.ofStep("gather", [READ], flush);
const DROP = Work.ofStep("drop", [WRITE], {
  instant: true,
  run({ data: [tile] }) {
    assignHome(tile, tile.root);
    return "done";
  },
});
/** A root's value is where its tiles will look for it as soon as it has been written. */
const AWAIT_WRITERS = Work.ofStep("split", [READ], NOTHING);

function* viewsOverlapping(view: View, box: Box): Generator<View> {
  yield view;
  for (const tiling of view.tilings.values()) {
    for (const tile of tiling.overlapping(box)) yield* viewsOverlapping(tile.view as View, box);
  }
}

function clean(graph: Graph, view: View): void {
  const { operand } = view;
  if (view.dirty) view.lastStep = graph.add(new Task(operand.root ? FLUSH : AWAIT_WRITERS, [operand]));
  view.dirty = false;
}

function unload(graph: Graph, view: View): void {
  const { operand } = view;
  if (view.loaded) view.lastStep = operand.root ? graph.add(new Task(DROP, [operand])) : graph.barrier(operand);
  view.loaded = view.dirty = false;
}

/** Adds whatever steps must come before a use of this view. */
export function prepareView(graph: Graph, view: View, mode: number): void {
  const writes = (mode & (WRITE | ORDER)) !== 0;
  if (writes ? view.dirty : view.loaded) return;
  const { box, root = view.operand } = view.operand;
  const steps: Task[] = [];
  for (const other of viewsOverlapping(root.view as View, box)) {
    if (other === view) continue;
    const isReplaced = overwrites(mode) && other.operand !== root && contains(box, other.operand.box);
    if (!isReplaced) clean(graph, other);
    if (writes) unload(graph, other);
    if (other.lastStep && other.lastStep.state !== RETIRED) steps.push(other.lastStep);
  }
  if (steps.length > 0) graph.barrier(view.operand, steps);
  view.loaded = true;
  view.dirty = writes;
}

/** The dirty tiles of a root, if between them they hold all of it. Dirty tiles never overlap. */
export function dirtyCover({ view, root, box, bytes }: Operand): Operand[] | undefined {
  if (!view || root || view.loaded) return undefined;
  const tiles = [...viewsOverlapping(view, box)].filter(({ dirty }) => dirty).map(({ operand }) => operand);
  return tiles.reduce((covered, tile) => covered + tile.bytes, 0) === bytes ? tiles : undefined;
}

/** Frees a tile's replicas after its last use. Its value stays in its root. */
export function releaseTile(graph: Graph, { view, box }: Operand): void {
  for (const each of viewsOverlapping(view as View, box)) {
    clean(graph, each);
    unload(graph, each);
  }
}

/** Frees a root, with all its tiles, after their last use. */
export function releaseRoot(graph: Graph, root: Operand): void {
  if (root.view) prepareView(graph, root.view, WRITE);
  graph.dispose(root);
}
