import type { Box, ElementType, Shape } from "@millrace/base";
import type { FileStamp } from "./file-stamp.js";

/** An array in a file, of which only the header has been read. */
export interface ArrayFile {
  /** Absolute. */
  readonly path: string;
  /** The file as it was when the header was read. */
  readonly stamp: FileStamp;
  /** The type that its values are delivered in. */
  readonly type: ElementType;
  readonly shape: Shape;
  /** Where the values start, if the file holds them just as memory does: row-major, little-endian, of `type`. */
  readonly rawOffset: number | undefined;
  /** Decodes one block into `target`, dense and row-major. Rejects with `FILE_INVALID` for a bad value. */
  read(box: Box, target: Uint8Array): Promise<void>;
  /** Looks for bad values and damage in the whole array, and keeps none of it. */
  verify(): Promise<void>;
  /** Frees the memory and scratch files that reading has taken. No read may be under way. */
  release?(): void;
}
