import type { Constant, ScalarType, Value } from "../../ir/ir.js";
import type { Code } from "../code.js";
import { concretize, convert, LARGEST_FLOATS } from "../conversions.js";
import { type Data, data, describeTypes, type Loaded } from "../terms.js";
import { isNumeric, scalarOf, type Type, withScalar } from "../types.js";
import { clamp } from "./numbers.js";
import { dot, plain } from "./operators.js";
import {
  checkFinite,
  each,
  type Overload,
  overload,
  type Parts,
  type ScalarFunction,
  type Table,
} from "./overloads.js";

// The built-in functions that count, move and pack bits.

function ofWords(compute: ScalarFunction): Overload {
  return overload("word: anyN -> anyN", each(compute));
}

function countTrailingZeros(code: Code, x: Value): Value {
  return code.op("countLeadingZeros", code.op("reverseBits", x));
}

function firstLeadingBit(code: Code, x: Value): Value {
  const differing = x.type === "i32" ? code.op("xor", x, code.op("shr", x, 31)) : x;
  return code.op("sub", 31, code.op("countLeadingZeros", differing));
}

export function firstTrailingBit(code: Code, x: Value): Value {
  return code.op("select", code.op("eq", x, 0), -1, countTrailingZeros(code, x));
}

/** The offset and the width of a field, cut to fit in a word. */
function field(code: Code, offset: Value, count: Value): [Value, Value] {
  const start = code.op("min", offset, 32);
  return [start, code.op("min", count, code.op("sub", 32, start))];
}

function extractBits(code: Code, x: Value, offset: Value, count: Value): Value {
  const [start, width] = field(code, offset, count);
  const spare = code.op("sub", 32, width);
  const bits = code.op("shr", code.op("shl", x, code.op("sub", spare, start)), spare);
  return code.op("select", code.op("eq", width, 0), 0, bits);
}

function insertBits(code: Code, x: Value, bits: Value, offset: Value, count: Value): Value {
  const [start, width] = field(code, offset, count);
  const ones = code.op("select", code.op("eq", width, 0), 0, code.op("shr", -1, code.op("sub", 32, width)));
  const mask = code.bitcast(x.type, code.op("shl", ones, start));
  return code.op("or", code.op("and", x, code.op("not", mask)), code.op("and", code.op("shl", bits, start), mask));
}

function checkField(...known: (readonly Constant[] | undefined)[]): string | undefined {
  const [offset, count] = known.slice(-2);
  return offset && count && offset[0].value + count[0].value > 32
    ? "The offset and the count reach past 32 bits."
    : undefined;
}

/** Puts the low bits of each integer in one word, the first lowest. */
function pack(code: Code, parts: Parts): Value {
  const width = 32 / parts.length;
  const fields = parts.map((part, at) =>
    code.op("shl", code.op("and", code.bitcast("u32", part), 2 ** width - 1), at * width),
  );
  return fields.reduce((word, bits) => code.op("or", word, bits));
}

function unpack(code: Code, word: Value, type: "i32" | "u32", count: number): Value[] {
  const width = 32 / count;
  const typed = code.bitcast(type, word);
  return Array.from({ length: count }, (_, at) =>
    code.op("shr", code.op("shl", typed, 32 - (at + 1) * width), 32 - width),
  );
}

function packing(scalar: string, count: number, toInteger: ScalarFunction = (_code, x) => x): Overload {
  return overload(`${scalar}: vec${count} -> one<u32>`, (code, vector) => [pack(code, each(toInteger)(code, vector))]);
}

function unpacking(
  scalar: string,
  count: number,
  type: "i32" | "u32",
  fromInteger: ScalarFunction = (_code, x) => x,
): Overload {
  return overload(`${scalar}: one<u32> -> vec${count}`, (code, { parts }) =>
    unpack(code, parts[0], type, count).map((bits) => fromInteger(code, bits)),
  );
}

/** Both functions of a format that spreads [0, 1] or [-1, 1] over the integers. */
function normalized(format: string, count: number, type: "i32" | "u32", largest: number): Table {
  const least = type === "i32" ? -1 : 0;
  return {
    [`pack${format}`]: packing("f32", count, (code, x) => {
      const scaled = code.op("mul", largest, clamp(code, x, least, 1));
      return code.convert(type, code.op("floor", code.op("add", 0.5, scaled)));
    }),
    [`unpack${format}`]: unpacking("f32", count, type, (code, bits) =>
      code.op("max", code.op("div", code.convert("f32", bits), largest), least),
    ),
  };
}

