import {
  ARRAY_TYPES,
  type ArrayOf,
  type Box,
  ELEMENT_TYPES,
  type ElementType,
  fromHalfBits,
  type Shape,
  volume,
  wholeBox,
} from "@millrace/base";
import type { ArrayFile } from "./array-file.js";
import { type BinaryCode, type BinaryLayout, NPY_CODES } from "./binary-layout.js";
import type { ByteSource } from "./byte-source.js";
import { convert, misfit } from "./conversion.js";
import type { FileStamp } from "./file-stamp.js";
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

/** A bfloat16 is the upper half of an f32. */
function widenBfloats(bits: Uint16Array): Float32Array {
  const words = new Uint32Array(bits.length);
  for (let i = 0; i < bits.length; i++) words[i] = bits[i] << 16;
  return new Float32Array(words.buffer);
}

/** Rounds 64-bit integers to doubles, which are exact throughout the range of every integer element type. */
function joinWords(words: Int32Array | Uint32Array): Float64Array {
  const values = new Float64Array(words.length / 2);
  for (let i = 0; i < values.length; i++) values[i] = words[2 * i + 1] * 2 ** 32 + (words[2 * i] >>> 0);
  return values;
}

const DECODERS: Readonly<Record<BinaryCode, (bytes: ArrayBuffer) => ArrayOf>> = {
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
  bf2: (bytes) => widenBfloats(new Uint16Array(bytes)),
  f4: (bytes) => new Float32Array(bytes),
  f8: (bytes) => new Float64Array(bytes),
};

/** The codes that are no element type: what users call each, and a type to convert it to. */
const FOREIGN_CODES: Partial<Record<BinaryCode, readonly [name: string, example: ElementType]>> = {
  b1: ["bool", "u8"],
  i8: ["int64", "i32"],
  u8: ["uint64", "i32"],
  bf2: ["bfloat16", "f32"],
};

function swapBytes(bytes: Buffer, itemBytes: number): void {
  if (itemBytes === 2) bytes.swap16();
  else if (itemBytes === 4) bytes.swap32();
  else bytes.swap64();
}

/** A dense array of binary numbers, as in `.npy` and `.safetensors`. One in Fortran order is treated as the row-major array with its axes reversed. */
export class BinaryArray implements ArrayFile {
  readonly path: string;
  readonly stamp: FileStamp;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly rawOffset: number | undefined;
  readonly #file: ByteSource;
  readonly #layout: BinaryLayout;
  readonly #stored: StoredArray;
  readonly #converts: boolean;
  /** Whether the source holds the values just as memory does. */
  readonly #isPlain: boolean;

  constructor(file: ByteSource, layout: BinaryLayout, type?: ElementType) {
    const ownType = ELEMENT_TYPES.find((known) => NPY_CODES[known] === layout.code);
    const [name, example] = FOREIGN_CODES[layout.code] ?? [];
    this.path = file.path;
    this.stamp = file.stamp;
    this.type =
      type ?? ownType ?? file.refuse(`it holds ${name} values; give a "type", such as "${example}", to convert them`);
    this.shape = layout.shape;
    this.#file = file;
    this.#layout = layout;
    this.#stored = { ...layout, shape: this.#flip(layout.shape) };
    this.#converts = this.type !== ownType;
    this.#isPlain = !this.#converts && !layout.bigEndian && !layout.fortranOrder;
    this.rawOffset = this.#isPlain && file.rawOffset !== undefined ? file.rawOffset + layout.dataOffset : undefined;
  }

  read(box: Box, target: Uint8Array): Promise<void> {
    const values = new ARRAY_TYPES[this.type](target.buffer, target.byteOffset, volume(box.shape));
    return this.#decode(box, values);
  }

  async verify(): Promise<void> {
    try {
      await this.#file.verify?.();
      if (this.#converts) await this.#decode(wholeBox(this.shape));
    } finally {
      this.release();
    }
  }

  release(): void {
    this.#file.release?.();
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
          if (target && this.#isPlain) {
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
    return convert(values, this.type, (i) => {
      const index = this.#flip(indexAt(i, slab.shape).map((at, axis) => at + slab.start[axis]));
      const exact =
        code === "i8" ? bytes.readBigInt64LE(8 * i) : code === "u8" ? bytes.readBigUInt64LE(8 * i) : values[i];
      return this.#file.refuse(`the value ${exact} at [${index.join(", ")}] ${misfit(this.type)}`);
    });
  }
}
