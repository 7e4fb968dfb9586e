import {
  type Box,
  bytesPerElement,
  checkKeys,
  checkOneOf,
  ELEMENT_TYPES,
  type ElementType,
  invalid,
  isRecord,
  overlaps,
  type Shape,
  show,
  tileShapeAt,
  volume,
  wholeBox,
} from "@millrace/base";
import { piecesOf, tileBox, withBorder } from "@millrace/scheduler";
import type { BufferDescription } from "../types/check.js";
import { checkBufferShape, widthsOf } from "./shape-rules.js";

/**
 * Checks all but the tile's shape, index, halo and edge, which are problems of their own kinds. A long loop of tasks calls this
 * millions of times, so the general checks run only where a plain comparison has failed.
 */
export function checkDescription(value: unknown, usualType: ElementType): asserts value is BufferDescription {
  if (!isRecord(value)) checkKeys(value, [], "a buffer's description");
  for (const key in value as object) {
    if (key === "name" || key === "type" || key === "shape" || key === "tile") continue;
    checkKeys(value, ["name", "type", "shape", "tile"], "a buffer's description");
  }
  const { name, type, shape, tile } = value as BufferDescription;
  if (typeof name !== "string") throw invalid(`a buffer's name must be a string, not ${show(name)}`);
  if (type !== usualType) checkOneOf(type, ELEMENT_TYPES, "a buffer's type");
  checkBufferShape(shape);
  if (tile !== undefined && !Array.isArray(tile?.at)) {
    throw invalid(`a tile is described as { shape, at }, with a list of indices in at, not ${show(tile)}`);
  }
}

/** The buffer or tile that a valid description stands for, with the name and shape that the real one would have. */
export class DescribedBuffer {
  readonly type: ElementType;
  readonly shape: Shape;
  readonly isReadOnly: boolean;

  constructor(readonly whole: BufferDescription) {
    const { type, shape, tile } = whole;
    this.type = type;
    this.isReadOnly = tile?.halo !== undefined;
    this.shape = this.isReadOnly ? this.#box.shape : tile ? tileShapeAt(shape, tile.shape, tile.at) : shape;
  }

  get name(): string {
    const { name, shape, tile } = this.whole;
    if (this.isReadOnly) return `${name}[${tile?.at.join(",")}]+halo`;
    // The only tile of a buffer is that buffer.
    return tile && volume(this.shape) < volume(shape) ? `${name}[${tile.at.join(",")}]` : name;
  }

  get bytes(): number {
    return volume(this.shape) * bytesPerElement(this.type);
  }

  /** Throws if the two have one name but cannot be one buffer. */
  sharesMemoryWith(other: DescribedBuffer): boolean {
    const [a, b] = [this.whole, other.whole];
    if (a.name !== b.name) return false;
    if (a.type !== b.type || (a.shape !== b.shape && String(a.shape) !== String(b.shape))) {
      throw invalid(
        `"${a.name}" is described as ${b.type} ${show(b.shape)} and as ${a.type} ${show(a.shape)}, but equal names mean one buffer`,
      );
    }
    if (!this.isReadOnly && !other.isReadOnly) return (!a.tile && !b.tile) || overlaps(this.#box, other.#box);
    const theirs = other.#pieces;
    return this.#pieces.some((ours) => theirs.some((piece) => overlaps(ours, piece)));
  }

  get #pieces(): Box[] {
    return piecesOf(this.#box, this.whole.shape, this.whole.tile?.edge ?? "zero");
  }

  get #box(): Box {
    const { shape, tile } = this.whole;
    if (!tile) return wholeBox(shape);
    const box = tileBox(shape, tile.shape, tile.at);
    return tile.halo === undefined ? box : withBorder(box, widthsOf(this.whole, tile.halo));
  }
}
