import { type ElementType, isRecord, volume } from "@millrace/base";
import type { ArrayFile } from "./array-file.js";
import { BinaryArray } from "./binary-array.js";
import { type BinaryCode, checkBinaryShape, itemBytesOf } from "./binary-layout.js";
import { FileRange } from "./byte-source.js";
import { FileMemo } from "./file-memo.js";
import { quoteKey, refuseKey } from "./keys.js";
import { excerpt, type SourceFile } from "./source-file.js";

/** The file starts with the length of its JSON header, in this many bytes. */
const LENGTH_BYTES = 8;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

const CODES = new Map<string, BinaryCode>([
  ["F16", "f2"],
  ["F32", "f4"],
  ["F64", "f8"],
  ["BF16", "bf2"],
  ["I8", "i1"],
  ["I16", "i2"],
  ["I32", "i4"],
  ["I64", "i8"],
  ["U8", "u1"],
  ["U16", "u2"],
  ["U32", "u4"],
  ["U64", "u8"],
  ["BOOL", "b1"],
]);

interface Tensor {
  readonly dtype: string;
  readonly shape: readonly number[];
  /** Positions in the file. */
  readonly start: number;
  readonly end: number;
}

const headers = new FileMemo<Map<string, Tensor>>();

/** The format has no magic string. It has a brace after eight bytes that are not all text. */
export function isSafetensors(signature: string): boolean {
  return signature[LENGTH_BYTES] === "{" && /[^\s -~]/.test(signature.slice(0, LENGTH_BYTES));
}

export function openTensor(file: SourceFile, type: ElementType | undefined, key: string | undefined): ArrayFile {
  const tensors = headers.get(file, () => readHeader(file));
  const tensor = key === undefined ? undefined : tensors.get(key);
  if (key === undefined || !tensor) return refuseKey(file, key, [...tensors.keys()]);

  const { dtype, shape, start, end } = tensor;
  const range = new FileRange(file, quoteKey(key), start, end - start);
  const code =
    CODES.get(dtype) ?? range.refuse(`its dtype is ${excerpt(dtype)}; supported: ${[...CODES.keys()].join(", ")}`);
  const itemBytes = itemBytesOf(code);
  checkBinaryShape(range, shape, itemBytes);
  const needed = volume(shape) * itemBytes;
  if (needed !== range.size) {
    range.refuse(`it is damaged: shape [${shape.join(", ")}] needs ${needed} bytes of data, and it has ${range.size}`);
  }
  const layout = { code, itemBytes, shape: [...shape], bigEndian: false, fortranOrder: false, dataOffset: 0 };
  return new BinaryArray(range, layout, type);
}

function readHeader(file: SourceFile): Map<string, Tensor> {
  const length = file.peek(0, LENGTH_BYTES).readBigUInt64LE();
  if (length > file.size - LENGTH_BYTES) {
    file.refuse(`it is truncated: its safetensors header declares ${length} bytes, and the file has ${file.size}`);
  }
  if (length > MAX_HEADER_BYTES) file.refuse(`its header is ${length} bytes, and the limit is ${MAX_HEADER_BYTES}`);
  const text = file.peek(LENGTH_BYTES, Number(length)).toString();
  let header: Record<string, unknown>;
  try {
    header = JSON.parse(text) as Record<string, unknown>;
  } catch {
    file.refuse(`its safetensors header is not valid JSON: ${excerpt(text)}`);
  }

  const dataStart = LENGTH_BYTES + Number(length);
  const tensors = new Map<string, Tensor>();
  for (const [key, entry] of Object.entries(header)) {
    if (key === "__metadata__") continue;
    const { dtype, shape, data_offsets: offsets } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
    if (
      typeof dtype !== "string" ||
      !isCounts(shape) ||
      !isCounts(offsets) ||
      offsets.length !== 2 ||
      offsets[0] > offsets[1]
    ) {
      file.refuse(`its header gives ${quoteKey(key)} no valid "dtype", "shape" and "data_offsets"`);
    }
    tensors.set(key, { dtype, shape, start: dataStart + offsets[0], end: dataStart + offsets[1] });
  }
  checkCoverage(file, tensors, dataStart);
  return tensors;
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);
}

/** The format demands that each byte after the header belongs to exactly one tensor. */
function checkCoverage(file: SourceFile, tensors: ReadonlyMap<string, Tensor>, dataStart: number): void {
  let covered = dataStart;
  for (const [key, { start, end }] of [...tensors].sort(([, a], [, b]) => a.start - b.start || a.end - b.end)) {
    if (end > file.size) file.refuse(`it is truncated: ${quoteKey(key)} ends at byte ${end}, and it has ${file.size}`);
    if (start < covered) file.refuse(`it is damaged: ${quoteKey(key)} overlaps the array before it`);
    if (start > covered)
      file.refuse(`it is damaged: the ${start - covered} bytes before ${quoteKey(key)} belong to no array`);
    covered = end;
  }
  if (covered < file.size) file.refuse(`it is damaged: its last ${file.size - covered} bytes belong to no array`);
}
