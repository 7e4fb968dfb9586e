import { existsSync } from "node:fs";
import { wholeBox } from "@millrace/base";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openArrayFile } from "../src/open-array-file.js";
import { PAGE_BYTES } from "../src/text-pages.js";
import { boxIn, expectRefusal, fuzz, indicesOf, load, readBox, save } from "./support/array-files.js";

const mtx = (kind, ...lines) => [`%%MatrixMarket matrix ${kind}`, ...lines, ""].join("\n");
const SAMPLE = mtx("coordinate real general", "% a comment", "2 3 3", "1 1 1.5", "2 3 -2e1", "1 2 .25");

describe("reading Matrix Market", () => {
  test.each([
    ["array real general", ["2 3", "1", "2", "3", "4", "5", "6"], "f32", [1, 3, 5, 2, 4, 6]],
    ["array integer symmetric", ["2 2", "1", "2", "3"], "i32", [1, 2, 2, 3]],
    ["array real skew-symmetric", ["3 3", "1", "2", "3"], "f32", [0, -1, -2, 1, 0, -3, 2, 3, 0]],
    ["coordinate pattern symmetric", ["2 2 2", "1 1", "2 1"], "f32", [1, 1, 1, 0]],
    ["coordinate real symmetric", ["2 2 1", "1 2 7"], "f32", [0, 7, 7, 0]],
    ["coordinate integer general", ["1 2 3", "1 2 4", "1 1 1", "1 2 5"], "i32", [1, 9]],
    ["coordinate double general", ["1 3 3", "1 1 1.5D+01", "1 2 -Inf", "1 3 NaN"], "f32", [15, -Infinity, NaN]],
    ["coordinate real general", ["1 2 0"], "f32", [0, 0]],
    ["array real general", ["0 0"], "f32", []],
  ])("%s %j", async (kind, lines, type, values) => {
    expect(await load(mtx(kind, ...lines))).toEqual({ type, shape: lines[0].split(" ", 2).map(Number), values });
  });

  test.each([
    ["capitals", SAMPLE.toUpperCase()],
    ["CRLF", SAMPLE.replaceAll("\n", "\r\n")],
    ["CR", SAMPLE.replaceAll("\n", "\r")],
    ["tabs and blank lines", SAMPLE.replaceAll(" ", " \t").replaceAll("\n", " \n\n ")],
    ["no-break spaces", SAMPLE.replaceAll(" ", "\u00a0")],
    ["no-break spaces in Latin-1", Buffer.from(SAMPLE.replaceAll(" ", "\u00a0"), "latin1")],
    ["no last line end", SAMPLE.trim()],
    ["comments among the entries", SAMPLE.replace("1.5\n", "1.5 % first\n% café\n")],
    ["a long preamble", SAMPLE.replace("% a comment\n", "% a comment\n".repeat(PAGE_BYTES / 4))],
    ["a byte-order mark", `\ufeff${SAMPLE}`],
    ["UTF-16LE", Buffer.from(`\ufeff${SAMPLE}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${SAMPLE}`, "utf16le").swap16()],
  ])("saved with %s", async (_, content) => {
    expect((await load(content)).values).toEqual([1.5, 0.25, 0, 0, 0, -20]);
  });

  test("a type converts", async () => {
    const tenth = mtx("array real general", "1 1", "0.1");
    expect([(await load(tenth, "f64")).values, (await load(tenth, "f16")).values]).toEqual([[0.1], [0x2e66]]);
  });

  test.each(["array", "coordinate"])("any block of a symmetric file of many pages, in %s form", async (format) => {
    const side = Math.ceil(Math.sqrt(1.5 * PAGE_BYTES));
    const valueAt = ([row, column]) => Math.max(row, column) * 1000 + Math.min(row, column) + 0.5;
    const lines = indicesOf(wholeBox([side, side]))
      .filter(([column, row]) => row >= column)
      .map(([column, row]) => `${format === "array" ? "" : `${row + 1} ${column + 1} `}${valueAt([row, column])}`);
    const size = format === "array" ? `${side} ${side}` : `${side} ${side} ${lines.length}`;
    const file = openArrayFile(save(mtx(`${format} real symmetric`, size, lines.join("\r\n"))));
    const boxes = [wholeBox(file.shape), ...fc.sample(boxIn(file.shape), { seed: 3, numRuns: 20 })];
    const blocks = await Promise.all(boxes.map((box) => readBox(file, box)));
    expect(blocks.map(String)).toEqual(boxes.map((box) => String(indicesOf(box).map(valueAt))));
  });

  test("a tile of a matrix far too large to hold", async () => {
    const file = openArrayFile(save(mtx("coordinate real symmetric", "3000000 3000000 1", "3000000 2 8")));
    expect(await readBox(file, { start: [0, 2_999_998], shape: [2, 2] })).toEqual([0, 0, 0, 8]);
  });
});

