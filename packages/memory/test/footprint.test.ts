import { volume } from "@millrace/base";
import { expect, test } from "vitest";
import { Random } from "../../runtime/test/schedules/random.js";
import { cutView, randomCut, wholeView } from "../../runtime/test/schedules/views.js";
import { exactBoxOf, runsOf } from "../src/footprint.js";
import { DataHandle, footprintIn } from "../src/index.js";

/** Tiles of one root, through any slices and reshapes, each with its elements' indices as worked out one by one. */
function randomTiles(random) {
  const shape = Array.from({ length: random.between(1, 3) }, () => random.pick([2, 3, 4, 6]));
  const root = new DataHandle("root", "u32", shape);
  const tiles = Array.from({ length: 8 }, () => {
    let [view, footprint] = [wholeView({ shape }), root.footprint];
    for (let depth = random.between(1, 7); depth > 0; depth--) {
      const cut = randomCut(random, view);
      if (cut.from) footprint = footprintIn(footprint, view.shape, { start: cut.from, shape: cut.shape });
      if (!cut.tile) view = cutView(view, cut);
    }
    return { handle: new DataHandle("tile", "u32", footprint.shape, root, footprint), places: view.places };
  });
  return { root, tiles };
}

const SEEDS = Array.from({ length: 300 }, (_, seed) => seed);

test("a footprint has exactly its view's elements, and knows which others it meets", () => {
  let scattered = 0;
  for (const seed of SEEDS) {
    const { tiles } = randomTiles(new Random(seed));
    for (const { handle, places } of tiles) {
      if (handle.footprint.outer) scattered++;
      const runs = [...runsOf(handle.footprint)];
      const facts = {
        places: runs.flatMap(({ inRoot, length }) => Array.from({ length }, (_, at) => inRoot + at)),
        meets: tiles.map((other) => handle.meets(other.handle)),
        coversFalsely: tiles.some(
          (other) => handle.covers(other.handle) && other.places.some((at) => !places.includes(at)),
        ),
        isContiguous: handle.isContiguous,
      };
      expect(facts, `seed ${seed}`).toEqual({
        places,
        meets: tiles.map((other) => other.places.some((at) => places.includes(at))),
        coversFalsely: false,
        isContiguous: places.at(-1) - places[0] === places.length - 1,
      });
    }
  }
  expect(scattered).toBeGreaterThan(50);
});

test("a tile's poison is the earliest error among its own elements, whichever views poisoned and healed them", () => {
  for (const seed of SEEDS) {
    const random = new Random(seed);
    const { root, tiles } = randomTiles(random);
    const errors = new Map();
    for (let error = 1; error <= 12; error++) {
      const { handle, places } = random.pick(tiles);
      const heals = random.chance(0.6);
      if (heals) root.heal(handle);
      else root.poisonPart(error, handle);
      for (const at of places) errors.set(at, heals ? Infinity : error);
      const earliest = (among) => Math.min(...among.map((at) => errors.get(at) ?? Infinity));
      expect(
        [root, ...tiles.map((tile) => tile.handle)].map(({ poison }) => poison ?? Infinity),
        `seed ${seed}`,
      ).toEqual([[...errors.keys()], ...tiles.map((tile) => tile.places)].map(earliest));
    }
  }
});

test("views whose axes line up are compared and healed without going through their elements", () => {
  const side = 2 ** 20;
  const root = new DataHandle("image", "u8", [side * side * 3]);
  const view = (extent, start, shape) =>
    new DataHandle("view", "u8", shape, root, footprintIn(root.footprint, extent, { start, shape }));
  const column = (channel) => view([side * side, 3], [0, channel], [side * side, 1]);
  const plane = (channel, from = 0, rows = side) => view([side, side, 3], [from, 0, channel], [rows, side, 1]);
  expect([0, 1].map((channel) => column(0).meets(plane(channel)))).toEqual([true, false]);
  root.poisonPart("failed", column(0));
  root.heal(plane(0, 1, side - 1));
  expect([plane(1), plane(0, 1, 5), plane(0, 0, 1)].map(({ poison }) => poison)).toEqual([
    undefined,
    undefined,
    "failed",
  ]);
  root.heal(plane(0, 0, 1));
  expect(root.poison).toBeUndefined();
});

test("a tile has an exact box if its elements are all that their coordinates span", () => {
  let found = 0;
  for (const seed of SEEDS) {
    const { root, tiles } = randomTiles(new Random(seed));
    for (const { handle, places } of tiles) {
      const along = root.shape.map((extent, axis) =>
        places.map((at) => Math.floor(at / volume(root.shape.slice(axis + 1))) % extent),
      );
      const start = along.map((positions) => Math.min(...positions));
      const shape = along.map((positions, axis) => Math.max(...positions) - start[axis] + 1);
      const expected = volume(shape) === places.length ? { start, shape } : undefined;
      expect(exactBoxOf(handle.footprint, root.shape), `seed ${seed}`).toEqual(expected);
      if (expected && !handle.isBox) found++;
    }
  }
  expect(found).toBeGreaterThan(50);
});
