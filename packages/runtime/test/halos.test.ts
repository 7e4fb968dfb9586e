import { ARRAY_TYPES } from "@millrace/base";
import { checkTask, createSimulation, defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { fastGpuApi } from "../../../test/support/gpu.js";
import { cutView, volume, wholeView } from "./schedules/views.js";
import {
  add,
  affine,
  blank,
  broken,
  count,
  CPU,
  describeGpu,
  fastGpu,
  Gate,
  GPU,
  ints,
  list,
  listen,
  open,
  rejection,
  share,
  slot,
  times,
} from "./support.js";

const indicesIn = (grid) =>
  grid.reduce((outer, extent) => outer.flatMap((at) => times(extent, (index) => [...at, index])), [[]]);

/** The mean of each cell's four neighbours, rounded towards zero. */
const smooth = defineKernel({
  name: "smooth",
  buffers: { x: slot("read"), y: slot("write") },
  gpu: {
    each: "y",
    wgsl: `let row = shapes.x[1];
      let at = (i / shapes.y[1] + 1) * row + i % shapes.y[1] + 1;
      y[i] = (x[at - 1] + x[at + 1] + x[at - row] + x[at + row]) / 4;`,
  },
});

function submitSmooth(scope, x, y, tile, optionsAt = (_at) => ({})) {
  const [inputs, outputs] = [x.tiles(tile, { halo: 1, edge: "wrap" }), y.tiles(tile)];
  for (const at of indicesIn(inputs.grid))
    scope.submit(smooth, { x: inputs.at(...at), y: outputs.at(...at) }, {}, optionsAt(at));
}

function smoothed(cells, side) {
  const cell = (row, column) => cells[((row + side) % side) * side + ((column + side) % side)];
  return cells.map((_, i) => {
    const [row, column] = [Math.floor(i / side), i % side];
    return (cell(row, column - 1) + cell(row, column + 1) + cell(row - 1, column) + cell(row + 1, column)) / 4;
  });
}

describe("a tile with a halo", () => {
  const newScope = share(CPU);

  test.for([
    [undefined, [0, 0, 0, 0, 1, 2, 3, 0, 0, 0], [0, 0, 1, 2, 3, 0, 0, 0, 0]],
    ["clamp", [1, 1, 1, 1, 1, 2, 3, 3, 3, 3], [1, 1, 1, 2, 3, 3, 3, 3, 3]],
    ["wrap", [3, 1, 2, 3, 1, 2, 3, 1, 2, 3], [2, 3, 1, 2, 3, 1, 2, 3, 1]],
  ])("may be wider than its buffer, with the edge %s", async ([edge, first, last]) => {
    const scope = newScope();
    const tiles = scope.buffer(Int32Array.of(1, 2, 3)).tiles([2], { halo: 4, edge });
    expect([await list(scope, tiles.at(0)), await list(scope, tiles.at(1))]).toEqual([first, last]);
  });

  test("has the values of its place in the order, each time that it is used", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(4));
    const tile = x.tiles([2], { halo: 1 }).at(0);
    const before = list(scope, tile);
    scope.submit(affine, { x: x.tiles([2]).at(1) }, { times: 5 });
    expect([await before, await list(scope, tile)]).toEqual([
      [0, 0, 1, 2],
      [0, 0, 1, 10],
    ]);
  });

  test("is poisoned only by what it overlaps", async () => {
    const scope = newScope();
    const x = scope.buffer({ data: ints(8), name: "x" });
    scope.submit(broken, { x: x.slice([4], [1]) }, {}, { id: "culprit" });
    await rejection(scope.wait());
    const tiles = x.tiles([3], { halo: 1 });
    expect(await list(scope, tiles.at(0))).toEqual([0, 0, 1, 2, 3]);
    expect(await rejection(scope.read(tiles.at(1)))).toMatchObject({ code: "POISONED", cause: { task: "culprit" } });
    const sum = blank(scope, 5);
    await rejection(scope.submit(add, { a: tiles.at(1), b: tiles.at(0), sum }).done);
    expect(await rejection(scope.read(sum))).toMatchObject({ cause: { task: "culprit" } });
  });

  test("is poisoned by a neighbour that was poisoned while it was being written in place", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(4));
    const gate = new Gate(scope);
    gate.hold(x.tiles([2]).at(1), "commute");
    await gate.reached();
    gate.hold(x.tiles([2]).at(1), "commute").cancel();
    await scope.read(blank(scope, 1));
    gate.open();
    expect(await rejection(scope.read(x.tiles([2], { halo: 1 }).at(0)))).toMatchObject({ code: "POISONED" });
  });

  test.for([
    (scope, x) => scope.submit(affine, { x }),
    (scope, x) => scope.submit(count, { x: x.reshape([2, 2]) }),
    (scope, x) => scope.fill(x.slice([1], [1]), 1),
    (scope, x) => scope.write(x.tiles([2]).at(0), ints(2)),
    (scope, x) => scope.copy(blank(scope, 4), x),
    (scope, x) => scope.copy(x, x),
  ])("is read-only: %s", (write) => {
    const scope = newScope();
    expect(() => write(scope, blank(scope, 4, "x").tiles([2], { halo: 1 }).at(0))).toThrow(
      /would change "x\[0\]\+halo.*a tile with a halo is read-only/,
    );
  });

  test.for([
    ["zero", 1, true],
    ["clamp", 3, false],
    ["wrap", 2, false],
    ["wrap", 3, true],
  ])("with the edge %s, overlapping tile %i is %s, for submit and for checkTask", ([edge, at, isOverlap]) => {
    const scope = newScope();
    const x = blank(scope, 8, "x");
    const a = x.tiles([2], { halo: 1, edge }).at(0);
    const described = (tile) => ({ name: "x", type: "i32", shape: [8], tile: { shape: [2], ...tile } });
    const halo = described({ at: [0], halo: 1, edge });
    const problems = checkTask(add, { a: halo, b: halo, sum: described({ at: [at] }) });
    expect(problems.map(({ code }) => code)).toEqual(isOverlap ? ["OVERLAPPING_BUFFERS", "OVERLAPPING_BUFFERS"] : []);
    const submit = () => scope.submit(add, { a, b: a, sum: x.tiles([2]).at(at) });
    if (isOverlap) expect(submit).toThrow(problems[0].message);
    else submit();
  });

  test.for([
    [{ halo: -1 }, "tile.halo", 'the halo of the tiles of "x" must be a whole number that is not negative'],
    [{ halo: [1] }, "tile.halo", "or a list of 2, one for each axis, not [ 1 ]"],
    [{ halo: 1e12 }, "tile.halo", "more than 2^47 elements"],
    [{ halo: 1000, edge: "wrap" }, "tile.halo", 'images of "x"'],
    [{ halo: 1, edge: "mirror" }, "tile.edge", 'the edge of the tiles of "x"'],
    [{ edge: "wrap" }, "tile.edge", "means nothing without a halo"],
  ])("%j is refused, by checkTask too", ([options, about, message]) => {
    expect(() => blank(newScope(), [4, 4], "x").tiles([2, 2], options)).toThrow(message);
    const x = { name: "x", type: "i32", shape: [4, 4], tile: { shape: [2, 2], at: [0, 0], ...options } };
    expect(checkTask(affine, { x })).toMatchObject([{ about, message: expect.stringContaining(message) }]);
  });
});

