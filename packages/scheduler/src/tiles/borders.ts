import type { Box, Shape } from "@millrace/base";

/** What lies beyond an array's ends: zeros, the nearest element, or the array again. */
export type Edge = "zero" | "clamp" | "wrap";

/** A box of an array, and where it goes in a block that may reach beyond that array. */
export interface Piece extends Box {
  readonly to: readonly number[];
  /** How often it is repeated along each axis. It is one element thick along any axis where this is above 1. */
  readonly repeats: readonly number[];
}

interface Span {
  readonly start: number;
  readonly length: number;
  readonly to: number;
  readonly repeats: number;
}

export function withBorder({ start, shape }: Box, halo: readonly number[]): Box {
  return {
    start: start.map((first, axis) => first - halo[axis]),
    shape: shape.map((length, axis) => length + 2 * halo[axis]),
  };
}

/** The pieces of an array that make up a block which overlaps it. Whatever they leave of the block is zero. */
export function piecesOf(block: Box, array: Shape, edge: Edge): Piece[] {
  let pieces: Span[][] = [[]];
  for (const [axis, extent] of array.entries()) {
    const spans = spansOf(block.start[axis], block.shape[axis], extent, edge);
    pieces = pieces.flatMap((outer) => spans.map((span) => [...outer, span]));
  }
  return pieces.map((spans) => ({
    start: spans.map(({ start }) => start),
    shape: spans.map(({ length }) => length),
    to: spans.map(({ to }) => to),
    repeats: spans.map(({ repeats }) => repeats),
  }));
}

function spansOf(first: number, length: number, extent: number, edge: Edge): Span[] {
  const spans: Span[] = [];
  const end = first + length;
  if (edge === "wrap") {
    for (let to = 0; to < length; to += spans[spans.length - 1].length) {
      const start = (((first + to) % extent) + extent) % extent;
      spans.push({ start, length: Math.min(extent - start, length - to), to, repeats: 1 });
    }
    return spans;
  }
  const start = Math.max(0, first);
  spans.push({ start, length: Math.min(extent, end) - start, to: start - first, repeats: 1 });
  if (edge === "zero") return spans;
  if (first < 0) spans.push({ start: 0, length: 1, to: 0, repeats: -first });
  if (end > extent) spans.push({ start: extent - 1, length: 1, to: extent - first, repeats: end - extent });
  return spans;
}
