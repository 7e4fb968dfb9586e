import { createRuntime } from "@millrace/library";
import { afterAll, beforeAll, describe } from "vitest";
import { describeGpu, fastGpu } from "../../../test/support/gpu.js";

export const ARRAYS = { f32: Float32Array, f64: Float64Array };

export const CPU = { gpus: "none", workers: 2, costs: false };
export const GPU = { gpus: [fastGpu], workers: 0, costs: false };

/** Opens one runtime for the enclosing `describe`, so that its shaders compile once. */
export function useRuntime(options) {
  const opened = { runtime: undefined };
  beforeAll(async () => void (opened.runtime = await createRuntime(options)));
  afterAll(() => opened.runtime.close());
  return opened;
}

export function onEachDevice(tests) {
  describe("on CPU workers", () => tests(useRuntime(CPU)));
  describeGpu("on a GPU", () => tests(useRuntime(GPU)));
}

export function matrix(rows, columns, entry) {
  const data = Float32Array.from({ length: rows * columns }, (_, i) => entry(Math.floor(i / columns), i % columns));
  return { data, shape: [rows, columns] };
}

let state = 1;
export function random() {
  state = (state * 48271) % 2147483647;
  return state / 2147483647 - 0.5;
}

/** Small whole numbers, whose products are exact in f32 in any order. */
export const integers = (rows, columns) => matrix(rows, columns, () => Math.round(6 * random()) + 0);

export const transpose = ({ data, shape: [rows, columns] }) => matrix(columns, rows, (i, j) => data[j * columns + i]);

/** Sums in f64. */
export function productEntry(a, b, row, column) {
  const [inner, columns] = b.shape;
  let sum = 0;
  for (let k = 0; k < inner; k++) sum += a.data[row * inner + k] * b.data[k * columns + column];
  return sum;
}

export const product = (a, b) => matrix(a.shape[0], b.shape[1], (i, j) => productEntry(a, b, i, j));

/** Where two arrays first differ, or -1. Much quicker than `toEqual` on large arrays, and 0 equals -0. */
export function firstDifference(actual, expected) {
  return actual.length === expected.length ? expected.findIndex((value, i) => value !== actual[i]) : 0;
}

export function device(overrides) {
  const limits = { budget: 2 ** 34, maxBufferBytes: 2 ** 31 };
  return {
    id: "gpu0",
    kind: "gpu",
    name: "",
    software: false,
    integrated: false,
    lastResort: false,
    workers: 1,
    ...limits,
    ...overrides,
  };
}
