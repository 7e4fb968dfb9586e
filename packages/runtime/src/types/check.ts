import type { ElementType, ErrorCode, Shape } from "@millrace/base";
import type { TileOptions } from "./buffer.js";

/** Stands for a buffer, or a tile of one, in `checkTask`. */
export interface BufferDescription {
  /** Equal names mean one buffer. */
  readonly name: string;
  readonly type: ElementType;
  /** The shape of the whole buffer. */
  readonly shape: Shape;
  /** Stands for `buffer.tiles(shape, { halo, edge }).at(...at)`. */
  readonly tile?: TileOptions & { readonly shape: Shape; readonly at: readonly number[] };
}

/** One reason for which a task would be refused. */
export interface TaskProblem {
  readonly code: ErrorCode;
  readonly message: string;
  readonly about: "buffer" | "tile.shape" | "tile.at" | "tile.halo" | "tile.edge" | "param" | "task";
  /** The slot or the parameter. It is undefined for the task as a whole. */
  readonly name: string | undefined;
}
