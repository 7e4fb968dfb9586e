import type { Edge, Shape } from "@millrace/runtime";
import { volume } from "../toolkit/arguments.js";
import { shaderPass } from "../toolkit/shader-pass.js";
import { coordinates, offset, stridesOf } from "../toolkit/strides.js";
import { pairwise } from "../toolkit/teams.js";
import { times } from "../wgsl/text.js";

/** A sum has at most this many terms, each of which may be such a sum itself. */
const BRANCHES = 16;

interface Spec {
  /** Those of y, and of x, which is larger along the axes where it has a halo. */
  readonly shape: Shape;
  readonly source: Shape;
  /** The shape of the weights, with as many axes. */
  readonly taps: Shape;
  readonly edge: Edge;
}

/** A statement that adds `term(t)` to `sum` for `count` values of t from `first` on. */
function addTerms(first: string, count: number, term: (t: string) => string, isUnrolled: boolean, depth = 0): string {
  if (isUnrolled && count <= BRANCHES) return `sum += ${pairwise(times(count, (t) => term(`${first} + ${t}u`)))};`;
  let block = 1;
  while (block * BRANCHES < count) block *= BRANCHES;
  const [t, whole] = [`t${depth}`, count - (count % block)];
  const nested = (from: string, length: number): string =>
    length === 1
      ? `sum += ${term(from)};`
      : `{ let earlier = sum; sum = 0; ${addTerms(from, length, term, isUnrolled, depth + 1)} sum += earlier; }`;
  return `for (var ${t} = 0u; ${t} < ${whole}u; ${t} += ${block}u) { ${nested(`${first} + ${t}`, block)} }
    ${whole < count ? nested(`${first} + ${whole}u`, count - whole) : ""}`;
}

/** The place in x for `wanted`, an i32 that may be up to `reach` beyond its ends. */
function placeWithin(edge: Edge, extent: string, isShort: boolean): string {
  if (edge === "zero") return `min(u32(wanted), ${extent} - 1u)`;
  if (edge === "clamp") return `u32(clamp(wanted, 0, i32(${extent}) - 1))`;
  if (isShort) return `u32(wanted % i32(${extent}) + i32(${extent})) % ${extent}`;
  return `u32(wanted) + select(0u, ${extent}, wanted < 0) - select(0u, ${extent}, wanted >= i32(${extent}))`;
}

/** Each thread sums one element of y. The sum over one axis of the weights is a function, which calls the next axis's. */
export const convolvePass = shaderPass<Spec>(({ shape, source, taps, edge }, writing) => {
  const { given } = writing;
  const strides = stridesOf(source);
  const weighted = [...taps.keys()].filter((axis) => taps[axis] > 1);
  const functions = weighted.map((axis, level) => {
    const [count, extent] = [taps[axis], given(source[axis])];
    const centre = ((count - 1) >> 1) + (source[axis] - shape[axis]) / 2;
    const inner = `sum${level + 1}(at, start + place * ${given(strides[axis])}, tap * ${count}u + t)`;
    return `
      fn term${level}(at: vec3u, start: u32, tap: u32, t: u32) -> y_type {
        let wanted = i32(at[${level}] + ${given(centre)} - t);
        let place = ${placeWithin(edge, extent, source[axis] < count)};
        return ${edge === "zero" ? `select(0, ${inner}, u32(wanted) < ${extent})` : inner};
      }
      fn sum${level}(at: vec3u, start: u32, tap: u32) -> y_type {
        var sum = y_type();
        ${addTerms("0u", count, (t) => `term${level}(at, start, tap, ${t})`, level === weighted.length - 1)}
        return sum;
      }`;
  });
  const header = `${functions.join("")}
    fn sum${weighted.length}(at: vec3u, start: u32, tap: u32) -> y_type { return x[start] * weights[tap]; }`;
  const start = offset(
    strides.map((stride, axis) => (taps[axis] > 1 ? 0 : stride)),
    writing,
  );
  const at = times(3, (level) => (level < weighted.length ? `at${weighted[level]}` : "0u"));
  const wgsl = `${coordinates("i", shape, writing)} y[i] = sum0(vec3u(${at}), ${start}, 0u);`;
  return { name: "signal.convolve", each: "y", header, wgsl, cost: 8 * volume(shape) * (volume(taps) + 1) };
});
