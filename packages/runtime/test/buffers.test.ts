import { fromHalfBits, toHalfBits } from "@millrace/base";
import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { affine, blank, count, expectValues, ints, list, MiB, sharedInts, slot, times } from "./samples.js";
import { CPU, Gate, onEachDevice, open, share, statsOf } from "./support.js";

const twice = (type, wgsl = "x[i] += x[i];") =>
  defineKernel({
    name: `twice-${type}`,
    buffers: { x: slot("readwrite", type) },
    cpu: ({ x }) => x.forEach((value, i) => (x[i] = 2 * value)),
    gpu: type === "f64" ? undefined : { each: "x", wgsl },
  });

onEachDevice((newScope, device) => {
  test.for([
    ["f32", Float32Array.of(0.1, -2.5, 1e30)],
    ["i32", Int32Array.of(-7, 0, 2 ** 29)],
    ["u32", Uint32Array.of(1, 2 ** 31 - 1, 3)],
    ["u8", Uint8Array.of(1, 2, 3, 4, 5, 6, 127)],
  ])("a kernel works on %s", async ([type, data]) => {
    const scope = newScope();
    const x = scope.buffer(data);
    expect(x).toMatchObject({ type, shape: [data.length], length: data.length, byteLength: data.byteLength });
    scope.submit(twice(type), { x });
    expect(await scope.read(x)).toEqual(data.map((value) => 2 * value));
  });

  test("f16 travels as its bits, at an odd length too", async ({ skip }) => {
    const scope = newScope();
    const x = scope.buffer(Uint16Array.from([1.5, -2, 0.25], toHalfBits));
    const negate = defineKernel({
      name: "negate",
      buffers: { x: slot("readwrite", "f16") },
      cpu: (arrays) => arrays.x.forEach((bits, i) => (arrays.x[i] = bits ^ 0x8000)),
      gpu: { each: "x", wgsl: "x[i] = -x[i];" },
    });
    const error = await scope.submit(negate, { x }).done.catch((reason) => reason);
    skip(error?.code === "NO_DEVICE" && error.message.includes("has no f16"), "this adapter has no f16");
    expect((await list(scope, x)).map(fromHalfBits)).toEqual([-1.5, 2, -0.25]);
  });

  test.for([
    ["f32", 0.5],
    ["i32", -3],
    ["u32", 2 ** 30],
    ["u8", 9],
  ])("a kernel sees the fill of a %s buffer", async ([type, fill]) => {
    const scope = newScope();
    const x = scope.buffer({ type, shape: [5], fill });
    scope.submit(twice(type), { x });
    expect(await list(scope, x)).toEqual(times(5, () => 2 * fill));
  });

  test.for([0, -0])("a fill of zero keeps its sign", async (fill) => {
    const scope = newScope();
    expect(await list(scope, scope.buffer({ type: "f32", shape: [2], fill }))).toEqual([fill, fill]);
  });

  test("a new buffer reads as its fill, never as an earlier one's bytes", async () => {
    const scope = newScope();
    for (let round = 0; round < 3; round++) {
      const x = blank(scope, 5000);
      scope.submit(affine, { x }, { plus: 7 });
      await expectValues(scope, x, () => 7);
      x.dispose();
    }
  });

  test.for([[[]], [[0]], [[3, 0]], [[1, 2, 1, 2, 1, 2]]])("the shape %j works", async ([shape]) => {
    const scope = newScope();
    const x = scope.buffer({ type: "i32", shape, fill: 1 });
    scope.submit(affine, { x }, { plus: 1 });
    expect(await list(scope, x)).toEqual(times(x.length, () => 2));
    await scope.wait();
  });

  test("a buffer of several staging chunks arrives whole", async () => {
    const scope = newScope();
    const data = new Int32Array(9 * MiB + 3);
    for (let i = 0; i < data.length; i++) data[i] = i;
    const x = scope.buffer(data);
    scope.submit(affine, { x }, { plus: 1 });
    await expectValues(scope, x, (i) => i + 1);
  });

  test("data and params are copied at the call", async () => {
    const scope = newScope();
    const [data, params] = [ints(2), { plus: 1 }];
    const [x, y] = [scope.buffer(data), blank(scope, 2)];
    scope.write(y, data);
    scope.submit(affine, { x }, params);
    data.fill(99);
    params.plus = 99;
    expect([await list(scope, x), await list(scope, y)]).toEqual([
      [1, 2],
      [0, 1],
    ]);
  });

  test("write and fill are ordered like tasks", async () => {
    const scope = newScope();
    const x = blank(scope, 2);
    const seen = [
      () => scope.write(x, ints(2)),
      () => scope.fill(x, 5),
      () =>
        scope.write(
          x,
          ints(2, () => 8),
        ),
    ].map((change) => {
      change();
      scope.submit(affine, { x }, { times: 2 });
      return list(scope, x);
    });
    expect(await Promise.all(seen)).toEqual([
      [0, 2],
      [10, 10],
      [16, 16],
    ]);
  });

  test("read fills the array it is given, and nothing around it", async () => {
    const scope = newScope();
    for (const whole of [new Int32Array(5), sharedInts(5)]) {
      const [x, into] = [blank(scope, 3), whole.subarray(1, 4)];
      scope.submit(count, { x }, { start: 1 });
      expect(await scope.read(x, { into })).toBe(into);
      expect([...whole]).toEqual([0, 1, 2, 3, 0]);
    }
  });

  test("copy moves a block between results, and leaves the rest", async () => {
    const scope = newScope();
    const [source, target] = [blank(scope, [2, 3, 4]), blank(scope, [2, 2, 3])];
    scope.submit(count, { x: source });
    scope.submit(count, { x: target }, { start: 100 });
    scope.copy(source, target, { from: [1, 1, 2], to: [0, 0, 1], shape: [1, 2, 2] });
    scope.submit(affine, { x: target }, { plus: 1 });
    expect(await list(scope, target)).toEqual([101, 19, 20, 104, 23, 24, 107, 108, 109, 110, 111, 112]);
  });

  test("copy into part of a filled buffer keeps the fill", async () => {
    const scope = newScope();
    const [source, target] = [blank(scope, 2), scope.buffer({ type: "i32", shape: [4], fill: 9 })];
    scope.submit(count, { x: source });
    scope.copy(source, target, { to: [1] });
    expect(await list(scope, target)).toEqual([9, 0, 1, 9]);
  });

  test("copy within one buffer reads all before it writes", async () => {
    const scope = newScope();
    const x = blank(scope, 5);
    scope.submit(count, { x });
    await scope.copy(x, x, { to: [1], shape: [4] }).done;
    expect(await list(scope, x)).toEqual([0, 0, 1, 2, 3]);
  });

  test("copy moves single bytes, and doubles", async () => {
    const scope = newScope();
    const [bytes, moreBytes] = [scope.buffer(Uint8Array.of(1, 2, 3)), scope.buffer(Uint8Array.of(7, 7, 7))];
    scope.submit(twice("u8"), { x: bytes });
    scope.copy(bytes, moreBytes, { from: [2], to: [1] });
    const doubles = scope.buffer({ type: "f64", shape: [2], fill: Math.PI });
    scope.copy(scope.buffer(Float64Array.of(Math.E)), doubles);
    expect([await list(scope, moreBytes), await list(scope, doubles)]).toEqual([
      [7, 6, 7],
      [Math.E, Math.PI],
    ]);
  });

  test("a disposed buffer lives until its last submitted use", async () => {
    const scope = newScope();
    const x = scope.buffer(ints(2));
    scope.submit(affine, { x }, { plus: 1 });
    const reading = list(scope, x);
    x.dispose();
    x.dispose();
    expect(await reading).toEqual([1, 2]);
  });

  describe("a borrowed array", () => {
    test.for([
      ["a kernel", (scope, x) => scope.submit(count, { x }, { start: 4 }), [4, 5]],
      ["a kernel on a tile", (scope, x) => scope.submit(affine, { x: x.tiles([1]).at(1) }, { plus: 3 }), [0, 3]],
      ["fill", (scope, x) => scope.fill(x, 6), [6, 6]],
      ["write", (scope, x) => scope.write(x, ints(2)), [0, 1]],
      ["copy", (scope, x) => scope.copy(scope.buffer(ints(2)), x), [0, 1]],
    ])("is up to date after %s and any read", async ([, change, expected]) => {
      const scope = newScope();
      for (const readsInto of [true, false]) {
        const data = sharedInts(4).subarray(1, 3);
        const x = scope.buffer({ data, borrow: true });
        change(scope, x);
        expect([...(await scope.read(x, readsInto ? { into: data } : {}))]).toEqual(expected);
        expect([...new Int32Array(data.buffer)]).toEqual([0, ...expected, 0]);
      }
    });

    test.runIf(device === "cpu")("is worked on in place, outside the budget, and read without a copy", async () => {
      const runtime = await open({ ...CPU, hostMemory: 64, spill: false });
      const data = sharedInts(1000);
      const x = runtime.buffer({ data, borrow: true });
      await runtime.submit(count, { x }).done;
      expect(data[999]).toBe(999);
      await runtime.read(x, { into: data });
      expect(statsOf(runtime, "cpu")).toMatchObject({ bytesIn: 0, bytesOut: 0, memory: { peak: 0 } });
    });
  });
});

