import {
  ARRAY_TYPES,
  type ArrayOf,
  type Box,
  ELEMENT_TYPES,
  type ElementType,
  fromHalfBits,
  type Shape,
  toHalfBits,
  volume,
  wholeBox,
} from "@millrace/base";
import type { ArrayFile } from "./array-file.js";
import { fitTest, misfit } from "./conversion.js";
import type { FileStamp } from "./file-stamp.js";
import { NPY_CODES, type NpyCode, type NpyLayout, readNpyLayout } from "./npy-header.js";
import type { SourceFile } from "./source-file.js";
import { gather, indexAt, offsetOf, scatterTransposed, slabsOf, type StoredArray, stridesOf } from "./strided.js";

/** A block is read in slabs, each small enough to convert in about a millisecond. */
export const SLAB_ELEMENTS = 1 << 17;
/** How many slabs of one block are read at once. */
const CONCURRENT_SLABS = 3;

let halves: Float32Array | undefined;

function widenHalves(bits: Uint16Array): Float32Array {
  const table = (halves ??= Float32Array.from({ length: 1 << 16 }, (_, half) => fromHalfBits(half)));
  const values = new Float32Array(bits.length);
  for (let i = 0; i < bits.length; i++) values[i] = table[bits[i]];
  return values;
}

/** Rounds 64-bit integers to doubles, which are exact throughout the range of every integer element type. */
function joinWords(words: Int32Array | Uint32Array): Float64Array {
  const values = new Float64Array(words.length / 2);
  for (let i = 0; i < values.length; i++) values[i] = words[2 * i + 1] * 2 ** 32 + (words[2 * i] >>> 0);
  return values;
}

const DECODERS: Readonly<Record<NpyCode, (bytes: ArrayBuffer) => ArrayOf>> = {
  b1: (bytes) => new Uint8Array(bytes).map((byte) => (byte === 0 ? 0 : 1)),
  i1: (bytes) => new Int8Array(bytes),
  u1: (bytes) => new Uint8Array(bytes),
  i2: (bytes) => new Int16Array(bytes),
  u2: (bytes) => new Uint16Array(bytes),
  i4: (bytes) => new Int32Array(bytes),
  u4: (bytes) => new Uint32Array(bytes),
  i8: (bytes) => joinWords(new Int32Array(bytes)),
  u8: (bytes) => joinWords(new Uint32Array(bytes)),
  f2: (bytes) => widenHalves(new Uint16Array(bytes)),
  f4: (bytes) => new Float32Array(bytes),
  f8: (bytes) => new Float64Array(bytes),
};

function numpyName(code: NpyCode): string {
  return code === "b1" ? "bool" : `${code[0] === "u" ? "uint" : "int"}${8 * Number(code[1])}`;
}

function swapBytes(bytes: Buffer, itemBytes: number): void {
  if (itemBytes === 2) bytes.swap16();
  else if (itemBytes === 4) bytes.swap32();
  else bytes.swap64();
}

/** NumPy's `.npy`. A file in Fortran order is treated as the row-major array with its axes reversed. */
export class NpyFile implements ArrayFile {
  readonly path: string;
  readonly stamp: FileStamp;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly rawOffset: number | undefined;
  readonly #file: SourceFile;
  readonly #layout: NpyLayout;
  readonly #stored: StoredArray;
  readonly #converts: boolean;

  constructor(file: SourceFile, type?: ElementType) {
    const layout = readNpyLayout(file);
    const ownType = ELEMENT_TYPES.find((known) => NPY_CODES[known] === layout.code);
    const example = layout.code === "b1" ? "u8" : "i32";
    this.path = file.path;
    this.stamp = file.stamp;
    this.type =
      type ??
      ownType ??
      file.refuse(`it holds ${numpyName(layout.code)} values; give a "type", such as "${example}", to convert them`);
    this.shape = layout.shape;
    this.#file = file;
    this.#layout = layout;
    this.#stored = { ...layout, shape: this.#flip(layout.shape) };
    this.#converts = this.type !== ownType;
    this.rawOffset = this.#converts || layout.bigEndian || layout.fortranOrder ? undefined : layout.dataOffset;
  }

  read(box: Box, target: Uint8Array): Promise<void> {
    const values = new ARRAY_TYPES[this.type](target.buffer, target.byteOffset, volume(box.shape));
    return this.#decode(box, values);
  }

  async verify(): Promise<void> {
    if (this.#converts) await this.#decode(wholeBox(this.shape));
  }

  /** Turns an index or a shape from the array's order of axes to the file's, or back. */
  #flip(axes: readonly number[]): readonly number[] {
    return this.#layout.fortranOrder ? axes.toReversed() : axes;
  }

  #decode(box: Box, target?: ArrayOf): Promise<void> {
    const slabs = slabsOf({ start: this.#flip(box.start), shape: this.#flip(box.shape) }, SLAB_ELEMENTS);
    const strides = stridesOf(box.shape);
    const { itemBytes, fortranOrder } = this.#layout;

    return this.#file.use(async (read) => {
      // The concurrent calls share one iterator, so the first to throw closes it and stops the others.
      const decodeSlabs = async (): Promise<void> => {
        for (const slab of slabs) {
          const base = offsetOf(this.#flip(slab.start), strides) - offsetOf(box.start, strides);
          const length = volume(slab.shape) * itemBytes;
          if (target && this.rawOffset !== undefined) {
            const destination = new Uint8Array(target.buffer, target.byteOffset + base * itemBytes, length);
            await gather(read, this.#stored, slab, destination);
            continue;
          }
          const bytes = Buffer.allocUnsafeSlow(length);
          await gather(read, this.#stored, slab, bytes);
          const values = this.#convert(bytes, slab);
          if (target && fortranOrder) scatterTransposed(values, this.#flip(slab.shape), target, strides, base);
          else target?.set(values, base);
        }
      };
      for (const outcome of await Promise.allSettled(Array.from({ length: CONCURRENT_SLABS }, decodeSlabs))) {
        if (outcome.status === "rejected") throw outcome.reason;
      }
    });
  }

  #convert(bytes: Buffer<ArrayBuffer>, slab: Box): ArrayOf {
    const { code, itemBytes, bigEndian } = this.#layout;
    const count = bytes.length / itemBytes;
    if (bigEndian) swapBytes(bytes, itemBytes);
    if (!this.#converts) return new ARRAY_TYPES[this.type](bytes.buffer, 0, count);

    const values = DECODERS[code](bytes.buffer);
    const fits = fitTest(this.type);
    for (let i = 0; i < count; i++) {
      if (fits(values[i])) continue;
      const index = this.#flip(indexAt(i, slab.shape).map((at, axis) => at + slab.start[axis]));
      const exact =
        code === "i8" ? bytes.readBigInt64LE(8 * i) : code === "u8" ? bytes.readBigUInt64LE(8 * i) : values[i];
      this.#file.refuse(`the value ${exact} at [${index.join(", ")}] ${misfit(this.type)}`);
    }
    const converted = new ARRAY_TYPES[this.type](count);
    if (this.type === "f16") for (let i = 0; i < count; i++) converted[i] = toHalfBits(values[i]);
    else converted.set(values);
    return converted;
  }
}
