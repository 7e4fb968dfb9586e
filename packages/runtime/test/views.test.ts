import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createSimulation, defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import {
  add,
  affine,
  blank,
  broken,
  count,
  CPU,
  describeGpu,
  Gate,
  GPU,
  ints,
  list,
  listen,
  onEachDevice,
  open,
  rejection,
  share,
  sharedInts,
  slot,
  temporaryFolder,
} from "./support.js";

// Reshapes and slices. The fault schedules and the random graphs mix them with everything else.

const numbered = (scope, shape) =>
  scope.buffer({ data: ints(shape.reduce((length, extent) => length * extent)), shape, name: "x" });

/** Writes x[row][column] = 10 * row + column, by the shape that it sees. */
const coordinates = defineKernel({
  name: "coordinates",
  buffers: { x: slot("write") },
  cpu: ({ x }, _, { shapes }) => x.forEach((_old, i) => (x[i] = 10 * Math.floor(i / shapes.x[1]) + (i % shapes.x[1]))),
  gpu: {
    workgroups: ["x.shape[1]", "x.shape[0]"],
    wgsl: `@compute @workgroup_size(1) fn main(@builtin(workgroup_id) at: vec3<u32>) {
      x[at.y * shapes.x[1] + at.x] = i32(10 * at.y + at.x);
    }`,
  },
});

onEachDevice((newScope) => {
  test("a kernel and its expressions see the shape of a reshape", async () => {
    const scope = newScope();
    const x = blank(scope, 6);
    scope.submit(coordinates, { x: x.reshape([2, 3]) });
    const wide = list(scope, x);
    scope.submit(coordinates, { x: x.reshape([2, 3]).reshape([3, 2]) });
    expect([await wide, await list(scope, x)]).toEqual([
      [0, 1, 2, 10, 11, 12],
      [0, 1, 10, 11, 20, 21],
    ]);
  });

  test("the kernels of a reduction see it too", async () => {
    const scope = newScope();
    const combine = defineKernel({
      name: "combine",
      buffers: { y: slot("readwrite"), part: slot("read") },
      cpu({ y, part }, _, { shapes }) {
        if (`${shapes.y} ${shapes.part}` !== "2,2 2,2") throw new Error("wrong shapes");
        part.forEach((value, i) => (y[i] += value));
      },
      gpu: { each: "y", wgsl: "y[i] += part[i] * i32(shapes.y[1] * shapes.part[1]) / 4;" },
    });
    const init = defineKernel({ name: "zero", buffers: { y: slot("write") }, gpu: { each: "y", wgsl: "y[i] = 0;" } });
    const tally = defineKernel({
      name: "tally",
      buffers: { y: slot("accumulate", "i32", { reduce: { init, combine } }) },
      gpu: { each: "y", wgsl: "y[i] += i32(shapes.y[1]);" },
    });
    const y = blank(scope, 4);
    for (let round = 0; round < 20; round++) scope.submit(tally, { y: y.reshape([2, 2]) });
    expect(await list(scope, y)).toEqual([40, 40, 40, 40]);
  });

  test("overlapping slices stay in order with each other and their parent", async () => {
    const scope = newScope();
    const x = numbered(scope, [3, 4]);
    scope.submit(affine, { x: x.slice([0, 1], [2, 2]) }, { times: 10 });
    scope.submit(affine, { x: x.slice([1, 2], [2, 2]) }, { plus: 100 });
    scope.submit(affine, { x }, { times: -1 });
    expect(await list(scope, x)).toEqual([0, -10, -20, -3, -4, -50, -160, -107, -8, -9, -110, -111]);
  });

  test("a slice of a reshape of a slice has just its own elements", async () => {
    const scope = newScope();
    const x = numbered(scope, [3, 4]);
    const inner = x.slice([0, 1], [3, 2]).reshape([6]).slice([1], [4]);
    expect(await list(scope, inner)).toEqual([2, 5, 6, 9]);
    scope.submit(affine, { x: inner }, { plus: 100 });
    expect(await list(scope, x)).toEqual([0, 1, 102, 3, 4, 105, 106, 7, 8, 109, 10, 11]);
  });

  test("one task may read and write interleaved views that share no element", async () => {
    const scope = newScope();
    const x = numbered(scope, [2, 4]);
    const [even, odd] = [0, 1].map((column) => x.reshape([4, 2]).slice([0, column], [4, 1]));
    scope.submit(add, { a: even, b: even, sum: odd });
    const first = x.slice([0, 0], [2, 1]);
    scope.submit(add, { a: odd, b: odd, sum: first });
    expect(await list(scope, x)).toEqual([0, 0, 2, 4, 8, 8, 6, 12]);
    expect(() => scope.submit(add, { a: even, b: even, sum: first })).toThrow(
      '"a" (read, given "x.reshape(4,2)[0:4,0:1]") and "sum" (write, given "x[0:2,0:1]") of add overlap',
    );
  });

  test("an empty slice overlaps nothing, and can be used", async () => {
    const scope = newScope();
    const x = numbered(scope, [2, 2]);
    const none = x.slice([2, 0], [0, 2]);
    await scope.submit(add, { a: x, b: x, sum: none }).done;
    await scope.write(none.reshape([0]), ints(0)).done;
    expect([await list(scope, none), none.tiles([1, 1]).grid]).toEqual([[], [0, 2]]);
  });
});

