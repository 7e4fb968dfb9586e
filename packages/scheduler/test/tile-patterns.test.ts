import { expect, test } from "vitest";
import { blockCyclic, symmetricCyclic } from "../src/policies/auto/tile-patterns.js";

const INDICES = Array.from({ length: 120 }, (_, index) => index);

/** The most owners that a tile of a Cholesky factor is read by: those of its row, and of the column of that number. */
function mostReaders(pattern) {
  const ownersOf = (row) =>
    INDICES.map((other) => pattern({ row: Math.max(row, other), column: Math.min(row, other) }));
  return Math.max(...INDICES.map((row) => new Set(ownersOf(row).map(({ owner }) => owner)).size));
}

test.each([
  [3, 2, 3],
  [6, 3, 4],
  [8, 4, 5],
  [15, 5, 7],
])("of %d owners, %d read a tile under the symmetric pattern, and %d under a grid", (count, symmetric, grid) => {
  expect([symmetricCyclic(count), blockCyclic(count)].map(mostReaders)).toEqual([symmetric, grid]);
});

test.each([3, 4, 5, 6, 7, 8, 9, 12, 16])(
  "the symmetric pattern uses no owner beyond its %d, and overloads none",
  (count) => {
    const pattern = symmetricCyclic(count);
    const tiles = Array(count).fill(0);
    for (const row of INDICES) for (const column of INDICES) tiles[pattern({ row, column }).owner]++;
    expect(tiles).toHaveLength(count);
    expect(Math.max(...tiles) / (INDICES.length ** 2 / count)).toBeLessThan(1.4);
  },
);
