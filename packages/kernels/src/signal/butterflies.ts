// Straight-line WGSL for short Fourier transforms, and the complex arithmetic that they need.
import type { Float } from "../block.js";
import { times } from "../wgsl/text.js";

/** Declares a value, and gives its name. */
export type Let = (expression: string) => string;

/** How many terms of the series for a sine and a cosine reach a type's precision, up to an eighth of a turn. */
const SERIES_TERMS: Record<Float, number> = { f32: 6, f64: 10 };

export function primeFactors(n: number): number[] {
  const factors: number[] = [];
  for (let prime = 2; prime * prime <= n; prime++) for (; n % prime === 0; n /= prime) factors.push(prime);
  return n > 1 ? [...factors, n] : factors;
}

/** Declares `Complex`, `product`, `conjugate`, and `root(k, n)`, which is exp(−2πi·k/n) for k below n. */
export function complexDeclarations(type: Float): string {
  const series = (firstPower: number): string =>
    times(SERIES_TERMS[type] - 1, (term) => 2 * term + firstPower + 1).reduceRight(
      (rest, power) => `(1 - square * ${1 / (power * (power + 1))} * ${rest})`,
      "1",
    );
  return `
    alias Complex = vec2<${type}>;
    fn product(a: Complex, b: Complex) -> Complex { return Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
    fn conjugate(a: Complex) -> Complex { return Complex(a.x, -a.y); }
    fn quarterTurn(a: Complex) -> Complex { return Complex(a.y, -a.x); }

    // WGSL's own sine and cosine may be wrong from the fourth digit on. The nearest quarter turn is taken off exactly.
    fn root(k: u32, n: u32) -> Complex {
      let quarters = u32(f32(k) * (4 / f32(n)) + 0.5);
      let angle = ${type}(bitcast<i32>(4u * k - quarters * n)) * (${Math.PI / 2} / ${type}(n));
      let square = angle * angle;
      let near = Complex(${series(0)}, -angle * ${series(1)});
      let turned = select(near, quarterTurn(near), (quarters & 1u) != 0u);
      return select(turned, -turned, (quarters & 2u) != 0u);
    }`;
}

function rotated(value: string, k: number, n: number): string {
  if ((4 * k) % n === 0)
    return [value, `quarterTurn(${value})`, `(-${value})`, `(-quarterTurn(${value}))`][((4 * k) / n) % 4];
  const angle = (2 * Math.PI * k) / n;
  return `product(${value}, Complex(${Math.cos(angle)}, ${-Math.sin(angle)}))`;
}

/** Terms k and n − k share their cosines and sines, which halves the work. */
function primeTransform(values: readonly string[], define: Let): string[] {
  const n = values.length;
  const [first] = values;
  if (n === 2) return [define(`${first} + ${values[1]}`), define(`${first} - ${values[1]}`)];
  const [sums, differences] = ["+", "-"].map((sign) =>
    times(n >> 1, (j) => define(`${values[j + 1]} ${sign} ${values[n - 1 - j]}`)),
  );
  const weighted = (terms: readonly string[], k: number, wave: (angle: number) => number): string =>
    terms.map((term, j) => `${term} * ${wave((2 * Math.PI * ((k * (j + 1)) % n)) / n)}`).join(" + ");
  const results = [define([first, ...sums].join(" + "))];
  for (let k = 1; k <= n >> 1; k++) {
    const even = define(`${first} + ${weighted(sums, k, Math.cos)}`);
    const odd = define(`quarterTurn(${weighted(differences, k, Math.sin)})`);
    [results[k], results[n - k]] = [define(`${even} + ${odd}`), define(`${even} - ${odd}`)];
  }
  return results;
}

/** The transform of some values, by Cooley and Tukey's recursion. */
export function transform(values: readonly string[], define: Let): readonly string[] {
  const n = values.length;
  const [radix = 1] = primeFactors(n);
  if (radix === n) return n === 1 ? values : primeTransform(values, define);
  const parts = times(radix, (part) =>
    transform(
      values.filter((_, at) => at % radix === part),
      define,
    ),
  );
  const columns = times(n / radix, (k) =>
    primeTransform(
      parts.map((part, at) => define(rotated(part[k], at * k, n))),
      define,
    ),
  );
  return times(n, (k) => columns[k % columns.length][Math.floor(k / columns.length)]);
}

/** Multiplies value q by `root(first + q·step, n)`. Only a few roots are computed, and the others are short products of those. */
export function twiddled(
  values: readonly string[],
  first: string | undefined,
  step: string,
  n: string,
  define: Let,
): string[] {
  const join = (a: string | undefined, b: string | undefined): string | undefined =>
    a && b ? define(`product(${a}, ${b})`) : (a ?? b);
  const [one, four] = [1, 4].map((power) =>
    power < values.length ? define(`root(${power}u * ${step}, ${n})`) : undefined,
  );
  const lows: (string | undefined)[] = [undefined];
  const highs = [first && define(`root(${first}, ${n})`)];
  while (lows.length < Math.min(4, values.length)) lows.push(join(lows.at(-1), one));
  while (4 * highs.length < values.length) highs.push(join(highs.at(-1), four));
  return values.map((value, q) => join(value, join(highs[q >> 2], lows[q % 4])) as string);
}
