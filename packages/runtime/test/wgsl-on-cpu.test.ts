import { defineKernel } from "@millrace/library";
import { fromHalfBits, toHalfBits } from "@millrace/base";
import { describe, expect, test } from "vitest";
import {
  blank,
  BOTH,
  CPU,
  describeGpu,
  ints,
  list,
  listen,
  open,
  rejection,
  expectValues,
  share,
  slot,
  times,
} from "./support.js";

// What is particular to WGSL on CPU workers. What a `gpu` body does on every device is in kernels.test.ts,
// failure.test.ts and accumulate.test.ts.

const inPlace = (gpu, type = "i32", more = {}) =>
  defineKernel({ name: "wgsl", buffers: { x: slot("readwrite", type) }, gpu, ...more });
const increment = inPlace({ each: "x", wgsl: "x[i] += 1;" });

describe("a gpu body on CPU workers", () => {
  const newScope = share(CPU);

  async function after(kernel, data, params?) {
    const scope = newScope();
    const x = scope.buffer(data);
    scope.submit(kernel, { x }, params);
    return list(scope, x);
  }

  test("gives way to a cpu body", async () => {
    const kernel = inPlace({ each: "x", wgsl: "x[i] = 1;" }, "i32", { cpu: ({ x }) => x.fill(2) });
    expect(await after(kernel, ints(2))).toEqual([2, 2]);
  });

  test("takes parameters of every type", async () => {
    const params = { a: "u32", b: "f64", c: "i32", d: "f32" };
    const wgsl = "x[i] = array(f64(params.a), params.b, f64(params.c), f64(params.d))[i];";
    const given = { a: 2 ** 32 - 1, b: 0.1, c: -5, d: 0.1 };
    const result = await after(inPlace({ each: "x", wgsl }, "f64", { params }), new Float64Array(4), given);
    expect(result).toEqual([2 ** 32 - 1, 0.1, -5, Math.fround(0.1)]);
  });

  test("gets its workgroups when its arguments are too many for the ring", async () => {
    const given = Object.fromEntries(times(64, (n) => [`p${n}`, n]));
    const params = Object.fromEntries(Object.keys(given).map((name) => [name, "u32"]));
    const wgsl = `@compute @workgroup_size(1) fn main(@builtin(num_workgroups) groups: vec3u) {
      x[0] = groups.x; x[1] = groups.y; x[2] = groups.z; x[3] = params.p63;
    }`;
    const kernel = inPlace({ wgsl, workgroups: [2, 3, 4] }, "u32", { params });
    expect(await after(kernel, new Uint32Array(4), given)).toEqual([2, 3, 4, 63]);
  });

  test("runs any number of workgroups, however it takes its built-in values", async () => {
    const wgsl = `struct In { @builtin(workgroup_id) id: vec3u }
      @compute @workgroup_size(1) fn main(input: In) { x[0] += 1; x[1] = i32(input.id.y); }`;
    expect(await after(inPlace({ wgsl, workgroups: [1, 70_000] }), ints(2))).toEqual([70_000, 69_999]);
    expect(await after(inPlace({ wgsl, workgroups: [0, 2 ** 32 - 1, 2 ** 32 - 1] }), ints(2))).toEqual([0, 1]);
  });

  test("shares workgroup memory across barriers, and finds it zeroed in each workgroup", async () => {
    const wgsl = `var<workgroup> part: array<i32, 8>;
      @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
        let lane = id.x % 8;
        part[lane] += x[id.x];
        for (var step = 4u; step > 0; step /= 2) {
          workgroupBarrier();
          if (lane < step) { part[lane] += part[lane + step]; }
        }
        workgroupBarrier();
        if (lane % 2 == 1) { return; }
        x[id.x] = part[0];
      }`;
    const expected = times(16, (i) => (i % 2 ? i : i < 8 ? 28 : 92));
    expect(await after(inPlace({ wgsl, workgroups: [2] }), ints(16))).toEqual(expected);
  });

  test("sees an empty buffer as one element, which is nobody's", async () => {
    const scope = newScope();
    const kernel = defineKernel({
      name: "empty",
      buffers: { none: slot("readwrite", "f64"), sum: slot("accumulate", "f32"), x: slot("write", "u32") },
      gpu: { each: "x", wgsl: "none[0] = 7; accumulate_sum(0, 1.0); x[i] = arrayLength(&none);" },
    });
    const [none, sum, x] = [new Float64Array(0), new Float32Array(0), new Uint32Array(2)].map((a) => scope.buffer(a));
    scope.submit(kernel, { none, sum, x });
    expect(await list(scope, x)).toEqual([1, 1]);
    expect(await after(increment, ints(0))).toEqual([]);
  });

  test("changes no byte beside a borrowed array, at any offset and length", async () => {
    const scope = newScope();
    const invert = inPlace({ each: "x", wgsl: "x[i] = ~x[i];" }, "u8");
    for (const [start, length] of times(4, (offset) => times(9, (size) => [4 + offset, size + 1])).flat()) {
      const all = new Uint8Array(new SharedArrayBuffer(20)).fill(5);
      const x = scope.buffer({ data: all.subarray(start, start + length), borrow: true });
      await scope.submit(invert, { x }).done;
      expect([...all]).toEqual(times(20, (at) => (at >= start && at < start + length ? 250 : 5)));
    }
  });

  test("changes no element beside an f16 tile of odd length", async () => {
    const scope = newScope();
    const whole = scope.buffer({ type: "f16", data: Uint16Array.from(times(9, toHalfBits)) });
    const wgsl = `@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
      if (i < arrayLength(&x)) { x[i] += 0.5; }
    }`;
    for (const tile of [0, 1])
      scope.submit(inPlace({ wgsl, workgroups: [1] }, "f16"), { x: whole.tiles([3]).at(tile) });
    expect((await list(scope, whole)).map(fromHalfBits)).toEqual([0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6, 7, 8]);
  });

  test("reaches no other tile with an index that is out of bounds", async () => {
    const scope = newScope();
    const whole = scope.buffer(ints(6, () => 9));
    const kernel = inPlace({ each: "x", wgsl: "x[i + 2] = 1; x[i - 2] = 1; x[i + 0x40000000] = 1;" });
    scope.submit(kernel, { x: whole.tiles([2]).at(1) });
    expect((await list(scope, whole)).toSpliced(2, 2)).toEqual([9, 9, 9, 9]);
  });

  test("reads zero beyond a buffer, the first time and later", async () => {
    const scope = newScope();
    const kernel = defineKernel({
      name: "shift",
      buffers: { x: slot("read", "f32"), y: slot("write", "f32") },
      gpu: { each: "y", wgsl: "y[i] = x[i - 1] + x[i + 1];" },
    });
    const x = scope.buffer({ type: "f32", shape: [1000], fill: 1 });
    for (const y of times(2, () => scope.buffer({ type: "f32", shape: [1000] }))) {
      scope.submit(kernel, { x, y });
      await expectValues(scope, y, (i) => (i === 0 || i === 999 ? 1 : 2));
    }
  });

  test("sums f32 values in the cells of a large buffer", async () => {
    const scope = newScope();
    const kernel = defineKernel({
      name: "scatter",
      buffers: { x: slot("read", "f32"), y: slot("accumulate", "f32") },
      gpu: { each: "x", wgsl: "accumulate_y(i / 2, x[i]);" },
    });
    const y = scope.buffer({ type: "f32", shape: [100_000], fill: 1 });
    scope.submit(kernel, { x: scope.buffer({ type: "f32", shape: [200_002], fill: 0.25 }), y });
    await expectValues(scope, y, () => 1.5);
  });

  test.for([
    ["sum", [0.1, 0.2, 1e-12], 1 + 0.1 + 0.2 + 1e-12],
    ["min", [3, 0.1, 2], 0.1],
    ["max", [3, NaN, 4], NaN],
  ])("accumulates the %s of f64 values", async ([reduce, values, expected]) => {
    const scope = newScope();
    const kernel = defineKernel({
      name: reduce,
      buffers: { x: slot("read", "f64"), y: slot("accumulate", "f64", { reduce }) },
      gpu: { each: "x", wgsl: "accumulate_y(0, x[i]);" },
    });
    const y = scope.buffer(Float64Array.of(1));
    scope.submit(kernel, { x: scope.buffer(Float64Array.from(values)), y });
    expect(await list(scope, y)).toEqual([Number.isNaN(expected) ? NaN : expect.closeTo(expected, 14)]);
  });
});

