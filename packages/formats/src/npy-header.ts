import { bytesPerElement, type ElementType, type Shape, volume } from "@millrace/base";
import { type BinaryLayout, checkBinaryShape, itemBytesOf, NPY_CODES, STORED_NPY_CODES } from "./binary-layout.js";
import type { ByteSource } from "./byte-source.js";
import { excerpt } from "./source-file.js";

export const NPY_MAGIC = "\x93NUMPY";
const MAX_HEADER_BYTES = 1 << 20;

const UNSUPPORTED_KINDS: Readonly<Record<string, string>> = {
  c: "complex numbers",
  O: "pickled Python objects",
  S: "strings",
  U: "strings",
  M: "dates",
  m: "time spans",
  V: "raw records",
  f: "extended-precision floats",
};

/** The bytes that come before row-major, little-endian values in an `.npy` file. */
export function npyHeader(type: ElementType, shape: Shape): Uint8Array {
  const descr = (bytesPerElement(type) === 1 ? "|" : "<") + NPY_CODES[type];
  const tuple = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const dictionary = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${tuple}), }`;
  const start = `${NPY_MAGIC}\x01\x00..${dictionary}`;
  const header = Buffer.from(`${start.padEnd(Math.ceil((start.length + 1) / 64) * 64 - 1)}\n`, "latin1");
  header.writeUInt16LE(header.length - 10, 8);
  return new Uint8Array(header);
}

export function readNpyLayout(file: ByteSource): BinaryLayout {
  const { text, dataOffset } = readHeaderText(file);
  const entries = parseDictionary(file, text);
  const entry = (key: string, form: RegExp): string => {
    const value = entries.get(key) ?? file.refuse(`its header has no "${key}"`);
    return form.test(value) ? value : file.refuse(`its header's "${key}" is ${excerpt(value)}, which is not valid`);
  };

  const { code, itemBytes, bigEndian } = parseDescr(file, entry("descr", /^['"]/).slice(1, -1));
  const tuple = entry("shape", /^\(\s*(?:\d+L?\s*(?:,\s*|(?=\))))*\)$/);
  const shape = (tuple.match(/\d+/g) ?? []).map(Number);
  checkBinaryShape(file, shape, itemBytes);
  const fortranOrder =
    entry("fortran_order", /^(?:True|False)$/) === "True" && shape.filter((extent) => extent > 1).length > 1;

  const [needed, present] = [volume(shape) * itemBytes, file.size - dataOffset];
  const sizes = `shape [${shape.join(", ")}] needs ${needed} bytes of data, and it has ${present}`;
  if (present < needed) file.refuse(`it is truncated: ${sizes}`);
  if (present > needed) file.refuse(`it is damaged, or holds several arrays: ${sizes}`);
  return { code, itemBytes, bigEndian, fortranOrder, shape, dataOffset };
}

function readHeaderText(file: ByteSource): { text: string; dataOffset: number } {
  const truncated = (): never => file.refuse("it is truncated: the file ends inside its .npy header");
  const preamble = file.peek(0, 12);
  if (!NPY_MAGIC.startsWith(preamble.toString("latin1", 0, NPY_MAGIC.length))) file.refuse("it is not an .npy file");
  if (preamble.length < 12) truncated();
  const [major, minor] = preamble.subarray(NPY_MAGIC.length);
  if (major < 1 || major > 3 || minor !== 0) {
    file.refuse(`it is .npy version ${major}.${minor}, and only versions 1.0, 2.0 and 3.0 are supported`);
  }
  const [start, length] = major === 1 ? [10, preamble.readUInt16LE(8)] : [12, preamble.readUInt32LE(8)];
  if (start + length > file.size) truncated();
  if (length > MAX_HEADER_BYTES) file.refuse(`its header is ${length} bytes, and the limit is ${MAX_HEADER_BYTES}`);
  return { text: file.peek(start, length).toString("latin1").trim(), dataOffset: start + length };
}

/** The header is a Python dictionary. This gives the source text of each of its values. */
function parseDictionary(file: ByteSource, text: string): Map<string, string> {
  if (/['"]descr['"]\s*:\s*\[/.test(text)) {
    file.refuse("it has a structured type (records with named fields); save each field as an array of its own");
  }
  const entries = new Map<string, string>();
  const entry = /\s*(['"])(descr|fortran_order|shape)\1\s*:\s*('[^']*'|"[^"]*"|\w+|\([^()]{0,2048}\))\s*(?:,|(?=\}))/gy;
  let end = 1;
  for (const [source, , key, value] of text.slice(1).matchAll(entry)) {
    if (entries.has(key)) file.refuse(`its header gives "${key}" twice`);
    entries.set(key, value);
    end += source.length;
  }
  if (text[0] !== "{" || text.slice(end).trim() !== "}") file.refuse(`its .npy header is malformed: ${excerpt(text)}`);
  return entries;
}

function parseDescr(file: ByteSource, descr: string): Pick<BinaryLayout, "code" | "itemBytes" | "bigEndian"> {
  const name = descr.replace(/^[<>|=]/, "").replace(/^\?$/, "b1");
  const code = STORED_NPY_CODES.find((known) => known === name);
  if (code === undefined) {
    const what = UNSUPPORTED_KINDS[name[0]] ?? "an unknown type";
    file.refuse(`it holds ${what} (dtype ${excerpt(descr)}); only float16 to float64, integers and bool are supported`);
  }
  const itemBytes = itemBytesOf(code);
  return { code, itemBytes, bigEndian: descr[0] === ">" && itemBytes > 1 };
}
