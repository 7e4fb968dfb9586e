import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DataHandle, Replica } from "../src/handle.js";
import { FINE_CLASSES_FROM, GpuPool, sizeClass } from "../src/pools/gpu-pool.js";
import { ALIGNMENT, HostPool } from "../src/pools/host-pool.js";
import { DEVICE_MEMORY, Space } from "../src/space.js";

const ARENA = 2 ** 16;
const sum = (numbers) => [...numbers].reduce((total, n) => total + n, 0);

/** Histories of allocating a size, freeing the nth live block, and trimming. */
function histories(largest) {
  const step = fc.oneof(
    { weight: 5, arbitrary: fc.record({ allocate: fc.oneof(fc.nat(300), fc.nat(largest / 8), fc.nat(largest)) }) },
    { weight: 4, arbitrary: fc.record({ free: fc.nat() }) },
    { weight: 1, arbitrary: fc.record({ trim: fc.nat(largest) }) },
  );
  return fc.array(step, { maxLength: 120, size: "max" });
}

/** Plays a history, checks after every step, and then frees what is left. */
function play(history, { allocate, free, trim, check }) {
  const live = [];
  for (const step of history) {
    if ("allocate" in step) live.push(allocate(step.allocate));
    else if ("trim" in step) trim(step.trim);
    else if (live.length > 0) free(live.splice(step.free % live.length, 1)[0]);
    check(live);
  }
  live.forEach((block) => free(block));
}

describe("the host pool", () => {
  function hostPool(arenaBytes = ARENA) {
    const arenas = new Set();
    const pool = new HostPool(arenaBytes, {
      created: (arena) => arenas.add(arena),
      released: (arena) => arenas.delete(arena),
      discard: ({ arena, offset, size }) => Boolean(new Uint8Array(arena.buffer, offset, size).fill(0)),
    });
    return { pool, arenas, allocate: (bytes) => pool.reuse(bytes) ?? pool.create(bytes) };
  }

  test("hands out aligned, disjoint blocks, and coalesces back to whole arenas", () => {
    fc.assert(
      fc.property(histories(1.5 * ARENA), (history) => {
        const { pool, arenas, allocate } = hostPool();
        play(history, {
          allocate(bytes) {
            const span = allocate(bytes);
            expect(span.offset % ALIGNMENT === 0 && span.size >= bytes && span.size <= bytes + ALIGNMENT).toBe(true);
            return span;
          },
          free: (span) => pool.free(span),
          trim: (keep) => pool.trim(keep),
          check(live) {
            const sorted = live.toSorted((a, b) => a.arena.id - b.arena.id || a.offset - b.offset);
            const limitOf = ({ arena }, next) => (next?.arena === arena ? next.offset : arena.buffer.byteLength);
            expect(
              sorted.every(
                (span, i) => arenas.has(span.arena) && span.offset + span.size <= limitOf(span, sorted[i + 1]),
              ),
            ).toBe(true);
            expect(pool.cached + sum(live.map(({ size }) => size))).toBeLessThanOrEqual(
              sum([...arenas].map(({ buffer }) => buffer.byteLength)),
            );
          },
        });
        pool.trim(0);
        expect([pool.cached, arenas.size]).toEqual([0, 0]);
      }),
    );
  });

  test("counts every free page that has been touched, and gives those back without harming a block", () => {
    const PAGE = 4096;
    const bytesOf = ({ arena, offset, size }) => Buffer.from(arena.buffer, offset, size);
    const [live, freed] = [Buffer.alloc(2 * ARENA, 1), Buffer.alloc(PAGE, 2)];
    fc.assert(
      fc.property(histories(1.5 * ARENA), (history) => {
        const { pool, arenas, allocate } = hostPool();
        const freePages = () =>
          [...arenas].flatMap((arena) =>
            Array.from({ length: arena.buffer.byteLength / PAGE }, (_, page) => ({
              arena,
              offset: page * PAGE,
              size: PAGE,
            })),
          );
        play(history, {
          allocate(bytes) {
            const span = allocate(bytes);
            bytesOf(span).fill(1);
            return span;
          },
          free(span) {
            bytesOf(span).fill(2);
            pool.free(span);
          },
          trim(keep) {
            pool.trim(keep);
            expect(pool.cached).toBeLessThanOrEqual(keep);
          },
          check(spans) {
            expect(spans.every((span) => bytesOf(span).equals(live.subarray(0, span.size)))).toBe(true);
            const touched = freePages().filter((page) => bytesOf(page).equals(freed));
            expect(pool.cached).toBeGreaterThanOrEqual(PAGE * touched.length);
          },
        });
      }),
      { seed: 1 },
    );
  });

  test("joins small holes by moving the blocks between them, unless those are pinned", () => {
    const { pool, allocate } = hostPool(2 ** 23);
    const spans = Array.from({ length: 4000 }, (_, n) => allocate(n % 2 ? 64 : 3000));
    const bytesOf = ({ arena, offset, size }) => new Uint8Array(arena.buffer, offset, size);
    const kept = spans.filter((_, n) => n % 2);
    for (const [n, span] of kept.entries()) {
      bytesOf(span).fill(1 + (n % 200));
      pool.noteHolder(span, { pins: Number(n === 100) });
    }
    const pinnedAt = kept[100].offset;
    for (const span of spans.filter((_, n) => n % 2 === 0)) pool.free(span);
    pool.trim(0);
    expect(kept.every((span, n) => bytesOf(span).every((byte) => byte === 1 + (n % 200)))).toBe(true);
    expect([kept[100].offset, pool.cached]).toEqual([pinnedAt, 0]);
    expect(new Set(kept.map(({ offset }) => offset >> 12)).size).toBeLessThan(150);
  });

  test("serves a whole arena again, in whatever order its pieces were freed", () => {
    fc.assert(
      fc.property(
        fc.array(fc.record({ bytes: fc.nat(1000), turn: fc.nat() }), { minLength: 1, maxLength: 60 }),
        (pieces) => {
          const { pool, arenas, allocate } = hostPool();
          const spans = pieces.map(({ bytes, turn }) => ({ span: allocate(bytes), turn }));
          for (const { span } of spans.toSorted((a, b) => a.turn - b.turn)) pool.free(span);
          expect([pool.reuse(ARENA)?.size, arenas.size]).toEqual([ARENA, 1]);
        },
      ),
    );
  });

  test("holds more than 4 GiB in all", () => {
    // Pages that are never touched take no memory.
    const { pool, allocate } = hostPool(2 ** 30);
    const spans = [2 ** 30, 2 ** 31, 2 ** 29, 2 ** 30].map(allocate);
    for (const span of spans) pool.free(span);
    expect(pool.cached).toBe(4.5 * 2 ** 30);
    expect(pool.reuse(2 ** 31)).toBe(spans[1]);
  });
});

