import type { Shape } from "@millrace/base";
import { flatIndex, type Region } from "@millrace/memory";

/** A block copy as equal runs of bytes. Axes are outermost first, and strides and offsets are in bytes. */
export interface Layout {
  readonly runBytes: number;
  readonly counts: readonly number[];
  readonly source: Addressing;
  readonly target: Addressing;
}

interface Addressing {
  readonly offset: number;
  readonly strides: readonly number[];
}

type Position = Pick<Region, "extent" | "start">;

/** Merges the inner axes that are contiguous in both source and target, so that runs are as long as possible. */
export function layoutOf(source: Position, target: Position, shape: Shape, elementBytes: number): Layout {
  let runBytes = elementBytes;
  let axes = shape.length;
  while (axes > 0) {
    runBytes *= shape[--axes];
    if (shape[axes] !== source.extent[axes] || shape[axes] !== target.extent[axes]) break;
  }
  const addressingOf = ({ extent, start }: Position): Addressing => ({
    offset: flatIndex(start, extent) * elementBytes,
    strides: shape
      .slice(0, axes)
      .map((_, axis) => extent.slice(axis + 1).reduce((stride, n) => stride * n, elementBytes)),
  });
  return { runBytes, counts: shape.slice(0, axes), source: addressingOf(source), target: addressingOf(target) };
}

/** Calls `visit` for each contiguous run within bytes `begin` to `end`, counted as if the block were dense. */
export function forEachRun(
  { runBytes, counts, source, target }: Layout,
  begin: number,
  end: number,
  visit: (sourceOffset: number, targetOffset: number, bytes: number) => void,
): void {
  for (let position = begin; position < end;) {
    let run = Math.floor(position / runBytes);
    const skipped = position - run * runBytes;
    let from = source.offset + skipped;
    let to = target.offset + skipped;
    for (let axis = counts.length - 1; axis >= 0; axis--) {
      const index = run % counts[axis];
      run = (run - index) / counts[axis];
      from += index * source.strides[axis];
      to += index * target.strides[axis];
    }
    const bytes = Math.min(runBytes - skipped, end - position);
    visit(from, to, bytes);
    position += bytes;
  }
}
