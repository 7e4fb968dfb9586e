import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ARRAY_TYPES, bytesPerElement, volume, wholeBox } from "@millrace/base";
import fc from "fast-check";
import { afterAll, expect } from "vitest";
import { openArrayFile } from "../../src/open-array-file.js";

export const folder = mkdtempSync(join(tmpdir(), "millrace-files-"));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;

export function save(content) {
  const path = join(folder, `array-${files++}`);
  writeFileSync(path, content);
  return path;
}

/** Reads into dirty shared memory with a guard on each side, as a pool would hand it out. */
export async function readBox(file, box = wholeBox(file.shape)) {
  const length = volume(box.shape);
  const memory = new Uint8Array(new SharedArrayBuffer(16 + length * bytesPerElement(file.type))).fill(0xab);
  await file.read(box, memory.subarray(8, -8));
  expect([...memory.subarray(0, 8), ...memory.subarray(-8)]).toEqual(Array(16).fill(0xab));
  return [...new ARRAY_TYPES[file.type](memory.buffer, 8, length)];
}

export async function load(content, type?, key?) {
  const file = openArrayFile(save(content), type, key);
  return { type: file.type, shape: file.shape, values: await readBox(file) };
}

export async function expectRefusal(content, cause, type?, key?) {
  const error = await load(content, type, key).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "FILE_INVALID", message: expect.stringContaining(folder) });
  expect(error.message).toMatch(cause);
}

export function boxIn(shape) {
  const ranges = shape.map((extent) => fc.tuple(fc.nat(extent), fc.nat(extent)));
  return fc.tuple(...ranges).map((ends) => ({
    start: ends.map(([a, b]) => Math.min(a, b)),
    shape: ends.map(([a, b]) => Math.abs(a - b)),
  }));
}

/** Every index of a box, in row-major order. */
export function indicesOf({ start, shape }) {
  return shape.reduce(
    (indices, extent, axis) =>
      indices.flatMap((index) => Array.from({ length: extent }, (_, at) => [...index, start[axis] + at])),
    [[]],
  );
}

/**
 * Damaged copies of good files must load or be refused in one printable line: no other error, and no hang. `check` is
 * given the values of each that loads, and `wrap` packs the damaged bytes.
 */
export function fuzz(
  samples,
  seed,
  { key = undefined, reach = 150, numRuns = 1500, check = (values) => values, wrap = (bytes) => bytes } = {},
) {
  const insertion = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc
      .constantFrom(..."0 9 -1 , ( ) ' % \n \r e . 99999999999 1e999 True".split(" "), " ")
      .map((text) => Buffer.from(text)),
  );
  const edits = fc.array(fc.tuple(fc.nat(reach), fc.nat(3), insertion, fc.boolean()), { minLength: 1, maxLength: 3 });
  const outcomes = { loaded: 0, refused: 0 };
  const property = fc.asyncProperty(fc.constantFrom(...samples), edits, async (sample, changes) => {
    let bytes = Buffer.from(sample);
    for (const [at, removed, inserted, overwrite] of changes) {
      bytes = Buffer.concat([
        bytes.subarray(0, at),
        inserted,
        bytes.subarray(at + (overwrite ? inserted.length : removed)),
      ]);
    }
    try {
      const file = openArrayFile(save(wrap(bytes)), "f32", key);
      check(await readBox(file, wholeBox(file.shape.map((extent) => Math.min(extent, 20)))));
      outcomes.loaded++;
    } catch (error) {
      // Only keys are quoted with their letters as they are.
      const printable = key === undefined ? /^[ -~]+$/ : /^\P{C}+$/u;
      expect(error).toMatchObject({ code: "FILE_INVALID", message: expect.stringMatching(printable) });
      outcomes.refused++;
    }
  });
  return fc.assert(property, { seed, numRuns }).then(() => outcomes);
}
