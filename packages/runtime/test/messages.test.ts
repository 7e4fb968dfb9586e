import { createRuntime, defineKernel, MillraceError } from "@millrace/library";
import { describe, expect, test } from "vitest";
import { add, affine, blank, count, ints, slot } from "./samples.js";
import { CPU, share } from "./support.js";

// What plain JavaScript is told, where TypeScript would have refused to compile.

async function expectRefusal(action, code, message) {
  const error = await (async () => action())().then(
    () => expect.unreachable("it should have been refused"),
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(MillraceError);
  expect([error.code, error.message]).toEqual([code, expect.stringContaining(message)]);
}

describe("createRuntime", () => {
  test.for([
    [null, "the options of createRuntime must be an object, not null"],
    [{ worker: 2 }, 'unknown key "worker"; did you mean "workers"?'],
    [{ workers: -1 }, "workers must be a whole number from 0 to 1024, not -1"],
    [{ window: 0 }, "window must be a whole number from 1 to 1024, not 0"],
    [{ gpus: "some" }, 'gpus must be "auto", "all", "none" or a list of adapter indices, not "some"'],
    [{ gpuMemory: "lots" }, 'gpuMemory must be a number of bytes or a size such as "64MiB" or "2GB", not "lots"'],
    [{ hostMemory: -1 }, "hostMemory must be a number of bytes"],
    [{ policy: "eagre" }, 'policy cannot be "eagre"; did you mean "eager"?'],
    [{ spill: true }, "spill, unless it is false, must be an object, not true"],
    [{ timeout: 0 }, "timeout must be a positive number of milliseconds, not 0"],
    [{ check: "yes" }, 'check must be a boolean, not "yes"'],
  ])("refuses %j", ([options, message]) => expectRefusal(() => createRuntime(options), "INVALID_ARGUMENT", message));

  test("names the adapters there are when asked for another", () =>
    expectRefusal(() => createRuntime({ gpus: [99] }), "NO_DEVICE", "there is no adapter 99; this machine has"));
});

describe("defineKernel", () => {
  const gpu = { each: "x", wgsl: "" };
  test.for(
    [
      [{ cpu: undefined }, 'kernel "k": it needs a cpu body, a gpu body or both, or else expand'],
      [{ name: "" }, "name must be a string that is not empty"],
      [{ parms: {} }, 'did you mean "params"?'],
      [{ buffers: { x: slot("raed") } }, 'the access of buffer "x" cannot be "raed"; did you mean "read"?'],
      [{ buffers: { x: slot("read", "float") } }, 'the type of buffer "x" cannot be "float"'],
      [{ buffers: { mr_x: slot("read") } }, "reserved prefix"],
      [{ buffers: { x: slot("scratch") } }, "must have a shape"],
      [{ buffers: { x: slot("scratch", "i32", { shape: ["process.exit()"] }) } }, 'unknown function "process.exit"'],
      [{ buffers: { x: slot("read", "i32", { reduce: "sum" }) } }, 'needs access "accumulate"'],
      [{ buffers: { x: slot("accumulate", "i32", { reduce: { init: add, combine: add } }) } }, "reduce.init"],
      [{ params: { s: "string" }, gpu }, "a gpu body takes only f32, i32 and u32"],
      [{ gpu: { each: "y", wgsl: "" } }, 'gpu.each cannot be "y"'],
      [{ gpu: { wgsl: "" } }, "gpu needs either `each` or `workgroups`"],
      [{ gpu: { wgsl: "", workgroups: ["y.length"] } }, 'unknown name "y.length"'],
      [{ cpu: Math.max }, "has no source to send to a worker"],
      [{ cpu: function* generator() {} }, "generator"],
      [{ cpu: { module: "./body.js" } }, "cpu.module must be a URL or an absolute path"],
      [{ buffers: { x: slot("readwrite") }, recompute: true }, "recompute needs exactly one `write` buffer"],
    ].map(([change, message]) => [message, change]),
  )("says: %s", ([message, change]) =>
    expectRefusal(
      () => defineKernel({ name: "k", buffers: { x: slot("write") }, cpu: () => {}, ...change }),
      "INVALID_KERNEL",
      message,
    ),
  );
});

describe("a call", () => {
  const newScope = share({ ...CPU, workers: 0 });
  const needy = defineKernel({ name: "needy", buffers: {}, params: { n: "u32" }, cpu: () => {} });

  test.for([
    ["submit takes a kernel from defineKernel", (s, x) => s.submit({ name: "count" }, { x })],
    [
      'the buffers of add has an unknown key "sun"; expected "a", "b", "sum"',
      (s, x) => s.submit(add, { a: x, b: x, sun: x }),
    ],
    ['the buffers of count has an unknown key "y"', (s, x) => s.submit(count, { x, y: x })],
    ['add needs the buffer "sum"', (s, x) => s.submit(add, { a: x, b: x })],
    ["the buffers of count must be an object, not undefined", (s) => s.submit(count)],
    [
      'buffer "x" of count must be a buffer from runtime.buffer(), not an Int32Array',
      (s) => s.submit(count, { x: ints(1) }),
    ],
    [
      'buffer "x" of count must be i32, but "floats" is f32',
      (s) => s.submit(count, { x: s.buffer({ data: new Float32Array(1), name: "floats" }) }),
    ],
    ['needy needs the parameter "n" (u32)', (s) => s.submit(needy, {})],
    [
      'parameter "n" of needy is u32, so it must be a whole number from 0 to 4294967295, not -1',
      (s) => s.submit(needy, {}, { n: -1 }),
    ],
    ['not "1"', (s) => s.submit(needy, {}, { n: "1" })],
    [
      'the params of affine has an unknown key "puls"; expected "times", "plus"',
      (s, x) => s.submit(affine, { x }, { puls: 1 }),
    ],
    [
      '"priority" is an option, which goes after the params: submit(kernel, buffers, {}, { priority })',
      (s, x) => s.submit(affine, { x }, { priority: 1 }),
    ],
    ['on cannot be "gpu7"', (s, x) => s.submit(count, { x }, {}, { on: "gpu7" })],
    ["priority must be a finite number, not NaN", (s, x) => s.submit(count, { x }, {}, { priority: NaN })],
    ["after must list tasks of this runtime", (s, x) => s.submit(count, { x }, {}, { after: ["first"] })],
    ["buffer() takes a Float32Array", (s) => s.buffer([1, 2, 3])],
    ["not a BigInt64Array", (s) => s.buffer(new BigInt64Array(1))],
    ["has shape [2, 2], so its data must have 4 elements, not 3", (s) => s.buffer({ data: ints(3), shape: [2, 2] })],
    ["a buffer's shape[1] must be a whole number of at least 0, not 1.5", (s) => blank(s, [1, 1.5])],
    ["can borrow only an array on a SharedArrayBuffer", (s) => s.buffer({ data: ints(1), borrow: true })],
    ['"x" is i32, so it cannot be filled with 0.5', (s, x) => s.fill(x, 0.5)],
    ['"x" is i32, so the data to write cannot be a Float32Array', (s, x) => s.write(x, new Float32Array(6))],
    ["the array to read into must have 6 elements, not 5", (s, x) => s.read(x, { into: ints(5) })],
    ['a block of [2, 3] at [1, 0] does not lie inside "y"', (s, x) => s.copy(x, blank(s, [2, 3], "y"), { to: [1, 0] })],
    ['the tile shape of "x" must be a list of 2 whole numbers', (_, x) => x.tiles([2])],
    ['index 1 of a tile of "x" must be a whole number from 0 to 1, not 2', (_, x) => x.tiles([2, 2]).at(0, 2)],
  ])("is refused with: %s", async ([message, call]) => {
    const scope = newScope();
    await expectRefusal(() => call(scope, blank(scope, [2, 3], "x")), "INVALID_ARGUMENT", message);
    await scope.wait();
  });
});
