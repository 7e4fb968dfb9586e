import type { DeviceInfo, Passes, TaskBuffer } from "@millrace/runtime";
import { LRUCache } from "lru-cache";
import type { Float } from "../block.js";
import { summariseDevices } from "../device-summary.js";
import { type Lines, powerOfTwoFrom, powerOfTwoUpTo } from "../toolkit/teams.js";
import { times } from "../wgsl/text.js";
import { primeFactors } from "./butterflies.js";
import { chirpPass, type End, fftPass, type FftSpec, pitchOf } from "./fft-shaders.js";

/** A thread transforms a prime up to this in its registers. A length with a larger one goes by Bluestein's algorithm. */
const LARGEST_PRIME = 31;
const LARGEST_RADIX: Record<Float, number> = { f32: 16, f64: 8 };
/** What a workgroup holds if its transforms are shorter. More would leave its threads short of registers. */
const USUAL_BYTES = 32_768;
/** So many neighbouring values fill a sector of memory. */
const SECTOR = 4;

type Factor = Pick<FftSpec, "done" | "radices" | "columns">;

/** Splits n into the fewest factors of at most `most`, or primes, which are about equal. */
function split(n: number, most: number): number[] {
  const primes = primeFactors(n).reverse();
  for (let count = 1; ; count++) {
    const factors = times(count, () => 1);
    for (const prime of primes) factors[factors.indexOf(Math.min(...factors))] *= prime;
    if (factors.every((factor) => factor <= most || primes.includes(factor) || factor === 1)) return factors;
  }
}

function planFactors(length: number, inner: number, type: Float, workgroupBytes: number): Factor[] {
  const bytes = type === "f32" ? 8 : 16;
  const cells = workgroupBytes / bytes;
  const isOnePass = pitchOf(length) * Math.min(powerOfTwoFrom(inner), SECTOR) <= cells;
  const factors = isOnePass ? [length] : split(length, powerOfTwoUpTo((0.9 * cells) / SECTOR));
  let done = 1;
  return factors.map((factor) => {
    const radices = split(factor, LARGEST_RADIX[type]);
    // Where a thread's own values would lie side by side in a buffer, a stage that only moves them deals them out.
    const isCrowded = factor > SECTOR && factor / Math.max(...radices) < SECTOR;
    if (isCrowded && length * inner === factor) radices.unshift(1);
    if (isCrowded && done * inner === 1) radices.push(1);
    const wanted = Math.max(USUAL_BYTES / bytes / factor, isOnePass ? Math.min(powerOfTwoFrom(inner), SECTOR) : SECTOR);
    const columns = powerOfTwoUpTo(Math.min(wanted, cells / pitchOf(factor)));
    return { done: (done *= factor) / factor, radices, columns };
  });
}

const plans = new LRUCache<string, Factor[]>({ max: 256 });

function factorsOf(devices: readonly DeviceInfo[], type: Float, length: number, inner: number): Factor[] {
  const { workgroupBytes } = summariseDevices(devices, type);
  const key = `${length} ${inner} ${type} ${workgroupBytes}`;
  if (!plans.has(key)) plans.set(key, planFactors(length, inner, type, workgroupBytes));
  return plans.get(key) as Factor[];
}

/** The length of the transforms that are really done. Bluestein's has few forms, so that lengths share their shaders. */
function paddedLength(length: number): number {
  if ((primeFactors(length).at(-1) ?? 1) <= LARGEST_PRIME) return length;
  const eighth = powerOfTwoFrom(2 * length - 1) / 8;
  return eighth * ([5, 6].find((count) => count * eighth >= 2 * length - 1) ?? 8);
}

/** For each real number in x: the bytes in each scratch buffer of a transform, at most. */
export function fftScratch(devices: readonly DeviceInfo[], type: Float, [, length, inner]: Lines): number[] {
  const padded = paddedLength(length);
  const count = padded > length ? 6 : Math.min(2, factorsOf(devices, type, length, inner).length - 1);
  return times(count, () => ((type === "f32" ? 4 : 8) * padded) / length);
}

interface Side extends End {
  readonly weights?: TaskBuffer;
}

interface Transform {
  readonly input: Side;
  readonly output: Side;
  readonly scale: number;
}

/** Does these forward transforms one after another, from x to y. */
function addTransforms(
  passes: Passes,
  x: TaskBuffer<Float>,
  y: TaskBuffer,
  lines: Lines,
  transforms: readonly Transform[],
): void {
  const factors = factorsOf(passes.devices, x.type, lines[1], lines[2]);
  const plain: Side = { length: lines[1], conjugates: false };
  const between: TaskBuffer[] = [];
  let [from, left]: [TaskBuffer, number] = [x, transforms.length * factors.length];
  for (const whole of transforms) {
    for (const [at, factor] of factors.entries()) {
      const isLast = at === factors.length - 1;
      const { weights: inputWeights, ...input } = at === 0 ? whole.input : plain;
      const { weights: outputWeights, ...output } = isLast ? whole.output : plain;
      const to = --left === 0 ? y : (between[left % 2] ??= passes.scratch(x.type, [...lines, 2]));
      const bindings = { read: { x: from, inputWeights, outputWeights }, write: { y: to } };
      fftPass(passes, bindings, { ...factor, lines, input, output }, { scale: isLast ? whole.scale : 1 });
      from = to;
    }
  }
}

/** Transforms the lines of x. An inverse transform is a forward one between two conjugations. */
export function addFft(passes: Passes, x: TaskBuffer<Float>, y: TaskBuffer, lines: Lines, isInverse: boolean): void {
  const [outer, length, inner] = lines;
  const padded = paddedLength(length);
  const scale = isInverse ? 1 / length : 1;
  const end = { length, conjugates: isInverse };
  if (padded === length) return addTransforms(passes, x, y, lines, [{ input: end, output: end, scale }]);

  // Between two multiplications by a chirp, the transform is a convolution with that chirp, of any length that is enough.
  const [chirp, spectrum] = times(2, () => passes.scratch(x.type, [padded, 2]));
  const plain = { length: padded, conjugates: false };
  chirpPass(passes, { read: {}, write: { y: chirp } }, { length, padded });
  addTransforms(passes, chirp, spectrum, [1, padded, 1], [{ input: plain, output: plain, scale: 1 / padded }]);
  addTransforms(
    passes,
    x,
    y,
    [outer, padded, inner],
    [
      { input: { ...end, weights: chirp }, output: plain, scale: 1 },
      {
        input: { length: padded, conjugates: true, weights: spectrum },
        output: { length, conjugates: !isInverse, weights: chirp },
        scale,
      },
    ],
  );
}
