import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { JsonDocument } from "../src/graph/json-document.js";
import { folderWith, millrace, npy } from "./support/command.js";

const DAX = '<?xml version="1.0"?>\n<adag name="montage"></adag>';
const open = (content) => new JsonDocument(join(folderWith({ "file.json": content }), "file.json"));

test.each([
  ["XML, not JSON", DAX],
  ["XML, not JSON", Buffer.from(`\ufeff${DAX}`, "utf16le")],
  ["XML, not JSON", "\ufeff\r\n<!-- generated -->\r\n<adag/>"],
  ["an HTML page", "\n\n<!DOCTYPE html>\n<html>"],
  ["a Graphviz DOT file", "digraph G {\n  a -> b;\n}"],
  ["a Graphviz DOT file", '// generated\r\n/* by\n * a tool */\nstrict graph "a: b"\n{ a -- b }'],
  ["a Mermaid diagram", "graph TD\n  a --> b"],
  ["YAML", "# a workflow\ngraph:\n  - a"],
  ["a CSV table", "task,seconds\r\na,1\r\n"],
  ["a bzip2 file, not JSON; unpack it first", Buffer.from("BZh91AY&SY\xc1\xc0\x80\xe2\0\0", "latin1")],
  ["a gzip file, not JSON; unpack it first", gzipSync('{ "version": 1 }')],
  ["a tar archive", `${"graph.json".padEnd(257, "\0")}ustar  \0`],
  ["a NumPy .npy file", npy("<f4", [1], Float32Array.of(1))],
  ["a Matrix Market file", "%%MatrixMarket matrix array real general\n1 1\n1\n"],
  ["a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"],
  ["binary", Buffer.from("\x7fELF\x02\x01\x01\0\0", "latin1")],
])("case %# is called %s", (name, content) => {
  expect(() => open(content)).toThrow(`file.json: it is ${name}`);
});

test.each(["// digraph G {\n", "/* graph: <a> */ ", "/*\ndigraph G {\n*/", "// a, b\n"])(
  "JSON after the comment %j is JSON",
  (comment) => {
    expect(open(`${comment}{ "version": 1 }`).value).toEqual({ version: 1 });
  },
);

test("the command names the file and its format", async () => {
  expect(await millrace(folderWith({ "montage.dax": DAX }), "simulate", "montage.dax")).toEqual({
    status: 2,
    stdout: "",
    stderr: "error: cannot read montage.dax: it is XML, not JSON\n",
  });
});
