import type { ArrayOf, ElementArrays, ElementType, Shape } from "@millrace/base";

/** A row-major array that the runtime moves between devices. */
export interface TaskBuffer<T extends ElementType = ElementType> extends Disposable {
  readonly name: string;
  readonly type: T;
  readonly shape: Shape;
  readonly length: number;
  readonly byteLength: number;
  /** The tile shape of whichever tiling holds the most of the buffer after the tasks submitted so far, if any does. */
  readonly tileShape: Shape | undefined;
  /**
   * A hint: whether the buffer in one piece is on a GPU, or the tasks submitted so far may bring it to one. Cutting such
   * a buffer into tiles moves it through the host.
   */
  readonly isOnGpu: boolean;
  /** Cuts the buffer into tiles of this shape, smaller at the edges. Copies nothing. */
  tiles(shape: Shape, options?: TileOptions): Tiles<T>;
  /** A view of the same elements, in the same order, with another shape. It shares the buffer's memory on every device. */
  reshape(shape: Shape): TaskBuffer<T>;
  /** A view of the block of this shape that starts at `from`. Copies nothing. */
  slice(from: readonly number[], shape: Shape): TaskBuffer<T>;
  /** Returns at once. The memory goes back to its pool after the last submitted use. */
  dispose(): void;
}

/** What a halo holds beyond the buffer's ends: zeros, the nearest element, or the elements of the other end. */
export type Edge = "zero" | "clamp" | "wrap";

export interface TileOptions {
  /** Gives each tile a border this wide on both sides of every axis, or of each axis. Such tiles are read-only. */
  readonly halo?: number | readonly number[];
  /** Default `zero`. */
  readonly edge?: Edge;
}

export interface Tiles<T extends ElementType = ElementType> {
  /** How many tiles there are along each axis. */
  readonly grid: Shape;
  at(...index: number[]): TaskBuffer<T>;
}

/** A bare `Uint16Array` means `f16`. */
export type ElementTypeOf<A> = { [T in ElementType]: A extends ElementArrays[T] ? T : never }[Exclude<
  ElementType,
  "u16"
>];

interface Named {
  /** Shown in errors, events and reports. */
  readonly name?: string;
}

export interface DataSource<A extends ArrayOf = ArrayOf> extends Named {
  readonly data: A;
  readonly shape?: Shape;
  readonly type?: ElementTypeOf<A>;
  /** Works on `data` itself, which must be on a SharedArrayBuffer. It is up to date once `read` has resolved. */
  readonly borrow?: boolean;
}

export interface FillSource<T extends ElementType = ElementType> extends Named {
  readonly type: T;
  readonly shape: Shape;
  /** Default 0. */
  readonly fill?: number;
}

export interface FileSource<T extends ElementType = ElementType> extends Named {
  /**
   * An `.npy`, `.npz`, `.safetensors`, `.mtx` or `.mtx.gz` file. Its header is read at once, and its values when they are
   * needed.
   */
  readonly file: string | URL;
  /** One array of an `.npz` or `.safetensors` file. For an `.mtx` file, `indptr`, `indices` and `data` give CSR. */
  readonly key?: string;
  /** Converts the values. */
  readonly type?: T;
}

/** A block to copy. By default it starts at the first element of both buffers, and takes the rest of the source. */
export interface CopyOptions {
  readonly from?: readonly number[];
  readonly to?: readonly number[];
  readonly shape?: Shape;
}
