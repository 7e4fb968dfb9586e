import { four, lines } from "../../wgsl/text.js";
import { type Factor, type Form, STRIDES } from "../form.js";
import { type Blocking, lineOf, paddingOf, threadsOf } from "./blocking.js";

/** The WGSL that brings one operand from storage, through registers, to workgroup memory. */
interface Operand {
  readonly declaration: string;
  /** Points at the first stage of a run, which begins at `first` along the inner dimension. */
  readonly setUp: string;
  /** Loads the next stage, which begins at `k` within the run. */
  fetch(k: string): string;
  /** Stores what was fetched in the half of the double buffer that is not being read. */
  readonly stage: string;
  /** A quad of rows (of `a`) or of columns (of `b`) at one step of the stage. */
  read(step: number, quad: string): string;
}

/**
 * Loads are not checked against the outer edge: WGSL keeps them inside the buffer, and values past that edge affect
 * only sums that are never stored. Scalar loads past the inner edge give zero, and vector loads never pass it.
 */
export function operand(factor: Factor, form: Form, blocking: Blocking): Operand {
  const { depth, vector, partitions } = blocking;
  const [side, origin] = factor === "a" ? [blocking.height, "firstRow"] : [blocking.width, "firstColumn"];
  const slot = form.slots[factor];
  const isAlongInner = form.isAlongInner[factor];
  const across = (isAlongInner ? depth : side) / 4;
  const linesAtOnce = threadsOf(blocking) / across;
  const loads = (isAlongInner ? side : depth) / linesAtOnce;
  // Which line of the operand a thread loads from, and which quad of that line.
  const line = (load: number): string => `(thread / ${across}u + ${load * linesAtOnce}u)`;
  const quad = `(thread % ${across}u)`;
  const [at, pitch, next, staged] = ["at", "pitch", "next", "staged"].map((name) => `${name}_${factor}`);
  const unit = vector ? 4 : 1;

  const outerLine = (place: string): string => lineOf(blocking, side, `${place} / 4u`, `${place} % 4u`);
  const [lineStep, memberStep] = vector
    ? [linesAtOnce, 1]
    : isAlongInner
      ? [linesAtOnce / 4, 1]
      : [linesAtOnce, side / 4];

  const load = (i: number, k: string): string => {
    const index = `${at} + ${i * lineStep}u * ${pitch}`;
    const step = (j: number): string => `${k} + ${isAlongInner ? `${quad} * 4u + ${j}u` : line(i)}`;
    return vector
      ? `${slot}[${index}]`
      : `Quad(${four((j) => `select(0.0, ${slot}[${index} + ${j * memberStep}u], ${step(j)} < inner)`)})`;
  };
  const [firstLine, firstEntry] = isAlongInner
    ? [`${origin} + ${outerLine(line(0))}`, `first + ${quad} * 4u`]
    : [`first + ${line(0)}`, `${origin} + ${lineOf(blocking, side, quad, 0)}`];
  const start = `params.${factor}Start + group.z * params.${factor}Step`;
  const loading = {
    setUp: `
      let ${pitch} = params.${STRIDES[factor][isAlongInner ? "outer" : "inner"]} / ${unit}u;
      var ${at} = (${firstLine}) * ${pitch} + (${start} + ${firstEntry}) / ${unit}u;
      ${lines(loads, (i) => `var ${next}${i}: Quad;`)}`,
    fetch: (k: string): string => `
      ${lines(loads, (i) => `${next}${i} = ${load(i, k)};`)}
      ${at} += ${isAlongInner ? `${depth / unit}u` : `${depth}u * ${pitch}`};`,
  };

  if (!isAlongInner) {
    return {
      ...loading,
      declaration: `var<workgroup> ${staged}: array<array<array<Quad, ${side / 4}>, ${depth}>, ${2 * partitions}>;`,
      stage: lines(loads, (i) => `${staged}[bank ^ 1u][${line(i)}][${quad}] = ${next}${i};`),
      read: (step, outer) => `${staged}[bank][${step}][${outer}]`,
    };
  }
  // This operand is transposed as it is staged. It is stored as scalars, since two threads may not write parts of one
  // vector. The order of the axes and the padding spread those writes over the memory banks.
  const stagedLine = `array<array<${form.type}, 4>, ${side / 4 + paddingOf(blocking)}>`;
  const place = (i: number): string => `[${line(0)} / 4u + ${(i * linesAtOnce) / 4}u][${line(0)} % 4u]`;
  return {
    ...loading,
    declaration: `var<workgroup> ${staged}: array<array<array<${stagedLine}, ${across}>, 4>, ${2 * partitions}>;`,
    stage: lines(loads, (i) => lines(4, (j) => `${staged}[bank ^ 1u][${j}][${quad}]${place(i)} = ${next}${i}[${j}];`)),
    read: (step, outer) => `Quad(${four((i) => `${staged}[bank][${step % 4}][${step >> 2}][${outer}][${i}]`)})`,
  };
}
