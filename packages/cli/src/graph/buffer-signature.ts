import { type Box, overlaps } from "@millrace/base";
import { type ChosenBuffer, contentsOf, isSameBuffer } from "./repetition.js";

/** Stands for any index of a tile that lies wholly inside its buffer along that axis. */
const INNER = "inner";

export type Signature = readonly (string | number)[];

/**
 * Lists all that the library can tell apart in a task's buffers, other than their names: slots, types, shapes, and
 * which of them meet. Repetitions with equal signatures get the same answer, so the library is asked only once. It
 * takes some thirty times longer to cut and submit new tiles than to work out their signature.
 */
export function signatureOf(buffers: readonly ChosenBuffer[]): Signature {
  const signature: (string | number)[] = [];
  for (let position = 0; position < buffers.length; position++) {
    const chosen = buffers[position];
    const { type, shape } = contentsOf(chosen);
    signature.push(chosen.argument.name, type, shape.length);
    for (const extent of shape) signature.push(extent);
    const { tile } = chosen;
    signature.push(tile ? tile.shape.length : -1);
    if (tile) {
      for (const side of tile.shape) signature.push(side);
      signature.push(tile.at.length);
      for (let axis = 0; axis < tile.at.length; axis++) {
        const index = tile.at[axis];
        const isInner = Number.isInteger(index) && index >= 0 && (index + 1) * tile.shape[axis] <= shape[axis];
        signature.push(isInner ? INNER : index);
      }
    }
    for (let earlier = 0; earlier < position; earlier++) signature.push(relation(buffers[earlier], chosen));
  }
  return signature;
}

function relation(a: ChosenBuffer, b: ChosenBuffer): string {
  if (!isSameBuffer(a, b)) return "separate buffers";
  if (!a.tile || !b.tile) return "one buffer";
  return overlaps(boxOf(a.tile), boxOf(b.tile)) ? "tiles that meet" : "tiles apart";
}

function boxOf({ shape, at }: NonNullable<ChosenBuffer["tile"]>): Box {
  return { start: shape.map((side, axis) => side * at[axis]), shape };
}

/** A map from signatures, kept as a tree, because joining each into a string would take longer than all other checks. */
export class SignatureMap<T> {
  value: T | undefined;
  readonly #children = new Map<string | number, SignatureMap<T>>();

  /** The entry for a signature, whose `value` is undefined until it is set. */
  entry(signature: Signature): SignatureMap<T> {
    return signature.reduce<SignatureMap<T>>((node, key) => {
      let child = node.#children.get(key);
      if (!child) node.#children.set(key, (child = new SignatureMap()));
      return child;
    }, this);
  }
}
