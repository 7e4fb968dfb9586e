export type Shape = readonly number[];

/** An n-dimensional block of a row-major array, in elements. */
export interface Box {
  readonly start: readonly number[];
  readonly shape: Shape;
}

export function volume(shape: Shape): number {
  let count = 1;
  for (let axis = 0; axis < shape.length; axis++) count *= shape[axis];
  return count;
}

export function wholeBox(shape: Shape): Box {
  return { start: shape.map(() => 0), shape };
}

export function overlaps(a: Box, b: Box): boolean {
  return a.start.every(
    (start, axis) => Math.max(start, b.start[axis]) < Math.min(start + a.shape[axis], b.start[axis] + b.shape[axis]),
  );
}

export function contains(outer: Box, inner: Box): boolean {
  return outer.start.every(
    (start, axis) => start <= inner.start[axis] && inner.start[axis] + inner.shape[axis] <= start + outer.shape[axis],
  );
}

/** Disjoint boxes that cover what `hole` leaves of `box`. */
export function subtract(box: Box, hole: Box): Box[] {
  if (!overlaps(box, hole)) return [box];
  const pieces: Box[] = [];
  const start = [...box.start];
  const shape = [...box.shape];
  for (let axis = 0; axis < shape.length; axis++) {
    const end = start[axis] + shape[axis];
    const low = Math.max(start[axis], hole.start[axis]);
    const high = Math.min(end, hole.start[axis] + hole.shape[axis]);
    if (low > start[axis]) pieces.push({ start: [...start], shape: shape.with(axis, low - start[axis]) });
    if (high < end) pieces.push({ start: start.with(axis, high), shape: shape.with(axis, end - high) });
    start[axis] = low;
    shape[axis] = high - low;
  }
  return pieces;
}

/** Whether a block of this shape is one unbroken run of its parent's memory. */
export function isContiguous(shape: Shape, parent: Shape): boolean {
  const firstWide = shape.findIndex((extent) => extent > 1);
  return firstWide < 0 || shape.every((extent, axis) => axis <= firstWide || extent === parent[axis]);
}

/** How many tiles an array has along each axis. */
export function tileGrid(whole: Shape, tile: Shape): Shape {
  return whole.map((extent, axis) => Math.ceil(extent / tile[axis]));
}

/** The shape of the tile at this index, which is smaller at the array's edges. */
export function tileShapeAt(whole: Shape, tile: Shape, at: readonly number[]): Shape {
  return tile.map((side, axis) => Math.min(side, whole[axis] - at[axis] * side));
}