describe("a view", () => {
  const newScope = share(CPU);

  test("can be filled, written and copied", async () => {
    const scope = newScope();
    const x = numbered(scope, [12]);
    const matrix = x.reshape([3, 4]);
    scope.write(
      matrix,
      ints(12, (i) => 10 * i),
    );
    scope.fill(matrix.slice([0, 0], [3, 1]), -1);
    scope.copy(matrix, x.reshape([6, 2]), { from: [1, 1], to: [0, 0], shape: [2, 2] });
    expect(await list(scope, x)).toEqual([50, 60, 90, 100, -1, 50, 60, 70, -1, 90, 100, 110]);
  });

  test("is saved in its own shape, and reads files that have to be decoded", async () => {
    const scope = newScope();
    const folder = temporaryFolder();
    const [matrix, saved] = [join(folder, "x.mtx"), join(folder, "x.npy")];
    writeFileSync(matrix, "%%MatrixMarket matrix array real general\n2 3\n0\n3\n1\n4\n2\n5\n");
    const x = scope.buffer({ file: matrix, type: "i32" });
    await scope.save(x.reshape([3, 2]).slice([0, 1], [3, 1]).reshape([1, 3]), saved);
    expect(readFileSync(saved, "latin1")).toContain("(1, 3)");
    expect(await list(scope, scope.buffer({ file: saved }).reshape([3]).slice([1], [2]))).toEqual([3, 5]);
  });

  test("of a borrowed array works in that array, and reading a reshape updates it", async () => {
    const scope = newScope();
    const data = sharedInts(6);
    const matrix = scope.buffer({ data, borrow: true }).reshape([2, 3]);
    scope.submit(count, { x: matrix.slice([0, 1], [2, 2]) }, { start: 1 });
    await scope.read(matrix, { into: data });
    expect([...data]).toEqual([0, 1, 2, 0, 3, 4]);
  });

  test("does not wait for one that only lies between its elements", async () => {
    const scope = newScope();
    const x = numbered(scope, [2, 4]);
    const gate = new Gate(scope);
    gate.hold(x.slice([0, 0], [2, 1]));
    await gate.reached();
    expect(await list(scope, x.reshape([4, 2]).slice([0, 1], [4, 1]))).toEqual([1, 3, 5, 7]);
    gate.open();
  });

  test("that fails poisons exactly its elements, which any other view can heal", async () => {
    const scope = newScope();
    const x = numbered(scope, [6]);
    scope.submit(broken, { x: x.reshape([2, 3]).slice([0, 1], [2, 1]) });
    await rejection(scope.wait());
    expect(await list(scope, x.slice([2], [2]))).toEqual([2, 3]);
    scope.fill(x.slice([1], [1]), 7);
    expect(await rejection(scope.read(x.reshape([3, 2])))).toMatchObject({ code: "POISONED" });
    scope.fill(x.reshape([3, 2]).slice([2, 0], [1, 2]), 8);
    expect(await list(scope, x)).toEqual([0, 7, 2, 3, 8, 8]);
  });

  test("leaves its parent whole when it is disposed, and ends with its parent", async () => {
    const scope = newScope();
    const x = numbered(scope, [4]);
    for (const view of [x.reshape([2, 2]), x.slice([0], [4]), x.slice([1], [2]), x.reshape([2, 2]).reshape([4])]) {
      scope.submit(affine, { x: view }, { plus: 1 });
      view.dispose();
      expect(() => view.reshape([view.length])).toThrow("has been disposed");
    }
    expect(await list(scope, x)).toEqual([3, 5, 6, 6]);
    const inner = x.reshape([2, 2]).slice([0, 0], [1, 1]);
    x.dispose();
    expect(() => scope.fill(inner, 0)).toThrow("has been disposed");
  });

  test("has a tile shape only from tilings of its own shape", () => {
    const scope = newScope();
    const x = blank(scope, 16);
    scope.fill(x.reshape([4, 4]).tiles([2, 2]).at(0, 0), 1);
    scope.fill(x.slice([8], [8]), 1);
    expect([x.tileShape, x.reshape([4, 4]).tileShape]).toEqual([undefined, [2, 2]]);
  });

  test.for([
    [(x) => x.reshape([5]), 'cannot reshape "x": [2, 3] has 6 elements, and [5] has 5'],
    [(x) => x.reshape([-1, 2]), 'the new shape of "x"'],
    [(x) => x.reshape(6), 'the new shape of "x"'],
    [(x) => x.slice([1, 1], [1, 3]), 'a slice of [1, 3] at [1, 1] does not lie inside "x", which is [2, 3]'],
    [(x) => x.slice([0], [1, 1]), 'the start of a slice of "x"'],
    [(x) => x.slice([0, 0]), 'the shape of a slice of "x"'],
  ])("is refused for %s", ([cut, message]) => {
    expect(() => cut(numbered(newScope(), [2, 3]))).toThrow(message);
  });
});