describe("on the host", () => {
  const newScope = share(CPU);

  test("f64 keeps its precision", async () => {
    const scope = newScope();
    const x = scope.buffer({ type: "f64", shape: [1], fill: 0.1 });
    scope.submit(twice("f64"), { x });
    expect(await scope.read(x)).toEqual(Float64Array.of(0.2));
  });

  test("nothing is allocated until something needs it, and dispose gives it back after the last use", async () => {
    const runtime = await open(CPU);
    const inUse = () => statsOf(runtime, "cpu").memory.inUse;
    const x = blank(runtime, 1000);
    blank(runtime, 2 ** 40);
    expect(inUse()).toBe(0);
    const gate = new Gate(runtime);
    gate.hold(x);
    await gate.reached();
    x.dispose();
    expect(inUse()).toBe(4000);
    gate.open();
    await runtime.wait();
    expect(inUse()).toBe(0);
  });

  test("every use after dispose is an error that names the buffer", async () => {
    const scope = newScope();
    const x = blank(scope, 4, "weights");
    const tile = x.tiles([2]).at(0);
    x.dispose();
    const uses = [
      () => scope.submit(count, { x }),
      () => scope.submit(count, { x: tile }),
      () => scope.read(x),
      () => scope.fill(x, 0),
      () => scope.write(x, ints(4)),
      () => scope.copy(x, blank(scope, 4)),
      () => scope.stage(x),
      () => x.tiles([1]),
    ];
    for (const use of uses)
      await expect(async () => use()).rejects.toMatchObject({
        code: "DISPOSED",
        message: expect.stringContaining('"weights'),
      });
  });

  test("reading into an array that is detached meanwhile is an error", async () => {
    const scope = newScope();
    const [x, into, gate] = [blank(scope, 4), new Int32Array(4), new Gate(scope)];
    gate.hold(x);
    const reading = scope.read(x, { into });
    structuredClone(into.buffer, { transfer: [into.buffer] });
    gate.open();
    await expect(reading).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  });
});
