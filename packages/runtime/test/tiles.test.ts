import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import {
  add,
  affine,
  blank,
  broken,
  count,
  expectValues,
  ints,
  KiB,
  list,
  sharedInts,
  slot,
  times,
} from "./samples.js";
import { CPU, describeGpu, Gate, GPU, listen, onEachDevice, open, rejection, share, statsOf } from "./support.js";

const indicesOf = (grid) => grid.reduce((all, n) => all.flatMap((index) => times(n, (i) => [...index, i])), [[]]);
const volume = (shape) => shape.reduce((product, n) => product * n, 1);

const measure = defineKernel({
  name: "measure",
  buffers: { x: slot("write") },
  cpu: ({ x }, _, { shapes }) => x.fill(10 * shapes.x[0] + shapes.x[1]),
  gpu: { each: "x", wgsl: "x[i] = i32(10u * shapes.x[0] + shapes.x[1]);" },
});

onEachDevice((newScope) => {
  const SOURCES = {
    copied: (scope, shape) => scope.buffer({ data: ints(volume(shape)), shape }),
    borrowed: (scope, shape) => {
      const data = sharedInts(volume(shape));
      data.set(ints(data.length));
      return scope.buffer({ data, shape, borrow: true });
    },
    computed: (scope, shape) => {
      const x = blank(scope, shape);
      scope.submit(count, { x });
      return x;
    },
  };

  describe.for(Object.keys(SOURCES))("of a %s buffer", (source) => {
    test.for([
      [[10], [4]],
      [
        [5, 7],
        [2, 3],
      ],
      [
        [6, 4],
        [2, 4],
      ],
      [
        [3, 4],
        [9, 9],
      ],
      [
        [3, 4, 5],
        [2, 3, 2],
      ],
      [
        [2, 2, 3, 2, 3],
        [1, 2, 2, 2, 2],
      ],
      [
        [300, 301],
        [200, 190],
      ],
    ])("%j in tiles of %j: each tile is its own part of the parent", async ([shape, tile]) => {
      const scope = newScope();
      const x = SOURCES[source](scope, shape);
      const tiles = x.tiles(tile);
      expect(tiles.grid).toEqual(shape.map((extent, axis) => Math.ceil(extent / tile[axis])));
      const mark = (index) => index.reduce((digits, i) => 10 * digits + i, 0);
      for (const index of indicesOf(tiles.grid))
        scope.submit(affine, { x: tiles.at(...index) }, { times: 3, plus: mark(index) });
      const owner = (i) =>
        shape.map((extent, axis) => Math.floor((Math.floor(i / volume(shape.slice(axis + 1))) % extent) / tile[axis]));
      await expectValues(scope, x, (i) => 3 * i + mark(owner(i)));
    });
  });

  test("a kernel sees a tile as dense, and smaller at the edges", async () => {
    const scope = newScope();
    const x = scope.buffer({ type: "i32", shape: [3, 3], fill: -1 });
    const tiles = x.tiles([2, 2]);
    scope.submit(count, { x: tiles.at(0, 0) });
    scope.submit(measure, { x: tiles.at(0, 1) });
    scope.submit(measure, { x: tiles.at(1, 0) });
    expect(await list(scope, x)).toEqual([0, 1, 21, 2, 3, 21, 12, 12, -1]);
  });

  test("parents, tiles, other tilings and tiles of tiles stay in order", async () => {
    const scope = newScope();
    const x = blank(scope, [2, 4]);
    const [row, half] = [x.tiles([1, 4]).at(1, 0), x.tiles([2, 2]).at(0, 1)];
    const corner = half.tiles([1, 1]).at(1, 1);
    for (const [digit, part] of [row, half, x, corner, row, half].entries())
      scope.submit(affine, { x: part }, { times: 10, plus: digit + 1 });
    expect(await list(scope, corner)).toEqual([123456]);
    expect(await list(scope, x)).toEqual([3, 3, 236, 236, 135, 135, 12356, 123456]);
  });

  test("write, fill, copy and read work on tiles", async () => {
    const scope = newScope();
    const x = blank(scope, [2, 6]);
    const [left, middle, right] = times(3, (j) => x.tiles([2, 2]).at(0, j));
    scope.write(left, ints(4));
    scope.fill(middle, 7);
    scope.submit(add, { a: left, b: middle, sum: right });
    scope.copy(right, middle, { from: [0, 1], shape: [2, 1] });
    expect(await list(scope, middle)).toEqual([8, 7, 10, 7]);
    expect(await list(scope, x)).toEqual([0, 1, 8, 7, 7, 8, 2, 3, 10, 7, 9, 10]);
  });

  test("overwriting the parent replaces what its tiles held", async () => {
    const scope = newScope();
    const x = blank(scope, [2, 2]);
    const column = x.tiles([2, 1]).at(0, 1);
    scope.submit(count, { x: column }, { start: 50 });
    scope.write(x, ints(4));
    expect(await list(scope, column)).toEqual([1, 3]);
    scope.fill(x, 4);
    expect(await list(scope, column)).toEqual([4, 4]);
  });

  test("tiles of bytes need no alignment", async () => {
    const scope = newScope();
    const x = scope.buffer({ data: Uint8Array.from(ints(15)), shape: [3, 5] });
    const invert = defineKernel({
      name: "invert",
      buffers: { bytes: slot("readwrite", "u8") },
      cpu: ({ bytes }) => bytes.forEach((byte, i) => (bytes[i] = ~byte)),
      gpu: { each: "bytes", wgsl: "bytes[i] = ~bytes[i];" },
    });
    scope.submit(invert, { bytes: x.tiles([3, 3]).at(0, 0) });
    await expectValues(scope, x, (i) => (i % 5 < 3 ? 255 - i : i));
  });

  test("a disposed tile leaves its value in the parent, and can be asked for again", async () => {
    const scope = newScope();
    const x = blank(scope, [2, 2]);
    const tiles = x.tiles([2, 1]);
    scope.submit(count, { x: tiles.at(0, 1) }, { start: 1 });
    tiles.at(0, 1).dispose();
    scope.submit(affine, { x: tiles.at(0, 1) }, { times: 2 });
    expect(await list(scope, x)).toEqual([0, 2, 0, 4]);
  });

  test("overlapping tiles may be read together, and no more", async () => {
    const scope = newScope();
    const x = scope.buffer({ data: ints(4), shape: [2, 2] });
    const [row, column, sum] = [x.tiles([1, 2]).at(0, 0), x.tiles([2, 1]).at(0, 0), blank(scope, 2)];
    scope.submit(add, { a: row, b: column, sum });
    expect(await list(scope, sum)).toEqual([0, 3]);
    for (const a of [row, x]) expect(() => scope.submit(add, { a, b: sum, sum: column })).toThrow("overlap");
  });

  test("a failure poisons one tile and its parent, not its neighbours, and rewriting the tile heals both", async () => {
    const scope = newScope();
    const x = scope.buffer({ data: ints(4), shape: [2, 2] });
    const [left, right] = times(2, (j) => x.tiles([2, 1]).at(0, j));
    scope.submit(broken, { x: left });
    expect(await rejection(scope.read(x))).toMatchObject({ code: "POISONED" });
    expect(await rejection(scope.read(x.tiles([1, 2]).at(0, 0)))).toMatchObject({ code: "POISONED" });
    expect(await list(scope, right)).toEqual([1, 3]);
    scope.submit(count, { x: left }, { start: 8 });
    expect(await list(scope, x)).toEqual([8, 1, 9, 3]);
  });

  test("a poisoned parent is healed by writing all its tiles", async () => {
    const scope = newScope();
    const x = blank(scope, [2, 2]);
    const tiles = x.tiles([2, 1]);
    scope.submit(broken, { x });
    scope.submit(count, { x: tiles.at(0, 0) });
    expect(await rejection(scope.read(x))).toMatchObject({ code: "POISONED" });
    scope.fill(tiles.at(0, 1), 5);
    expect(await list(scope, x)).toEqual([0, 5, 1, 5]);
  });
});