describe("the GPU pool", () => {
  test("wastes at most a quarter of all but small blocks, with classes that are stable", () => {
    const sizes = fc.oneof(
      fc.nat(20_000),
      fc.integer({ min: 0, max: 2 ** 40 }),
      fc.nat(40).map((n) => 2 ** n + 1),
    );
    fc.assert(
      fc.property(sizes, (bytes) => {
        const size = sizeClass(bytes);
        expect(size).toBeGreaterThanOrEqual(bytes);
        expect(size).toBeLessThanOrEqual(Math.max(FINE_CLASSES_FROM, 1.25 * bytes));
        expect([size % 4, sizeClass(size)]).toEqual([0, size]);
      }),
      { numRuns: 1000 },
    );
  });

  test("never rounds a size past the adapter's limit, or an exact one past a word", () => {
    const pool = new GpuPool(10_000, () => {});
    expect([pool.sizeFor(9000, false), pool.sizeFor(5001, true), pool.sizeFor(0, true)]).toEqual([10_000, 5004, 4]);
  });

  test("in a space, never holds more than the budget, nor gives one block to two owners", () => {
    const budget = 2 ** 20;
    fc.assert(
      fc.property(histories(budget / 4), (history) => {
        const existing = new Set();
        const pool = new GpuPool(Infinity, (block) => expect(existing.delete(block)).toBe(true));
        const space = new Space({ id: "gpu0", pool, budget }, DEVICE_MEMORY, 0);
        play(history, {
          allocate(bytes) {
            const size = pool.sizeFor(bytes, false);
            if (size > space.room) return undefined;
            const { hits } = space.counters;
            const replica = Replica.allocate(new DataHandle("d", "u8", [bytes]), space, size);
            expect([replica.store.size, existing.has(replica.store)]).toEqual([size, space.counters.hits > hits]);
            existing.add(replica.store);
            return replica;
          },
          free: (replica) => replica?.invalidate(),
          trim: (keep) => (pool.trim(keep), expect(pool.cached).toBeLessThanOrEqual(keep)),
          check(live) {
            const blocks = live.filter(Boolean).map(({ store }) => store);
            expect(new Set(blocks.filter((block) => existing.has(block))).size).toBe(blocks.length);
            expect(space.inUse + pool.cached).toBe(sum([...existing].map(({ size }) => size)));
            expect(space.stats().peak).toBeLessThanOrEqual(budget);
          },
        });
        space.trim();
        expect(existing.size).toBe(0);
      }),
    );
  });

  test("does not cache ever-changing sizes without bound, however large the budget", () => {
    const pool = new GpuPool(Infinity, () => {});
    const space = new Space({ id: "gpu0", pool, budget: Infinity }, DEVICE_MEMORY, 0);
    for (let bytes = 2 ** 20; bytes <= 2 ** 28; bytes += 2 ** 20)
      Replica.allocate(new DataHandle("d", "u8", [bytes]), space, pool.sizeFor(bytes, false)).invalidate();
    expect(pool.cached).toBeLessThanOrEqual(2 * 2 ** 28);
  });
});
