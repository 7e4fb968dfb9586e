import { defineKernel } from "@millrace/library";
import { expect } from "vitest";

// Small buffers and kernels for tests to build graphs from.

export const KiB = 1024;
export const MiB = 1024 * KiB;

export const slot = (access, type = "i32", more = {}) => ({ access, type, ...more });
export const ints = (length, value = (i) => i) => Int32Array.from({ length }, (_, i) => value(i));
export const sharedInts = (length) => new Int32Array(new SharedArrayBuffer(4 * length));
export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const blank = (scope, shape, name?) => scope.buffer({ type: "i32", shape: [shape].flat(), name });
export const list = async (scope, buffer) => [...(await scope.read(buffer))];

/** Much quicker than `toEqual` on large arrays. */
export async function expectValues(scope, buffer, value) {
  const actual = await scope.read(buffer);
  const at = actual.findIndex((element, i) => element !== value(i));
  expect(at < 0 ? "right" : `element ${at} is ${actual[at]}, not ${value(at)}`).toBe("right");
}

/** x[i] = start + i */
export const count = defineKernel({
  name: "count",
  buffers: { x: slot("write") },
  params: { start: { type: "i32", default: 0 } },
  cpu: ({ x }, { start }) => x.forEach((_, i) => (x[i] = start + i)),
  gpu: { each: "x", wgsl: "x[i] = params.start + i32(i);" },
});

/** x = x * times + plus. Two of these give different results in different orders. */
export const affine = defineKernel({
  name: "affine",
  buffers: { x: slot("readwrite") },
  params: { times: { type: "i32", default: 1 }, plus: { type: "i32", default: 0 } },
  cpu: ({ x }, params) => {
    for (let i = 0; i < x.length; i++) x[i] = Math.imul(x[i], params.times) + params.plus;
  },
  gpu: { each: "x", wgsl: "x[i] = x[i] * params.times + params.plus;" },
});

export const add = defineKernel({
  name: "add",
  buffers: { a: slot("read"), b: slot("read"), sum: slot("write") },
  cpu: ({ a, b, sum }) => {
    for (let i = 0; i < sum.length; i++) sum[i] = a[i] + b[i];
  },
  gpu: { each: "sum", wgsl: "sum[i] = a[i] + b[i];" },
});

/** Spoils its buffer, and then fails. */
export const broken = defineKernel({
  name: "broken",
  buffers: { x: slot("readwrite") },
  cpu: ({ x }) => {
    x.fill(-1);
    throw new Error("it broke");
  },
  gpu: { each: "x", wgsl: "x[i] = -1; fail(7u);", canFail: true },
  failMessage: "it broke",
});
