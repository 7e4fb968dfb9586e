import { existsSync, openSync, closeSync, truncateSync, writeFileSync, writeSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { toHalfBits, wholeBox } from "@millrace/base";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SLAB_ELEMENTS } from "../src/binary-array.js";
import { npyHeader } from "../src/npy-header.js";
import { openArrayFile } from "../src/open-array-file.js";
import { boxIn, expectRefusal, folder, fuzz, indicesOf, load, readBox, save } from "./support/array-files.js";

const ENCODERS = {
  b1: (values) => Uint8Array.from(values),
  i1: (values) => Int8Array.from(values),
  u1: (values) => Uint8Array.from(values),
  i2: (values) => Int16Array.from(values),
  u2: (values) => Uint16Array.from(values),
  i4: (values) => Int32Array.from(values),
  u4: (values) => Uint32Array.from(values),
  i8: (values) => BigInt64Array.from(values, BigInt),
  u8: (values) => BigUint64Array.from(values, BigInt),
  f2: (values) => Uint16Array.from(values, toHalfBits),
  f4: (values) => Float32Array.from(values),
  f8: (values) => Float64Array.from(values),
};

function withHeader(dictionary, data = Buffer.alloc(0), version = 1) {
  const length = Buffer.alloc(version === 1 ? 2 : 4);
  length.writeUInt16LE(dictionary.length + 1);
  return Buffer.concat([
    Buffer.from("\x93NUMPY", "latin1"),
    Buffer.of(version, 0),
    length,
    Buffer.from(`${dictionary}\n`),
    data,
  ]);
}

function npy(descr, shape, values, { fortran = false, version = 1 } = {}) {
  const data = Buffer.from(ENCODERS[descr.slice(1)](values).buffer);
  if (descr[0] === ">" && descr[2] !== "1") data[`swap${8 * descr[2]}`]();
  const tuple = shape.map((extent) => `${extent},`).join(" ");
  return withHeader(
    `{'descr': '${descr}', 'fortran_order': ${fortran ? "True" : "False"}, 'shape': (${tuple}), }`,
    data,
    version,
  );
}

/** A file whose element at each index is `valueAt(index)`. */
function tabulate(descr, shape, valueAt, options) {
  const indices = indicesOf(wholeBox(options.fortran ? shape.toReversed() : shape));
  return npy(
    descr,
    shape,
    indices.map((index) => valueAt(options.fortran ? index.toReversed() : index)),
    options,
  );
}