function packedDot(type: "i32" | "u32"): Overload {
  return overload(`${type}: one<u32> one<u32> -> one`, (code, a, b) => [
    dot(code, unpack(code, a.parts[0], type, 4), unpack(code, b.parts[0], type, 4)),
  ]);
}

export const BIT_FUNCTIONS: Table = {
  countLeadingZeros: ofWords(plain("countLeadingZeros")),
  countOneBits: ofWords(plain("countOneBits")),
  reverseBits: ofWords(plain("reverseBits")),
  countTrailingZeros: ofWords(countTrailingZeros),
  firstLeadingBit: ofWords(firstLeadingBit),
  firstTrailingBit: ofWords(firstTrailingBit),
  extractBits: overload("word: anyN one<u32> one<u32> -> anyN", each(extractBits), { check: checkField }),
  insertBits: overload("word: anyN anyN one<u32> one<u32> -> anyN", each(insertBits), { check: checkField }),
  ...normalized("4x8snorm", 4, "i32", 127),
  ...normalized("4x8unorm", 4, "u32", 255),
  ...normalized("2x16snorm", 2, "i32", 32767),
  ...normalized("2x16unorm", 2, "u32", 65535),
  pack2x16float: {
    ...packing("f32", 2, (code, x) => code.bitcast("u32", code.convert("f16", x))),
    check: (known) =>
      known?.some(({ value }) => Math.abs(value) > LARGEST_FLOATS.f16) && "A component does not fit in f16.",
  },
  unpack2x16float: unpacking("f32", 2, "u32", (code, bits) => code.convert("f32", code.bitcast("f16", bits))),
  pack4xI8: packing("i32", 4),
  pack4xU8: packing("u32", 4),
  pack4xI8Clamp: packing("i32", 4, (code, x) => clamp(code, x, -128, 127)),
  pack4xU8Clamp: packing("u32", 4, (code, x) => code.op("min", x, 255)),
  unpack4xI8: unpacking("i32", 4, "i32"),
  unpack4xU8: unpacking("u32", 4, "u32"),
  dot4I8Packed: packedDot("i32"),
  dot4U8Packed: packedDot("u32"),
};

function pairsOf(parts: Parts): Parts[] {
  return Array.from({ length: parts.length / 2 }, (_, at) => parts.slice(2 * at, 2 * at + 2));
}

function toWords(code: Code, parts: Parts): Parts {
  if (parts[0].type === "f64") return parts.flatMap((part) => [code.op("lowWord", part), code.op("highWord", part)]);
  return parts[0].type === "f16" ? pairsOf(parts).map((pair) => pack(code, pair)) : parts;
}

function fromWords(code: Code, words: Parts, type: ScalarType): Parts {
  if (type === "f64")
    return pairsOf(words).map((pair) => code.op("fromWords", ...pair.map((word) => code.bitcast("u32", word))));
  const pieces = type === "f16" ? words.flatMap((word) => unpack(code, word, "u32", 2)) : words;
  return pieces.map((piece) => code.bitcast(type, piece));
}

function hasBits(candidate: Type): boolean {
  return isNumeric(candidate) && candidate.kind !== "matrix" && candidate.scalar !== "bool";
}

export function bitcast(code: Code, type: Type, args: readonly Loaded[]): Data {
  const [given] = args;
  const refuse = (): never => code.fail(`bitcast<${type.name}> cannot take ${describeTypes(args)}.`);
  if (args.length !== 1 || given.kind !== "data" || !hasBits(given.type) || !hasBits(type)) return refuse();
  const needsUnsigned =
    scalarOf(given.type) === "abstract-int" &&
    scalarOf(type) === "u32" &&
    given.parts.some((part) => (part as Constant).value >= 2 ** 31);
  const value = needsUnsigned ? convert(code, given, withScalar(given.type, "u32")) : concretize(code, given);
  if (value.type.name === type.name) return value;
  if (value.type.size !== type.size) return refuse();
  const parts = fromWords(code, toWords(code, value.parts), scalarOf(type) as ScalarType);
  return checkFinite(code, "bitcast", args, data(type, parts, value.phase));
}
