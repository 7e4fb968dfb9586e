import { type Box, contains, isContiguous, overlaps, type Shape, subtract, volume, wholeBox } from "@millrace/base";
import { flatIndex } from "./region.js";

/**
 * Which of a root's elements a view has: a box of an array of shape `extent`. That array is `outer`, reshaped, or
 * without `outer` the whole root, reshaped. A view's elements are always in the order that they have in the root.
 */
export interface Footprint extends Box {
  readonly extent: Shape;
  readonly outer?: Footprint;
}

/** Neighbouring elements of a root, and how many of the view's elements come before them. */
export interface Run {
  readonly inView: number;
  readonly inRoot: number;
  readonly length: number;
}

export function isSameShape(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((extent, axis) => extent === b[axis]);
}

/** Whether its coordinates are those of a root of this shape. */
export function isBoxOf({ extent, outer }: Footprint, root: Shape): boolean {
  return outer === undefined && isSameShape(extent, root);
}

/** Whether the two are boxes of one array, so that their coordinates can be compared. */
export function isSameFrame(a: Footprint, b: Footprint): boolean {
  return isSameShape(a.extent, b.extent) && hasSameOuter(a, b);
}

function hasSameOuter({ outer }: Footprint, other: Footprint): boolean {
  if (!outer || !other.outer) return outer === other.outer;
  return isSameFrame(outer, other.outer) && contains(outer, other.outer) && contains(other.outer, outer);
}

/**
 * Two footprints as a few disjoint boxes each, of one array. That can be done if their extents differ only in which axes
 * are joined, as after most reshapes, and it spares going through them run by run.
 */
export function inOneFrame(a: Footprint, b: Footprint): { extent: Shape; ofA: Box[]; ofB: Box[] } | undefined {
  if (!hasSameOuter(a, b)) return undefined;
  if (isSameShape(a.extent, b.extent)) return { extent: a.extent, ofA: [a], ofB: [b] };
  const sizes = [...new Set([volume(a.extent), ...stridesOf(a.extent), ...stridesOf(b.extent)])].toSorted(
    (x, y) => y - x,
  );
  const extent = sizes.slice(1).map((size, axis) => sizes[axis] / size);
  return extent.every(Number.isInteger) ? { extent, ofA: splitAxes(a, extent), ofB: splitAxes(b, extent) } : undefined;
}

/** A footprint as boxes of `finer`, which is its extent with some axes split and those of length 1 left out. */
function splitAxes({ start, shape, extent }: Footprint, finer: Shape): Box[] {
  let boxes: Box[] = [{ start: [], shape: [] }];
  let next = 0;
  for (const [axis, length] of extent.entries()) {
    const split: number[] = [];
    while (volume(split) < length) split.push(finer[next++]);
    if (split.length === 0) continue;
    const ends = [...boxesOfRun(start[axis], shape[axis], split)];
    boxes = boxes.flatMap((box) =>
      ends.map((end) => ({ start: [...box.start, ...end.start], shape: [...box.shape, ...end.shape] })),
    );
  }
  return boxes;
}

function stridesOf(shape: Shape): number[] {
  return shape.map((_, axis) => volume(shape.slice(axis + 1)));
}

/** The footprint of a box of `parent`, once that is reshaped to `extent`. */
export function footprintIn(parent: Footprint, extent: Shape, { start, shape }: Box): Footprint {
  if (isSameShape(extent, parent.shape)) {
    const corner = start.map((first, axis) => first + parent.start[axis]);
    return { extent: parent.extent, start: corner, shape, outer: parent.outer };
  }
  // If the parent is whole rows of the root in another shape, then one strided copy reaches the box.
  const row = volume(extent.slice(1));
  const [rowsBefore, rows] = [flatIndex(parent.start, parent.extent) / row, volume(parent.extent) / row];
  if (isContiguous(parent.shape, parent.extent) && Number.isInteger(rowsBefore) && Number.isInteger(rows))
    return { extent: extent.with(0, rows), start: start.with(0, start[0] + rowsBefore), shape, outer: parent.outer };
  return { extent, start, shape, outer: parent };
}

function coordinatesOf(index: number, shape: Shape): number[] {
  const at = [...shape];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    at[axis] = index % shape[axis];
    index = (index - at[axis]) / shape[axis];
  }
  return at;
}