describeGpu("halos on a GPU", () => {
  const SIDE = 48;
  const start = ints(SIDE * SIDE, (i) => (i * 7919) % 10_007);

  test.for([
    ["the same tiles", [16, 16]],
    ["other tiles", [20, 9]],
    ["the whole buffer", [SIDE, SIDE]],
  ])("stay on it, when it holds %s", async ([, held]) => {
    const runtime = await open(GPU);
    const [x, y] = [runtime.buffer({ data: start, shape: [SIDE, SIDE] }), blank(runtime, [SIDE, SIDE])];
    const z = blank(runtime, [SIDE, SIDE]);
    const tiles = x.tiles(held);
    for (const at of indicesIn(tiles.grid)) runtime.submit(affine, { x: tiles.at(...at) });
    await runtime.wait();
    const transfers = listen(runtime, "transfer");
    submitSmooth(runtime, x, y, [16, 16]);
    submitSmooth(runtime, y, z, [16, 16]);
    await runtime.wait();
    expect(transfers).toEqual([]);
    expect(await runtime.read(z)).toEqual(smoothed(smoothed(start, SIDE), SIDE));

    // The host now has a copy too, which is no reason to go through it.
    transfers.length = 0;
    submitSmooth(runtime, z, y, [16, 16]);
    await runtime.wait();
    expect(transfers).toEqual([]);
  });

  test.for([
    ["u8", [7, 9], [3, 5], [4, 1], "clamp"],
    ["i16", [5, 7], [2, 3], 1, "wrap"],
    ["i8", [11], [3], 2, "zero"],
    ["f32", [2, 1, 3, 2, 4], [2, 1, 2, 2, 3], [0, 1, 1, 0, 1], "clamp"],
    ...(fastGpuApi === "cuda" ? [["f64", [3, 5], [2, 3], 2, "clamp"]] : []),
  ])("stay on it for %s %j", async ([type, shape, tile, halo, edge]) => {
    const runtime = await open(GPU);
    const data = ARRAY_TYPES[type].from({ length: volume(shape) }, (_, i) => 37 * i + 1);
    const x = runtime.buffer({ data, shape, type });
    const [plain, bordered] = [x.tiles(tile), x.tiles(tile, { halo, edge })];
    const kernel = (buffers, wgsl) =>
      defineKernel({
        name: "move",
        buffers,
        gpu: { workgroups: [1], wgsl: `@compute @workgroup_size(1) fn main() { ${wgsl} }` },
      });
    const touch = kernel({ y: slot("readwrite", type) }, "y[0] = y[0];");
    const move = kernel(
      { x: slot("read", type), y: slot("write", type) },
      "for (var i = 0u; i < arrayLength(&y); i++) { y[i] = x[i]; }",
    );
    const indices = indicesIn(plain.grid);
    for (const at of indices) runtime.submit(touch, { y: plain.at(...at) });
    await runtime.wait();
    const transfers = listen(runtime, "transfer");
    const results = indices.map((at) => runtime.buffer({ type, shape: bordered.at(...at).shape }));
    indices.forEach((at, index) => runtime.submit(move, { x: bordered.at(...at), y: results[index] }));
    await runtime.wait();
    expect(transfers).toEqual([]);
    for (const [index, at] of indices.entries()) {
      const { places } = cutView(wholeView({ shape }), { tile, at, halo, edge });
      expect(await list(runtime, results[index])).toEqual(places.map((place) => data[place] ?? 0));
    }
  });

  test("take only their borders from another GPU", async () => {
    const runtime = await open({ gpus: [fastGpu, fastGpu], workers: 0 });
    const [x, y] = [runtime.buffer({ data: start, shape: [SIDE, SIDE] }), blank(runtime, [SIDE, SIDE])];
    const band = [SIDE / 2, SIDE];
    for (const row of [0, 1]) runtime.submit(affine, { x: x.tiles(band).at(row, 0) }, {}, { on: `gpu${row}` });
    await runtime.wait();
    const transfers = listen(runtime, "transfer");
    submitSmooth(runtime, x, y, band, ([row]) => ({ on: `gpu${row}` }));
    await runtime.wait();
    const arrived = transfers.filter(({ to }) => to !== "host").reduce((sum, { bytes }) => sum + bytes, 0);
    // Each band gets two rows, and their corners.
    expect(arrived).toBe(2 * 2 * (SIDE + 2) * 4);
    expect(await runtime.read(y)).toEqual(smoothed(start, SIDE));
  });

  test("are right for buffers that are larger than every budget", async () => {
    const runtime = await open({ ...GPU, gpuMemory: start.byteLength / 2, hostMemory: start.byteLength / 2 });
    const [x, y] = [runtime.buffer({ data: start, shape: [SIDE, SIDE] }), blank(runtime, [SIDE, SIDE])];
    submitSmooth(runtime, x, y, [16, 16]);
    submitSmooth(runtime, y, x, [16, 16]);
    expect(await runtime.read(x)).toEqual(smoothed(smoothed(start, SIDE), SIDE));
  });
});

