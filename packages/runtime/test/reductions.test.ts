import { defineKernel } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { affine, blank, expectValues, ints, KiB, list, slot, times } from "./samples.js";
import { BOTH, CPU, describeGpu, fastGpu, Gate, GPU, open, rejection, share } from "./support.js";

const ARRAYS = { f32: Float32Array, i32: Int32Array, u32: Uint32Array, f64: Float64Array, u8: Uint8Array };
const OPERATIONS = { sum: (a, b) => a + b, min: Math.min, max: Math.max };

/** Folds the even elements of `x` into total[0], and the odd ones into total[1]. */
const fold = (reduce, type = "i32") =>
  defineKernel({
    name: `fold-${reduce}`,
    buffers: { x: slot("read", type), total: slot("accumulate", type, { reduce }) },
    params: { which: { type: "u32", default: Object.keys(OPERATIONS).indexOf(reduce) } },
    cpu: ({ x, total }, { which }) => {
      const combine = [(a, b) => a + b, Math.min, Math.max][which];
      x.forEach((value, i) => (total[i % 2] = combine(total[i % 2], value)));
    },
    gpu: type === "f64" || type === "u8" ? undefined : { each: "x", wgsl: "accumulate_total(i % 2u, x[i]);" },
  });

const product = {
  init: defineKernel({
    name: "ones",
    buffers: { x: slot("write") },
    cpu: ({ x }) => x.fill(1),
    gpu: { each: "x", wgsl: "x[i] = 1;" },
  }),
  combine: defineKernel({
    name: "multiply",
    buffers: { part: slot("read"), whole: slot("readwrite") },
    cpu: ({ part, whole }) => part.forEach((value, i) => (whole[i] *= value)),
    gpu: { each: "whole", wgsl: "whole[i] *= part[i];" },
  }),
};

/** Multiplies `total` by a factor, and fails if that is 0. */
const scale = (access, more?) =>
  defineKernel({
    name: "scale",
    buffers: { total: slot(access, "i32", more) },
    params: { factor: "i32" },
    cpu: ({ total }, { factor }) => {
      if (factor === 0) throw new Error("zero");
      total.forEach((value, i) => (total[i] = value * factor));
    },
    gpu: { each: "total", wgsl: "if (params.factor == 0) { fail(0u); } total[i] *= params.factor;", canFail: true },
  });
const GROUPS = { commute: scale("commute"), accumulate: scale("accumulate", { reduce: product }) };

function reductionTests(options) {
  const newScope = share(options);
  /** Deals tasks to the devices in turn. */
  const dealt = (scope, n) => ({ on: scope.devices[n % scope.devices.length].id });

  describe.for(Object.keys(OPERATIONS))("%s", (reduce) => {
    test.for(["f32", "i32", "u32"])("of %s includes the prior value", async (type) => {
      const scope = newScope();
      const [kernel, expected] = [fold(reduce, type), [5, 3000]];
      const total = scope.buffer(ARRAYS[type].from(expected));
      for (let n = 0; n < 6; n++) {
        const data = ARRAYS[type].from(
          { length: 1000 },
          (_, i) => ((i * 37 + n * 101) % 499) + n + (type === "u32" ? 10 : -600),
        );
        data.forEach((value, i) => (expected[i % 2] = OPERATIONS[reduce](expected[i % 2], value)));
        scope.submit(kernel, { x: scope.buffer(data), total }, {}, dealt(scope, n));
      }
      expect(await list(scope, total)).toEqual(expected);
    });
  });

  test("a different access, or a different reducer, ends a group", async () => {
    const scope = newScope();
    const [total, x] = [blank(scope, 2), scope.buffer(Int32Array.of(1, 10))];
    const group = (kernel) => times(3, (n) => scope.submit(kernel, { x, total }, {}, dealt(scope, n)));
    group(fold("sum"));
    const first = list(scope, total);
    group(fold("sum"));
    scope.submit(affine, { x: total }, { times: -1, plus: 20 });
    group(fold("max"));
    group(fold("sum"));
    expect([await first, await list(scope, total)]).toEqual([
      [3, 30],
      [17, 40],
    ]);
  });

  describe.for(Object.keys(GROUPS))("a %s group", (access) => {
    const multiply = (scope, total, factors) =>
      factors.map((factor, n) => scope.submit(GROUPS[access], { total }, { factor }, dealt(scope, n)));

    test("applies every member once, to a tile too", async () => {
      const scope = newScope();
      const x = scope.buffer({ data: ints(4), shape: [2, 2] });
      multiply(scope, x, [2, 3, 5]);
      multiply(scope, x.tiles([2, 1]).at(0, 1), [7, 11, 13]);
      expect(await list(scope, x)).toEqual([0, 30_030, 60, 90_090]);
    });

    test.for([0, 1, 3])("is poisoned by the failure of member %i, until it is written", async (failing) => {
      const scope = newScope();
      const total = scope.buffer(ints(2));
      multiply(scope, total, [2, 3, 5, 7].with(failing, 0));
      expect(await rejection(scope.read(total))).toMatchObject({ code: "POISONED", cause: { kernel: "scale" } });
      expect(await rejection(scope.wait())).not.toHaveProperty("errors");
      scope.fill(total, 1);
      multiply(scope, total, [2, 3, 5]);
      expect(await list(scope, total)).toEqual([30, 30]);
    });
  });

  test("partials are budgeted, spilled, and all given back", async () => {
    const runtime = await open({ ...options, hostMemory: 9 * KiB, gpuMemory: 9 * KiB });
    const totals = times(4, () => runtime.buffer(ints(KiB)));
    for (let n = 0; n < 6; n++)
      for (const total of totals) runtime.submit(GROUPS.accumulate, { total }, { factor: 2 }, dealt(runtime, n));
    totals.pop().dispose();
    for (const total of totals) await expectValues(runtime, total, (i) => 64 * i);
    for (const total of totals) total.dispose();
    await runtime.close();
    const { devices, disk } = runtime.stats();
    expect(Math.max(...devices.map(({ memory }) => memory.peak))).toBeLessThanOrEqual(9 * KiB);
    expect(disk).toMatchObject({ inUse: 0, bytesIn: expect.toSatisfy((bytes) => bytes > 0) });
  });
}

