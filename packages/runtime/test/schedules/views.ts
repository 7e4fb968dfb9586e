// Views as plain data, worked out element by element and with none of the runtime's geometry. A view has:
//   places: for each of its elements, the index in its root, or ZERO beyond an edge;
//   needs:  the places that it is ordered and poisoned by. Those are its own, but for a part of a reshaped halo tile;
//   cuts:   the calls that lead to it.

export const ZERO = -1;

export const volume = (shape) => shape.reduce((count, extent) => count * extent, 1);

const BEYOND = {
  zero: () => NaN,
  clamp: (at, extent) => (at < 0 ? 0 : extent - 1),
  wrap: (at, extent) => at - Math.floor(at / extent) * extent,
};

/** Where each element of a box lies in its row-major parent. It is NaN for a zero beyond the edge. */
export function indicesOf(start, shape, extent, edge = "zero") {
  let indices = [0];
  for (const [axis, length] of shape.entries()) {
    const inner = [];
    for (const outer of indices) {
      for (let at = start[axis]; at < start[axis] + length; at++)
        inner.push(outer * extent[axis] + (at >= 0 && at < extent[axis] ? at : BEYOND[edge](at, extent[axis])));
    }
    indices = inner;
  }
  return indices;
}

export function wholeView(root) {
  const places = Array.from({ length: volume(root.shape) }, (_, at) => at);
  return { root, shape: root.shape, places, needs: places, cuts: [] };
}

export function boxIn(view, start, shape, edge?) {
  const places = indicesOf(start, shape, view.shape, edge).map((at) => view.places[at] ?? ZERO);
  return { ...view, shape, places, needs: view.isReshapedHalo ? view.needs : places };
}

/** A cut is `{ reshape }`, `{ from, shape }` or `{ tile, at, halo?, edge? }`. */
export function cutView(view, cut) {
  const cuts = [...view.cuts, cut];
  if (cut.reshape) return { ...view, shape: cut.reshape, isReshapedHalo: view.isReadOnly, cuts };
  if (cut.from) return { ...boxIn(view, cut.from, cut.shape), cuts };
  const { tile, at, halo, edge } = cut;
  const width = (axis) => halo?.[axis] ?? halo ?? 0;
  const start = at.map((index, axis) => index * tile[axis] - width(axis));
  const shape = tile.map((side, axis) => Math.min(side, view.shape[axis] - at[axis] * side) + 2 * width(axis));
  return { ...boxIn(view, start, shape, edge), isReadOnly: view.isReadOnly || halo !== undefined, cuts };
}

/** The same cut, of a real buffer. */
export function cutBuffer(buffer, { reshape, from, shape, tile, at, halo, edge }) {
  if (reshape) return buffer.reshape(reshape);
  return from ? buffer.slice(from, shape) : buffer.tiles(tile, { halo, edge }).at(...at);
}

export function meet(a, b) {
  const ofB = new Set(a.root === b.root ? b.needs : []);
  return a.needs.some((place) => place !== ZERO && ofB.has(place));
}

export function randomTile(random, { shape }, tile) {
  return { tile, at: tile.map((side, axis) => random.between(0, Math.ceil(shape[axis] / side) - 1)) };
}

export const randomTileShape = (random, { shape }) =>
  shape.map((extent) => random.between(Math.ceil(extent / 3), extent));

/** A reshape, a slice, or a tile with a halo that may be wider than it is. */
export function randomCut(random, view) {
  const kind = random.pick(["reshape", "reshape", "slice", "slice", "halo"]);
  if (kind === "slice") {
    const shape = view.shape.map((extent) => random.between(Math.ceil(extent / 3), extent));
    return { from: shape.map((length, axis) => random.between(0, view.shape[axis] - length)), shape };
  }
  if (kind === "halo") return randomHalo(random, view, randomTileShape(random, view));
  const reshape = [volume(view.shape)];
  for (let splits = random.between(0, 2); splits > 0; splits--) {
    const divisors = Array.from({ length: reshape[0] }, (_, at) => at + 1).filter((each) => reshape[0] % each === 0);
    const divisor = random.pick(divisors.length > 2 ? divisors.slice(1, -1) : divisors);
    reshape.splice(0, 1, reshape[0] / divisor, divisor);
  }
  return { reshape };
}

export function randomHalo(random, view, tile) {
  const widest = view.isReadOnly ? 1 : [5, 2, 1][tile.length - 1];
  const halo = random.chance(0.5) ? random.between(0, widest) : tile.map(() => random.between(0, widest));
  return { ...randomTile(random, view, tile), halo, edge: random.pick(["zero", "clamp", "wrap"]) };
}