/** The run that starts with the view's element at this index. */
export function runAt({ start, shape, extent, outer }: Footprint, inView: number): Run {
  const at = coordinatesOf(inView, shape).map((position, axis) => start[axis] + position);
  const lastCut = shape.findLastIndex((length, axis) => length < extent[axis]);
  const whole = volume(shape.slice(Math.max(0, lastCut)));
  const [inExtent, length] = [flatIndex(at, extent), whole - (inView % whole)];
  const run = outer && runAt(outer, inExtent);
  return { inView, inRoot: run?.inRoot ?? inExtent, length: Math.min(length, run?.length ?? length) };
}

export function* runsOf(footprint: Footprint): Generator<Run> {
  for (let inView = 0, run; inView < volume(footprint.shape); inView += run.length)
    yield (run = runAt(footprint, inView));
}

/** How many of the view's elements come before this index of the root. */
function countBefore({ start, shape, extent, outer }: Footprint, inRoot: number): number {
  const index = outer ? countBefore(outer, inRoot) : inRoot;
  if (index >= volume(extent)) return volume(shape);
  let count = 0;
  for (const [axis, position] of coordinatesOf(index, extent).entries()) {
    const offset = position - start[axis];
    count += Math.max(0, Math.min(offset, shape[axis])) * volume(shape.slice(axis + 1));
    if (offset < 0 || offset >= shape[axis]) break;
  }
  return count;
}

/** Whether two views of one root have an element in common. */
export function meet(a: Footprint, b: Footprint): boolean {
  if (isSameFrame(a, b)) return overlaps(a, b);
  const boxes = inOneFrame(a, b);
  if (boxes) return boxes.ofA.some((box) => boxes.ofB.some((other) => overlaps(box, other)));
  // In turn, each skips to its first element that is not before the other's. That passes at least one run each time.
  for (let [turn, other, inRoot] = [a, b, -1]; ; [turn, other] = [other, turn]) {
    const skipped = countBefore(turn, Math.max(0, inRoot));
    if (skipped === volume(turn.shape)) return false;
    const next = runAt(turn, skipped).inRoot;
    if (next === inRoot) return true;
    inRoot = next;
  }
}

/** A box of the root that holds the view: its own, or else one with everything from its first element to its last. */
export function boundsOf(footprint: Footprint, root: Shape): Box {
  if (isBoxOf(footprint, root)) return footprint;
  const [first, last] = endsOf(footprint, root);
  const split = first.findIndex((position, axis) => position !== last[axis]);
  const isInner = (axis: number): boolean => split >= 0 && axis > split;
  return {
    start: first.map((position, axis) => (isInner(axis) ? 0 : position)),
    shape: root.map((extent, axis) => (isInner(axis) ? extent : last[axis] - first[axis] + 1)),
  };
}

/** Disjoint boxes of the root that hold exactly the view's elements. */
export function* boxesOf(footprint: Footprint, root: Shape): Generator<Footprint> {
  for (const { inRoot, length } of runsOf(footprint)) yield* boxesOfRun(inRoot, length, root);
}

/** Disjoint boxes of an array that hold `length` neighbouring elements, from the index `first` on. */
function* boxesOfRun(first: number, length: number, extent: Shape): Generator<Footprint> {
  const strides = stridesOf(extent);
  for (let at = first, end = first + length; at < end;) {
    const start = coordinatesOf(at, extent);
    const cut = strides.findIndex((stride) => at % stride === 0 && at + stride <= end);
    const count = Math.min(extent[cut] - start[cut], Math.floor((end - at) / strides[cut]));
    yield { start, shape: extent.map((whole, axis) => (axis < cut ? 1 : axis === cut ? count : whole)), extent };
    at += count * strides[cut];
  }
}

/** Where the view's first element and its last lie in the root. */
function endsOf(footprint: Footprint, root: Shape): number[][] {
  return [0, volume(footprint.shape) - 1].map((at) => coordinatesOf(runAt(footprint, at).inRoot, root));
}

/** The box of the root that has exactly the view's elements, whatever the view's own shape, if there is one. */
export function exactBoxOf(footprint: Footprint, root: Shape): Box | undefined {
  const [start, last] = endsOf(footprint, root);
  const box = { start, shape: last.map((position, axis) => Math.max(0, position - start[axis] + 1)) };
  if (volume(box.shape) !== volume(footprint.shape)) return undefined;
  return subtract(wholeBox(root), box).some((rest) => meet({ ...rest, extent: root }, footprint)) ? undefined : box;
}