test("a time limit stops a shader that never ends", async () => {
  const runtime = await open({ ...CPU, workers: 1 });
  const endless = inPlace({ each: "x", wgsl: "while (x[i] >= 0) { x[i] = 1; }" });
  const stopped = runtime.submit(endless, { x: blank(runtime, 1) }, {}, { timeout: 20 });
  expect(await rejection(stopped.done)).toMatchObject({ code: "TIMEOUT" });
  const x = blank(runtime, 1);
  runtime.submit(increment, { x }, {}, { timeout: 5000 });
  expect(await list(runtime, x)).toEqual([1]);
});

test("checking mode passes a right shader, and catches one that leaves a byte unwritten", async () => {
  const runtime = await open({ ...CPU, check: true });
  const run = (wgsl) => {
    const buffers = { x: slot("write", "u8"), sum: slot("accumulate", "f32") };
    const given = { x: runtime.buffer(new Uint8Array(5)), sum: runtime.buffer(Float32Array.of(1)) };
    runtime.submit(defineKernel({ name: "checked", buffers, gpu: { each: "x", wgsl } }), given);
    return runtime.wait().then(() => list(runtime, given.sum));
  };
  expect(await run("x[i] = 0xa5a5a5a5; accumulate_sum(0, 2.0);")).toEqual([5]);
  expect(await rejection(run("x[0] = 0;"))).toMatchObject({
    code: "CHECK_FAILED",
    message: expect.stringContaining('1 of 5 elements of "x" unwritten'),
  });
});