describe("tileShape", () => {
  const newScope = share(CPU);

  test("is that of the tiling that holds the most, and no larger than the buffer", () => {
    const scope = newScope();
    const x = blank(scope, [4, 6]);
    const halves = x.tiles([100, 3]);
    expect(x.tileShape).toBeUndefined();
    scope.submit(count, { x: x.tiles([1, 6]).at(0, 0) });
    expect(x.tileShape).toEqual([1, 6]);
    for (const j of [0, 1]) scope.submit(count, { x: halves.at(0, j) });
    void scope.read(x.tiles([1, 6]).at(0, 0));
    expect(x.tileShape).toEqual([4, 3]);
    return scope.wait();
  });

  test("outlasts a read of the whole, but not a write", async () => {
    const scope = newScope();
    const x = blank(scope, [4, 6]);
    scope.submit(count, { x: x.tiles([4, 3]).at(0, 0) });
    await scope.read(x);
    expect(x.tileShape).toEqual([4, 3]);
    scope.fill(x, 0);
    expect(x.tileShape).toBeUndefined();
  });
});

describe("among workers", () => {
  const newScope = share(CPU);

  test("tiles of one buffer are written at once", async () => {
    const scope = newScope();
    const [x, gate] = [blank(scope, [2, 2]), new Gate(scope)];
    for (const j of [0, 1]) gate.hold(x.tiles([2, 1]).at(0, j));
    await gate.reached(2);
    gate.open();
    expect(await list(scope, x)).toEqual([1, 1, 1, 1]);
  });
});

describeGpu("larger than the GPU", () => {
  test("only a task's tiles must fit, and they travel straight from and to a borrowed parent", async () => {
    const runtime = await open({ ...GPU, gpuMemory: 64 * KiB });
    const transfers = listen(runtime, "transfer");
    const data = sharedInts(256 * 256).fill(1);
    const x = runtime.buffer({ data, shape: [256, 256], borrow: true });
    const tiles = x.tiles([64, 64]);
    for (const index of indicesOf(tiles.grid)) runtime.submit(affine, { x: tiles.at(...index) }, { plus: 1 });
    await runtime.read(x, { into: data });
    expect(data.every((value) => value === 2)).toBe(true);
    expect(statsOf(runtime, "gpu0")).toMatchObject({ bytesIn: x.byteLength, bytesOut: x.byteLength });
    expect(transfers.filter(({ from }) => from === "host").filter(({ to }) => to === "gpu0")).toHaveLength(16);
  });
});
