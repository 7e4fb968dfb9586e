// Stockham's form of the FFT, twice over. A pass does one factor of the length, between two buffers. Within it a stage
// does one factor of that, in registers, and stages exchange their values through workgroup memory.
import type { Float } from "../block.js";
import { entryPoint, shaderPass, THREADS, viewedAs, type Writing } from "../toolkit/shader-pass.js";
import type { Lines } from "../toolkit/teams.js";
import { times } from "../wgsl/text.js";
import { complexDeclarations, type Let, transform, twiddled } from "./butterflies.js";

/** A cell is skipped after every so many, which spreads the strided writes of a stage over the banks. */
const UNPADDED_RUN = 16;

/** What a pass does to each value as it reads it, or as it writes it. */
export interface End {
  /** The length of the lines in the buffer. If they are shorter than the transform, the rest is zeros, or is dropped. */
  readonly length: number;
  readonly conjugates: boolean;
}

export interface FftSpec {
  /** Their length is that of the whole transform. */
  readonly lines: Lines;
  /** The product of the earlier passes' factors. */
  readonly done: number;
  /** The stages' factors, whose product is the pass's. A stage of 1 only moves values. */
  readonly radices: readonly number[];
  /** How many of the pass's short transforms, or columns, one workgroup does. */
  readonly columns: number;
  readonly input: End;
  readonly output: End;
}

/** How many cells a column takes. It is odd, so that neighbouring columns start in different banks. */
export function pitchOf(factor: number): number {
  return (factor + Math.floor(factor / UNPADDED_RUN)) | 1;
}

/**
 * Declares `load(column, r)` and `store(column, r, value)`. An input is multiplied by the conjugate of its element of
 * `inputWeights`, and an output by its element of `outputWeights` and by `params.scale`.
 */
function ends(
  { lines: [outer, length, inner], done, input, output }: FftSpec,
  factor: number,
  { types, given }: Writing,
): string {
  const [perLine, stride, width] = [(length * inner) / factor, done * inner, inner].map(given);
  const [inputCount, outputCount] = [given(input.length * inner), given(output.length * inner)];
  const lastColumn = given((outer * length * inner) / factor - 1);
  const isPadded = input.length < length;
  return `
    fn load(wanted: u32, r: u32) -> Complex {
      let column = min(wanted, ${lastColumn});
      let place = column % ${perLine} + r * ${perLine};
      let at = ${isPadded ? `min(place, ${inputCount} - 1u)` : "place"};
      var value = x[column / ${perLine} * ${inputCount} + at];
      ${input.conjugates ? "value = conjugate(value);" : ""}
      ${types.inputWeights ? `value = product(value, conjugate(inputWeights[at / ${width}]));` : ""}
      return ${isPadded ? "select(Complex(), value, place == at)" : "value"};
    }

    fn store(column: u32, r: u32, result: Complex) {
      let within = column % ${perLine};
      let at = (within / ${stride} * ${factor}u + r) * ${stride} + within % ${stride};
      var value = result * params.scale;
      ${types.outputWeights ? `value = product(value, outputWeights[min(at, ${outputCount} - 1u) / ${width}]);` : ""}
      ${output.conjugates ? "value = conjugate(value);" : ""}
      if (column <= ${lastColumn}${output.length < length ? ` && at < ${outputCount}` : ""}) { y[column / ${perLine} * ${outputCount} + at] = value; }
    }

    // The column's place among the results of the earlier passes.
    fn frequencyOf(column: u32) -> u32 { return column % ${stride} / ${width}; }`;
}

function stages(spec: FftSpec, factor: number, { given }: Writing): string {
  const { radices, columns } = spec;
  const [, length, inner] = spec.lines;
  const code: string[] = [];
  const define: Let = (expression) => `v${code.push(`let v${code.length + 1} = ${expression};`)}`;
  const cell = (own: string, r: string): string =>
    `cells[${own} * ${pitchOf(factor)}u + (${r}) + (${r}) / ${UNPADDED_RUN}u]`;
  let done = 1;
  for (const [stage, radix] of radices.entries()) {
    const [isFirst, isLast] = [stage === 0, stage === radices.length - 1];
    const count = factor / radix;
    // Neighbouring threads must meet neighbouring elements of a buffer, which are of different columns if it is strided.
    const isAcross = (isFirst && length * inner > factor) || (isLast && spec.done * inner > 1);
    const writes = times(Math.ceil((columns * count) / THREADS), (turn) => {
      const n = define(`min(local + ${turn * THREADS}u, ${columns * count - 1}u)`);
      const own = define(isAcross ? `${n} % ${columns}u` : `${n} / ${count}u`);
      const j = define(isAcross ? `${n} / ${columns}u` : `${n} % ${count}u`);
      const column = define(`group.x * ${columns}u + ${own}`);
      const places = times(radix, (q) => `${j} + ${q * count}u`);
      let values = places.map((r) => define(isFirst ? `load(${column}, ${r})` : cell(own, r)));
      if (done > 1) values = twiddled(values, undefined, `(${j} % ${done}u)`, `${done * radix}u`, define);
      else if (isFirst && spec.done > 1) {
        const frequency = define(`frequencyOf(${column})`);
        values = twiddled(values, `${frequency} * ${j}`, `${frequency} * ${count}u`, given(spec.done * factor), define);
      }
      const start = define(`${j} / ${done}u * ${done * radix}u + ${j} % ${done}u`);
      const stores = transform(values, define).map((value, q) => {
        const r = `${start} + ${q * done}u`;
        return isLast ? `store(${column}, ${r}, ${value});` : `${cell(own, r)} = ${value};`;
      });
      return `if (local + ${turn * THREADS}u < ${columns * count}u) { ${stores.join("\n")} }`;
    });
    const barrier = "workgroupBarrier();";
    code.push(isFirst || isLast ? "" : barrier, ...writes, isLast ? "" : barrier);
    done *= radix;
  }
  return code.join("\n");
}

export const fftPass = shaderPass<FftSpec>((spec, writing) => {
  const real = writing.types.x as Float;
  const [outer, length, inner] = spec.lines;
  const factor = spec.radices.reduce((product, radix) => product * radix);
  const wgsl = `${complexDeclarations(real)}
    ${viewedAs("Complex", writing, ["x", "y", "inputWeights", "outputWeights"])}
    var<workgroup> cells: array<Complex, ${spec.columns * pitchOf(factor)}>;
    ${ends(spec, factor, writing)}
    ${entryPoint()} { ${stages(spec, factor, writing)} }`;
  return { name: "signal.fft", wgsl, real, groups: Math.ceil((outer * length * inner) / factor / spec.columns) };
});

/** Bluestein's filter for a transform of `length`: exp(πi·k²/length) for |k| below that, wrapped around `padded`. */
export const chirpPass = shaderPass<{ readonly length: number; readonly padded: number }>(
  ({ length, padded }, writing) => {
    const { given, types } = writing;
    const header = `${complexDeclarations(types.y as Float)} ${viewedAs("Complex", writing, ["y"])}`;
    const wgsl = `
    let k = min(i, ${given(padded)} - i);
    let period = ${given(2 * length)};
    if (2u * k >= period) { y[i] = Complex(); return; }
    // This is k² modulo the period, found bit by bit because WGSL has no wider integers.
    var square = 0u;
    for (var bit = 1u << firstLeadingBit(k | 1u); bit > 0u; bit >>= 1u) {
      square = (2u * square % period + select(0u, k, (k & bit) != 0u)) % period;
    }
    y[i] = conjugate(root(square, period));`;
    return { name: "signal.fft.chirp", each: "y", header, wgsl };
  },
);
