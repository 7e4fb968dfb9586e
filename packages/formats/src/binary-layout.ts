import { type Shape, volume } from "@millrace/base";
import type { ByteSource } from "./byte-source.js";
import { excerpt } from "./source-file.js";

const MAX_AXES = 32;

/** NumPy's code for each element type: a kind and a size in bytes. */
export const NPY_CODES = {
  f32: "f4",
  i32: "i4",
  u32: "u4",
  f16: "f2",
  u8: "u1",
  f64: "f8",
  i16: "i2",
  u16: "u2",
  i8: "i1",
} as const;
export const STORED_NPY_CODES = [...Object.values(NPY_CODES), "b1", "i8", "u8"] as const;
/** NumPy has no code for bfloat16, so "bf2" is ours. */
export type BinaryCode = (typeof STORED_NPY_CODES)[number] | "bf2";

/** How the values of a dense array lie in a source. */
export interface BinaryLayout {
  readonly code: BinaryCode;
  readonly itemBytes: number;
  readonly bigEndian: boolean;
  /** The first axis varies fastest. False where that makes no difference. */
  readonly fortranOrder: boolean;
  readonly shape: Shape;
  readonly dataOffset: number;
}

export function itemBytesOf(code: BinaryCode): number {
  return Number(code.at(-1));
}

export function checkBinaryShape(source: ByteSource, shape: Shape, itemBytes: number): void {
  if (shape.length > MAX_AXES) source.refuse(`it has ${shape.length} axes, and the limit is ${MAX_AXES}`);
  if (!Number.isSafeInteger(volume(shape.filter(Boolean)) * itemBytes)) {
    source.refuse(`its shape ${excerpt(`(${shape.join(", ")})`)} is too large`);
  }
}
