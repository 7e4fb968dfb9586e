import type { ElementType, ExpandScope, Passes, Shape, TaskBuffer } from "@millrace/runtime";
import { type Lines, linesOf } from "./teams.js";
import { type Needs, requireAxisFits, tileShapeFor } from "./tile-shape.js";
import { Tiling } from "./tiling.js";

/** A tile should be this long, so that what is left of it is small. */
const WANTED_LENGTH = 256;

/** Values, and where along the axis each came from. Either may be absent. */
export interface Indexed {
  readonly values?: TaskBuffer | undefined;
  readonly indices?: TaskBuffer | undefined;
}

/** The work of one task. */
export interface Piece {
  /**
   * Without indices, a value's index is `first` more than its place in its line. `bases` has one element for each line,
   * and is there only for the first shortening.
   */
  readonly from: Indexed & { readonly values: TaskBuffer; readonly bases?: TaskBuffer | undefined };
  readonly to: Indexed;
  readonly lines: Lines;
  readonly first: number;
  /** Whether `to` is part of the result, and not to be shortened again. */
  readonly isFinal: boolean;
}

export interface Shortening {
  readonly kernel: string;
  readonly axis: number;
  /** How many elements are left of a line. */
  readonly kept: number;
  /** That of the values that are left. */
  readonly type: ElementType;
  readonly scratch?: Needs["scratch"];
  addPasses(passes: Passes, piece: Piece): void;
}

/**
 * Turns each line along an axis into a few elements, as a reduction does. Where tiles cut the axis, what is left of them
 * is put side by side, in order, and shortened again. `from` is seen with this shape.
 */
export function shorten(scope: ExpandScope, how: Shortening, shape: Shape, from: Piece["from"], to: Indexed): void {
  const { kernel, axis, kept } = how;
  const along = (extent: number): number[] => shape.map((_, at) => (at === axis ? extent : 1));
  const needs = {
    shape,
    buffers: [from.values, from.indices, from.bases, to.values, to.indices],
    scratch: how.scratch,
    least: along(2 * kept),
    wanted: along(Math.max(WANTED_LENGTH, 8 * kept)),
  };
  const tile = tileShapeFor(scope.devices, needs);
  if (tile !== shape) requireAxisFits(kernel, scope.devices, needs, axis);
  const tiling = new Tiling(kernel, shape, tile);
  const isFinal = tiling.counts[axis] === 1;
  const left = shape.with(axis, lengthLeft(shape[axis], tile[axis], kept));
  const partial = (type: ElementType): TaskBuffer =>
    scope.buffer({ name: `partial results of ${kernel}`, type, shape: left });
  const rest = isFinal ? undefined : { values: partial(how.type), indices: to.indices && partial("u32") };

  const [values, indices] = [tiling.cut(from.values, shape), tiling.cut(from.indices, shape)];
  const bases = tiling.cut(from.bases, shape.with(axis, 1));
  const [valuesLeft, indicesLeft] = [(rest ?? to).values, (rest ?? to).indices].map((buffer) =>
    tiling.cut(buffer, left, tile.with(axis, kept)),
  );
  tiling.forEach((at, extents) => {
    const piece = {
      from: { values: values(at), indices: indices(at), bases: bases(at) },
      to: { values: valuesLeft(at), indices: indicesLeft(at) },
      lines: linesOf(extents, axis),
      first: at[axis] * tile[axis],
      isFinal,
    };
    scope.submitPasses(kernel, (passes) => how.addPasses(passes, piece));
  });
  if (rest) shorten(scope, how, left, rest, to);
}

/** The length of a line of which each `span` elements leave at most `kept`. */
export function lengthLeft(length: number, span: number, kept: number): number {
  return Math.floor(length / span) * Math.min(span, kept) + Math.min(length % span, kept);
}
