import type { Random } from "../../../../runtime/test/schedules/random.js";
import type { Element } from "./types.js";

/**
 * Every float that is stored, passed or returned is a whole number of at most two to this power. An expression has a
 * budget of bits, which it shares among its operands, so no result is ever rounded, however it is fused or regrouped.
 */
export const STORED_BITS = 3;

export const EDGE_WORDS = [
  0, 1, 2, 3, 7, 8, 16, 31, 32, 33, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x10000, 0xffffff, 0x1000001,
  0x7fffffff, 0x80000000, 0x80000001, 0xffff0000, 0xfffffffe, 0xffffffff,
];

export function randomValue(random: Random, element: Element) {
  if (element === "bool") return random.between(0, 1);
  if (element === "f32" || element === "f16") return random.between(-(2 ** STORED_BITS), 2 ** STORED_BITS);
  const word = random.pick([random.pick(EDGE_WORDS), random.between(-9, 9), random.word()]);
  return element === "i32" ? word | 0 : word >>> 0;
}

export function literal(random: Random, element: Element, value = randomValue(random, element)) {
  if (element === "bool") return String(value === 1);
  if (value === -(2 ** 31)) return "i32(-2147483648)";
  const size = Math.abs(value);
  const hex = `0x${size.toString(16)}`;
  const forms = element[0] === "f" ? [size, `${size}.0`, `${size * 10}e-1`, `${hex}p0`] : [size, size, hex];
  const text = `${random.pick(forms)}${element === "f16" ? "h" : element[0]}`;
  return value < 0 ? `(-${text})` : text;
}

interface Abstract {
  readonly text: string;
  readonly value: bigint;
}

const OPERATORS: Record<string, (a: bigint, b: bigint) => bigint | undefined> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => (b === 0n ? undefined : a / b),
  "%": (a, b) => (b === 0n ? undefined : a % b),
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => (b >= 0n && b < 63n ? a << b : undefined),
  ">>": (a, b) => (b >= 0n && b < 63n ? a >> b : undefined),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
};

/** An expression of abstract integers, which uses their full 64 bits and never overflows them. */
function abstractInteger(random: Random, depth: number): Abstract {
  if (depth === 0) {
    const value = BigInt(random.pick([random.between(-5, 40), random.word()])) * random.pick([1n, 1n, 0x3fffffffn]);
    return { text: value < 0n ? `(${value})` : `${value}`, value };
  }
  const [a, b] = [abstractInteger(random, depth - 1), abstractInteger(random, random.between(0, depth - 1))];
  const operator = random.pick(Object.keys(OPERATORS));
  const value = OPERATORS[operator](a.value, b.value);
  if (value === undefined || BigInt.asIntN(64, value) !== value) return a;
  return {
    text: /\w/.test(operator) ? `${operator}(${a.text}, ${b.text})` : `(${a.text} ${operator} ${b.text})`,
    value,
  };
}

/** An abstract expression whose value converts to the type, and may be stored. */
export function abstract(random: Random, element: Exclude<Element, "bool">) {
  const { text } = abstractInteger(random, random.between(0, 2));
  if (element === "u32") return `(${text} & 0xffffffff)`;
  if (element === "i32") return `(${text} % 0x80000000)`;
  const small = `(${text} % ${2 ** STORED_BITS})`;
  // The second is right only if abstract floats have more digits than an f32.
  return random.pick([small, `((${small} + 1e12) - 1e12)`, `floor(${small} / 2.0)`, `(${small} * 0.5 * 2)`]);
}
