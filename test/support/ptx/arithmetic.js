// What translated code calls, where JavaScript has no operator.

const singles = new Float32Array(1);
const singleBits = new Int32Array(singles.buffer);
const doubles = new DataView(new ArrayBuffer(8));

export function fromF32(bits) {
  singleBits[0] = bits;
  return singles[0];
}

export function toF32(value) {
  singles[0] = value;
  return singleBits[0];
}

export function fromF16(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const finite = exponent === 0 ? fraction * 2 ** -24 : (fraction + 1024) * 2 ** (exponent - 25);
  return (bits & 0x8000 ? -1 : 1) * (exponent < 31 ? finite : fraction === 0 ? Infinity : NaN);
}

export function toF16(value) {
  if (Number.isNaN(value)) return 0x7fff;
  const high = highWord(value);
  const exponent = Math.max(((high >> 20) & 2047) - 1023, -14);
  const magnitude = exponent > 15 ? 0x7c00 : (exponent + 14) * 1024 + nearest(Math.abs(value) * 2 ** (10 - exponent));
  return (high < 0 ? 0x8000 : 0) | magnitude;
}

export function lowWord(value) {
  doubles.setFloat64(0, value);
  return doubles.getInt32(4);
}

export function highWord(value) {
  doubles.setFloat64(0, value);
  return doubles.getInt32(0);
}

export function fromWords(low, high) {
  doubles.setInt32(0, high);
  doubles.setInt32(4, low);
  return doubles.getFloat64(0);
}

/** Ties go to even. */
export function nearest(value) {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

/** A NaN gives `ofNaN`. */
export function saturate(value, least, most, ofNaN) {
  return Number.isNaN(value) ? ofNaN : Math.min(Math.max(value, least), most);
}

export function min(a, b) {
  return Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.min(a, b);
}

export function max(a, b) {
  return -min(-a, -b);
}

/** The manual leaves the result of a division by zero open, so no kernel should do one. */
export function divisor(value) {
  if (value === 0) throw new Error("The kernel divides an integer by zero.");
  return value;
}

export function popc(word) {
  return word === 0 ? 0 : 1 + popc(word & (word - 1));
}

export function brev(word) {
  let reversed = 0;
  for (let bit = 0; bit < 32; bit++) reversed = (reversed << 1) | ((word >> bit) & 1);
  return reversed;
}

export function clz(word) {
  return Math.clz32(word);
}

function errorOfSum(a, b, sum) {
  const fromB = sum - a;
  return a - (sum - fromB) + (b - fromB);
}

/** A sum whose last bit is set if it is inexact, so that rounding it again to fewer bits rounds only once. */
export function addToOdd(a, b) {
  const sum = a + b;
  const error = errorOfSum(a, b, sum);
  if (error === 0 || Number.isNaN(error) || lowWord(sum) & 1) return sum;
  doubles.setBigInt64(0, doubles.getBigInt64(0) + (error > 0 === sum > 0 ? 1n : -1n));
  return doubles.getFloat64(0);
}

function upperHalf(value) {
  const spread = value * (2 ** 27 + 1);
  return spread - (spread - value);
}

function isModerate(value) {
  return Math.abs(value) > 2 ** -400 && Math.abs(value) < 2 ** 400;
}

/** Of doubles, by Boldo and Melquiond's method where nothing can overflow or underflow. */
export function fma(a, b, c) {
  if (!Number.isFinite(a) || !Number.isFinite(b) || a === 0 || b === 0) return a * b + c;
  if (!Number.isFinite(c)) return c;
  // The product of two f32 is exact.
  if (c === 0 || (Math.fround(a) === a && Math.fround(b) === b)) return c === 0 ? a * b : a * b + c;
  if (!(isModerate(a) && isModerate(b) && isModerate(c))) return fmaInIntegers(a, b, c);
  const [product, aHigh, bHigh] = [a * b, upperHalf(a), upperHalf(b)];
  const error = aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
  const sum = product + c;
  return sum + addToOdd(errorOfSum(product, c, sum), error);
}

/** How many times the least double goes into this one. */
function inUnits(value) {
  doubles.setFloat64(0, Math.abs(value));
  const bits = doubles.getBigUint64(0);
  const shift = bits >> 52n ? (bits >> 52n) - 1n : 0n;
  return ((bits - (shift << 52n)) << shift) * (value < 0 ? -1n : 1n);
}

function fmaInIntegers(a, b, c) {
  const exact = inUnits(a) * inUnits(b) + (inUnits(c) << 1074n);
  const magnitude = exact < 0n ? -exact : exact;
  const dropped = BigInt(Math.max(magnitude.toString(2).length - 53, 1074));
  const rounded = (magnitude + (1n << (dropped - 1n)) - 1n + ((magnitude >> dropped) & 1n)) >> dropped;
  return (exact < 0n ? -1 : 1) * Number(rounded) * 2 ** (Number(dropped) - 2148);
}

/** A 64-bit integer is kept in a number, which is enough for addresses and counts. */
export function toNumber(integer) {
  if (!Number.isSafeInteger(Number(integer)))
    throw new Error(`The 64-bit integer ${integer} is beyond the interpreter.`);
  return Number(integer);
}

/** The bits of two bf16, rounded to nearest even from the bits of two f32. The first goes in the high half. */
export function toBf16Pair(high, low) {
  const rounded = (bits) => ((bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + ((bits >> 16) & 1)) >>> 16);
  return (rounded(high) << 16) | rounded(low);
}

/** Four of the eight bytes of two words, each chosen by a hexadecimal digit of `selector`. */
export function permute(first, second, selector) {
  let result = 0;
  for (let byte = 0; byte < 4; byte++) {
    const chosen = (selector >> (4 * byte)) & 7;
    result |= (((chosen < 4 ? first : second) >> (8 * (chosen & 3))) & 0xff) << (8 * byte);
  }
  return result;
}
