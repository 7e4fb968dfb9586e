import { closeSync, openSync, truncateSync, writeSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { openArrayFile } from "../src/open-array-file.js";
import { safetensors, withJsonHeader } from "./support/archives.js";
import { expectRefusal, fuzz, load, readBox, save } from "./support/array-files.js";

const MODEL = safetensors([
  ["mask", "BOOL", [3], Uint8Array.of(1, 0, 1)],
  ["w", "F32", [2, 3], Float32Array.of(1, 2, 3, 4, 5, 6)],
  ["brain", "BF16", [4], Uint16Array.of(0x3fc0, 0xc2f7, 0x7f7f, 0xff80)],
  ["none", "F32", [0, 4], Float32Array.of()],
  ["__proto__", "I64", [], BigInt64Array.of(-5n)],
  ["tiny", "F8_E4M3", [1], Uint8Array.of(0)],
]);

describe("reading .safetensors", () => {
  test.each([
    ["F16", "f16", Uint16Array.of(0x3c00)],
    ["F32", "f32", Float32Array.of(0.1)],
    ["F64", "f64", Float64Array.of(0.1)],
    ["I8", "i8", Int8Array.of(-128)],
    ["I16", "i16", Int16Array.of(-300)],
    ["I32", "i32", Int32Array.of(-70_000)],
    ["U8", "u8", Uint8Array.of(255)],
    ["U16", "u16", Uint16Array.of(65_535)],
    ["U32", "u32", Uint32Array.of(2 ** 32 - 1)],
  ])("%s is %s", async (dtype, type, array) => {
    const file = safetensors([["x", dtype, [1], array]]);
    expect(await load(file, undefined, "x")).toEqual({ type, shape: [1], values: [...array] });
  });

  test("a type converts", async () => {
    expect((await load(MODEL, "f32", "brain")).values).toEqual([1.5, -123.5, 2 ** 128 - 2 ** 120, -Infinity]);
    expect((await load(MODEL, "u8", "mask")).values).toEqual([1, 0, 1]);
    expect(await load(MODEL, "i32", "__proto__")).toEqual({ type: "i32", shape: [], values: [-5] });
  });

  test("a tensor is read in place, by block", async () => {
    const file = openArrayFile(save(MODEL), undefined, "w");
    expect(MODEL.readFloatLE(file.rawOffset + 4)).toBe(2);
    expect(await readBox(file, { start: [0, 1], shape: [2, 2] })).toEqual([2, 3, 5, 6]);
    expect(await load(MODEL, undefined, "none")).toEqual({ type: "f32", shape: [0, 4], values: [] });
  });

  test("reaches past 4 GiB", async () => {
    const bytes = 2 * 50_000 ** 2;
    const header = withJsonHeader({ x: { dtype: "BF16", shape: [50_000, 50_000], data_offsets: [0, bytes] } });
    const path = save(header);
    truncateSync(path, header.length + bytes);
    const descriptor = openSync(path, "r+");
    writeSync(descriptor, Uint16Array.of(0x4000), 0, 2, header.length + bytes - 2);
    closeSync(descriptor);
    const corner = { start: [49_998, 49_998], shape: [2, 2] };
    expect(await readBox(openArrayFile(path, "f32", "x"), corner)).toEqual([0, 0, 0, 2]);
  });

  test("a header whose length spells gzip's signature", async () => {
    const header = JSON.stringify({ x: { dtype: "U8", shape: [], data_offsets: [0, 1] } }).padEnd(0x8b1f);
    expect((await load(withJsonHeader(header, Buffer.of(9)), undefined, "x")).values).toEqual([9]);
  });
});

describe("refusing .safetensors", () => {
  const tensor = (start, end, shape = [end - start]) => ({ dtype: "U8", shape, data_offsets: [start, end] });
  const file = (header) => withJsonHeader(header, Buffer.alloc(4));

  test.each([
    ["no key", MODEL, undefined, /give a "key".* "tiny", "__proto__", "none", "brain", "w", "mask"$/],
    ["the metadata's key", MODEL, "__metadata__", /no array with the key "__metadata__"; its keys are/],
    ["bf16 without a type", MODEL, "brain", /array "brain": it holds bfloat16 values; give a "type", such as "f32"/],
    ["bf16 beyond f16", MODEL, "brain", /at \[2\] is too large for f16/, "f16"],
    ["an 8-bit float", MODEL, "tiny", /dtype is "F8_E4M3"; supported: F16/],
    [
      "an absurd header length",
      Buffer.concat([Buffer.alloc(8, 0xff), Buffer.from("{}")]),
      "x",
      /declares 18446744073709551615/,
    ],
    ["bad JSON", file('{"x":'), "x", /not valid JSON/],
    ["an entry that is no object", file({ x: null }), "x", /gives "x" no valid/],
    ["a negative extent", file({ x: tensor(0, 4, [-2, -2]) }), "x", /gives "x" no valid/],
    ["offsets in reverse", file({ x: tensor(4, 0, [4]) }), "x", /gives "x" no valid/],
    [
      "a shape larger than its bytes",
      file({ x: tensor(0, 4, [1e6, 1e6]) }),
      "x",
      /needs 1000000000000 bytes of data, and it has 4/,
    ],
    ["an absurd shape", file({ x: tensor(0, 4, [1e15, 1e15]) }), "x", /too large/],
    ["an overlap", file({ x: tensor(0, 3), y: tensor(2, 4) }), "x", /"y" overlaps/],
    ["a gap", file({ x: tensor(0, 1), y: tensor(3, 4) }), "x", /2 bytes before "y"/],
    ["extra bytes", file({ x: tensor(0, 1) }), "x", /last 3 bytes/],
  ])("%s", (_, content, key, cause, type?) => expectRefusal(content, cause, type, key));

  test("a header longer than the limit", () => {
    const start = Buffer.from("........{");
    start.writeBigUInt64LE(2n ** 30n);
    const path = save(start);
    truncateSync(path, 2 ** 30 + 8);
    expect(() => openArrayFile(path, undefined, "x")).toThrow(/the limit is 100000000/);
  });

  test("a file cut anywhere, when it is opened", () => {
    for (let length = 9; length < MODEL.length; length++) {
      expect(() => openArrayFile(save(MODEL.subarray(0, length)), undefined, "w")).toThrow(/truncated/);
    }
  });

  test("damaged files", async () => {
    const outcomes = await fuzz([MODEL], 6, { key: "w", reach: MODEL.length, numRuns: 600 });
    expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(10);
  });
});
