import { defineKernel, type Runtime, type Scope, type TaskBuffer } from "@millrace/library";
import { expectEqual } from "../harness/trial.js";

type Ints = TaskBuffer<"i32">;

/** A program that repeats one operation `n` times, and checks its own result. */
export type Pattern = (scope: Scope, n: number, runtime: Runtime) => Promise<void>;

const cell = { access: "readwrite", type: "i32" } as const;
const input = { access: "read", type: "i32" } as const;
const increment = defineKernel({ name: "increment", buffers: { y: cell }, cpu: ({ y }) => void y[0]++ });
const addTo = defineKernel({ name: "add", buffers: { x: input, y: cell }, cpu: ({ x, y }) => void (y[0] += x[0]) });
const broken = defineKernel({
  name: "broken",
  buffers: { y: cell },
  cpu() {
    throw new Error("on purpose");
  },
});

const ints = (scope: Scope, ...shape: number[]): Ints => scope.buffer({ type: "i32", shape });
const times = <T>(n: number, step: (index: number) => T): T[] => Array.from({ length: n }, (_, index) => step(index));

async function expectSum(scope: Scope, buffer: Ints, expected: number): Promise<void> {
  const sum = (await scope.read(buffer)).reduce((total, value) => total + value, 0);
  expectEqual(sum, expected, `the sum of ${buffer.name}`);
}

async function expectPoisoned(scope: Scope, buffer: Ints): Promise<void> {
  const [read] = await Promise.allSettled([scope.read(buffer), scope.wait()]);
  expectEqual(Number(read.status === "rejected"), 1, "the count of rejected reads");
}

/** Uses of tiles, failures, scopes and promises that would take quadratic time in a careless implementation. */
export const GROWTH_PATTERNS: Readonly<Record<string, Pattern>> = {
  "poisoned tiles"(scope, n) {
    const [x, whole] = [ints(scope, 1), ints(scope, n)];
    const tiles = whole.tiles([1]);
    scope.submit(broken, { y: x });
    times(n, (i) => scope.submit(addTo, { x, y: tiles.at(i) }));
    return expectPoisoned(scope, whole);
  },
  async "a poisoned parent healed tile by tile"(scope, n) {
    const whole = ints(scope, n / 100, 100);
    const tiles = whole.tiles([1, 1]);
    scope.submit(broken, { y: whole });
    await expectPoisoned(scope, whole);
    // A stride that shares no factor with n visits every tile, and leaves the poison in many pieces.
    const order = times(n, (i) => (i * 7919) % n);
    for (const place of order) {
      const tile = tiles.at(Math.floor(place / 100), place % 100);
      scope.fill(tile, 1);
      tile.dispose();
    }
    await expectSum(scope, whole, n);
  },
  "tile and parent written in turn"(scope, n) {
    const whole = ints(scope, n);
    const tiles = whole.tiles([1]);
    times(n, (i) => [tiles.at(i), whole].map((y) => scope.submit(increment, { y })));
    return expectSum(scope, whole, 2 * n);
  },
  "a tile written and the parent read in turn"(scope, n) {
    const [whole, y] = [scope.buffer(new Int32Array(n)), ints(scope, 1)];
    const tiles = whole.tiles([1]);
    times(n, (i) => [scope.submit(increment, { y: tiles.at(i) }), scope.submit(addTo, { x: whole, y })]);
    return expectSum(scope, y, n);
  },
  "a new tiling for each task"(scope, n) {
    const whole = scope.buffer({ data: new Int32Array(n * 2), shape: [n, 2] });
    times(n, (i) => scope.submit(increment, { y: whole.tiles([1, 2 + i]).at(i, 0) }));
    return expectSum(scope, whole, n);
  },
  "tiles of tiles, written in turn with their parent"(scope, n) {
    const whole = scope.buffer(new Int32Array(2 * n));
    const [left, right] = times(2, (half) => whole.tiles([n]).at(half));
    const [leftTiles, rightTiles] = [left.tiles([1]), right.tiles([1])];
    times(n, (i) => [leftTiles.at(i), rightTiles.at(i), right].map((y) => scope.submit(increment, { y })));
    return expectSum(scope, whole, 3 * n);
  },
  async "disposed tiles"(scope, n) {
    const [whole, y] = [scope.buffer({ type: "i32", shape: [2 ** 40], fill: 1 }), ints(scope, 1)];
    const tiles = whole.tiles([16]);
    for (let i = 0; i < n; i++) {
      const x = tiles.at(i);
      scope.submit(addTo, { x, y });
      x.dispose();
      await scope.ready();
    }
    await expectSum(scope, y, n);
  },
  async "a wait after each task"(scope, n) {
    const y = ints(scope, 1);
    await Promise.all(times(n, () => (scope.submit(increment, { y }), scope.wait())));
    await expectSum(scope, y, n);
  },
  async "a scope for each task"(_, n, runtime) {
    const requests = times(n, async () => {
      const scope = runtime.scope();
      const y = ints(scope, 1);
      scope.submit(increment, { y });
      await expectSum(scope, y, 1).finally(() => scope.close());
    });
    await Promise.all(requests);
  },
  async "failed tasks"(scope, n) {
    const tasks = times(n, () => scope.submit(broken, { y: ints(scope, 1) }));
    await scope.wait().catch(() => {});
    expectEqual(tasks.filter(({ status }) => status === "failed").length, n, "the count of failed tasks");
  },
};
