import { type ArrayOf, type Box, type Shape, volume } from "@millrace/base";
import type { ReadRuns } from "./byte-source.js";

/** The distance between neighbours along each axis of a row-major array, in elements. */
export function stridesOf(shape: Shape): number[] {
  return shape.map((_, axis) => volume(shape.slice(axis + 1)));
}

export function offsetOf(index: readonly number[], strides: readonly number[]): number {
  return index.reduce((offset, at, axis) => offset + at * strides[axis], 0);
}

/** The index of an element of a row-major array, from its offset. */
export function indexAt(offset: number, shape: Shape): number[] {
  return stridesOf(shape).map((stride, axis) => Math.floor(offset / stride) % shape[axis]);
}

/** Cuts a box into slabs of at most `limit` elements, each a stretch of the box's row-major order, in that order. */
export function* slabsOf(box: Box, limit: number): Generator<Box> {
  const count = volume(box.shape);
  if (count <= limit) {
    if (count > 0) yield box;
    return;
  }
  const axis = box.shape.findIndex((extent) => extent > 1);
  const extent = box.shape[axis];
  const thickness = Math.max(1, Math.floor(limit / (count / extent)));
  for (let at = 0; at < extent; at += thickness) {
    const start = box.start.with(axis, box.start[axis] + at);
    yield* slabsOf({ start, shape: box.shape.with(axis, Math.min(thickness, extent - at)) }, limit);
  }
}

/** The offset of every element of a block, in row-major order. */
function offsetsOf(shape: Shape, strides: readonly number[], base: number): Float64Array {
  const offsets = new Float64Array(volume(shape)).fill(base, 0, 1);
  for (let axis = shape.length - 1, known = 1; axis >= 0; known *= shape[axis--]) {
    const end = known * shape[axis];
    for (let at = known; at < end; at++) offsets[at] = offsets[at - known] + strides[axis];
  }
  return offsets;
}

/** A row-major array in a file. */
export interface StoredArray {
  readonly shape: Shape;
  readonly itemBytes: number;
  readonly dataOffset: number;
}

/** Reads the bytes of a non-empty box into `target`, densely. */
export function gather(read: ReadRuns, array: StoredArray, box: Box, target: Uint8Array): Promise<void> {
  const strides = stridesOf(array.shape).map((stride) => stride * array.itemBytes);
  const lastCut = box.shape.findLastIndex((extent, axis) => extent < array.shape[axis]);
  const outer = box.shape.slice(0, Math.max(0, lastCut));
  return read(target, offsetsOf(outer, strides, array.dataOffset + offsetOf(box.start, strides)));
}

/** Copies a column-major block of this shape into a row-major array with these strides, from `base` on. */
export function scatterTransposed(
  source: ArrayOf,
  shape: Shape,
  target: ArrayOf,
  strides: readonly number[],
  base: number,
): void {
  const [rows, columns] = [
    offsetsOf(shape.slice(0, -1).reverse(), strides.slice(0, -1).reverse(), base),
    shape.at(-1)!,
  ];
  // Writes run along the target's rows; the strided reads stay within one small block, which is in cache.
  for (let row = 0; row < rows.length; row++) {
    const start = rows[row];
    for (let column = 0; column < columns; column++) target[start + column] = source[column * rows.length + row];
  }
}
