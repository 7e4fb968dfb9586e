import type { Shape, TaskBuffer } from "@millrace/runtime";
import { requireFewTasks } from "../grid.js";
import { isSameShape, volume } from "./arguments.js";

/** A tile's index along each axis. */
export type Position = readonly number[];
export type TileAt<Buffer> = (position: Position) => Buffer;

/** A shape that is cut into tiles, along with any buffers that match it. */
export class Tiling {
  readonly counts: Shape;
  readonly isWhole: boolean;

  constructor(
    kernel: string,
    readonly shape: Shape,
    readonly tile: Shape,
  ) {
    this.counts = shape.map((extent, axis) => Math.ceil(extent / tile[axis]));
    this.isWhole = volume(this.counts) === 1;
    requireFewTasks(kernel, volume(this.counts));
  }

  /** Visits the tiles in row-major order. */
  forEach(visit: (position: Position, shape: Shape) => void): void {
    const { counts, shape, tile } = this;
    const position = counts.map(() => 0);
    if (this.isWhole) return visit(position, shape);
    for (let left = volume(counts); left > 0; left--) {
      visit(
        [...position],
        position.map((index, axis) => Math.min(tile[axis], shape[axis] - index * tile[axis])),
      );
      for (let axis = counts.length - 1; axis >= 0 && ++position[axis] === counts[axis]; axis--) position[axis] = 0;
    }
  }

  /**
   * The tiles of a buffer that is seen with this shape, and broadcast. They keep that shape's rank only if there is more
   * than one.
   */
  cut<Buffer extends TaskBuffer | undefined>(buffer: Buffer, shape = buffer?.shape, tile = this.tile): TileAt<Buffer> {
    if (this.isWhole || !buffer || !shape) return () => buffer;
    const absent = tile.length - shape.length;
    const sides = shape.map((extent, axis) => Math.min(extent, tile[absent + axis]));
    if (isSameShape(sides, shape)) return () => buffer;
    const tiles = (isSameShape(shape, buffer.shape) ? buffer : buffer.reshape(shape)).tiles(sides);
    return (position) =>
      tiles.at(...tiles.grid.map((count, axis) => (count > 1 ? position[absent + axis] : 0))) as Buffer;
  }
}
