import { expect } from "vitest";
import { matmul } from "../src/matmul.js";
import { ARRAYS, firstDifference, random } from "./support.js";

const volume = (shape) => shape.reduce((length, extent) => length * extent, 1);
const pick = (...choices) => choices[Math.floor((random() + 0.5) * choices.length)];

function integers(type, shape) {
  return { shape, data: ARRAYS[type].from({ length: volume(shape) }, () => Math.round(6 * random()) + 0) };
}

/** The entry at these indices, of which the array takes the last few, and repeats along its axes of extent 1. */
function entryAt({ data, shape }, indices) {
  const own = indices.slice(indices.length - shape.length);
  return data[own.reduce((flat, index, axis) => flat * shape[axis] + (shape[axis] === 1 ? 0 : index), 0)];
}

function* indicesOf([extent, ...rest]) {
  if (extent === undefined) return yield [];
  for (let index = 0; index < extent; index++) for (const others of indicesOf(rest)) yield [index, ...others];
}

/** NumPy's `matmul`, from its definition. `rows` or `columns` is undefined where that operand is a vector. */
export function caseOf(type, { batchA = [], batchB = [], rows, inner, columns, ...params }) {
  const { transposeA, transposeB, alpha = 1, beta = 0 } = params;
  const inA = (batch, i, k) => (rows === undefined ? [k] : [...batch, ...(transposeA ? [k, i] : [i, k])]);
  const inB = (batch, k, j) => (columns === undefined ? [k] : [...batch, ...(transposeB ? [j, k] : [k, j])]);
  const [a, b] = [integers(type, inA(batchA, rows, inner)), integers(type, inB(batchB, inner, columns))];
  const batch = Array.from({ length: Math.max(batchA.length, batchB.length) }, (_, back) => {
    const [x, y] = [batchA.at(-1 - back) ?? 1, batchB.at(-1 - back) ?? 1];
    return x === 1 ? y : x;
  }).toReversed();
  const c = integers(
    type,
    [...batch, rows, columns].filter((extent) => extent !== undefined),
  );
  const expected = Array.from(indicesOf([...batch, rows ?? 1, columns ?? 1]), (indices, flat) => {
    const [item, [i, j]] = [indices.slice(0, -2), indices.slice(-2)];
    let sum = 0;
    for (let k = 0; k < inner; k++) sum += entryAt(a, inA(item, i, k)) * entryAt(b, inB(item, k, j));
    return alpha * sum + beta * c.data[flat];
  });
  if (beta === 0) c.data.fill(NaN);
  return { sources: { a, b, c }, params, expected };
}

export async function resultOf(runtime, { sources, params }) {
  const scope = runtime.scope();
  const [a, b, c] = [sources.a, sources.b, sources.c].map((source) => scope.buffer(source));
  scope.submit(matmul, { a, b, c }, params);
  const result = await scope.read(c);
  await scope.close();
  return result;
}

function randomShapes() {
  const [rows, inner, columns] = [pick(undefined, 1, 2, 7, 13), pick(0, 1, 3, 9, 20), pick(undefined, 1, 3, 8, 11)];
  const batch = Array.from({ length: pick(0, 0, 1, 2, 3) }, () => pick(1, 2, 3, 3, 5));
  const batchOf = (extent) => (extent ? batch.slice(pick(0, 0, 1, 3)).map((full) => pick(full, full, 1)) : []);
  const options = {
    transposeA: pick(0, 1),
    transposeB: pick(0, 1),
    alpha: pick(1, 1, -2, 0),
    beta: pick(0, 0, 1, 0.5),
  };
  return { batchA: batchOf(rows), batchB: batchOf(columns), rows, inner, columns, ...options, tile: pick(0, 0, 6) };
}

export async function expectRandomProducts(runtime, type, count) {
  for (let round = 0; round < count; round++) {
    const shapes = randomShapes();
    const example = caseOf(type, shapes);
    expect(firstDifference(await resultOf(runtime, example), example.expected), JSON.stringify(shapes)).toBe(-1);
  }
}
