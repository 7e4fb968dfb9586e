import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { COMMENT_BYTES } from "../src/matrix-market-gzip.js";
import { openArrayFile } from "../src/open-array-file.js";
import { PAGE_BYTES } from "../src/text-pages.js";
import { npyOf } from "./support/archives.js";
import { expectRefusal, fuzz, load, readBox, save } from "./support/array-files.js";

const mtx = (kind, ...lines) => [`%%MatrixMarket matrix ${kind}`, ...lines, ""].join("\n");
const SAMPLE = mtx("coordinate real general", "% a comment", "2 3 3", "1 1 1.5", "2 3 -2e1", "1 2 .25");
const DENSE = [1.5, 0.25, 0, 0, 0, -20];
const KEYS = ["indptr", "indices", "data"];

function csrOf(content, type?) {
  const path = save(content);
  return Promise.all(KEYS.map((key) => readBox(openArrayFile(path, type, key))));
}

describe("Matrix Market as CSR", () => {
  // The expected arrays are those of SciPy's csr_matrix(mmread(file)).
  test.each([
    ["coordinate real general", ["3 3 3", "3 3 1", "1 2 2", "3 1 3"], [0, 1, 1, 3], [1, 0, 2], [2, 3, 1]],
    ["coordinate real general", ["1 3 4", "1 3 2", "1 1 0", "1 3 -2", "1 2 5"], [0, 3], [0, 1, 2], [0, 5, 0]],
    ["coordinate pattern symmetric", ["2 2 3", "2 1", "1 1", "2 1"], [0, 2, 3], [0, 1, 0], [1, 2, 2]],
    ["coordinate integer skew-symmetric", ["2 2 1", "2 1 4"], [0, 1, 2], [1, 0], [-4, 4]],
    ["array real symmetric", ["2 2", "0", "2", "3"], [0, 1, 3], [1, 0, 1], [2, 2, 3]],
    ["coordinate real general", ["2 2 0"], [0, 0, 0], [], []],
  ])("%s %j", async (kind, lines, ...arrays) => {
    expect(await csrOf(mtx(kind, ...lines))).toEqual(arrays);
  });

  test("indices are i32, values have the dense matrix's type, and a type converts", async () => {
    const types = (content, type?) => KEYS.map((key) => openArrayFile(save(content), type, key).type);
    expect(types(SAMPLE)).toEqual(["i32", "i32", "f32"]);
    expect(types(mtx("coordinate integer general", "1 1 0"))).toEqual(["i32", "i32", "i32"]);
    expect(types(SAMPLE, "u32")).toEqual(["u32", "u32", "u32"]);
    const repeated = mtx("coordinate real general", "1 1 2", "1 1 0.1", "1 1 0.2");
    expect((await load(repeated, "f64", "data")).values).toEqual([0.1 + 0.2]);
  });

  test("any matrix has its entries in order, with each place once", async () => {
    const index = fc.oneof(fc.nat(3), fc.constantFrom(65_535, 65_536, 65_539, 2 ** 31 - 2));
    const entries = fc.array(fc.tuple(index, index, fc.integer({ min: -9, max: 9 })), { size: "medium" });
    const property = fc.asyncProperty(entries, fc.boolean(), async (given, symmetric) => {
      const listed = given.map(([a, b, value]) =>
        symmetric ? [Math.max(a, b), Math.min(a, b), value] : [a, b, value],
      );
      const mirrored = symmetric ? listed.filter(([a, b]) => a !== b).map(([a, b, value]) => [b, a, value]) : [];
      const expected = [];
      for (const [row, column, value] of [...listed, ...mirrored].sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
        if (expected.at(-1)?.[0] === row && expected.at(-1)[1] === column) expected.at(-1)[2] += value;
        else expected.push([row, column, value]);
      }
      const size = `${2 ** 31 - 1} ${2 ** 31 - 1} ${listed.length}`;
      const lines = listed.map(([row, column, value]) => `${row + 1} ${column + 1} ${value}`);
      const path = save(mtx(`coordinate integer ${symmetric ? "symmetric" : "general"}`, size, ...lines));
      const [indptr, indices, data] = KEYS.map((key) => openArrayFile(path, undefined, key));
      expect(await readBox(indices)).toEqual(expected.map((entry) => entry[1]));
      expect(await readBox(data)).toEqual(expected.map((entry) => entry[2]));
      expect(indptr.shape).toEqual([2 ** 31]);
      for (const first of [0, 65_535, 2 ** 31 - 5]) {
        const starts = [0, 1, 2, 3, 4].map((at) => expected.filter(([row]) => row < first + at).length);
        expect(await readBox(indptr, { start: [first], shape: [5] })).toEqual(starts);
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 40 });
  });

  test.each([
    [SAMPLE, "values", /no array with the key "values"; its keys are "indptr", "indices", "data"$/],
    [SAMPLE, "data", /the value 1.5 at row 1, column 1 does not fit i32/, "i32"],
    [mtx("coordinate pattern general", "1 300 1", "1 300"), "indices", /299 at indices\[0\] does not fit u8/, "u8"],
    [SAMPLE.replace("2 3 3", "2 3 4"), "indptr", /declares 4 entries, and has 3/],
    [SAMPLE.replace("2 3 3", "2 3 2"), "data", /more than the 2 entries/],
    [SAMPLE.replace("2 3 3", "2 3 2000000000"), "data", /cannot hold the 2000000000 entries/],
    [mtx("coordinate real general", "2000000000 2000000000 0"), undefined, /dense matrix; give a "key"/],
  ])("refusal %#: $2", (content, key, cause, type?) => expectRefusal(content, cause, type, key));

  test("a file that changes is refused", async () => {
    const file = openArrayFile(save(SAMPLE), undefined, "data");
    writeFileSync(file.path, SAMPLE.replace("1.5", "2"));
    await expect(readBox(file)).rejects.toThrow(/has changed/);
  });

  test("damaged files", async () => {
    const samples = [SAMPLE, mtx("array integer symmetric", "2 2", "1", "2", "3")];
    const outcomes = await fuzz(samples, 8, { key: "data", numRuns: 400 });
    expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(10);
  });
});

describe("Matrix Market in gzip", () => {
  test.each([
    ["one member", gzipSync(SAMPLE)],
    ["several members", Buffer.concat([gzipSync(SAMPLE.slice(0, 70)), gzipSync(SAMPLE.slice(70))])],
    ["padding", Buffer.concat([gzipSync(SAMPLE), Buffer.alloc(20_000)])],
    ["UTF-16", gzipSync(Buffer.from(`\ufeff${SAMPLE}`, "utf16le"))],
    ["a long preamble", gzipSync(SAMPLE.replace("% a comment\n", "% a comment\n".repeat(PAGE_BYTES / 4)))],
  ])("%s", async (_, content) => {
    expect(await load(content)).toEqual({ type: "f32", shape: [2, 3], values: DENSE });
    expect((await csrOf(content)).flat()).toEqual([0, 2, 3, 0, 1, 2, 1.5, 0.25, -20]);
  });

  test("a file of many pages, which opening does not read to the end", async () => {
    const count = PAGE_BYTES / 2;
    const lines = Array.from({ length: count }, (_, n) => `${count - n} ${n + 1} ${n}`);
    const packed = gzipSync(mtx("coordinate integer general", `${count} ${count} ${count}`, lines.join("\n")));
    const corner = { start: [0, count - 2], shape: [2, 2] };
    expect(await readBox(openArrayFile(save(packed)), corner)).toEqual([0, count - 1, count - 2, 0]);
    const data = openArrayFile(save(packed), undefined, "data");
    expect(await readBox(data, { start: [count - 2], shape: [2] })).toEqual([1, 0]);

    packed[packed.length - 6] ^= 1;
    const damaged = openArrayFile(save(packed));
    await expect(readBox(damaged, corner)).rejects.toThrow(/damaged/);
    expect(() => openArrayFile(damaged.path, undefined, "data")).toThrow(/damaged/);
  });

  const comments = gzipSync(`%${" ".repeat(1022)}\n`.repeat(1024));
  const padded = (text, mebibytes) => Buffer.concat([gzipSync(text), ...Array(mebibytes).fill(comments)]);
  const declaring = (entries) => padded(mtx("coordinate pattern general", `9 9 ${entries}`), 2000);

  test.each([
    ["endless comments before the size", padded(mtx("array real general"), 2000), /expands past its limit of 16/],
    ["more text than its entries need", padded(SAMPLE, (COMMENT_BYTES >> 20) + 1), /expands past its limit/],
    ["the same as CSR", padded(SAMPLE, 2000), /expands past its limit/, "data"],
    ["more entries than it could hold", declaring(1e12), /cannot hold the 1000000000000 entries/],
    ["more entries than the limit", declaring(3e8), /would expand to .* gunzip/],
    ["more entries than the limit for CSR", declaring(1e8), /would expand to .* gunzip/, "data"],
    ["another format inside", gzipSync(npyOf("u8", [1], Uint8Array.of(1))), /once unpacked, it is a NumPy/],
    ["a tar archive", gzipSync("a.mtx".padEnd(257, "\0") + "ustar\0"), /tar archive/],
    ["a cut stream", gzipSync(SAMPLE).subarray(0, -3), /damaged or truncated/],
    ["bzip2", "BZh91AY&SY", /it is a bzip2 file/],
  ])("refuses %s", (_, content, cause, key?) => expectRefusal(content, cause, undefined, key));

  test("damaged streams never give other values, and damaged text is refused as it is without gzip", async () => {
    const check = (values) => expect(values).toEqual(DENSE);
    for (const outcomes of [
      await fuzz([gzipSync(SAMPLE)], 9, { numRuns: 300, check }),
      await fuzz([SAMPLE], 10, { numRuns: 300, wrap: gzipSync }),
    ]) {
      expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(5);
    }
  });
});