describe("reading .npy", () => {
  test("any block of any layout holds the right values", async () => {
    const valueAt = (index) => index.reduce((hash, at) => (hash * 31 + at + 1) % 127, 5);
    const layouts = fc.record({
      code: fc.constantFrom(...Object.keys(ENCODERS).slice(1)),
      order: fc.constantFrom("<", ">"),
      fortran: fc.boolean(),
      version: fc.constantFrom(1, 2, 3),
      type: fc.constantFrom("f32", "i32", "u32", "f16", "u8", "f64", "i16", "u16", "i8"),
      block: fc
        .array(fc.integer({ min: 1, max: 7 }), { maxLength: 4 })
        .chain((shape) => fc.tuple(fc.constant(shape), boxIn(shape))),
    });
    const property = fc.asyncProperty(layouts, async ({ code, order, type, block: [shape, box], ...options }) => {
      const file = openArrayFile(save(tabulate(order + code, shape, valueAt, options)), type);
      for (const block of [box, wholeBox(shape)]) {
        const expected = indicesOf(block).map(valueAt);
        expect(await readBox(file, block)).toEqual(type === "f16" ? expected.map(toHalfBits) : expected);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test.each([
    ["<i4", false, [30, SLAB_ELEMENTS >> 4]],
    ["<i4", true, [SLAB_ELEMENTS >> 5, 90]],
    [">f8", true, [2, SLAB_ELEMENTS + 999]],
    ["<i8", false, [2, SLAB_ELEMENTS + 999]],
  ])("blocks of a %s file (Fortran order: %s) that take many reads", async (descr, fortran, [rows, columns]) => {
    const valueAt = ([row, column]) => row * columns + column;
    const file = openArrayFile(save(tabulate(descr, [rows, columns], valueAt, { fortran })), "i32");
    for (const box of [
      { start: [0, 1], shape: [rows, columns - 2] },
      { start: [1, 7], shape: [rows - 1, 3] },
    ]) {
      expect((await readBox(file, box)).join()).toBe(indicesOf(box).map(valueAt).join());
    }
  });

  test("keeps the file's own type, a scalar's shape and an empty array's", async () => {
    expect(await load(npy("<f8", [], [0.1]))).toEqual({ type: "f64", shape: [], values: [0.1] });
    expect(await load(npy(">f2", [1], [1]))).toEqual({ type: "f16", shape: [1], values: [0x3c00] });
    expect(await load(npy("|u1", [0, 3], []))).toEqual({ type: "u8", shape: [0, 3], values: [] });
    expect(await load(npy(">i2", [1], [-300]))).toEqual({ type: "i16", shape: [1], values: [-300] });
    expect(await load(npy("<u2", [1], [65535]))).toEqual({ type: "u16", shape: [1], values: [65535] });
    expect(await load(npy("|i1", [1], [-128]))).toEqual({ type: "i8", shape: [1], values: [-128] });
  });

  test("converts what fits", async () => {
    const converted = async (descr, values, type) => (await load(npy(descr, [values.length], values), type)).values;
    expect(await converted("<i8", [-(2 ** 31), -1, 2 ** 31 - 1], "i32")).toEqual([-(2 ** 31), -1, 2 ** 31 - 1]);
    expect(await converted("<u8", [2n ** 63n], "f64")).toEqual([2 ** 63]);
    expect(await converted("|b1", [0, 1, 255], "u32")).toEqual([0, 1, 1]);
    expect(await converted("<f8", [NaN, -Infinity, 0.1], "f32")).toEqual([NaN, -Infinity, Math.fround(0.1)]);
  });

  test("accepts headers from other writers", async () => {
    const header = '{ "shape":(2L,1L),"fortran_order":False,"descr":"u1"}';
    expect(await load(withHeader(header, Buffer.of(4, 5)))).toEqual({ type: "u8", shape: [2, 1], values: [4, 5] });
  });

  test("offers the raw bytes only where they need no decoding", () => {
    const offset = (descr, options, type?) =>
      openArrayFile(save(npy(descr, [2, 2], [1, 2, 3, 4], options)), type).rawOffset;
    expect(offset("<f4", {})).toBe(npy("<f4", [2, 2], []).length);
    expect([offset(">f4", {}), offset("<f4", { fortran: true }), offset("<f4", {}, "i32")]).toEqual(
      Array(3).fill(undefined),
    );
  });

  test("reaches past 4 GiB", async () => {
    const header = npyHeader("u32", [40_000, 40_000]);
    const path = save(header);
    const size = header.length + 4 * 40_000 ** 2;
    truncateSync(path, size);
    const descriptor = openSync(path, "r+");
    writeSync(descriptor, Uint32Array.of(77), 0, 4, size - 4);
    closeSync(descriptor);
    expect(await readBox(openArrayFile(path), { start: [39_998, 39_998], shape: [2, 2] })).toEqual([0, 0, 0, 77]);
  });
});

describe("refusing .npy", () => {
  const header = (descr, shape = "(1,)") =>
    withHeader(`{'descr': ${descr}, 'fortran_order': False, 'shape': ${shape}}`);

  test.each([
    ["int64 without a type", npy("<i8", [1], [1]), /int64 values; give a "type"/],
    ["bool without a type", npy("|b1", [1], [1]), /bool values; give a "type"/],
    ["a large integer", npy("<i8", [2], [0, 2n ** 62n + 1n]), /4611686018427387905 at \[1\] does not fit i32/, "i32"],
    ["a negative integer", npy("<i4", [2, 3], [0, -1, 0, 0, 0, 0], { fortran: true }), /-1 at \[1, 0\]/, "u32"],
    ["a fraction", npy("<f4", [1], [1.5]), /1.5 at \[0\] does not fit u8/, "u8"],
    ["NaN as an integer", npy("<f4", [1], [NaN]), /NaN at \[0\] does not fit i32/, "i32"],
    ["an overflowing float", npy("<f8", [1], [1e39]), /1e\+39 at \[0\] is too large for f32/, "f32"],
    ["complex numbers", header("'<c8'"), /complex numbers/],
    ["objects", header("'|O'"), /pickled Python objects/],
    ["records", header("[('x', '<f4')]"), /structured type/],
    ["a negative extent", header("'<f4'", "(-1,)"), /"shape" is "\(-1,\)"/],
    ["an absurd shape", header("'<f4'", "(99999999999, 99999999999)"), /too large/],
    ["a future version", npy("<f4", [1], [1], { version: 4 }), /version 4.0/],
    ["extra data", npy("<f4", [1], [1, 2]), /needs 4 bytes of data, and it has 8/],
    ["an empty file", "", /empty/],
    ["an archive", "PK\x03\x04", /\.npz/],
    ["gzip", gzipSync("x"), /gzip/],
    ["other text", "1,2,3", /neither .* starts "1,2,3"/],
  ])("%s", (_, content, cause, type?) => expectRefusal(content, cause, type));

  test("a file cut anywhere, when it is opened", () => {
    const whole = npy("<f4", [3], [1, 2, 3]);
    for (let length = 1; length < whole.length; length++) {
      expect(() => openArrayFile(save(whole.subarray(0, length)))).toThrow(/truncated/);
    }
  });

  test("a missing file, a folder, and a file that changes", async () => {
    expect(() => openArrayFile(`${folder}/absent.npy`)).toThrow(/absent.npy: there is no such file/);
    expect(() => openArrayFile(folder)).toThrow(/it is a folder/);
    const file = openArrayFile(save(npy("<f4", [1], [1])));
    writeFileSync(file.path, npy("<f4", [2], [1, 2]));
    await expect(readBox(file)).rejects.toThrow(/has changed/);
  });

  test("verify finds a bad value without a target", async () => {
    await expect(openArrayFile(save(npy("<i8", [2], [1, 256])), "u8").verify()).rejects.toThrow(/256 at \[1\]/);
  });

  test("damaged files", async () => {
    const values = [1, 2, 3, 4, 5, 6];
    const outcomes = await fuzz(
      [npy("<f4", [2, 3], values), npy(">i8", [3, 2], values, { fortran: true, version: 2 })],
      2,
    );
    expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(10);
  });
});

test("npyHeader writes what NumPy writes", () => {
  const text = (type, shape) => Buffer.from(npyHeader(type, shape)).toString("latin1");
  const dictionary = "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }";
  expect(text("f32", [3])).toBe(`\x93NUMPY\x01\x00v\x00${dictionary.padEnd(117)}\n`);
  expect(text("u8", [])).toContain("'|u1', 'fortran_order': False, 'shape': (), }");
  expect(["i8", "i16", "u16"].map((type) => text(type, [1]).slice(21, 24))).toEqual(["|i1", "<i2", "<u2"]);
});

test("files from other projects", async ({ skip }) => {
  const data = "../shared/data/npy";
  skip(!existsSync(data), `${data} is absent`);
  expect(await readBox(openArrayFile(`${data}/data_float32_2x3_forder.npy`))).toEqual([0, 2, 4, 1, 3, 5]);
  expect(await readBox(openArrayFile(`${data}/int32_big.npy`))).toEqual([...Array(50).keys()]);
  expect(() => openArrayFile(`${data}/version2_large_header.npy`)).toThrow(/structured type/);
});
