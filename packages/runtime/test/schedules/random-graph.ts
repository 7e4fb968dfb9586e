import { DEFINITIONS, FAILING } from "./kernels.js";
import type { Random } from "./random.js";

export const volume = (shape) => shape.reduce((count, extent) => count * extent, 1);

const meet = (a, b) =>
  a.root === b.root &&
  a.start.every((start, axis) => start < b.start[axis] + b.shape[axis] && b.start[axis] < start + a.shape[axis]);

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
}

/**
 * A program as plain data. A view is a box of a root, with the `cuts` that lead to it. `largestTask` is what the most
 * demanding task needs, in bytes.
 */
export function randomGraph(random: Random, { operations: count, extents, places, failures }: GraphOptions) {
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
    const views = [{ root, start: shape.map(() => 0), shape, cuts: [] }];
    for (let tilings = favoursRecomputation ? 0 : random.between(0, 3); tilings > 0; tilings--) {
      const parent = random.pick(views);
      const tile = parent.shape.map((extent) => random.between(Math.ceil(extent / 3), extent));
      for (let tiles = random.between(1, 4); tiles > 0; tiles--) views.push(cut(parent, tile));
    }
    roots.push(root);
    live.push(...views);
    operations.push({ type: "create", root });
  }

  function cut(parent, tile) {
    const at = tile.map((extent, axis) => random.between(0, Math.ceil(parent.shape[axis] / extent) - 1));
    return {
      root: parent.root,
      start: at.map((index, axis) => parent.start[axis] + index * tile[axis]),
      shape: at.map((index, axis) => Math.min(tile[axis], parent.shape[axis] - index * tile[axis])),
      cuts: [...parent.cuts, { tile, at }],
    };
  }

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
      return isRepeated ? previous.views[name] : random.pick(live);
    });
    const clashes = views.some((a, i) => views.some((b, j) => i !== j && slots[i][1].access !== "read" && meet(a, b)));
    if (clashes) return undefined;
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
    const target = random.pick(live.filter(({ shape }) => shape.length === source.shape.length));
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
    if (live.length < 3 || random.chance(0.03)) addRoot();
    const operation = random.chance(0.62) ? kernelTask() : other();
    if (operation) operations.push({ ...operation, scope: random.between(0, scopes - 1) });
  }
  for (const view of live) if (view.cuts.length === 0) operations.push({ type: "read", view, last: true });
  return { roots, operations, largestTask };
}
