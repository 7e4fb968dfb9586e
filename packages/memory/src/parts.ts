import { type Box, type Shape, volume } from "@millrace/base";
import { exactBoxOf, type Footprint, runsOf } from "./footprint.js";
import { type Endpoint, reshaped, within } from "./link.js";

/** One transfer of a copy that takes several. */
export interface Part {
  readonly source: Endpoint;
  readonly target: Endpoint;
  readonly shape: Shape;
}

/** The parts of a copy that has a `scattered` end. */
export function* scatteredParts({ source, target }: Part): Generator<Part> {
  const footprint = (source.scattered ?? target.scattered) as Footprint;
  if (source.region.store.kind === "encoded") {
    const { start, shape } = exactBoxOf(footprint, source.region.extent) as Box;
    return yield { source: within({ ...source, scattered: undefined }, start), target: reshaped(target, shape), shape };
  }
  for (const { inView, inRoot, length } of runsOf(footprint)) {
    const flat = ({ space, replica, region: { store, extent }, scattered }: Endpoint): Endpoint => ({
      space,
      replica,
      region: { store, extent: [volume(extent)], start: [scattered ? inRoot : inView] },
    });
    yield { source: flat(source), target: flat(target), shape: [length] };
  }
}

/** The parts of a copy whose block is laid down several times, side by side, along each axis. */
export function* repeatedParts(part: Part, repeats: readonly number[], axis = 0): Generator<Part> {
  if (axis === repeats.length) return yield part;
  for (let count = 0; count < repeats[axis]; count++) {
    const offset = part.shape.map((length, each) => (each === axis ? count * length : 0));
    yield* repeatedParts({ ...part, target: within(part.target, offset) }, repeats, axis + 1);
  }
}
