// Constants to many more bits than a float has, as integers that count units of 2^-BITS.

/** Reducing the largest `f64` by multiples of π takes 1,248 bits. The rest absorb the series' truncations. */
const BITS = 1280n;
export const ONE = 1n << BITS;

/** The series of `atanh(1 / n)`, or with a sign of -1, of `atan(1 / n)`. */
function inverseTangent(n: bigint, sign: bigint): bigint {
  let sum = 0n;
  for (let power = ONE / n, k = 1n; power !== 0n; power /= sign * n * n, k += 2n) sum += power / k;
  return sum;
}

/** By Machin's formula. */
export const HALF_PI = 8n * inverseTangent(5n, -1n) - 2n * inverseTangent(239n, -1n);
export const LOG2_E = (ONE * ONE) / (2n * inverseTangent(3n, 1n));

/** Floats whose sum is `value`. Each is what the earlier ones left, rounded by `round`. */
export function split(value: bigint, count: number, round: (value: number) => number): number[] {
  // A number cannot hold 2^BITS, so only the leading bits are looked at.
  const kept = 256;
  let rest = value >> (BITS - BigInt(kept));
  return Array.from({ length: count }, () => {
    const part = round(Number(rest) / 2 ** kept);
    rest -= BigInt(part * 2 ** kept);
    return part;
  });
}

/** The first digits of 2/π after the point, in base `2^width`. */
export function digitsOfTwoOverPi(count: number, width: number): number[] {
  const value = (ONE * ONE) / HALF_PI;
  return Array.from({ length: count }, (_, k) =>
    Number(BigInt.asUintN(width, value >> (BITS - BigInt((k + 1) * width)))),
  );
}