describe("refusing Matrix Market", () => {
  test.each([
    [mtx("coordinate complex general", "1 1 0"), /the field "complex"; supported: real/],
    [mtx("coordinate real", "1 1 0"), /has no symmetry/],
    [mtx("array pattern general", "1 1"), /pattern must be in coordinate form/],
    [mtx("array real general"), /truncated: the line that gives the matrix's size/],
    [mtx("array real general", "2 2 4"), /line 2 should give the size as "rows columns"/],
    [mtx("array real symmetric", "2 3"), /not square/],
    [mtx("array real general", "9999999999 1"), /too large/],
    [mtx("array real general", "900 900", "1"), /truncated: \d+ bytes cannot hold the 810000 entries/],
    [mtx("array real general", "2 2", "1 2", "3 4"), /line 3: expected "value", but found "1 2"/],
    [mtx("array real general", "1 1", "1e999"), /"1e999" is too large for f64/, "f64"],
    [mtx("array real general", "1 1", "1".repeat(2 * PAGE_BYTES)), /line 3 is longer than/],
    [mtx("array integer general", "1 1", "1.5"), /"1.5" is not an integer/, "f32"],
    [mtx("array integer skew-symmetric", "2 2", "1"), /mirrored value -1 does not fit u32/, "u32"],
    [mtx("coordinate real skew-symmetric", "2 2 1", "1 1 1"), /only zeros on its diagonal/],
    [mtx("coordinate real symmetric", "2 2 2", "2 1 1", "1 2 1"), /line 4: .* entries in both/],
    [mtx("coordinate integer general", "1 1 2", "1 1 200", "1 1 200"), /sum .* does not fit u8/, "u8"],
    [SAMPLE.replace("2 3 3", "2 3 4"), /truncated: it declares 4 entries, and has 3/],
    [SAMPLE.replace("2 3 3", "2 3 2"), /line 6: there are more than the 2 entries/],
    [SAMPLE.replace(" .25", ""), /line 6: the entry is truncated/],
    [SAMPLE.replace("1 1 1.5", "0 1 1.5"), /line 4: the row index "0" is not a whole number from 1 to 2/],
    [SAMPLE.replace("1 1 1.5", "1 4 1.5"), /column index "4"/],
    [SAMPLE.replace("1.5", "1,5"), /"1,5" is not a number; use a decimal point/],
    [SAMPLE.replace("1.5", "0x10"), /"0x10" is not a number/],
    [SAMPLE, /line 4: the value "1.5" does not fit i32/, "i32"],
  ])("case %#: $1", (content, cause, type?) => expectRefusal(content, cause, type));

  test("damaged files", async () => {
    const outcomes = await fuzz([SAMPLE, mtx("array integer symmetric", "2 2", "1", "2", "3")], 4);
    expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(10);
  });
});

test("a matrix from the SuiteSparse collection", async ({ skip }) => {
  const path = "../shared/data/mtx/LFAT5.mtx";
  skip(!existsSync(path), `${path} is absent`);
  const values = await readBox(openArrayFile(path, "f64"));
  expect([values[0], values[3], values[3 * 14]]).toEqual([1.57088, -94.2528, -94.2528]);
  expect(values.filter(Boolean)).toHaveLength(46);
});
