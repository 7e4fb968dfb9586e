import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { volume } from "@millrace/base";
import { flatIndex, newArena, wholeRegion } from "@millrace/memory";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { CopyThreads } from "../src/copy/copy-threads.js";
import { HostCopier } from "../src/copy/host-copier.js";
import { forEachRun, layoutOf } from "../src/copy/layout.js";

/** A block, and where it lies in a source and a target with margins around it. */
function blocks(rank, longest) {
  const margin = fc.constantFrom(0, 0, 0, 1, 3);
  const axis = fc.record({
    length: fc.integer({ min: 1, max: longest }),
    source: fc.tuple(margin, margin),
    target: fc.tuple(margin, margin),
  });
  return fc.array(axis, rank).map((axes) => {
    const corner = (side) => ({
      start: axes.map((each) => each[side][0]),
      extent: axes.map((each) => each[side][0] + each.length + each[side][1]),
    });
    return { shape: axes.map(({ length }) => length), source: corner("source"), target: corner("target") };
  });
}

/** Where the block's nth element lies. */
function positionOf(n, shape, { start, extent }) {
  return flatIndex(
    shape.map((length, axis) => start[axis] + (Math.floor(n / volume(shape.slice(axis + 1))) % length)),
    extent,
  );
}

describe("a layout", () => {
  test("visits exactly the bytes asked for, wherever a copy is cut", () => {
    fc.assert(
      fc.property(
        blocks({ maxLength: 5 }, 3),
        fc.constantFrom(1, 2, 4, 8),
        fc.nat(),
        fc.nat(),
        ({ shape, source, target }, width, a, b) => {
          const [begin, end] = [a, b].map((n) => n % (volume(shape) * width + 1)).toSorted((x, y) => x - y);
          const visited = [];
          forEachRun(layoutOf(source, target, shape, width), begin, end, (from, to, bytes) => {
            for (let i = 0; i < bytes; i++) visited.push(`${from + i} ${to + i}`);
          });
          const byteIn = (corner, at) => positionOf(Math.floor(at / width), shape, corner) * width + (at % width);
          expect(visited).toEqual(
            Array.from({ length: end - begin }, (_, i) => `${byteIn(source, begin + i)} ${byteIn(target, begin + i)}`),
          );
        },
      ),
      { numRuns: 500 },
    );
  });

  test("makes one run of whole rows", () => {
    const rows = { extent: [9, 4, 5], start: [2, 0, 0] };
    expect(layoutOf(rows, rows, [3, 4, 5], 4)).toMatchObject({ runBytes: 240, counts: [] });
  });
});

describe("a copy on the host", () => {
  const folder = mkdtempSync(join(tmpdir(), "millrace-test-"));
  const threads = new CopyThreads(3, 1);
  const copier = new HostCopier(threads);
  let fileCount = 0;
  afterAll(async () => {
    await threads.close();
    rmSync(folder, { recursive: true });
  });

  const STORES = {
    array: (array) => ({ store: { kind: "array", array }, values: () => array }),
    memory(array) {
      const shared = new Uint32Array(new SharedArrayBuffer(64 + array.byteLength), 64);
      shared.set(array);
      return { store: { kind: "memory", arena: newArena(shared.buffer), offset: 64 }, values: () => shared };
    },
    file(array) {
      const path = join(folder, String(fileCount++));
      writeFileSync(path, Buffer.concat([Buffer.alloc(12), Buffer.from(array.buffer)]));
      return {
        store: { kind: "file", path, offset: 12 },
        values: () => new Uint32Array(new Uint8Array(readFileSync(path)).buffer, 12),
      };
    },
  };

  function transfer(source, target, shape) {
    const handle = { name: "numbers", type: "u32" };
    return copier.start({
      handle,
      source: { region: source },
      target: { region: target },
      shape,
      bytes: 4 * volume(shape),
    });
  }

  async function expectCopy(from, to, { shape, source, target }) {
    const numbers = new Uint32Array(volume(source.extent)).map((_, i) => i + 1);
    const [input, output] = [STORES[from](numbers), STORES[to](new Uint32Array(volume(target.extent)))];
    expect(
      await transfer({ ...source, store: input.store }, { ...target, store: output.store }, shape),
    ).toBeUndefined();
    const expected = new Uint32Array(volume(target.extent));
    for (let n = 0; n < volume(shape); n += shape.at(-1)) {
      const first = positionOf(n, shape, source);
      expected.set(numbers.subarray(first, first + shape.at(-1)), positionOf(n, shape, target));
    }
    expect(output.values().findIndex((value, i) => value !== expected[i])).toBe(-1);
  }

  test.for([
    ["memory", "memory"],
    ["memory", "array"],
    ["memory", "file"],
    ["file", "memory"],
    ["file", "file"],
  ])("from %s to %s moves its block and nothing else", async ([from, to]) => {
    await fc.assert(
      fc.asyncProperty(blocks({ minLength: 1, maxLength: 3 }, 6), (block) => expectCopy(from, to, block)),
      { numRuns: 25 },
    );
    // Large enough to be shared among the threads, in pieces that end inside rows.
    await expectCopy(from, to, {
      shape: [3, 301, 1001],
      source: { start: [1, 2, 3], extent: [4, 303, 1010] },
      target: { start: [0, 1, 0], extent: [3, 302, 1001] },
    });
  });

  test.for([
    ["memory", "array"],
    ["file", "memory"],
  ])("from %s to %s moves short runs, in pieces that end inside them", ([from, to]) =>
    expectCopy(from, to, {
      shape: [20_000, 15],
      source: { start: [2, 3], extent: [20_002, 18] },
      target: { start: [0, 1], extent: [20_001, 17] },
    }),
  );

  test("fills short runs with an eight-byte pattern, and nothing between them", async () => {
    const [extent, shape] = [
      [100_000, 6],
      [100_000, 2],
    ];
    const { store, values } = STORES.memory(new Uint32Array(volume(extent)));
    await transfer(wholeRegion({ kind: "fill", pattern: [1, 2] }, shape), { store, extent, start: [0, 2] }, shape);
    expect(values().every((value, i) => value === [0, 0, 1, 2, 0, 0][i % 6])).toBe(true);
  });

  test("repeats an eight-byte pattern across pieces", async () => {
    const shape = [700_000];
    const { store, values } = STORES.memory(new Uint32Array(shape[0]));
    await transfer(wholeRegion({ kind: "fill", pattern: [1, 2] }, shape), wholeRegion(store, shape), shape);
    expect(values().every((value, i) => value === 1 + (i % 2))).toBe(true);
  });

  test("says which end failed", async () => {
    const shape = [2 ** 19];
    const memory = wholeRegion(STORES.memory(new Uint32Array(shape[0])).store, shape);
    const short = wholeRegion(STORES.file(new Uint32Array(10)).store, shape);
    const nowhere = wholeRegion({ kind: "file", path: join(folder, "absent", "file"), offset: 0 }, shape);
    expect(await transfer(short, memory, shape)).toMatchObject({
      code: "IO_FAILED",
      message: 'cannot read "numbers": the file is shorter than it was',
    });
    expect(await transfer(memory, nowhere, shape)).toMatchObject({
      code: "SPILL_FAILED",
      message: expect.stringContaining("ENOENT"),
    });
  });
});
