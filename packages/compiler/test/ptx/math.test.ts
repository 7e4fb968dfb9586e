import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { constant, evaluate } from "../../src/ir/evaluate.js";
import type { ScalarType } from "../../src/ir/ir.js";
import { edgeRows } from "./edges.js";
import { apply, itAssemblesWhatRan, runners } from "./run.js";
import { APPROXIMATE, nameOf, type Signature } from "./signatures.js";

const SAMPLES = Number(process.env.SAMPLES ?? 200);

const FORMATS: Partial<Record<ScalarType, { precision: number; maxExponent: number; ulps: number }>> = {
  f16: { precision: 11, maxExponent: 15, ulps: 1 },
  // The card's own power of two may be off by 2.
  f32: { precision: 24, maxExponent: 127, ulps: 5 },
  // JavaScript's functions may be off by 1 or 2.
  f64: { precision: 53, maxExponent: 1023, ulps: 5 },
};

const fractions = fc
  .sample(fc.noBias(fc.nat(2 ** 30)), { seed: 1, numRuns: 2 * SAMPLES })
  .map((n) => n / (2 ** 30 + 1));

/** Arguments that are ordinary, near 1, of every size, near where `exp` overflows, and near multiples of π/2. */
function randomRows({ operation, from, to }: Signature) {
  const { precision, maxExponent } = FORMATS[to]!;
  const kinds = [
    (u: number) => u,
    (u: number) => 6 * u,
    (u: number) => 1 + Math.sign(u) * 2 ** (-precision * Math.abs(u)),
    (u: number) => 2 ** (30 * u),
    (u: number) => 2 ** (u * (maxExponent + precision)),
    (u: number) => u * (maxExponent + precision),
    (u: number) => (Math.round(2 ** (36 * Math.abs(u))) * Math.PI) / 2,
  ];
  return kinds.flatMap((kind, k) =>
    Array.from({ length: SAMPLES }, (_, i) => {
      const [u, v] = [2 * fractions[i] - 1, 2 * fractions[SAMPLES + i] - 1];
      const x = constant(to, kind(u)).value;
      // This exponent spreads the powers over the whole range of the type.
      const y =
        operation === "pow" && i % 2 === 0 ? (v * maxExponent) / Math.log2(x) : kinds[(k + i) % kinds.length](v);
      return [x, constant(to, i % 3 === 0 ? Math.round(y) : y).value].slice(0, from.length);
    }),
  );
}

/** In units in the last place. A NaN, an infinity or the sign of a zero must be just right. */
function errorOf(result: number, expected: number, type: ScalarType) {
  if (Object.is(result, expected)) return 0;
  if (result === expected || !Number.isFinite(result - expected)) return Infinity;
  const { precision, maxExponent } = FORMATS[type]!;
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(expected))), 1 - maxExponent);
  return Math.abs(result - expected) / 2 ** (exponent - precision + 1);
}

describe.each(runners)("$name", (runner) => {
  it.each(APPROXIMATE.map((signature) => [nameOf(signature), signature] as const))("%s", async (_, signature) => {
    const { operation, from, to } = signature;
    // Node 20's own `pow` is off by hundreds of units where the exponent is over 2^31.
    const isSure = ([, y]: number[]) => operation !== "pow" || Math.abs(y) < 2 ** 31;
    const rows = [...edgeRows(from), ...randomRows(signature).filter(isSure)];
    const results = await apply(runner, signature, rows);
    const errors = rows.map((row, i) => {
      const expected = evaluate(
        operation,
        to,
        row.map((value) => constant(to, value)),
      ).value;
      return { row, result: results[i], expected, ulps: errorOf(results[i], expected, to) };
    });
    expect(errors.filter(({ ulps }) => ulps > FORMATS[to]!.ulps).slice(0, 5)).toEqual([]);
  });

  it.each(["f32", "f64"] as const)("gives small whole powers and logarithms exactly in %s", async (type) => {
    const rows = [-7, -3, 2, 3, 5, 6, 10].flatMap((x) => [0, 1, 2, 3, 4].map((y) => [x, y]));
    const powers = await apply(runner, { operation: "pow", from: [type, type], to: type }, rows);
    expect(powers).toEqual(rows.map(([x, y]) => x ** y));
    const exponents = [-149, -126, -1, 0, 1, 10, 127];
    const twos = exponents.map((exponent) => [2 ** exponent]);
    expect(await apply(runner, { operation: "log2", from: [type], to: type }, twos)).toEqual(exponents);
  });
});

itAssemblesWhatRan();