test("a halo tile is not put together for a task that has been cancelled", async () => {
  const runtime = await open(CPU);
  const x = runtime.buffer(ints(8));
  const gate = new Gate(runtime);
  gate.hold(x);
  const transfers = listen(runtime, "transfer");
  gate.hold(x.tiles([4], { halo: 1 }).at(0), "read").cancel();
  gate.open();
  await runtime.fill(x, 0).done;
  expect(transfers).toEqual([]);
});

test("a scope's halo tiles do not wait for room behind another scope's", async () => {
  const runtime = await open({ ...CPU, hostMemory: 8192 });
  const tiles = runtime.buffer(ints(1024)).tiles([256], { halo: 1 });
  const gate = new Gate(runtime.scope());
  const held = gate.hold();
  for (let at = 0; at < 4; at++) gate.hold(tiles.at(at), "read", { after: [held] });
  expect((await list(runtime.scope(), tiles.at(0))).slice(0, 3)).toEqual([0, 0, 1]);
  gate.open();
});

test.for([1, 20])("halo tiles of %i buffers are not put together so far ahead that they are spilled", (buffers) => {
  const MB = 1e6;
  const machine = { version: 1, gpus: [], cpu: { workers: 1, gflops: 0.1 }, host: { memory: 100 * MB } };
  const simulation = createSimulation({ machine });
  const look = defineKernel({ name: "look", buffers: { x: slot("read") }, cpu() {}, cost: "1e9" });
  for (let made = 0; made < buffers; made++) {
    const tiles = simulation.hostArray({ type: "i32", shape: [(10 * MB) / buffers] }).tiles([MB / 4], { halo: MB });
    for (let at = 0; at < tiles.grid[0]; at++) simulation.submit(look, { x: tiles.at(at) });
  }
  const result = simulation.run();
  expect(result.tasks).toBe(40);
  expect(result.devices[0].bytesOut).toBe(0);
});
