import type { Edge, Shape } from "@millrace/runtime";
import { volume } from "../toolkit/arguments.js";
import { entryPoint, shaderPass, THREADS } from "../toolkit/shader-pass.js";
import { coordinates, offset, stridesOf } from "../toolkit/strides.js";
import { pairwise } from "../toolkit/teams.js";
import { four, lines, times } from "../wgsl/text.js";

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

/** Statements that add to `sum` the terms from `first` on. */
type AddTerms = (first: string, count: number) => string;

/** Adds any number of terms, in nested loops. `add` takes up to `most` at a time. */
function addInBlocks(first: string, count: number, add: AddTerms, most: number, depth = 0): string {
  if (count <= most) return add(first, count);
  let block = most;
  while (block * BRANCHES < count) block *= BRANCHES;
  const [t, whole] = [`t${depth}`, count - (count % block)];
  const apart = (from: string, length: number): string =>
    `{ let earlier = sum; sum = Sums(); ${addInBlocks(from, length, add, most, depth + 1)} sum += earlier; }`;
  return `for (var ${t} = 0u; ${t} < ${whole}u; ${t} += ${block}u) ${apart(`${first} + ${t}`, block)}
    ${whole < count ? apart(`${first} + ${whole}u`, count - whole) : ""}`;
}

/** The place in x for `wanted`, an i32. Unless the axis `isShort`, that is less than one extent beyond its ends. */
function placeWithin(edge: Edge, extent: string, isShort: boolean): string {
  if (edge === "zero") return `min(u32(wanted), ${extent} - 1u)`;
  if (edge === "clamp") return `u32(clamp(wanted, 0, i32(${extent}) - 1))`;
  if (isShort) return `u32(wanted % i32(${extent}) + i32(${extent})) % ${extent}`;
  return `u32(wanted) + select(0u, ${extent}, wanted < 0) - select(0u, ${extent}, wanted >= i32(${extent}))`;
}

/**
 * The axes that are summed over, innermost last. Along that one a thread computes four neighbouring results, which share
 * most of their loads. It is not the last axis of x unless that has far more taps, since neighbouring threads lie along that.
 */
function summedAxes(taps: Shape): number[] {
  const last = taps.length - 1;
  const merit = (axis: number): number => (axis === last ? taps[axis] / 3 : taps[axis]);
  const weighted = [...taps.keys()].filter((axis) => taps[axis] > 1);
  return weighted.length > 0 ? weighted.sort((a, b) => merit(a) - merit(b)) : [last];
}

/** The sum over one axis of the weights is a function, which calls that of the next. */
export const convolvePass = shaderPass<Spec>(({ shape, source, taps, edge }, writing) => {
  const { given } = writing;
  const [strides, ofY, ofWeights] = [source, shape, taps].map((own) => stridesOf(own));
  const axes = summedAxes(taps);
  const inner = axes[axes.length - 1];
  const functions = axes.map((axis, level) => {
    const [count, extent] = [taps[axis], given(source[axis])];
    const centre = ((count - 1) >> 1) + (source[axis] - shape[axis]) / 2;
    const tapAt = (t: string): string => `tap + (${t}) * ${ofWeights[axis]}u`;
    const addOuter: AddTerms = (t) => `sum += sum${level + 1}(at, step${level}(at, probe, ${t}), ${tapAt(t)});`;
    const addInner: AddTerms = (first, length) => {
      const window = lines(
        length + 3,
        (j) => `let x${j} = sample(step${level}(at, probe, ${first} + ${length - 1}u - ${j}u));`,
      );
      const terms = times(
        length,
        (t) => `Sums(${four((j) => `x${length - 1 - t + j}`)}) * weights[${tapAt(`${first} + ${t}u`)}]`,
      );
      return `{ ${window} sum += ${pairwise(terms)}; }`;
    };
    return `
      fn step${level}(at: vec3u, probe: Probe, t: u32) -> Probe {
        let wanted = i32(at[${level}] + ${given(centre)} - t);
        let place = ${placeWithin(edge, extent, source[axis] < count + 4)};
        return Probe(probe.index + place * ${given(strides[axis])}, probe.isInside && u32(wanted) < ${extent});
      }
      fn sum${level}(at: vec3u, probe: Probe, tap: u32) -> Sums {
        var sum = Sums();
        ${axis === inner ? addInBlocks("zero", count, addInner, BRANCHES) : addInBlocks("zero", count, addOuter, 1)}
        return sum;
      }`;
  });
  const grid = shape.with(inner, Math.ceil(shape[inner] / 4));
  const lastThread = given(volume(grid) - 1);
  const wgsl = `
    alias Sums = vec4<y_type>;
    struct Probe { index: u32, isInside: bool }
    // As a constant it would make the differences that wrap round below it into mistakes.
    var<private> zero = 0u;
    fn sample(probe: Probe) -> y_type { return ${edge === "zero" ? "select(0, x[probe.index], probe.isInside)" : "x[probe.index]"}; }
    ${functions.join("")}
    ${entryPoint()} {
      let thread = group.x * ${THREADS}u + local;
      if (thread > ${lastThread}) { return; }
      ${coordinates("thread", grid, writing)}
      let at = vec3u(${times(3, (level) => (level >= axes.length ? "0u" : `at${axes[level]} * ${axes[level] === inner ? 4 : 1}u`))});
      let start = ${offset(
        strides.map((stride, axis) => (axes.includes(axis) ? 0 : stride)),
        writing,
      )};
      let sums = sum0(at, Probe(start, true), 0u);
      let into = ${offset(ofY.with(inner, 4 * ofY[inner]), writing)};
      let stride = ${given(ofY[inner])};
      let left = ${given(shape[inner])} - 4u * at${inner};
      ${lines(4, (j) => `if (${j}u < left) { y[into + ${j}u * stride] = sums[${j}]; }`)}
    }`;
  const cost = 2 * volume(shape) * (volume(taps) + 4);
  return { name: "signal.convolve", wgsl, groups: Math.ceil(volume(grid) / THREADS), cost };
});
