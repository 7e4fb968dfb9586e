/** The typed array that holds each element type. `f16` values travel as their raw bits. */
export interface ElementArrays {
  f32: Float32Array;
  i32: Int32Array;
  u32: Uint32Array;
  f16: Uint16Array;
  u8: Uint8Array;
  f64: Float64Array;
  i16: Int16Array;
  u16: Uint16Array;
  i8: Int8Array;
}

export type ElementType = keyof ElementArrays;
export type ArrayOf<T extends ElementType = ElementType> = ElementArrays[T];

interface ArrayConstructorOf<T extends ElementType> {
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): ArrayOf<T>;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): ArrayOf<T>;
}

export const ARRAY_TYPES: { readonly [T in ElementType]: ArrayConstructorOf<T> } = {
  f32: Float32Array,
  i32: Int32Array,
  u32: Uint32Array,
  f16: Uint16Array,
  u8: Uint8Array,
  f64: Float64Array,
  i16: Int16Array,
  u16: Uint16Array,
  i8: Int8Array,
};

export const ELEMENT_TYPES = Object.keys(ARRAY_TYPES) as readonly ElementType[];

export function bytesPerElement(type: ElementType): number {
  return ARRAY_TYPES[type].BYTES_PER_ELEMENT;
}

/** WGSL has no integers narrower than 32 bits, so it sees these as words that each hold several. */
export function isPacked(type: ElementType): boolean {
  return type !== "f16" && bytesPerElement(type) < 4;
}

/** Whether this is the typed array of that element type. `instanceof` would fail on an array from another realm. */
export function isArrayOf(value: unknown, type: ElementType): boolean {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === ARRAY_TYPES[type].name;
}

/** The element type that a typed array stands for by itself, which for a `Uint16Array` is `f16`. */
export function elementTypeOf(value: unknown): ElementType | undefined {
  return ELEMENT_TYPES.find((type) => isArrayOf(value, type));
}

export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

const INTEGER_RANGES: Partial<Record<ElementType, readonly [number, number]>> = {
  i32: [-(2 ** 31), 2 ** 31 - 1],
  u32: [0, 2 ** 32 - 1],
  u8: [0, 255],
  i16: [-(2 ** 15), 2 ** 15 - 1],
  u16: [0, 2 ** 16 - 1],
  i8: [-128, 127],
};

/** The smallest and largest value of a type. */
export function rangeOf(type: ElementType): readonly [number, number] {
  return INTEGER_RANGES[type] ?? [-Infinity, Infinity];
}

/** Whether `type` can hold `value`: floats round, integers must be exact. */
export function fitsType(value: number, type: ElementType): boolean {
  const range = INTEGER_RANGES[type];
  return range === undefined || (Number.isInteger(value) && value >= range[0] && value <= range[1]);
}

/** The bits of the nearest half-precision number, ties to even. */
export function toHalfBits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= 65520) return sign | 0x7c00;
  const exponent = Math.max(-14, Math.floor(Math.log2(magnitude)));
  const ulps = magnitude / 2 ** (exponent - 10);
  const rounded = ulps % 1 === 0.5 ? 2 * Math.round(ulps / 2) : Math.round(ulps);
  return sign | (((exponent + 14) << 10) + rounded);
}

export function fromHalfBits(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25));
}

const patternWords = new Uint32Array(new ArrayBuffer(8));

/** Eight bytes that repeat `value`, as two little-endian words: a pattern that fills memory of any element type. */
export function fillPattern(type: ElementType, value: number): readonly [number, number] {
  const elements = new ARRAY_TYPES[type](patternWords.buffer, 0, 8 / bytesPerElement(type));
  elements.fill(type === "f16" ? toHalfBits(value) : value);
  return [patternWords[0], patternWords[1]];
}
