import { BoxIndex, contains, type MillraceError, type Shape, subtract, volume, wholeBox } from "@millrace/base";
import { boundsOf, boxesOf, type Footprint, inOneFrame, isBoxOf, meet } from "./footprint.js";

interface Part {
  readonly footprint: Footprint;
  readonly error: MillraceError;
}

/** Each newly poisoned part gets a lower stamp, so the highest stamp in any box belongs to its earliest error. */
let poisonStamp = 0;

/**
 * The poisoned elements of one array, as disjoint footprints. A footprint of a reshape may take a box for each of its
 * elements, so it is split into boxes only when a part of it is healed by a view whose axes do not
 * line up with its own.
 */
export class PoisonedParts {
  readonly #index = new BoxIndex<Part>();
  #hasOnlyBoxes = true;

  constructor(private readonly shape: Shape) {}

  get isEmpty(): boolean {
    return this.#index.isEmpty;
  }

  /** The earliest error among these elements, or among all. */
  earliest(footprint?: Footprint): MillraceError | undefined {
    if (!footprint || (this.#hasOnlyBoxes && isBoxOf(footprint, this.shape)))
      return this.#index.highest(footprint)?.error;
    const nearby = this.#index.overlapping(boundsOf(footprint, this.shape)).toSorted((a, b) => b.stamp - a.stamp);
    return nearby.find(({ value }) => meet(value.footprint, footprint))?.value.error;
  }

  poison(footprint: Footprint, error: MillraceError): void {
    this.heal(footprint);
    this.#add({ footprint, error }, --poisonStamp);
  }

  heal(hole: Footprint): void {
    const { shape } = this;
    const isBox = isBoxOf(hole, shape);
    let hasBoxesLeft = false;
    for (const entry of this.#index.overlapping(boundsOf(hole, this.shape))) {
      const { error } = entry.value;
      let { footprint } = entry.value;
      if (!meet(footprint, hole)) continue;
      this.#index.delete(entry);
      if (isBox && contains(hole, entry.box)) continue;
      // All of the array is a box in any shape.
      if (!hole.outer && volume(footprint.shape) === volume(shape))
        footprint = { ...wholeBox(hole.extent), extent: hole.extent };
      const boxes = inOneFrame(footprint, hole);
      if (boxes) {
        const { extent, ofA, ofB } = boxes;
        for (const rest of ofB.reduce((left, cut) => left.flatMap((box) => subtract(box, cut)), ofA))
          this.#add({ footprint: { ...rest, extent, outer: hole.outer }, error }, entry.stamp);
        continue;
      }
      for (const box of this.#boxesOf(footprint)) this.#add({ footprint: box, error }, entry.stamp);
      hasBoxesLeft = true;
    }
    if (hasBoxesLeft) for (const box of this.#boxesOf(hole)) this.heal(box);
  }

  #add(part: Part, stamp: number): void {
    this.#hasOnlyBoxes &&= isBoxOf(part.footprint, this.shape);
    this.#index.add(boundsOf(part.footprint, this.shape), part, stamp);
  }

  #boxesOf(footprint: Footprint): Iterable<Footprint> {
    return isBoxOf(footprint, this.shape) ? [footprint] : boxesOf(footprint, this.shape);
  }
}