describeGpu("on a GPU", () => {
  test("a reshape of resident data moves nothing, whether of a buffer or of a tile", async () => {
    const runtime = await open(GPU);
    const [x, y] = [blank(runtime, 6), blank(runtime, [3, 2])];
    const tile = blank(runtime, [4, 4]).tiles([2, 3]).at(1, 0);
    const transfers = listen(runtime, "transfer");
    for (const each of [x, tile]) {
      runtime.submit(count, { x: each });
      runtime.submit(affine, { x: each.reshape([3, 2]) }, { times: 2 });
    }
    runtime.submit(add, { a: x.reshape([2, 3]), b: tile.reshape([6]), sum: y });
    runtime.copy(x.reshape([3, 2]), y, { from: [1, 0], shape: [2, 1] });
    await runtime.wait();
    expect([transfers, x.reshape([1, 6]).isOnGpu]).toEqual([[], true]);
    expect(await list(runtime, y)).toEqual([4, 4, 8, 12, 16, 20]);
  });
});

test("a simulation moves a slice's bytes, and none for a reshape", () => {
  const simulation = createSimulation();
  const x = simulation.hostArray({ type: "i32", shape: [1000] });
  const part = x.reshape([10, 100]).slice([2, 0], [5, 10]);
  for (const view of [part, part.reshape([50])]) simulation.submit(affine, { x: view }, {}, { on: "gpu" });
  expect(simulation.run()).toMatchObject({ tasks: 2, bytesMoved: 200 });
});
