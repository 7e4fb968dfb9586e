import { EDGE_WORDS } from "../random/literals.js";
import { type Componentwise, type Element, fit, isFloat, ulp } from "./overload.js";

const FEW = [0, 1, 2, 7, 0x12345678, 0x7fffffff, 0x80000000, 0x80000001, 0xfffffff9, 0xffffffff];
const COUNTS = [0, 1, 5, 16, 31, 32, 33, 64, 0x80000000, 0xffffffff];

const bitsOf = (word: number) => (word >>> 0).toString(2).padStart(32, "0");
const reversed = (word: number) => Number.parseInt([...bitsOf(word)].reverse().join(""), 2);

/** The part of a bit field that lies within a word. */
function clipped(offset: number, count: number) {
  const start = Math.min(offset, 32);
  return { start: BigInt(start), length: Math.min(count, 32 - start) };
}

export function integerFunctions(element: "i32" | "u32"): Componentwise[] {
  const isSigned = element === "i32";
  const unary = (text: string, reference: (x: number) => number) => ({ text, domains: [EDGE_WORDS], reference });
  const binary = (text: string, reference: Componentwise["reference"], rest: Partial<Componentwise> = {}) => ({
    text,
    domains: [FEW, FEW],
    reference,
    ...rest,
  });
  const canDivide = (x: number, y: number) => y !== 0 && !(x === -(2 ** 31) && y === -1);
  const comparison = { result: "bool" } as const;
  const shift = { domains: [FEW, COUNTS], elements: { 1: "u32" } } as const;

  return [
    unary("~$0", (x) => ~x),
    unary("abs($0)", Math.abs),
    ...(isSigned ? [unary("-$0", (x) => -x), unary("sign($0)", Math.sign)] : []),
    binary("$0 + $1", (x, y) => x + y),
    binary("$0 - $1", (x, y) => x - y),
    binary("$0 * $1", Math.imul),
    binary("$0 / $1", (x, y) => (canDivide(x, y) ? Math.trunc(x / y) : x), { isConstant: canDivide }),
    binary("$0 % $1", (x, y) => (canDivide(x, y) ? x % y : 0), { isConstant: canDivide }),
    // A back end may divide by a constant in a way of its own.
    ...[1, 2, 3, 7, 16, 1000, 0x7fffffff, ...(isSigned ? [-2, -7, -0x80000000] : [0x80000000, 0xffffffff])].flatMap(
      (y) => [unary(`$0 / ${y}`, (x) => Math.trunc(x / y)), unary(`$0 % ${y}`, (x) => x % y)],
    ),
    binary("$0 & $1", (x, y) => x & y),
    binary("$0 | $1", (x, y) => x | y),
    binary("$0 ^ $1", (x, y) => x ^ y),
    binary("$0 << $1", (x, n) => x << n, {
      ...shift,
      isConstant: (x, n) => n < 32 && fit(element, x << n) === x * 2 ** n,
    }),
    binary("$0 >> $1", (x, n) => (isSigned ? x >> n : x >>> n), { ...shift, isConstant: (_, n) => n < 32 }),
    binary("$0 == $1", (x, y) => x === y, comparison),
    binary("$0 != $1", (x, y) => x !== y, comparison),
    binary("$0 < $1", (x, y) => x < y, comparison),
    binary("$0 <= $1", (x, y) => x <= y, comparison),
    binary("$0 > $1", (x, y) => x > y, comparison),
    binary("$0 >= $1", (x, y) => x >= y, comparison),
    binary("min($0, $1)", Math.min),
    binary("max($0, $1)", Math.max),
    unary("countOneBits($0)", (x) => bitsOf(x).replaceAll("0", "").length),
    unary("countLeadingZeros($0)", Math.clz32),
    unary("countTrailingZeros($0)", (x) => Math.clz32(reversed(x))),
    unary("firstLeadingBit($0)", (x) => 31 - Math.clz32(x < 0 ? ~x : x)),
    unary("firstTrailingBit($0)", (x) => (x === 0 ? -1 : Math.clz32(reversed(x)))),
    unary("reverseBits($0)", reversed),
    {
      text: "clamp($0, $1, $2)",
      domains: [FEW, [0, 5, 0xfffffff0], [3, 0x7fffffff, 0xffffffff]],
      reference: (x, low, high) => Math.min(Math.max(x, low), high),
      isConstant: (_, low, high) => low <= high,
    },
    {
      text: "extractBits($0, $1, $2)",
      domains: [[0x12345678, 0xfedcba98], COUNTS, COUNTS],
      elements: { 1: "u32", 2: "u32" },
      scalars: [1, 2],
      reference(x, offset, count) {
        const { start, length } = clipped(offset, count);
        return Number((isSigned ? BigInt.asIntN : BigInt.asUintN)(length, BigInt(x) >> start));
      },
      isConstant: (_, offset, count) => offset + count <= 32,
    },
    {
      text: "insertBits($0, $1, $2, $3)",
      domains: [[0x12345678, 0xffffffff], [0xa5a5a5a5], COUNTS, COUNTS],
      elements: { 2: "u32", 3: "u32" },
      scalars: [2, 3],
      reference(x, bits, offset, count) {
        const { start, length } = clipped(offset, count);
        const mask = Number(BigInt.asUintN(length, -1n) << start);
        return (x & ~mask) | ((bits << offset) & mask);
      },
      isConstant: (_x, _bits, offset, count) => offset + count <= 32,
    },
  ];
}

/** The extremes that both the integer type and the float type can hold. A float beyond them becomes one of them. */
const SATURATED = {
  f16: { i32: [-65_504, 65_504], u32: [0, 65_504] },
  f32: { i32: [-(2 ** 31), 2 ** 31 - 128], u32: [0, 2 ** 32 - 256] },
  f64: { i32: [-(2 ** 31), 2 ** 31 - 1], u32: [0, 2 ** 32 - 1] },
};

export function conversion(from: Element, to: Element): Componentwise {
  const fractions = [0, 0.1, 0.9, -0.9, 1.5, -1.5, 2.5, 2049, -2051, 65_504];
  const beyond = [
    2 ** 24 + 1,
    2 ** 31 - 128,
    2 ** 31 - 0.5,
    2 ** 31,
    -(2 ** 31),
    -3e9,
    2 ** 32 - 256,
    2 ** 32,
    1e20,
    -1e20,
  ];
  const values = isFloat(from) ? [...fractions, ...beyond] : EDGE_WORDS;
  // A value that is too large for a float type has no defined conversion.
  const domain = values.filter((value) => Number.isFinite(fit(to, fit(from, value)) + fit(from, value)));
  const [least, most] = (isFloat(from) && SATURATED[from][to]) || [];
  return {
    text: "$T($0)",
    domains: [domain],
    result: to,
    reference: (x) => (least === undefined ? x : Math.min(Math.max(Math.trunc(x), least), most)),
    // Either neighbour will do for a value that the type cannot hold.
    error: (x) => (isFloat(to) && fit(to, x) !== x ? ulp(to, x) : 0),
  };
}
