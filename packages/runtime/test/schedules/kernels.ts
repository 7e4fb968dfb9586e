import { defineKernel } from "@millrace/library";

// Integer kernels, so that every body and every order of a group gives exactly the same bits.

const u32 = (access, more = {}) => ({ access, type: "u32", ...more });
/** A task whose `k` is this fails, halfway through its work. */
export const FAILING = 13;
const A = "a[(i * 7u + params.k) % arrayLength(&a)]";

const xor = {
  init: defineKernel({
    name: "zero",
    buffers: { y: u32("write") },
    cpu: ({ y }) => void y.fill(0),
    gpu: { each: "y", wgsl: "y[i] = 0u;" },
  }),
  combine: defineKernel({
    name: "xor-in",
    buffers: { y: u32("readwrite"), a: u32("read") },
    cpu: ({ y, a }) => a.forEach((value, i) => (y[i] ^= value)),
    gpu: { each: "y", wgsl: "y[i] ^= a[i];" },
  }),
};

function reducing(name, reduce, cpu) {
  const wgsl = typeof reduce === "string" ? `accumulate_y(i, ${A});` : `y[i] ^= ${A};`;
  return { name, buffers: { a: u32("read"), y: u32("accumulate", { reduce }) }, cpu, gpu: { each: "y", wgsl } };
}

export const DEFINITIONS = [
  {
    name: "mix",
    buffers: { a: u32("read"), y: u32("readwrite") },
    cpu: ({ a, y }, { k }) => y.forEach((old, i) => (y[i] = Math.imul(old, 31) + a[(i * 7 + k) % a.length])),
    gpu: { each: "y", wgsl: `y[i] = y[i] * 31u + ${A};` },
  },
  ...[false, true].map((recompute) => ({
    name: recompute ? "derive" : "produce",
    buffers: { a: u32("read"), b: u32("read"), y: u32("write") },
    recompute,
    cpu: ({ a, b, y }, { k }) => y.forEach((_, i) => (y[i] = a[(i * 7 + k) % a.length] + 3 * b[i % b.length] + i)),
    gpu: { each: "y", wgsl: `y[i] = ${A} + 3u * b[i % arrayLength(&b)] + i;` },
  })),
  {
    name: "two-results",
    buffers: { y: u32("readwrite"), z: u32("write"), spare: u32("scratch", { shape: ["z.length"] }) },
    cpu: ({ y, z, spare }, { k }) => {
      y.forEach((old, i) => (y[i] = old + k));
      z.forEach((_, i) => (z[i] = spare[i] = i * k));
    },
    gpu: {
      each: "z",
      wgsl: `spare[i] = i * params.k; z[i] = spare[i];
        for (var j = i; j < arrayLength(&y); j += arrayLength(&z)) { y[j] += params.k; }`,
    },
  },
  {
    name: "risky",
    buffers: { a: u32("read"), y: u32("readwrite") },
    cpu: ({ a, y }, { k }) => {
      y.forEach((old, i) => (y[i] = old * 3 + a[(i * 7 + k) % a.length]));
      if (k === 13) throw new Error("unlucky");
    },
    gpu: { each: "y", canFail: true, wgsl: `y[i] = y[i] * 3u + ${A}; if (params.k == ${FAILING}u) { fail(1u); }` },
  },
  {
    name: "add-to-both",
    buffers: { y: u32("commute"), z: u32("commute") },
    cpu: ({ y, z }, { k }) => [y, z].forEach((array) => array.forEach((old, i) => (array[i] = old + k))),
    gpu: {
      each: "z",
      wgsl: "z[i] += params.k; for (var j = i; j < arrayLength(&y); j += arrayLength(&z)) { y[j] += params.k; }",
    },
  },
  {
    name: "add",
    buffers: { a: u32("read"), y: u32("commute") },
    cpu: ({ a, y }, { k }) => y.forEach((old, i) => (y[i] = old + a[(i * 7 + k) % a.length])),
    gpu: { each: "y", wgsl: `y[i] += ${A};` },
  },
  reducing("sum", "sum", ({ a, y }, { k }) => y.forEach((old, i) => (y[i] = old + a[(i * 7 + k) % a.length]))),
  reducing("min", "min", ({ a, y }, { k }) => y.forEach((old, i) => (y[i] = Math.min(old, a[(i * 7 + k) % a.length])))),
  reducing("max", "max", ({ a, y }, { k }) => y.forEach((old, i) => (y[i] = Math.max(old, a[(i * 7 + k) % a.length])))),
  reducing("xor", xor, ({ a, y }, { k }) => y.forEach((old, i) => (y[i] = old ^ a[(i * 7 + k) % a.length]))),
];

export const KERNELS = new Map(
  DEFINITIONS.map((definition) => [definition, defineKernel({ ...definition, params: { k: "u32" } })]),
);
