import { fromHalfBits, toHalfBits } from "@millrace/base";
import type { Kernel } from "../../../src/ir/ir.js";

export type Scalar = "i32" | "u32" | "f16" | "f32" | "f64";

/** The bytes behind each `storage` and `uniform` variable, by its name. */
export type Buffers = Record<string, Uint8Array>;

export interface Dispatch {
  readonly wgsl: string;
  /** The runners of PTX take this in place of `wgsl`, and do not optimize it. */
  readonly ir?: Kernel;
  readonly buffers: Buffers;
  readonly groups?: readonly number[];
  readonly entryPoint?: string;
  readonly constants?: Record<string, number>;
}

export interface Runner {
  readonly name: string;
  /** Gives the buffers as the dispatch leaves them. It changes none of its argument, and fails if a canary has died. */
  run(dispatch: Dispatch): Promise<Buffers>;
}

export const BYTES = { i32: 4, u32: 4, f16: 2, f32: 4, f64: 8 };
const ACCESSORS = { i32: "Int32", u32: "Uint32", f16: "Uint16", f32: "Float32", f64: "Float64" } as const;

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function read(bytes: Uint8Array, type: Scalar, offset: number) {
  const value = viewOf(bytes)[`get${ACCESSORS[type]}`](offset, true);
  return type === "f16" ? fromHalfBits(value) : value;
}

export function write(bytes: Uint8Array, type: Scalar, offset: number, value: number) {
  viewOf(bytes)[`set${ACCESSORS[type]}`](offset, type === "f16" ? toHalfBits(value) : value, true);
}

/** The result is whole words, as a binding must be. */
export function encode(type: Scalar, values: readonly number[]) {
  const bytes = new Uint8Array(Math.ceil((values.length * BYTES[type]) / 4) * 4);
  for (const [index, value] of values.entries()) write(bytes, type, index * BYTES[type], value);
  return bytes;
}

export function decode(type: Scalar, bytes: Uint8Array) {
  return Array.from({ length: bytes.length / BYTES[type] }, (_, index) => read(bytes, type, index * BYTES[type]));
}

export function times<T>(length: number, make: (index: number) => T) {
  return Array.from({ length }, (_, index) => make(index));
}

export function gridOf({ groups = [] }: Dispatch) {
  return [groups[0] ?? 1, groups[1] ?? 1, groups[2] ?? 1] as const;
}