describe("on CPU workers", () => reductionTests(CPU));
describeGpu("on a GPU", () => reductionTests(GPU));
describeGpu("on two GPU devices and workers", () => reductionTests({ ...BOTH, gpus: [fastGpu, fastGpu] }));

describe("the order within a group", () => {
  const newScope = share(CPU);

  test("accumulating tasks run at once", async () => {
    const scope = newScope();
    const [total, gate] = [scope.buffer(Int32Array.of(10)), new Gate(scope)];
    times(2, () => gate.hold(total, "accumulate"));
    await gate.reached(2);
    gate.open();
    expect(await list(scope, total)).toEqual([12]);
  });

  test.for(["accumulate", "commute"])(
    "%s: a task that had to fetch does not wait for a busy worker",
    async (access) => {
      const runtime = await open({ ...CPU, costs: false });
      const [total, gate] = [blank(runtime, 1), new Gate(runtime)];
      gate.hold();
      gate.hold(total, access);
      await gate.reached(2);
      gate.open();
      expect(await list(runtime, total)).toEqual([1]);
    },
  );

  test("commuting tasks run one at a time", async () => {
    const scope = newScope();
    const [total, gate] = [blank(scope, 1), new Gate(scope)];
    times(2, () => gate.hold(total, "commute"));
    await gate.reached();
    await scope.submit(affine, { x: blank(scope, 1) }).done;
    expect(gate.arrivals).toBe(1);
    gate.open();
    expect(await list(scope, total)).toEqual([2]);
  });

  test("tasks that commute on several buffers do not deadlock", async () => {
    const scope = newScope();
    const dine = defineKernel({
      name: "dine",
      buffers: { left: slot("commute"), right: slot("commute") },
      cpu: ({ left, right }) => left[0]++ + right[0]++,
    });
    const forks = times(5, () => blank(scope, 1));
    times(500, (n) => scope.submit(dine, { left: forks[n % 5], right: forks[(n + 1) % 5] }));
    for (const fork of forks) expect(await list(scope, fork)).toEqual([200]);
  });

  test.for([
    ["commute", false, [21]],
    ["commute", true, [12]],
    ["accumulate", true, [12]],
  ])("%s with deterministic %s", async ([access, deterministic, expected]) => {
    const runtime = await open({ ...CPU, deterministic });
    const append = defineKernel({
      name: "append",
      buffers: { x: slot(access) },
      params: { digit: "i32" },
      cpu: ({ x }, { digit }) => (x[0] = 10 * x[0] + digit),
    });
    const [x, gate] = [blank(runtime, 1), new Gate(runtime)];
    runtime.submit(append, { x }, { digit: 1 }, { after: [gate.hold()] });
    const second = runtime.submit(append, { x }, { digit: 2 });
    await (deterministic ? runtime.submit(affine, { x: blank(runtime, 1) }) : second).done;
    gate.open();
    expect(await list(runtime, x)).toEqual(expected);
  });

  test.for(["f64", "u8"])("workers also reduce %s", async (type) => {
    const scope = newScope();
    const total = scope.buffer({ type, shape: [2], fill: 50 });
    for (let n = 1; n < 20; n++) scope.submit(fold("min", type), { x: scope.buffer(ARRAYS[type].of(n, 100)), total });
    expect(await list(scope, total)).toEqual([1, 50]);
  });

  test("a cancelled member poisons its group, which would otherwise be short of it", async () => {
    const scope = newScope();
    const [total, gate] = [scope.buffer(ints(2)), new Gate(scope)];
    scope.submit(GROUPS.accumulate, { total }, { factor: 2 }, { after: [gate.hold()] }).cancel();
    scope.submit(GROUPS.accumulate, { total }, { factor: 3 });
    gate.open();
    expect(await rejection(scope.read(total))).toMatchObject({ code: "POISONED", cause: { code: "CANCELLED" } });
  });
});
