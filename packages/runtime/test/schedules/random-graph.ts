import { DEFINITIONS, FAILING } from "./kernels.js";
import type { Random } from "./random.js";
import { cutView, meet, randomCut, randomHalo, randomTile, randomTileShape, volume, wholeView } from "./views.js";

const DERIVE = DEFINITIONS.find(({ recompute }) => recompute);

const OTHER_OPERATIONS = "read read copy copy fill write stage dispose dispose group save save replace".split(" ");

export interface GraphOptions {
  readonly operations: number;
  /** The most elements along an axis of a one-, two- or three-dimensional buffer. */
  readonly extents: readonly number[];
  /** What `on` may be, beside nothing. */
  readonly places: readonly string[];
  /** Whether tasks may fail, and files be replaced by another program. */
  readonly failures: boolean;
  /** Whether to keep to buffers and plain tiles, without reshapes, slices and halos. */
  readonly onlyTiles?: boolean;
}

/**
 * A program as plain data. views.ts says what a view is. `largestTask` is what the most
 * demanding task needs, in bytes.
 */
export function randomGraph(random: Random, { operations: count, extents, places, failures, onlyTiles }: GraphOptions) {
  const roots = [];
  const operations = [];
  let live = [];
  let largestTask = 0;
  // Only a whole buffer whose inputs never change can be recomputed, which chance alone would hardly ever arrange.
  const favoursRecomputation = random.chance(0.15);
  /** An input that nothing writes. */
  let constant;

  function addRoot(sources = ["data", "fill", "borrow", "file"]) {
    const rank = random.between(1, 3);
    const shape = Array.from({ length: rank }, () => random.between(1, extents[rank - 1]));
    const source = random.pick(sources);
    const values =
      source === "fill" ? new Uint32Array(volume(shape)).fill(random.pick([0, 7])) : random.words(volume(shape));
    const root = { index: roots.length, shape, source, values, isSavedOver: source === "file" && random.chance(0.6) };
    const views = [wholeView(root)];
    for (let tilings = favoursRecomputation ? 0 : random.between(0, 3); tilings > 0; tilings--) {
      const parent = random.pick(views);
      const tile = randomTileShape(random, parent);
      for (let tiles = random.between(1, 4); tiles > 0; tiles--)
        views.push(cutView(parent, randomTile(random, parent, tile)));
    }
    if (!onlyTiles && !favoursRecomputation) addOtherViews(views);
    roots.push(root);
    live.push(...views);
    operations.push({ type: "create", root });
  }

  /** Views of views, and halos over the tiles that tasks write. */
  function addOtherViews(views) {
    for (const { cuts, root } of views.filter((view) => view.cuts.length > 0 && random.chance(0.3))) {
      const parent = cuts.slice(0, -1).reduce(cutView, wholeView(root));
      views.push(cutView(parent, randomHalo(random, parent, cuts.at(-1).tile)));
    }
    // Halos of halos would otherwise grow without bound.
    const largest = 2 * Math.max(...extents.map((extent, axis) => extent ** (axis + 1)));
    for (let chains = random.between(1, 3); chains > 0; chains--) {
      let view = random.pick(views);
      for (let depth = random.between(1, 4); depth > 0 && volume(view.shape) <= largest; depth--) {
        const isTile = random.chance(0.2);
        view = cutView(
          view,
          isTile ? randomTile(random, view, randomTileShape(random, view)) : randomCut(random, view),
        );
        views.push(view);
      }
    }
  }

  const writable = () => live.filter(({ isReadOnly }) => !isReadOnly);

  /** Often like the last one, because groups and chains are where the difficulties are. */
  function kernelTask() {
    const previous = operations.findLast(({ type }) => type === "kernel");
    const repeats = previous && random.chance(0.45);
    const derives = constant && random.chance(0.5);
    const definition = derives ? DERIVE : repeats ? previous.definition : random.pick(DEFINITIONS);
    const slots = Object.entries(definition.buffers).filter(([, { access }]) => access !== "scratch");
    const views = slots.map(([name, { access }]) => {
      if (derives && access === "read") return constant;
      const isRepeated = repeats && live.includes(previous.views[name]) && random.chance(0.7);
      return isRepeated ? previous.views[name] : random.pick(access === "read" ? live : writable());
    });
    const clashes = views.some((a, i) => views.some((b, j) => i !== j && slots[i][1].access !== "read" && meet(a, b)));
    if (clashes || views.some((view, at) => view.isReadOnly && slots[at][1].access !== "read")) return undefined;
    const named = Object.fromEntries(slots.map(([name], at) => [name, views[at]]));
    const scratch = definition.buffers.spare ? volume(named.z.shape) : 0;
    largestTask = Math.max(largestTask, 4 * views.reduce((sum, { shape }) => sum + volume(shape), scratch));
    const earlier = operations.filter(({ type }) => type === "kernel" || type === "group");
    return {
      type: "kernel",
      definition,
      views: named,
      k: failures && definition.name === "risky" && random.chance(0.3) ? FAILING : random.between(0, 12),
      on: places.length > 0 && random.chance(0.4) ? random.pick(places) : undefined,
      priority: random.chance(0.2) ? random.between(-2, 2) : 0,
      timeout: random.chance(0.1) ? 600_000 : undefined,
      after: earlier.length > 0 && random.chance(0.1) ? [random.pick(earlier)] : [],
    };
  }

  function copy() {
    const source = random.pick(live);
    const target = random.pick(writable().filter(({ shape }) => shape.length === source.shape.length));
    if (!target) return undefined;
    const shape = source.shape.map((extent, axis) => Math.min(extent, target.shape[axis]));
    if (random.chance(0.6)) shape.forEach((extent, axis) => (shape[axis] = random.between(1, extent)));
    const [from, to] = [source, target].map((view) =>
      shape.map((extent, axis) => random.between(0, view.shape[axis] - extent)),
    );
    return { type: "copy", source, target, block: { from, to, shape } };
  }

  /** A file that is saved over keeps to that, so that what it holds at the end can be checked. */
  function onFile(type, view) {
    const files = roots.filter(({ source, isSavedOver }) => source === "file" && isSavedOver === (type === "save"));
    if (files.length === 0 || (type === "replace" && !(failures && random.chance(0.3)))) return undefined;
    return { type, root: random.pick(files), view: type === "save" ? view : undefined };
  }

  function other() {
    const view = random.pick(live);
    const type = random.pick(OTHER_OPERATIONS);
    if (type === "save" || type === "replace") return onFile(type, view);
    if (type === "copy") return copy();
    if (view.isReadOnly && (type === "fill" || type === "write")) return undefined;
    if (type === "group") return { type, children: [kernelTask(), kernelTask()].filter(Boolean) };
    if (type === "dispose" && view.cuts.length === 0) live = live.filter(({ root }) => root !== view.root);
    const values =
      type === "fill"
        ? new Uint32Array(volume(view.shape)).fill(random.between(0, 3))
        : random.words(volume(view.shape));
    return {
      type,
      view,
      values,
      byClosing: random.chance(0.5),
      device: places.length > 0 ? random.pick(places) : undefined,
    };
  }

  const scopes = random.between(1, 3);
  if (favoursRecomputation) {
    addRoot(["data", "fill"]);
    constant = live.pop();
  }
  for (let initial = random.between(2, 5); initial > 0; initial--) addRoot();
  while (operations.length < count) {
    if (writable().length < 3 || random.chance(0.03)) addRoot();
    const operation = random.chance(0.62) ? kernelTask() : other();
    if (operation) operations.push({ ...operation, scope: random.between(0, scopes - 1) });
  }
  for (const view of live) if (view.cuts.length === 0) operations.push({ type: "read", view, last: true });
  return { roots, operations, largestTask };
}
