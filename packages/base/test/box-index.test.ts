import fc from "fast-check";
import { expect, test } from "vitest";
import { overlaps } from "../src/box.js";
import { BoxIndex } from "../src/box-index.js";

const boxes = (rank) => {
  const axes = (least) => fc.array(fc.integer({ min: least, max: 12 }), { minLength: rank, maxLength: rank });
  return fc.record({ start: axes(0), shape: axes(1) });
};

test.for([0, 1, 2, 3])("an index of boxes of rank %d finds what a search of all would", (rank) => {
  const step = fc.record({ box: boxes(rank), stamp: fc.nat(20), deleted: fc.option(fc.nat()), query: boxes(rank) });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
      const index = new BoxIndex();
      const all = [];
      for (const { box, stamp, deleted, query } of steps) {
        all.push(index.add(box, stamp, stamp));
        if (deleted % 2) index.delete(all.splice(deleted % all.length, 1)[0]);
        const near = all.filter((entry) => overlaps(entry.box, query));
        const [found, expected] = [index.overlapping(query, stamp), near.filter((entry) => entry.stamp >= stamp)];
        expect(found.length === expected.length && expected.every((entry) => found.includes(entry))).toBe(true);
        const highest = (entries) => entries.map(({ value }) => value).sort((a, b) => b - a)[0];
        expect([index.highest(query), index.highest(), index.isEmpty]).toEqual([
          highest(near),
          highest(all),
          all.length === 0,
        ]);
      }
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("boxes that come in order do not make it deep enough to overflow the stack", () => {
  const index = new BoxIndex();
  for (let at = 0; at < 100_000; at++) index.add({ start: [at], shape: [1] }, at);
  expect(index.overlapping({ start: [99_998], shape: [9] }).map(({ value }) => value)).toEqual([99_998, 99_999]);
});