describeGpu("a shader that the compiler cannot take", () => {
  // The compiler inlines every call, and does not follow a chain as long as this one.
  const calls = times(400, (n) => `fn f${n + 1}() -> i32 { return f${n}(); }`);
  const header = `fn f0() -> i32 { return 1; } ${calls.join(" ")}`;
  const beyond = inPlace({ each: "x", header, wgsl: "x[i] += f400();" });

  test("runs through WebGPU, with one warning", async () => {
    const runtime = await open({ ...BOTH, gpuApi: "webgpu", policy: "eager" });
    const [warnings, tasks] = [listen(runtime, "warning"), listen(runtime, "task")];
    const xs = times(12, () => blank(runtime, 1));
    for (const x of [...xs, ...xs]) runtime.submit(beyond, { x });
    expect(await Promise.all(xs.map((x) => list(runtime, x)))).toEqual(times(12, () => [2]));
    expect(tasks.map(({ device }) => device)).toEqual(times(24, () => "gpu0"));
    expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining("only WebGPU can run it")]);
  });

  test("fails with the reason where there is no GPU, and leaves the workers as they were", async () => {
    const runtime = await open(CPU);
    listen(runtime, "warning");
    expect(await rejection(runtime.submit(beyond, { x: blank(runtime, 1) }).done)).toMatchObject({
      code: "NO_DEVICE",
      message: expect.stringMatching(/cpu cannot compile its WGSL \(.*line 1 of its header.*no GPU is open/),
    });
    const x = blank(runtime, 1);
    runtime.submit(increment, { x });
    expect(await list(runtime, x)).toEqual([1]);
  });
});
