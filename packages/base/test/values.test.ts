import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { contains, isContiguous, overlaps, subtract } from "../src/box.js";
import { formatBytes, parseByteSize } from "../src/byte-size.js";
import { fromHalfBits, toHalfBits } from "../src/elements.js";

describe("boxes", () => {
  const EXTENT = [6, 6, 6];
  const triple = (min) => fc.array(fc.integer({ min, max: 3 }), { minLength: 3, maxLength: 3 });
  const boxes = fc.record({ start: triple(0), shape: triple(1) });
  const cellsOf = ({ start, shape }, extent = EXTENT) =>
    shape
      .reduce(
        (all, length, axis) => all.flatMap((index) => Array.from({ length }, (_, i) => [...index, start[axis] + i])),
        [[]],
      )
      .map((index) => index.reduce((flat, at, axis) => flat * extent[axis] + at, 0));

  test("overlap, contain and subtract as their cells do", () => {
    fc.assert(
      fc.property(boxes, boxes, (a, b) => {
        const [cells, others] = [cellsOf(a), cellsOf(b)];
        expect(overlaps(a, b)).toBe(cells.some((cell) => others.includes(cell)));
        expect(contains(a, b)).toBe(others.every((cell) => cells.includes(cell)));
        const left = subtract(a, b).flatMap((piece) => cellsOf(piece));
        expect(left.toSorted((x, y) => x - y)).toEqual(cells.filter((cell) => !others.includes(cell)));
      }),
      { numRuns: 500 },
    );
  });

  test("are contiguous exactly when their cells are consecutive", () => {
    fc.assert(
      fc.property(triple(1), (shape) => {
        const cells = cellsOf({ start: [0, 0, 0], shape }, [3, 3, 3]);
        expect(isContiguous(shape, [3, 3, 3])).toBe(cells.at(-1) === cells.length - 1);
      }),
    );
  });
});

describe("half precision", () => {
  test("every number survives the round trip, and halfway between two goes to the even one", () => {
    const wrong = [];
    for (let bits = 0; bits < 0x7bff; bits++) {
      const [value, next] = [fromHalfBits(bits), fromHalfBits(bits + 1)];
      if (
        toHalfBits(value) !== bits ||
        toHalfBits(-value) !== 0x8000 + bits ||
        toHalfBits((value + next) / 2) !== bits + (bits % 2)
      )
        wrong.push(bits);
    }
    expect(wrong).toEqual([]);
  });

  test("has the standard's landmarks", () => {
    expect([1, 65_504, 65_520, 2 ** -24, NaN].map(toHalfBits)).toEqual([0x3c00, 0x7bff, 0x7c00, 1, 0x7e00]);
  });
});

describe("byte sizes", () => {
  test.for([
    [4096, 4096],
    ["64MiB", 2 ** 26],
    ["1.5 GB", 1.5e9],
    ["2k", 2048],
    ["10b", 10],
  ])("%s is %i bytes", ([size, bytes]) => {
    expect(parseByteSize(size, "size")).toBe(bytes);
  });

  test.for(["", "MiB", "-1", "12 parsecs", NaN])("%j is refused", (size) => {
    expect(() => parseByteSize(size, "size")).toThrow("size must be a number of bytes");
  });

  test("are shown in binary units", () => {
    expect([0, 1023, 1536, 2 ** 30].map(formatBytes)).toEqual(["0 B", "1023 B", "1.5 KiB", "1 GiB"]);
  });
});
