import { describe, expect, test } from "vitest";
import { SourceFile } from "../src/source-file.js";
import { PAGE_BYTES, TextPages } from "../src/text-pages.js";
import { save } from "./support/array-files.js";

function numberedLinesOf(content) {
  const pages = new TextPages(new SourceFile(save(content)));
  const found = [];
  for (let start = pages.start; !pages.isEnd(start);) {
    const { lines, next } = pages.readSync(start);
    found.push(...lines.map((line, index) => [start.line + index, line.replaceAll("\u00a0", " ")]));
    start = next;
  }
  return found;
}

describe.each([
  ["UTF-8", 1, "1\u00a02", (text) => Buffer.from(text)],
  ["UTF-8 with a mark", 1, "é\u00a0😀", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE", 2, "\u0a0d\u00a0😀", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16BE", 2, "\u0a0d\u00a0😀", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("%s", (_, unitBytes, sample, encode) => {
  test.each(["\n", "\r\n", "\r"])("lines that end in %j are whole and numbered wherever a page ends", (lineEnd) => {
    for (let shortBy = 0; shortBy < 32; shortBy++) {
      const lines = ["x".repeat(PAGE_BYTES / unitBytes - shortBy), sample, "", sample, "last"];
      const expected = lines.map((line, index) => [index + 1, line.replaceAll("\u00a0", " ")]);
      for (const ending of ["", lineEnd]) {
        expect(numberedLinesOf(encode(lines.join(lineEnd) + ending))).toEqual(expected);
      }
    }
  });
});
