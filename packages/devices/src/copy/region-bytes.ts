import { bytesPerElement, type ElementType, type Shape, volume } from "@millrace/base";
import { type Region, wholeRegion } from "@millrace/memory";
import { layoutOf } from "./layout.js";
import { type CopyRequest, moveBytes, PIECE_BYTES, type Side } from "./move-bytes.js";
import { checkSource, closeSide, openSide, type PlainStore, transferError } from "./sides.js";

/** A box of an array in this process's memory or files. */
export interface LocalBox {
  /** The buffer's, for errors. */
  readonly name: string;
  readonly type: ElementType;
  readonly region: Region;
  readonly shape: Shape;
}

export function bytesOf({ shape, type }: LocalBox): number {
  return volume(shape) * bytesPerElement(type);
}

/**
 * Copies between `piece` and the bytes of a box from `position` on, counted as if the box were dense. `role` is the box's.
 * It is over when it returns, and throws the error that a transfer should finish with.
 */
export function copyPiece(box: LocalBox, role: "source" | "target", piece: Uint8Array, position: number): void {
  const { name, type, region, shape } = box;
  const store = region.store as PlainStore;
  const dense = wholeRegion(region.store, shape);
  const loose: Side = { kind: "buffer", buffer: piece.buffer, base: piece.byteOffset - position };
  const end = position + piece.length;
  let side: Side | undefined;
  try {
    side = openSide(store, role, 0);
    const ends =
      role === "source"
        ? { source: side, target: loose, layout: layoutOf(region, dense, shape, bytesPerElement(type)) }
        : { source: loose, target: side, layout: layoutOf(dense, region, shape, bytesPerElement(type)) };
    const request: CopyRequest = { ...ends, begin: position, end };
    try {
      for (let at = position; at < end; at += PIECE_BYTES) moveBytes(request, at, Math.min(end, at + PIECE_BYTES));
    } finally {
      if (role === "source") checkSource(store, side);
    }
  } catch (error) {
    throw transferError(error, name);
  } finally {
    closeSide(side);
  }
}
