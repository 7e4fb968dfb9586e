import { type Box, overlaps, type Shape } from "@millrace/base";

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

/** What a piece fills of its block. */
export function targetOf({ to, shape, repeats }: Piece): Box {
  return { start: to, shape: shape.map((length, axis) => length * repeats[axis]) };
}

/** The common part of two boxes that overlap. */
function intersection(a: Box, b: Box): Box {
  const start = a.start.map((first, axis) => Math.max(first, b.start[axis]));
  const ends = a.start.map((first, axis) => Math.min(first + a.shape[axis], b.start[axis] + b.shape[axis]));
  return { start, shape: ends.map((end, axis) => end - start[axis]) };
}

/** The part of a piece that comes from within `box`, which must overlap it. */
export function clipped(piece: Piece, box: Box): Piece {
  const { start, shape } = intersection(piece, box);
  return { ...piece, start, shape, to: piece.to.map((first, axis) => first + start[axis] - piece.start[axis]) };
}

/** For a block whose pieces come from another block: its pieces of the array that this other is made from. */
export function composed(pieces: readonly Piece[], ofOther: readonly Piece[]): Piece[] {
  return pieces.flatMap((outer) =>
    ofOther
      .filter((inner) => overlaps(outer, targetOf(inner)))
      .map((inner) => {
        const { start, shape, to, repeats } = clipped(outer, targetOf(inner));
        const isRepeated = (axis: number): boolean => inner.repeats[axis] > 1;
        return {
          start: inner.start.map((first, axis) => (isRepeated(axis) ? first : first + start[axis] - inner.to[axis])),
          shape: shape.map((length, axis) => (isRepeated(axis) ? 1 : length)),
          to,
          repeats: repeats.map((count, axis) => (isRepeated(axis) ? count * shape[axis] : count)),
        };
      }),
  );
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
